/* The telemetry of a whole switch: what the rest of the pipeline calls. */
#pragma once

#include "pipeline/state.h"

/* Finds out what has to be watched, after any change of plan or of a port's bit error rate. */
void telemetry_review(struct pipeline *pipeline);

/* Tells of it if the port is about to come up, or to go down for this `cause`. */
void telemetry_note_state(struct pipeline *pipeline, struct port *port, bool up,
                          enum notice_kind cause);

void telemetry_free_port(struct port *port);

/* Fills in the snapshot's part of it. Returns false if memory runs out. */
bool telemetry_copy(const struct pipeline *pipeline, unsigned parts, struct snapshot *snapshot);

/* Adds another worker's, likewise. */
bool telemetry_merge(struct snapshot *whole, const struct snapshot *part);
