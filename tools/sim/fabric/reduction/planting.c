/* Puts a tree into its switches and NICs, and plays the hosts. */
#include <stdlib.h>

#include "control/view/units.h"
#include "pipeline/nic/members.h"
#include "pipeline/reduction/aggregator.h"
#include "tools/sim/fabric/link_ends.h"
#include "tools/sim/fabric/network/connections.h"
#include "tools/sim/fabric/network/stations.h"
#include "tools/sim/fabric/reduction/state.h"

#define TIME(ps) units_time((ps) / PS_PER_NS, (char[UNIT_TEXT_BYTES]){""})
#define NODE(topology, node) topology_label(topology, node, (char[NODE_LABEL_BYTES]){""})

static uint32_t host_at(const struct planting *planting, uint32_t place)
{
    return planting->tree.vertices[planting->tree.vertex_of_place[place]].node;
}

static struct piece piece_of(const struct planting *planting, uint64_t sequence)
{
    return collective_piece(&planting->group->collective,
                            planting->first_piece + sequence - planting->first_sequence);
}

static struct segment_shape shape(void *owner, uint64_t sequence)
{
    const struct planting *planting = ((const struct seat *)owner)->planting;
    const struct collective *collective = &planting->group->collective;
    struct piece piece = piece_of(planting, sequence);

    return (struct segment_shape){
        piece.receiver == EVERY_RANK ? EVERY_PLACE : planting->tree.place_of_rank[piece.receiver],
        (uint16_t)piece.bytes, collective->datatype, collective->op};
}

static void fill(void *owner, uint64_t sequence, uint8_t *data)
{
    const struct seat *seat = owner;
    const struct planting *planting = seat->planting;

    collective_draw(&planting->group->collective, planting->tree.rank_of_place[seat->place],
                    piece_of(planting, sequence), data);
}

static const uint8_t *expected_of(struct planting *planting, uint64_t sequence, struct piece piece)
{
    const struct group *group = planting->group;
    size_t slot = sequence % group->spec->slot_count;
    uint8_t *expected = planting->expected + slot * group->collective.segment_bytes;

    if (planting->expected_sequences[slot] != sequence + 1)
        collective_work_out(&group->collective, &planting->tree, piece, planting->room, expected);
    planting->expected_sequences[slot] = sequence + 1;
    return expected;
}

static void received(void *owner, const struct segment *segment, const struct packet *packet,
                     uint64_t now_ps)
{
    const struct seat *seat = owner;
    struct planting *planting = seat->planting;
    struct group *group = planting->group;
    struct piece piece = piece_of(planting, segment->sequence);
    bool is_receiver =
        piece.receiver == EVERY_RANK || piece.receiver == planting->tree.rank_of_place[seat->place];
    uint32_t bytes = is_receiver ? piece.bytes : 0;

    if (segment->shape.bytes != bytes ||
        (bytes && memcmp(segment_data(packet), expected_of(planting, segment->sequence, piece),
                         bytes) != 0)) {
        group->outcome.wrong_segments++;
        group_fail(group, now_ps, "host %u received a wrong result at %s",
                   host_at(planting, seat->place), TIME(now_ps));
    }
    group->outcome.received_bytes += bytes;
    group->traffic->counters.placed_packets++;
    traffic_place(group->network, group->traffic, bytes, now_ps);
}

static void ended(void *owner, bool has_failed, uint64_t now_ps)
{
    const struct seat *seat = owner;
    const struct planting *planting = seat->planting;
    const struct network *network = planting->group->network;
    const struct topology *topology = network->topology;
    char cause[GROUP_FAILURE_BYTES] = "";

    if (!has_failed) {
        group_note_done(planting->group, now_ps);
        return;
    }

    const struct vertex *broken = tree_find_break(&planting->tree, network, planting->plane);

    if (broken && broken->parent != NO_VERTEX)
        snprintf(cause, sizeof(cause),
                 "; the link from %s to %s is down, and no other tree was found",
                 NODE(topology, broken->node),
                 NODE(topology, planting->tree.vertices[broken->parent].node));
    group_fail(planting->group, now_ps,
               "host %u gave up at %s, with no answer from its aggregation tree in %s%s",
               host_at(planting, seat->place), TIME(now_ps),
               TIME(nic_patience_ps(&network->spec->nic)), cause);
}

static bool set_switch(const struct planting *planting, const struct vertex *vertex,
                       struct error *error)
{
    const struct group *group = planting->group;
    const struct topology *topology = group->network->topology;
    struct branch children[MAX_PORTS];
    struct aggregation_params params = {
        .tree = planting->number,
        .slot_count = group->spec->slot_count,
        .partition = group->spec->partition,
        .level = group->spec->service_level,
        .parent.port = NO_PORT,
        .children = children,
        .child_count = vertex->child_count,
    };

    if (vertex->parent != NO_VERTEX)
        params.parent = (struct branch){link_port(topology, vertex->up_end),
                                        .lid = planting->tree.vertices[vertex->parent].lid};
    for (uint32_t index = 0; index < vertex->child_count; index++) {
        const struct vertex *child = &planting->tree.vertices[vertex->first_child + index];

        children[index] =
            (struct branch){link_port(topology, topology->ends[child->up_end].peer), child->lid,
                            child->first_place, child->first_place + child->place_count};
    }
    return aggregator_add_tree(group->network->switches[vertex->node], &params, error);
}

static bool set_host(struct planting *planting, const struct vertex *vertex, struct error *error)
{
    const struct group *group = planting->group;
    struct seat *seat = &planting->seats[vertex->first_place];
    const struct member_params params = {
        .tree = planting->number,
        .slot_count = group->spec->slot_count,
        .switch_address = planting->tree.vertices[vertex->parent].node,
        .partition = group->spec->partition,
        .level = group->spec->service_level,
        .plane = (uint8_t)planting->plane,
        .limit_bps = (group->spec->limit_bps + group->planting_count - 1) / group->planting_count,
        .owner = seat,
        .shape = shape,
        .fill = fill,
        .received = received,
        .ended = ended,
    };

    *seat = (struct seat){planting, vertex->first_place};
    return nic_join_tree(group->network->stations[vertex->node].nic, &params) ||
           FAIL_NO_MEMORY(error);
}

static void count_links(const struct planting *planting, int change)
{
    const struct network *network = planting->group->network;

    for (uint32_t index = 1; index < planting->tree.vertex_count; index++) {
        uint32_t end = planting->tree.vertices[index].up_end;

        network->groups->tree_counts[end] += (uint32_t)change;
        network->groups->tree_counts[network->topology->ends[end].peer] += (uint32_t)change;
    }
}

bool planting_set(struct planting *planting, struct error *error)
{
    const struct group *group = planting->group;
    const struct tree *tree = &planting->tree;
    uint32_t segment_bytes = group->collective.segment_bytes;

    /* No number is used twice, so a late packet of an old tree finds none. */
    planting->number = MIN_QUEUE_PAIR + group->network->groups->planted_count++;
    planting->seats = calloc(group->collective.rank_count, sizeof(*planting->seats));
    planting->expected_sequences = calloc(group->spec->slot_count, sizeof(uint64_t));
    planting->expected = reallocarray(NULL, group->spec->slot_count, segment_bytes);
    planting->room = calloc(tree_depth(tree) + 1, segment_bytes);
    count_links(planting, 1);
    if (!planting->seats || !planting->expected_sequences || !planting->expected || !planting->room)
        return FAIL_NO_MEMORY(error);
    for (uint32_t index = 0; index < tree->vertex_count; index++) {
        const struct vertex *vertex = &tree->vertices[index];

        if (!(vertex->child_count ? set_switch(planting, vertex, error)
                                  : set_host(planting, vertex, error)))
            return false;
    }
    return true;
}

void planting_begin(struct planting *planting, uint64_t first_piece, uint64_t count,
                    uint64_t now_ps)
{
    struct network *network = planting->group->network;
    uint64_t ready_ps = time_later(now_ps + network->spec->nic.latency_ps, network->step_end_ps);

    planting->first_piece = first_piece;
    planting->first_sequence = planting->end_sequence;
    planting->end_sequence += count;
    for (uint32_t place = 0; count && place < planting->group->collective.rank_count; place++) {
        uint32_t host = host_at(planting, place);

        station_advance(network, host, network->step_end_ps - 1);
        nic_contribute(network->stations[host].nic, planting->number, count, ready_ps);
        if (nic_is_out_of_memory(network->stations[host].nic))
            network_fail_for_memory(network);
        station_set_wake(network, host);
        planting->group->awaited_seats++;
    }
}

static void tally_host(const struct planting *planting, const struct vertex *vertex)
{
    struct group *group = planting->group;
    struct nic *nic = group->network->stations[vertex->node].nic;
    struct member_counters counters = nic_member_counters(nic, planting->number);
    struct queue_pair_counters *sum = &group->traffic->counters;

    group->outcome.sent_bytes[planting->tree.rank_of_place[vertex->first_place]] +=
        counters.sent_bytes;
    sum->sent_packets += counters.sent_packets;
    sum->resent_packets += counters.resent_packets;
    sum->timeouts += counters.timeouts;
    sum->duplicate_packets += counters.duplicate_packets;
}

static void tally_switch(const struct planting *planting, const struct vertex *vertex)
{
    struct group_outcome *outcome = &planting->group->outcome;
    struct pipeline *pipeline = planting->group->network->switches[vertex->node];
    uint32_t peak = aggregator_peak_open_slots(pipeline, planting->number);

    if (peak > outcome->peak_open_slots)
        outcome->peak_open_slots = peak;
}

void planting_tally(const struct planting *planting)
{
    for (uint32_t index = 0; index < planting->tree.vertex_count; index++) {
        const struct vertex *vertex = &planting->tree.vertices[index];

        (vertex->child_count ? tally_switch : tally_host)(planting, vertex);
    }
}

void planting_pull(struct planting *planting)
{
    struct network *network = planting->group->network;

    planting_tally(planting);
    for (uint32_t index = 0; index < planting->tree.vertex_count; index++) {
        uint32_t node = planting->tree.vertices[index].node;

        station_advance(network, node, network->step_end_ps - 1);
        if (node < network->host_count)
            nic_leave_tree(network->stations[node].nic, planting->number);
        else
            aggregator_remove_tree(network->switches[node], planting->number);
        station_set_wake(network, node);
    }
    count_links(planting, -1);
    planting_free(planting);
}

void planting_free(struct planting *planting)
{
    tree_free(&planting->tree);
    free(planting->seats);
    free(planting->expected_sequences);
    free(planting->expected);
    free(planting->room);
    *planting = (struct planting){0};
}
