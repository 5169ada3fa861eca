/* A record of each flow. Only the pipeline's thread touches the table. */
#pragma once

#include "pipeline/base/table.h"
#include "pipeline/snapshot.h"

/* All zeros is empty. */
struct flows {
    struct table table;
    uint64_t purge_ns; /* a full table is not searched for idle flows before this */
    uint64_t unrecorded_packets;
};

/* Both take the packet as it was received. */
void flows_note_departure(struct pipeline *pipeline, const struct packet *packet, uint16_t out_port,
                          bool is_marked);
void flows_note_drop(struct pipeline *pipeline, const struct packet *packet,
                     enum drop_reason reason);

void flows_renumber(struct flows *flows, const uint16_t *new_ports);
void flows_clear(struct flows *flows);

/* Fills in the snapshot's flows. False if memory runs out. */
bool flows_copy(const struct flows *flows, struct snapshot *snapshot);

/* Adds another worker's to them, likewise. */
bool flows_merge(struct snapshot *whole, const struct snapshot *part);
