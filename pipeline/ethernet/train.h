/*
 * A train is a run of frames that one port received at one instant, and whose headers differ in
 * nothing that classification decides by. Most of a live burst is one. The first frame is
 * classified like any other; the rest need only be compared with it, and share its port, priority
 * and queue.
 */
#pragma once

#include "pipeline/ethernet/frame.h"

/* For fewer, setting one up costs more than it saves. */
#define LEAST_TRAIN_PACKETS 4

struct train {
    struct frame first;
    size_t count;
    uint64_t bytes;
    struct packet *packets[BURST_PACKETS];
    const uint8_t *data[BURST_PACKETS];
    uint32_t targets[BURST_PACKETS]; /* of a routed train */
};

/* Classifies as many packets from the start as make a train, which may be none. */
void train_gather(const struct plan *plan, struct packet **packets, unsigned count,
                  struct train *train);

/* Does to each just what forward_frame would, for a driver that does not cut through. */
void train_forward(struct pipeline *pipeline, const struct train *train);

/* What classify_burst would have made of one. */
HOT_INLINE struct frame train_frame(const struct train *train, size_t index)
{
    struct frame frame = train->first;
    const uint8_t *ip = train->data[index] + frame.headers.l3_offset;

    frame.packet = train->packets[index];
    frame.target = frame.stage == STAGE_ROUTE ? train->targets[index] : 0;
    frame.headers.ip_bytes = (uint16_t)ip_packet_bytes(ip, frame.headers.ip_family);
    frame.headers.tos = ip_tos(ip, frame.headers.ip_family);
    return frame;
}
