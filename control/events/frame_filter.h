/*
 * pcap filters. libpcap knows nothing of InfiniBand beyond `link[N:M]` and `len`, so there the
 * words `slid N`, `dlid N`, `sl N`, `vl N` and `credit` are put into those terms first.
 */
#pragma once

#include <stdint.h>

#include "pipeline/base/error.h"

#define MAX_FILTER_BYTES 4096

/* Never changed once it is made, so any thread may use it. */
struct frame_filter;

/* Empty text accepts everything. A host's name is looked up only in /etc/hosts. */
struct frame_filter *frame_filter_compile(const char *text, bool is_infiniband,
                                          struct error *error);
void frame_filter_free(struct frame_filter *filter);

/* A test of bytes that are not stored fails. */
bool frame_filter_accepts(const struct frame_filter *filter, const uint8_t *frame,
                          uint32_t stored_bytes, uint32_t frame_bytes);
