/* Finds where a pcap filter is wrong, which libpcap does not say. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef bool filter_test(const char *text, bool is_infiniband);

/* The offset of the token after the longest beginning that `compiles` with some ending. */
size_t filter_find_fault(const char *text, bool is_infiniband, filter_test *compiles);
