#include "pipeline/buffer/refusal.h"

#include "pipeline/buffer/admission.h"
#include "pipeline/infiniband/link.h"

static struct refusal in_units(const struct pipeline *pipeline, struct refusal refusal,
                               enum resource resource, int64_t used, int64_t limit)
{
    uint32_t scale = resource == CELLS ? pipeline->global->cell_bytes : 1;

    refusal.counts_descriptors = resource == DESCRIPTORS;
    refusal.used = (uint64_t)used * scale;
    refusal.limit = (uint64_t)limit * scale;
    return refusal;
}

/* `own` names the account. Returns a refusal by no quota if the account would take the packet. */
static struct refusal explain_account(const struct pipeline *pipeline,
                                      const struct account *account, amount_t need,
                                      struct refusal own)
{
    struct objection objection = account_object(account, need);
    bool is_ingress = own.quota == REFUSED_BY_GROUP;

    if (objection.level == OBJECTION_NONE)
        return (struct refusal){0};
    own.pool = (uint8_t)(account->pool - pipeline->pools);
    if (objection.level == OBJECTION_PORT)
        own.quota = is_ingress ? REFUSED_BY_INGRESS_PORT : REFUSED_BY_EGRESS_PORT;
    else if (objection.level == OBJECTION_POOL)
        own.quota = is_ingress ? REFUSED_BY_INGRESS_POOL : REFUSED_BY_EGRESS_POOL;
    return in_units(pipeline, own, objection.resource, objection.used, objection.limit);
}

/* If both sides refuse, the egress is named: that is where the congestion is. */
static struct refusal explain_tail_drop(const struct pipeline *pipeline,
                                        const struct packet *packet, struct refusal queue)
{
    struct refusal refusal =
        explain_account(pipeline, &pipeline->ports[queue.port].queues[queue.number].account,
                        packet_amount(packet), queue);

    if (refusal.quota || packet->in_port == NO_PORT)
        return refusal;
    return explain_account(
        pipeline, &pipeline->ports[packet->in_port].groups[packet->group].account,
        packet_amount(packet),
        (struct refusal){
            .quota = REFUSED_BY_GROUP, .port = packet->in_port, .number = packet->group});
}

static struct refusal explain_headroom(const struct pipeline *pipeline, const struct packet *packet)
{
    const struct group *group = &pipeline->ports[packet->in_port].groups[packet->group];
    enum resource resource =
        group->headroom_used[CELLS] + packet->cells > group->headroom.size[CELLS] ? CELLS
                                                                                  : DESCRIPTORS;

    return in_units(pipeline,
                    (struct refusal){.quota = REFUSED_BY_HEADROOM,
                                     .port = packet->in_port,
                                     .number = packet->group},
                    resource, group->headroom_used[resource], group->headroom.size[resource]);
}

static struct refusal explain_lane(const struct pipeline *pipeline, const struct packet *packet)
{
    const struct port *port = &pipeline->ports[packet->in_port];
    const struct credit *credit = &port->link->lanes[packet->group].credit;
    struct refusal lane = {.quota = REFUSED_BY_LANE, .port = port->index, .number = packet->group};

    if (packet->group == MANAGEMENT_LANE)
        return in_units(pipeline, lane, DESCRIPTORS, credit->used_blocks,
                        port->params->link.management_packets);
    return in_units(pipeline, lane, CELLS, credit->used_blocks, credit->size_blocks);
}

struct refusal refusal_explain(const struct pipeline *pipeline, const struct packet *packet,
                               enum drop_reason reason, uint16_t out_port)
{
    if (reason == DROP_CREDIT_OVERRUN || reason == DROP_VL15_OVERFLOW)
        return explain_lane(pipeline, packet);
    if (reason == DROP_HEADROOM_OVERFLOW)
        return explain_headroom(pipeline, packet);
    if (reason != DROP_TAIL_DROP && reason != DROP_EARLY_DROP)
        return (struct refusal){0};

    struct refusal refusal = {.quota = REFUSED_BY_QUEUE,
                              .port = out_port,
                              .number = pipeline->global->priorities[packet->priority].queue};
    const struct port *out = &pipeline->ports[out_port];
    const struct queue *queue = &out->queues[refusal.number];

    if (reason == DROP_TAIL_DROP)
        return explain_tail_drop(pipeline, packet, refusal);
    refusal.quota = REFUSED_BY_WRED;
    return in_units(pipeline, refusal, CELLS,
                    out->remote ? queue->account.own.used[CELLS] : queue->line.counted_cells,
                    queue->wred.quiet_cells);
}
