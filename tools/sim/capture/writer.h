/*
 * Writes frames as nanosecond pcap, those of InfiniBand in ERF records. Unlike libpcap's dumper it
 * reports each failure and holds no descriptor between writes, so there can be thousands. One
 * thread owns each.
 */
#pragma once

#include "pipeline/base/error.h"
#include "tools/sim/capture/frame.h"

struct capture_writer;

/* Nothing may be at `path` yet. */
struct capture_writer *capture_writer_create(const char *path, enum capture_kind kind,
                                             struct error *error);

/* Has it write to what is open already, and stays the caller's. Its path is then only a name. */
void capture_writer_use(struct capture_writer *writer, int descriptor);

/* Takes a frame of up to 65,535 stored bytes. */
bool capture_writer_add(struct capture_writer *writer, const struct capture_frame *frame,
                        struct error *error);

/* Until this, and for good once a write has failed, the file ends in the middle of a record. */
bool capture_writer_flush(struct capture_writer *writer, struct error *error);

/* Loses what has not been flushed. */
void capture_writer_free(struct capture_writer *writer);
