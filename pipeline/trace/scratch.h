/* A switch with no ports to the world, in which to try a packet that is only imagined. */
#pragma once

#include "pipeline/trace/trace.h"

/*
 * With a snapshot of the same plan, taken with its MAC and neighbor tables, it has that switch's
 * links, tables, occupancy and pauses. pipeline_destroy frees it.
 */
struct pipeline *scratch_create(const struct plan *plan, const struct snapshot *like,
                                struct error *error);

/*
 * Sends the tracer's port one frame. With `plays_out` the switch then runs until the frame is gone;
 * that would mislead where the occupancy is a snapshot's, which has no packets to send first.
 */
bool scratch_trace(struct pipeline *pipeline, struct tracer *tracer, uint16_t port,
                   const uint8_t *frame, uint32_t bytes, bool plays_out, struct error *error);
