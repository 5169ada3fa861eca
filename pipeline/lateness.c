/* What a live driver needs to keep its own lateness from costing lossless packets. */
#include "pipeline/infiniband/link.h"

bool pipeline_has_headroom(const struct pipeline *pipeline, uint16_t index, uint8_t priorities,
                           unsigned count, uint32_t bytes)
{
    const struct port *port = &pipeline->ports[index];
    /* Each frame may waste most of a cell. The reciprocal is rounded up, so this is never low. */
    amount_t need = {(int32_t)((bytes * pipeline->cell_reciprocal >> 32) + count), (int32_t)count};

    FOR_EACH_BIT (priority, priorities & port->lossless) {
        const struct group *group = &port->groups[pipeline->global->priorities[priority].group];

        if (!amount_fits(group->headroom_used + need, group->headroom.size))
            return false;
    }
    return true;
}

void pipeline_skip_stall(struct pipeline *pipeline, uint16_t index, uint64_t now_ps,
                         uint64_t most_ps)
{
    struct port *port = &pipeline->ports[index];
    bool skips = port->lossless && now_ps - pipeline->now_ps > most_ps;

    /* One round of updates stands for all that were missed. */
    if (port->link)
        port->link->repeat_ps = time_later(port->link->repeat_ps, now_ps);
    FOR_EACH_BIT (priority, port->paused.priorities)
        skips |= time_before(port->paused.until_ps[priority], now_ps);
    if (skips)
        port->wire_free_ps = time_later(port->wire_free_ps, now_ps);
}
