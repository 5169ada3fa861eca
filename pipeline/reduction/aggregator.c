/* What a switch does with each segment. It keeps no time: only hosts ask again. */
#include <stdlib.h>

#include "pipeline/fate.h"
#include "pipeline/infiniband/discard.h"
#include "pipeline/infiniband/lane_queue.h"
#include "pipeline/infiniband/updates.h"
#include "pipeline/reduction/state.h"

/* A segment that has come, and where it belongs. */
struct arrival {
    struct pipeline *pipeline;
    struct aggregation *tree;
    struct slot *slot;
    struct packet *packet;
    struct segment segment;
    uint64_t last_bit_ps;
};

static void send_to(const struct arrival *arrival, const struct branch *to, struct segment segment,
                    uint64_t ready_ps)
{
    struct pipeline *pipeline = arrival->pipeline;
    const struct aggregation_params *params = &arrival->tree->params;
    struct port *out = &pipeline->ports[to->port];
    uint32_t bytes = segment_packet_bytes(segment.shape.bytes);
    struct packet *packet = pipeline->driver.allocate_frame(pipeline->driver.context, bytes, bytes);
    uint8_t lane = out->params->link.lane_of_level[params->level];

    if (!book_generated(pipeline, packet))
        return;
    memset(&packet->arrival_ps, 0, PACKET_PRIVATE_BYTES);
    packet->arrival_ps = ready_ps;
    packet->departure_ps = ready_ps + pipeline->global->latency_ps;
    packet->in_port = NO_PORT;
    packet->cells = (uint16_t)blocks_for(bytes);
    packet->priority = params->level;
    packet->l3_offset = LRH_BYTES;
    packet->out_lane = lane;
    /* A level that maps to VL15 is data to be discarded, and no management packet. */
    packet->group = lane == MANAGEMENT_LANE ? 0 : lane;
    if (segment.shape.bytes)
        memcpy(segment_data(packet), arrival->slot->kept, segment.shape.bytes);
    segment_seal(packet, &segment,
                 &(struct segment_route){to->lid, pipeline->global->infiniband.lid,
                                         params->partition | PKEY_FULL_MEMBER, params->level,
                                         packet->group});
    lane_queue_join(pipeline, out, packet);
}

static void send_kept(const struct arrival *arrival, const struct branch *to)
{
    const struct slot *slot = arrival->slot;
    struct segment segment = arrival->segment;
    uint32_t receiver = slot->kept_shape.receiver;

    segment.kind = slot->holding == HOLDS_SUM ? SEGMENT_CONTRIBUTION : SEGMENT_RESULT;
    segment.shape = slot->kept_shape;
    if (segment.kind == SEGMENT_RESULT && receiver != EVERY_PLACE &&
        (receiver < to->first_place || receiver >= to->end_place))
        segment.shape.bytes = 0;
    send_to(arrival, to, segment, time_later(slot->kept_ps, arrival->last_bit_ps));
}

static void send_wait(const struct arrival *arrival, const struct branch *to)
{
    struct segment segment = arrival->segment;

    segment.kind = SEGMENT_WAIT;
    segment.shape.bytes = 0;
    send_to(arrival, to, segment, arrival->last_bit_ps);
}

static void hand_down(const struct arrival *arrival)
{
    arrival->slot->holding = HOLDS_RESULT;
    for (uint32_t child = 0; child < arrival->tree->params.child_count; child++)
        send_kept(arrival, &arrival->tree->children[child]);
}

/* The contributions waited until now so that the order in which they came cannot matter. */
static void add_up(const struct arrival *arrival, struct packet **contributions)
{
    struct aggregation *tree = arrival->tree;
    struct slot *slot = arrival->slot;

    for (uint32_t child = 0; child < tree->params.child_count; child++) {
        const uint8_t *data = segment_data(contributions[child]);

        if (child)
            reduction_combine(slot->shape.datatype, slot->shape.op, slot->kept, data,
                              slot->shape.bytes);
        else
            memcpy(slot->kept, data, slot->shape.bytes);
        consume_packet(arrival->pipeline, contributions[child]);
        contributions[child] = NULL;
    }
    arrival->pipeline->aggregator->held_packets -= tree->params.child_count;
    tree->open_slots--;
    slot->sequence += tree->params.slot_count;
    slot->contribution_count = 0;
    slot->kept_shape = slot->shape;
    slot->kept_ps = slot->gathered_ps;
    slot->holding = HOLDS_SUM;
    if (tree->params.parent.port == NO_PORT)
        hand_down(arrival);
    else
        send_kept(arrival, &tree->params.parent);
}

/* A slot has room of its own, so nothing else on the lane waits for a slow host. */
static void free_room(const struct arrival *arrival)
{
    const struct packet *packet = arrival->packet;

    updates_give_back(arrival->pipeline, packet->in_port, packet->group, packet->cells,
                      arrival->last_bit_ps);
}

static enum drop_reason gather(const struct arrival *arrival, uint32_t child)
{
    struct aggregation *tree = arrival->tree;
    struct slot *slot = arrival->slot;
    struct packet **contributions =
        &tree->contributions[(size_t)(slot - tree->slots) * tree->params.child_count];

    if (contributions[child]) {
        send_wait(arrival, &tree->children[child]);
        return DROP_REDUCTION_REPEAT;
    }
    if (!slot->kept)
        slot->kept = malloc(MAX_SEGMENT_BYTES);
    if (!slot->kept)
        return DROP_HOST_NO_MEMORY;
    if (!slot->contribution_count) {
        slot->shape = arrival->segment.shape;
        slot->gathered_ps = arrival->last_bit_ps;
        tree->open_slots++;
    } else if (memcmp(&slot->shape, &arrival->segment.shape, sizeof(slot->shape)) != 0) {
        return DROP_REDUCTION_MISMATCH;
    }
    free_room(arrival);
    contributions[child] = arrival->packet;
    contributions[child]->in_port = NO_PORT;
    arrival->pipeline->aggregator->held_packets++;
    slot->gathered_ps = time_later(slot->gathered_ps, arrival->last_bit_ps);
    if (++slot->contribution_count == tree->params.child_count)
        add_up(arrival, contributions);
    if (tree->open_slots > tree->peak_open_slots)
        tree->peak_open_slots = tree->open_slots;
    return DROP_NONE;
}

static bool is_kept(const struct arrival *arrival)
{
    return arrival->slot->holding != HOLDS_NOTHING &&
           arrival->segment.sequence == arrival->slot->sequence - arrival->tree->params.slot_count;
}

static enum drop_reason hear_child(const struct arrival *arrival, uint32_t child)
{
    const struct slot *slot = arrival->slot;

    if (arrival->segment.sequence == slot->sequence && slot->holding != HOLDS_SUM)
        return gather(arrival, child);
    if (arrival->segment.sequence >= slot->sequence)
        return DROP_REDUCTION_NO_SLOT;
    if (is_kept(arrival) && slot->holding == HOLDS_RESULT)
        send_kept(arrival, &arrival->tree->children[child]);
    /* Without the result every child asks again, and one is enough to pass that on. */
    else if (is_kept(arrival) && child == 0)
        send_kept(arrival, &arrival->tree->params.parent);
    return DROP_REDUCTION_REPEAT;
}

static enum drop_reason hear_parent(const struct arrival *arrival)
{
    const struct aggregation *tree = arrival->tree;
    struct slot *slot = arrival->slot;

    if (arrival->segment.sequence >= slot->sequence)
        return DROP_REDUCTION_NO_SLOT;
    if (!is_kept(arrival) || slot->holding != HOLDS_SUM)
        return DROP_REDUCTION_REPEAT;
    free_room(arrival);
    if (arrival->segment.kind == SEGMENT_RESULT) {
        memcpy(slot->kept, segment_data(arrival->packet), arrival->segment.shape.bytes);
        slot->kept_shape = arrival->segment.shape;
        slot->kept_ps = arrival->last_bit_ps;
        hand_down(arrival);
    } else {
        for (uint32_t child = 0; child < tree->params.child_count; child++)
            send_wait(arrival, &tree->children[child]);
    }
    consume_packet(arrival->pipeline, arrival->packet);
    return DROP_NONE;
}

static enum drop_reason hear(struct pipeline *pipeline, struct packet *packet)
{
    struct arrival arrival = {pipeline, .packet = packet,
                              .last_bit_ps = packet_last_bit_ps(pipeline, packet)};

    if (!segment_read(packet, &arrival.segment))
        return DROP_REDUCTION_MALFORMED;

    struct aggregation *tree = aggregator_find(pipeline->aggregator, arrival.segment.tree);

    if (!tree || (packet_pkey(packet) & PKEY_PARTITION_MASK) != tree->params.partition)
        return DROP_REDUCTION_NO_TREE;
    arrival.tree = tree;
    arrival.slot = &tree->slots[arrival.segment.sequence % tree->params.slot_count];
    if (arrival.segment.kind != SEGMENT_CONTRIBUTION)
        return packet->in_port == tree->params.parent.port ? hear_parent(&arrival)
                                                           : DROP_REDUCTION_NO_TREE;

    uint32_t child = tree->child_of_port[packet->in_port];

    return child ? hear_child(&arrival, child - 1) : DROP_REDUCTION_NO_TREE;
}

void aggregator_take(struct pipeline *pipeline, struct packet *packet)
{
    enum drop_reason reason = hear(pipeline, packet);

    if (reason)
        discard_admitted(pipeline, packet, reason, NO_PORT);
}
