/* Takes InfiniBand packets out of ERF records. */
#pragma once

#include "control/view/erf.h"
#include "pipeline/base/error.h"
#include "tools/sim/capture/frame.h"

/* Of the record that starts with this header, padding included. */
uint32_t erf_record_bytes(const uint8_t header[ERF_HEADER_BYTES]);

/* A bare ERF file has no magic number, so this is all that tells one. */
bool erf_may_start_infiniband(const uint8_t header[ERF_HEADER_BYTES]);

/*
 * Finds the packet in the stored part of a record, and takes the record's own time. A record that
 * only pads or describes the capture gives a frame of 0 bytes.
 */
bool erf_unwrap(const uint8_t *record, uint32_t stored_bytes, struct capture_frame *frame,
                struct error *error);
