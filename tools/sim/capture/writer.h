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

/* Has it write to a pipe or a device that is at its path already. */
void capture_writer_append(struct capture_writer *writer);

/* Takes a frame of up to 65,535 stored bytes. */
bool capture_writer_add(struct capture_writer *writer, const struct capture_frame *frame,
                        struct error *error);

/* Until this, what has been written ends in the middle of a record. */
bool capture_writer_flush(struct capture_writer *writer, struct error *error);

/* Loses what has not been flushed. */
void capture_writer_free(struct capture_writer *writer);
