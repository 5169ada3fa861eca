/* Queue pairs between hosts, what they deliver, and what is counted of them. */
#pragma once

#include "tools/sim/fabric/network/state.h"

/* When it left its host. The arena has the first word of the field that DPDK leaves to us. */
static inline uint64_t packet_sent_ps(const struct packet *packet)
{
    return load_raw64(&packet->mbuf.dynfield1[1]);
}

static inline void packet_set_sent_ps(struct packet *packet, uint64_t sent_ps)
{
    memcpy(&packet->mbuf.dynfield1[1], &sent_ps, sizeof(sent_ps));
}

/* A NIC's callbacks. */
void connection_placed(void *context, void *owner, const struct packet *packet,
                       uint32_t payload_bytes, uint64_t now_ps);
void connection_delivered(void *context, void *owner, uint32_t tag, uint64_t now_ps);
void connection_failed(void *context, void *owner, uint64_t now_ps);

void network_add_note(struct network *network, struct note note);

/* Hands it to the NIC, and frees it. */
void post_carry_out(struct network *network, struct post *post, uint64_t now_ps);

/* Ends a step: tells the client what happened in it. */
void network_tell_client(struct network *network);

/* Adds the open ones' counters to their traffic, once. */
void connections_count_open(struct network *network);
void connections_free(struct network *network);

/* Adds to a job's series. */
void traffic_place(struct network *network, struct traffic *traffic, uint32_t payload_bytes,
                   uint64_t now_ps);
