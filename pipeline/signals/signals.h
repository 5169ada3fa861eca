/*
 * What a switch tells hosts and neighbors of congestion, as signal_params ask. The frames are those
 * of packet/signals.h. Each of these runs at its frame's own time, and leaves it to the caller.
 */
#pragma once

#include "pipeline/ethernet/ecmp.h"
#include "pipeline/packet/signals.h"

/* As ecmp_choose, for a received frame in a plan that `signals_on_routing`. */
struct member *signals_choose(struct pipeline *pipeline, struct ecmp *ecmp,
                              const struct frame *frame);

/* One comparison rules out nearly every frame. */
HOT_INLINE bool may_be_probe(const struct packet *packet)
{
    return packet_length(packet) <= MAX_PROBE_FRAME_BYTES;
}

/* Whether the switch sends reports, and this is a probe that wants them. */
bool report_is_wanted(const struct pipeline *pipeline, const struct frame *frame);

/* For such a probe, with no choice but this port, which may be NO_PORT. */
void report_on_port(struct pipeline *pipeline, const struct frame *frame, uint16_t port);

/*
 * For each frame that may_be_probe, once it has left its queue and before it is edited.
 * `sent_bytes` is what the port has sent before it, with preambles and gaps but no padding.
 */
void hop_record_add(struct pipeline *pipeline, struct port *port, struct queue *queue,
                    struct packet *packet, uint64_t sent_bytes);
