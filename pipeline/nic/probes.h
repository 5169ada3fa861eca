/* Sends and answers probes, passes what comes back to the controller, and finds dead planes. */
#pragma once

#include "pipeline/nic/channel.h"

/* Where no controller asks for them, they only show which planes are alive. */
#define LIVENESS_PROBE_PACKETS 64

static inline bool probe_is_due(const struct nic *nic, const struct pacer *pacer)
{
    uint32_t period_bytes = pacer->allowance.probe_bytes;

    if (!period_bytes && nic->plane_count > 1)
        period_bytes = LIVENESS_PROBE_PACKETS * pacer->facts.packet_bytes;
    return period_bytes && pacer->facts.sent_bytes - pacer->probed_bytes >= period_bytes;
}

/* Has a probe follow what the path's pacer has sent. The caller then reconsiders the path. */
void probes_owe(const struct nic *nic, struct path *path);
struct packet *probes_take(struct nic *nic, struct path *path);

/*
 * After a loss, asks which planes are alive: a short flow has sent no probe yet. A source that only
 * answers reads is idle between them, and so has to keep watching.
 */
void probes_suspect(struct nic *nic, struct channel *channel, bool watches_while_idle);

/* For a channel that has work again. */
void probes_resume(struct nic *nic, struct channel *channel);
void probes_ring(struct nic *nic, struct timer *timer);

/* These return whether the frame was of use. The second takes replies and reports. */
bool probes_answer(struct nic *nic, const struct heard *heard);
bool probes_hear(struct nic *nic, const struct heard *heard);

void path_hear_signal(struct nic *nic, struct path *path, const struct congestion_signal *signal);

/* Whether no plane has a link and answers. */
bool channel_is_cut_off(const struct nic *nic, const struct channel *channel);

/* Whether the software balancer is still waiting for one plane, while others answer. */
bool channel_awaits_failover(const struct nic *nic, const struct channel *channel);
