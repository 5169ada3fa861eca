/* Chooses a routed packet's member, and does what follows from the queues that it could take. */
#include "pipeline/signals/notifications.h"
#include "pipeline/signals/reports.h"
#include "pipeline/signals/signals.h"

struct depth {
    struct port *port;
    int32_t waiting_cells;
    int32_t scaled_cells; /* as long a wait on the group's fastest port */
    bool is_beyond;       /* at its narrows, which are busy though its port is not */
};

HOT_INLINE int32_t scaled(const struct member *member, int32_t cells)
{
    uint64_t more = (uint64_t)cells * member->slowness >> SLOWNESS_SHIFT;

    return more < INT32_MAX ? (int32_t)more : INT32_MAX;
}

/* Whether all that its queue holds is no more than this, which is quicker to tell. */
HOT_INLINE bool holds_at_most(const struct member *member, unsigned queue, int32_t cells)
{
    int32_t own_cells = member->queues[queue].account.own.used[CELLS];

    return scaled(member, member_depth_cells(member, own_cells)) <= cells;
}

static struct depth depth_of(struct pipeline *pipeline, const struct member *member, unsigned queue)
{
    struct port *port = &pipeline->ports[member->hop.port];
    int32_t own_cells = queue_waiting_cells(port, &port->queues[queue], pipeline->now_ps);
    int32_t cells = member_depth_cells(member, own_cells);

    return (struct depth){port, cells, scaled(member, cells), cells > own_cells};
}

/* Lowers `least` to the shallowest live queue, and returns whether that is deeper than quiet. */
static bool all_are_deep(struct pipeline *pipeline, const struct ecmp *ecmp, unsigned queue,
                         int32_t quiet_cells, struct depth *least)
{
    for (const struct member *member = ecmp->members;
         least->scaled_cells > quiet_cells && member < ecmp->members + ecmp->member_count;
         member++) {
        if (!member->queues || member->queues[queue].discards)
            continue;
        if (holds_at_most(member, queue, quiet_cells))
            return false;

        struct depth depth = depth_of(pipeline, member, queue);

        if (depth.scaled_cells < least->scaled_cells)
            *least = depth;
    }
    return least->scaled_cells > quiet_cells;
}

HOT_INLINE void mark_by_best(struct pipeline *pipeline, const struct ecmp *ecmp,
                             const struct member *chosen, unsigned queue, struct packet *packet)
{
    const struct ramp *ramp = queue_ecn_ramp(&chosen->queues[queue]);

    packet->edits |= EDIT_MARK_SETTLED;
    if (USUALLY(holds_at_most(chosen, queue, ramp->quiet_cells)) || !packet_can_be_marked(packet))
        return;

    struct depth least = depth_of(pipeline, chosen, queue), own = least;

    if (!all_are_deep(pipeline, ecmp, queue, ramp->quiet_cells, &least))
        own.port->signals.counters.ecn_spared += own.waiting_cells > ramp->quiet_cells;
    else if (ramp_fires(ramp, least.scaled_cells, &own.port->random))
        packet->edits |= EDIT_MARK;
}

static void report_on_best(struct pipeline *pipeline, const struct ecmp *ecmp,
                           const struct member *chosen, unsigned queue, const struct frame *frame)
{
    int32_t quiet_cells = report_quiet_cells(pipeline, &chosen->queues[queue]);

    if (holds_at_most(chosen, queue, quiet_cells))
        return;

    struct depth least = depth_of(pipeline, chosen, queue);

    if (all_are_deep(pipeline, ecmp, queue, quiet_cells, &least))
        report_send(pipeline, frame, least.port, least.waiting_cells,
                    least.is_beyond ? 1000 : load_share(pipeline, least.port));
}

struct member *signals_choose(struct pipeline *pipeline, struct ecmp *ecmp,
                              const struct frame *frame)
{
    const struct signal_params *signals = &pipeline->global->signals;
    unsigned queue = pipeline->global->priorities[frame->packet->priority].queue;
    bool adapts = ecmp_adapts(pipeline, ecmp, frame);
    struct member *chosen = adapts && signals->notifies
                                ? notifications_choose(pipeline, ecmp, frame)
                                : ecmp_choose(pipeline, ecmp, frame);
    bool had_choice = adapts && ecmp->up_count > 1;

    if (RARELY(!chosen->queues))
        return chosen;
    if (had_choice && signals->marks_after_adaptive)
        mark_by_best(pipeline, ecmp, chosen, queue, frame->packet);
    if (USUALLY(!may_be_probe(frame->packet)) || !report_is_wanted(pipeline, frame))
        return chosen;
    if (had_choice)
        report_on_best(pipeline, ecmp, chosen, queue, frame);
    else
        report_on_port(pipeline, frame, chosen->hop.port);
    return chosen;
}
