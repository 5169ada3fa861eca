/*
 * A queue is stuck if it has been paused since an earlier look. It is let off if its neighbor would
 * resume it once all queues that are not stuck had emptied, and that may let off others. What is
 * left at the end waits only for itself, and so has a cycle.
 */
#include "tools/sim/fabric/deadlock.h"

#include <stdlib.h>

#include "pipeline/queue/stall.h"
#include "tools/sim/fabric/link_ends.h"

#define NO_QUEUE UINT64_MAX

/* A paused queue, as it was when it was first seen so. */
struct sighting {
    uint64_t key;
    uint64_t sent_packets;
    struct pauses_sent pauses;
};

struct sightings {
    struct sighting *items; /* in order of key */
    uint32_t count;
    uint32_t room;
};

struct deadlock_finder {
    const struct topology *topology;
    struct sightings before;
    struct sightings now;
    uint32_t recalled; /* how far this look has read `before` */

    /* By end, as masks of queues. All are 0 between looks. */
    uint8_t *stuck;
    uint8_t *walked;

    /* The switches whose pauses are to be judged, perhaps again. */
    uint32_t *agenda;
    uint32_t agenda_count;
    bool *is_on_agenda; /* by node */

    struct deadlock_step *steps;
};

static uint64_t key_of(uint32_t end, unsigned queue)
{
    return (uint64_t)end * QUEUE_COUNT + queue;
}

static uint32_t end_of(uint64_t key)
{
    return (uint32_t)(key / QUEUE_COUNT);
}

static struct stall stall_at(const struct topology *topology, struct pipeline *const *switches,
                             uint32_t end, unsigned queue)
{
    return stall_of_queue(switches[topology->ends[end].node], link_port(topology, end), queue);
}

struct deadlock_finder *deadlock_finder_create(const struct topology *topology)
{
    struct deadlock_finder *finder = calloc(1, sizeof(*finder));

    if (!finder)
        return NULL;
    finder->topology = topology;
    finder->stuck = calloc(topology->end_count, sizeof(*finder->stuck));
    finder->walked = calloc(topology->end_count, sizeof(*finder->walked));
    finder->agenda = calloc(topology->node_count - topology->host_count, sizeof(*finder->agenda));
    finder->is_on_agenda = calloc(topology->node_count, sizeof(*finder->is_on_agenda));
    if (finder->stuck && finder->walked && finder->agenda && finder->is_on_agenda)
        return finder;
    deadlock_finder_free(finder);
    return NULL;
}

void deadlock_finder_free(struct deadlock_finder *finder)
{
    if (!finder)
        return;
    free(finder->before.items);
    free(finder->now.items);
    free(finder->stuck);
    free(finder->walked);
    free(finder->agenda);
    free(finder->is_on_agenda);
    free(finder->steps);
    free(finder);
}

static bool keep(struct sightings *sightings, const struct sighting *sighting)
{
    if (sightings->count == sightings->room) {
        struct sighting *items =
            reallocarray(sightings->items, 2 * (size_t)sightings->room + 1, sizeof(*items));

        if (!items)
            return false;
        sightings->items = items;
        sightings->room = 2 * sightings->room + 1;
    }
    sightings->items[sightings->count++] = *sighting;
    return true;
}

/* Keys are asked for in rising order. */
static const struct sighting *recall(struct deadlock_finder *finder, uint64_t key)
{
    for (; finder->recalled < finder->before.count; finder->recalled++) {
        const struct sighting *sighting = &finder->before.items[finder->recalled];

        if (sighting->key >= key)
            return sighting->key == key ? sighting : NULL;
    }
    return NULL;
}

static void put_on_agenda(struct deadlock_finder *finder, uint32_t node)
{
    if (finder->is_on_agenda[node])
        return;
    finder->is_on_agenda[node] = true;
    finder->agenda[finder->agenda_count++] = node;
}

static bool sight_queue(struct deadlock_finder *finder, struct pipeline *const *switches,
                        uint32_t end, unsigned queue)
{
    const struct topology *topology = finder->topology;
    uint32_t pauser = topology_peer_node(topology, end);

    if (pauser < topology->host_count)
        return true;

    struct stall stall = stall_at(topology, switches, end, queue);
    struct sighting sighting = {
        .key = key_of(end, queue),
        .sent_packets = stall.sent_packets,
        .pauses = stall_pauses_sent(switches[pauser], link_port(topology, topology->ends[end].peer),
                                    stall.priorities),
    };
    const struct sighting *first = recall(finder, sighting.key);

    if (!first || first->sent_packets != sighting.sent_packets ||
        first->pauses.resumes != sighting.pauses.resumes)
        return keep(&finder->now, &sighting);

    /* Until then, a resume could still be on its way along a long cable. */
    if (stall.pause_frames_received >= first->pauses.frames) {
        finder->stuck[end] |= 1U << queue;
        put_on_agenda(finder, pauser);
    }
    return keep(&finder->now, first);
}

/* A switch that pauses no one is in no cycle. */
static bool sight_queues(struct deadlock_finder *finder, struct pipeline *const *switches)
{
    const struct topology *topology = finder->topology;
    struct sightings spare = finder->before;

    finder->before = finder->now;
    finder->now = spare;
    finder->now.count = finder->recalled = 0;
    for (uint32_t node = topology->host_count; node < topology->node_count; node++) {
        if (!stall_is_pausing(switches[node]))
            continue;
        for (uint16_t port = 0; port < topology->nodes[node].port_count; port++) {
            FOR_EACH_BIT (queue, stall_queues(switches[node], port))
                if (!sight_queue(finder, switches, topology->nodes[node].first_end + port, queue))
                    return false;
        }
    }
    return true;
}

/* Lets off the queues that this switch would resume. */
static bool judge_pauses(struct deadlock_finder *finder, struct pipeline *const *switches,
                         uint32_t node)
{
    const struct topology *topology = finder->topology;
    uint32_t first_end = topology->nodes[node].first_end;
    uint8_t lasting[MAX_PORTS];

    if (!stall_find_lasting_pauses(switches[node], &finder->stuck[first_end], lasting))
        return false;
    for (uint16_t port = 0; port < topology->nodes[node].port_count; port++) {
        uint32_t paused = topology->ends[first_end + port].peer;

        FOR_EACH_BIT (queue, finder->stuck[paused]) {
            if (stall_at(topology, switches, paused, queue).priorities & lasting[port])
                continue;
            finder->stuck[paused] &= ~(1U << queue);
            put_on_agenda(finder, topology->ends[paused].node);
        }
    }
    return true;
}

/* A stuck queue of the next switch that has packets from this one. */
static uint64_t awaited(const struct deadlock_finder *finder, struct pipeline *const *switches,
                        uint64_t key)
{
    const struct topology *topology = finder->topology;
    uint32_t entry = topology->ends[end_of(key)].peer, node = topology->ends[entry].node;
    uint32_t first_end = topology->nodes[node].first_end;
    uint8_t priorities = stall_at(topology, switches, end_of(key), key % QUEUE_COUNT).priorities;

    for (uint16_t port = 0; port < topology->nodes[node].port_count; port++) {
        FOR_EACH_BIT (queue, finder->stuck[first_end + port])
            if (stall_queue_holds(switches[node], port, queue, link_port(topology, entry),
                                  priorities))
                return key_of(first_end + port, queue);
    }
    return NO_QUEUE;
}

/* Follows the waiting until it meets itself, and returns the first queue of that cycle. */
static uint64_t walk_to_cycle(struct deadlock_finder *finder, struct pipeline *const *switches,
                              uint64_t key, uint32_t *length)
{
    for (; key != NO_QUEUE; key = awaited(finder, switches, key)) {
        if (finder->walked[end_of(key)] >> key % QUEUE_COUNT & 1)
            break;
        finder->walked[end_of(key)] |= 1U << key % QUEUE_COUNT;
    }

    uint64_t first = key, at = key;

    while (at != NO_QUEUE && (!*length || at != key)) {
        first = at < first ? at : first;
        at = awaited(finder, switches, at);
        ++*length;
    }
    return first;
}

static bool write_cycle(struct deadlock_finder *finder, struct pipeline *const *switches,
                        uint32_t *length)
{
    const struct sighting *start = finder->now.items, *end = start + finder->now.count;

    while (start < end && !(finder->stuck[end_of(start->key)] >> start->key % QUEUE_COUNT & 1))
        start++;
    if (start == end)
        return true;

    uint64_t key = walk_to_cycle(finder, switches, start->key, length);

    free(finder->steps);
    finder->steps = calloc(*length + 1, sizeof(*finder->steps));
    if (!finder->steps)
        return false;
    for (uint32_t step = 0; step < *length; step++, key = awaited(finder, switches, key))
        finder->steps[step] = (struct deadlock_step){
            .end = end_of(key),
            .queue = key % QUEUE_COUNT,
            .queued_bytes =
                stall_at(finder->topology, switches, end_of(key), key % QUEUE_COUNT).queued_bytes,
        };
    return true;
}

bool deadlock_look(struct deadlock_finder *finder, struct pipeline *const *switches,
                   const struct deadlock_step **cycle, uint32_t *length)
{
    bool ok = sight_queues(finder, switches);

    *length = 0;
    while (finder->agenda_count) {
        uint32_t node = finder->agenda[--finder->agenda_count];

        finder->is_on_agenda[node] = false;
        ok = ok && judge_pauses(finder, switches, node);
    }
    ok = ok && (!finder->now.count || write_cycle(finder, switches, length));
    for (uint32_t index = 0; index < finder->now.count; index++) {
        uint32_t end = end_of(finder->now.items[index].key);

        finder->stuck[end] = finder->walked[end] = 0;
    }
    *cycle = finder->steps;
    return ok;
}
