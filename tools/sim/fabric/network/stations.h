/* Makes the NICs and the pipelines, and is their driver. */
#pragma once

#include "tools/sim/fabric/network/state.h"

bool station_create(struct network *network, uint32_t node, struct error *error);
void station_destroy(struct network *network, uint32_t node);

/* Gives a switch the routes and the speeds that the routing now has for it. */
bool station_replan(struct network *network, uint32_t node, struct error *error);

/* Tells its node that an end has gone down or come up. */
void station_follow_link(struct network *network, uint32_t end);

/* Has it woken when it next has something to do. */
HOT_INLINE void station_set_wake(struct network *network, uint32_t node)
{
    struct station *station = &network->stations[node];
    uint64_t due_ps;

    if (!(node < network->host_count ? nic_next_event(station->nic, &due_ps)
                                     : pipeline_next_event(station->pipeline, &due_ps)) ||
        due_ps >= station->wake_ps || due_ps >= station->far_wake_ps)
        return;

    /* A timeout is set again and again, and one far wake can stand for all of them. */
    bool is_far = due_ps >= calendar_horizon_ps(&network->calendar);

    *(is_far ? &station->far_wake_ps : &station->wake_ps) = due_ps;
    network_schedule(network, (struct entry){.time_ps = due_ps,
                                             .node = node,
                                             .kind = is_far ? ENTRY_FAR_WAKE : ENTRY_WAKE});
}

HOT_INLINE void station_advance(struct network *network, uint32_t node, uint64_t now_ps)
{
    if (node < network->host_count)
        nic_advance(network->stations[node].nic, now_ps);
    else
        pipeline_advance(network->stations[node].pipeline, now_ps);
}

/* For a frame that has crossed a link that was once down: takes it and returns true if it is lost.
 */
bool link_has_lost(struct network *network, uint32_t node, struct packet *packet);

/* After a change in what `is_plain` stands for. */
void outlet_review(struct network *network, uint32_t end);
