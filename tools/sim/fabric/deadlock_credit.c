/*
 * Every queue that lacks credit starts as stuck. It is let off if the buffer at the far end would
 * have room for its first packet once all queues that are not stuck had emptied, and that may let
 * off others. No credit is ever given beyond that room, so what is left can never move.
 */
#include "tools/sim/fabric/deadlock_credit.h"

#include <stdlib.h>

#include "pipeline/infiniband/holds.h"

struct end_state {
    uint32_t held_blocks[LANE_COUNT]; /* of its receive buffers, by stuck queues */
    uint16_t stuck;                   /* lanes */
};

struct credit_finder {
    const struct topology *topology;
    struct pipeline *const *switches; /* during a look */
    struct end_state *ends;           /* all zeros between looks */
    struct deadlock_step *steps;
};

struct queue_name {
    uint32_t end;
    unsigned lane;
};

uint64_t credit_finder_bytes(const struct topology *topology)
{
    return topology->end_count * sizeof(struct end_state);
}

struct credit_finder *credit_finder_create(const struct topology *topology)
{
    struct credit_finder *finder = calloc(1, sizeof(*finder));

    if (!finder)
        return NULL;
    finder->topology = topology;
    finder->ends = calloc(topology->end_count, sizeof(*finder->ends));
    if (finder->ends)
        return finder;
    free(finder);
    return NULL;
}

void credit_finder_free(struct credit_finder *finder)
{
    if (!finder)
        return;
    free(finder->ends);
    free(finder->steps);
    free(finder);
}

static const struct pipeline *switch_of(const struct credit_finder *finder, uint32_t end)
{
    return finder->switches[finder->topology->ends[end].node];
}

static const struct node *node_of(const struct credit_finder *finder, uint32_t end)
{
    return &finder->topology->nodes[finder->topology->ends[end].node];
}

static uint16_t port_of(const struct credit_finder *finder, uint32_t end)
{
    return (uint16_t)(end - node_of(finder, end)->first_end);
}

static const struct packet *first_packet(const struct credit_finder *finder,
                                         struct queue_name queue)
{
    return holds_first_packet(switch_of(finder, queue.end), port_of(finder, queue.end), queue.lane);
}

static void set_stuck(struct credit_finder *finder, struct queue_name queue, bool is_stuck)
{
    struct end_state *ports = &finder->ends[node_of(finder, queue.end)->first_end];

    finder->ends[queue.end].stuck ^= 1U << queue.lane;
    for (const struct packet *packet = first_packet(finder, queue); packet; packet = packet->next)
        if (packet->in_port != NO_PORT)
            ports[packet->in_port].held_blocks[packet->group] +=
                is_stuck ? packet->cells : -(uint32_t)packet->cells;
}

static bool would_get_credit(const struct credit_finder *finder, struct queue_name queue)
{
    uint32_t far = finder->topology->ends[queue.end].peer;
    uint32_t held_blocks = finder->ends[far].held_blocks[queue.lane];

    return !held_blocks ||
           held_blocks + first_packet(finder, queue)->cells <=
               holds_buffer_blocks(switch_of(finder, far), port_of(finder, far), queue.lane);
}

/* Returns whether it let any off. */
static bool let_off(struct credit_finder *finder, uint32_t first_end)
{
    bool has_changed = false;

    for (uint32_t end = first_end; end < finder->topology->end_count; end++) {
        FOR_EACH_BIT (lane, finder->ends[end].stuck) {
            if (!would_get_credit(finder, (struct queue_name){end, lane}))
                continue;
            set_stuck(finder, (struct queue_name){end, lane}, false);
            has_changed = true;
        }
    }
    return has_changed;
}

/* A stuck queue of the next switch that has packets from this one. There is always one. */
static struct queue_name awaited(const struct credit_finder *finder, struct queue_name queue)
{
    uint32_t far = finder->topology->ends[queue.end].peer;
    const struct node *node = node_of(finder, far);

    for (uint32_t end = node->first_end; end < node->first_end + node->port_count; end++) {
        FOR_EACH_BIT (lane, finder->ends[end].stuck)
            for (const struct packet *packet = first_packet(finder, (struct queue_name){end, lane});
                 packet; packet = packet->next)
                if (packet->in_port == port_of(finder, far) && packet->group == queue.lane)
                    return (struct queue_name){end, lane};
    }
    return queue;
}

static bool is_same(struct queue_name a, struct queue_name b)
{
    return a.end == b.end && a.lane == b.lane;
}

static bool write_cycle(struct credit_finder *finder, struct queue_name start, uint32_t *length)
{
    struct queue_name slow = start, fast = start;

    do {
        slow = awaited(finder, slow);
        fast = awaited(finder, awaited(finder, fast));
    } while (!is_same(slow, fast));

    struct queue_name queue = slow;

    do {
        fast = awaited(finder, fast);
        queue = fast.end < queue.end ? fast : queue;
        ++*length;
    } while (!is_same(slow, fast));

    free(finder->steps);
    finder->steps = calloc(*length, sizeof(*finder->steps));
    for (uint32_t step = 0; finder->steps && step < *length; step++) {
        finder->steps[step] = (struct deadlock_step){queue.end, (uint8_t)queue.lane, 0};
        for (const struct packet *packet = first_packet(finder, queue); packet;
             packet = packet->next)
            finder->steps[step].queued_bytes += packet_length(packet);
        queue = awaited(finder, queue);
    }
    return finder->steps;
}

bool credit_finder_look(struct credit_finder *finder, struct pipeline *const *switches,
                        const struct deadlock_step **cycle, uint32_t *length)
{
    const struct topology *topology = finder->topology;
    uint32_t first_end = topology->nodes[topology->host_count].first_end;
    bool ok = true;

    finder->switches = switches;
    *length = 0;
    for (uint32_t end = first_end; end < topology->end_count; end++) {
        if (topology_peer_node(topology, end) < topology->host_count)
            continue;
        FOR_EACH_BIT (lane, holds_starved_lanes(switch_of(finder, end), port_of(finder, end)))
            set_stuck(finder, (struct queue_name){end, lane}, true);
    }
    while (let_off(finder, first_end))
        continue;
    for (uint32_t end = first_end; end < topology->end_count; end++) {
        FOR_EACH_BIT (lane, finder->ends[end].stuck) {
            if (!*length)
                ok = write_cycle(finder, (struct queue_name){end, lane}, length);
            set_stuck(finder, (struct queue_name){end, lane}, false);
        }
    }
    *cycle = finder->steps;
    return ok;
}
