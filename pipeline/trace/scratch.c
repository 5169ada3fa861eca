#include "pipeline/trace/scratch.h"

#include "pipeline/infiniband/infiniband.h"
#include "pipeline/infiniband/link.h"

static struct packet *allocate_frame(void *context, uint32_t stored_bytes, uint32_t frame_bytes)
{
    size_t alignment = _Alignof(struct packet);
    size_t bytes = (sizeof(struct packet) + PACKET_MIN_HEADROOM_BYTES + stored_bytes + alignment) /
                   alignment * alignment;
    struct packet *packet = stored_bytes <= UINT16_MAX ? aligned_alloc(alignment, bytes) : NULL;

    (void)context;
    if (packet)
        packet_attach(memset(packet, 0, bytes), packet + 1, (uint16_t)stored_bytes, frame_bytes);
    return packet;
}

static struct packet *allocate(void *context, uint32_t bytes)
{
    return allocate_frame(context, bytes, bytes);
}

static struct packet *copy(void *context, const struct packet *packet)
{
    struct packet *made = allocate_frame(context, packet->mbuf.data_len, packet_length(packet));

    if (made)
        packet_read(packet, packet_data(made), packet->mbuf.data_len);
    return made;
}

static void release(void *context, struct packet *packet)
{
    (void)context;
    free(packet);
}

static bool transmit(void *context, uint16_t port, struct packet **packets, unsigned count)
{
    (void)port;
    for (unsigned index = 0; index < count; index++)
        release(context, packets[index]);
    return true;
}

static bool punt(void *context, uint16_t port, const struct packet *packet)
{
    (void)context;
    (void)port;
    (void)packet;
    return true;
}

static void imitate_buffer(struct port *port, const struct port_snapshot *like)
{
    for (unsigned number = 0; number < GROUP_COUNT; number++) {
        const struct group_snapshot *group = &like->groups[number];

        account_set(&port->groups[number].account, group->quota.used, group->headroom_used);
        port->groups[number].headroom_used = group->headroom_used;
    }
    for (unsigned number = 0; number < QUEUE_COUNT; number++) {
        struct queue *queue = &port->queues[number];

        account_set(&queue->account, like->queues[number].quota.used, (amount_t){0, 0});
        port->paused.queues |= (unsigned)like->queues[number].paused << number;
        queue->discards =
            like->queues[number].in_storm && port->params->watchdog.action == WATCHDOG_DROP;
        queue_settle_quiet(port, queue);
    }
}

static void imitate_link(struct link *link, const struct link_snapshot *like)
{
    link->state = like->state;
    for (unsigned number = 0; number < LANE_COUNT; number++) {
        const struct lane_snapshot *lane = &like->lanes[number];
        struct credit *credit = &link->lanes[number].credit;

        credit->used_blocks = lane->used_blocks;
        credit->promised_blocks = (uint16_t)lane->granted_blocks;
        credit->fccl = (uint16_t)lane->credit_blocks;
        credit->heard_init = lane->initialised;
        link->lanes[number].queued_blocks = lane->queued_blocks;
        link->stalled |= (unsigned)lane->stalled << number;
    }
}

static void imitate(struct pipeline *pipeline, const struct snapshot *like)
{
    for (uint32_t port = 0; port < pipeline->port_count; port++) {
        pipeline_set_link(pipeline, (uint16_t)port, like->ports[port].link_up);
        if (like->links)
            imitate_link(pipeline->ports[port].link, &like->links[port]);
        else
            imitate_buffer(&pipeline->ports[port], &like->ports[port]);
    }
    for (uint32_t index = 0; index < like->fdb_count; index++) {
        const struct fdb_snapshot *entry = &like->fdb[index];

        if (!entry->is_static)
            fdb_hear(&pipeline->fdb, entry->vlan, &entry->mac, entry->port, 0, 0);
    }
    for (uint32_t index = 0; index < like->neighbor_count; index++) {
        const struct neighbor_snapshot *entry = &like->neighbors[index];

        if (entry->state == NEIGHBOR_REACHABLE || entry->state == NEIGHBOR_STALE)
            neighbors_apply(pipeline, &(struct neighbor_news){entry->interface, entry->address,
                                                              entry->mac, true, true, true});
    }
}

struct pipeline *scratch_create(const struct plan *plan, const struct snapshot *like,
                                struct error *error)
{
    const struct pipeline_driver driver = {
        .cut_through = true,
        .sound_links = true,
        .allocate = allocate,
        .allocate_frame = allocate_frame,
        .copy = copy,
        .release = release,
        .transmit = transmit,
        .punt = like ? punt : NULL,
    };
    struct pipeline *pipeline = pipeline_create(plan, &driver, error);

    if (pipeline && like)
        imitate(pipeline, like);
    return pipeline;
}

bool scratch_trace(struct pipeline *pipeline, struct tracer *tracer, uint16_t port,
                   const uint8_t *frame, uint32_t bytes, bool plays_out, struct error *error)
{
    struct packet *packet = allocate(NULL, bytes);
    uint64_t next_ps;

    if (!packet)
        return FAIL_NO_MEMORY(error);
    memcpy(packet_data(packet), frame, bytes);
    packet->in_port = port;
    tracer_attach(tracer, pipeline);
    pipeline_receive(pipeline, &packet, 1);
    while (plays_out && !tracer_trace(tracer)->is_over && pipeline_next_event(pipeline, &next_ps))
        pipeline_advance(pipeline, next_ps);
    tracer_detach(tracer);
    return true;
}
