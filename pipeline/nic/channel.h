/* Decides when a source's packets leave, and by which plane. */
#pragma once

#include "pipeline/nic/frames.h"

/* Puts a source into its destination's channel, or into a new one. False if memory runs out. */
bool channel_join(struct nic *nic, struct queue_pair *pair);
void channel_leave(struct nic *nic, struct queue_pair *pair);

/* Says whether the source has a packet to send, and whether it has anything left undone. */
void channel_note(struct nic *nic, struct queue_pair *pair, bool is_ready, bool is_busy);

/* After a link has changed, or a path has died or come back. */
void channel_review(struct nic *nic, struct channel *channel);

/* Gives the paths that share its pacer the turns that they should now have. */
void path_reconsider(struct nic *nic, struct path *path);

/* The path's next frame, or NULL. Either way its turn moves on. */
struct packet *path_take_turn(struct nic *nic, struct path *path);

static inline bool channel_shares_pacer(const struct channel *channel)
{
    return channel->spread == SPREAD_IN_TURN || channel->spread == SPREAD_IN_STRIPES;
}

/* The first usable plane from this one on, wrapping round. There must be one. */
static inline unsigned channel_usable_from(const struct channel *channel, unsigned plane)
{
    unsigned later = (unsigned)channel->usable_planes >> plane << plane;

    return (unsigned)__builtin_ctz(later ? later : channel->usable_planes);
}

/* Only the software balancer does not look at the link. */
static inline bool path_can_send(const struct nic *nic, const struct path *path)
{
    return nic->ports[path->plane].up || path->channel->spread == SPREAD_IN_STRIPES;
}

/* The TOS of data and probes, which can be marked if the controller would hear of it. */
static inline uint8_t data_tos(const struct nic *nic, uint8_t dscp)
{
    bool is_capable = nic->params->congestion == CONGESTION_DCQCN ||
                      nic->params->congestion == CONGESTION_FECN_BECN ||
                      nic->params->congestion == CONGESTION_RTT_ECN;

    return (uint8_t)(dscp << 2 | (is_capable ? ECN_CAPABLE : ECN_NOT_CAPABLE));
}
