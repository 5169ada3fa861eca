/*
 * Finds cycles in the channel dependency graph. A channel is one direction of a link between
 * switches, and depends on each channel by which a packet that came along it may go on.
 */
#include <stdlib.h>

#include "tools/sim/fabric/check/check.h"

#define WORD_BITS 64

struct channel {
    uint32_t rank; /* in the order of the search, from 1 */
    uint32_t lowest_rank;
    uint32_t next_port;
    uint32_t before; /* on the search's way, and then on the shortest way round */
    uint32_t knot;   /* the first channel of its strongly connected set, once that is whole */
    uint32_t after;  /* in a cycle that is to be shown; else NO_END */
    uint32_t source; /* with the destination, whose packets make it wait for `after` */
    struct destination destination;
};

struct finder {
    const struct topology *topology;
    struct paths paths;
    uint32_t first_end; /* of the plane's switches, from which channels are counted */
    uint32_t count;
    size_t words;
    uint64_t *waits;   /* for each channel, a bit for each port of the switch that it leads to */
    uint64_t *choices; /* the same for each switch, for the destination at hand */
    struct channel *channels;
    uint32_t *stack;
    uint32_t stack_count;
    uint32_t rank;
};

static void list_choices(struct finder *finder)
{
    const struct paths *paths = &finder->paths;
    uint32_t count = finder->topology->plane_switch_count;

    memset(finder->choices, 0, count * finder->words * sizeof(*finder->choices));
    for (uint32_t index = 0; index < count; index++) {
        const struct visit *visit = &paths->visits[index];

        for (uint32_t hop = 0; visit->source != NO_NODE && hop < visit->hop_count; hop++) {
            unsigned port = visit->hops[hop].port;

            if (paths_switch_after(paths, paths_end_of(paths, index, hop)) != NO_NODE)
                finder->choices[index * finder->words + port / WORD_BITS] |= UINT64_C(1)
                                                                             << port % WORD_BITS;
        }
    }
}

static bool has_bit(const uint64_t *words, unsigned bit)
{
    return words[bit / WORD_BITS] >> bit % WORD_BITS & 1;
}

static const struct node *far_switch(const struct finder *finder, uint32_t channel)
{
    return &finder->topology
                ->nodes[topology_peer_node(finder->topology, finder->first_end + channel)];
}

static void add_waits(struct finder *finder, uint32_t channel, const uint64_t *choices,
                      uint32_t source)
{
    (void)source;
    for (size_t word = 0; word < finder->words; word++)
        finder->waits[channel * finder->words + word] |= choices[word];
}

static void note_witness(struct finder *finder, uint32_t index, const uint64_t *choices,
                         uint32_t source)
{
    struct channel *channel = &finder->channels[index];

    if (channel->after == NO_END || channel->source != NO_NODE ||
        !has_bit(choices,
                 finder->first_end + channel->after - far_switch(finder, index)->first_end))
        return;
    channel->source = source;
    channel->destination = *finder->paths.destination;
}

/* Calls `take` for each destination and each channel on a way to it, with the ports that follow. */
static inline void follow_all(struct finder *finder,
                              void (*take)(struct finder *finder, uint32_t channel,
                                           const uint64_t *choices, uint32_t source))
{
    struct paths *paths = &finder->paths;

    while (paths_advance(paths)) {
        if (paths->repeats)
            continue;
        list_choices(finder);
        for (uint32_t index = 0; index < finder->topology->plane_switch_count; index++) {
            const struct visit *visit = &paths->visits[index];

            for (uint32_t hop = 0; visit->source != NO_NODE && hop < visit->hop_count; hop++) {
                uint32_t end = paths_end_of(paths, index, hop);
                uint32_t next = paths_switch_after(paths, end);

                if (next != NO_NODE)
                    take(finder, end - finder->first_end, &finder->choices[next * finder->words],
                         visit->source);
            }
        }
    }
}

/* The next channel that this one waits for, from *port on; or NO_END. */
static uint32_t next_awaited(const struct finder *finder, uint32_t channel, uint32_t *port)
{
    const struct node *far = far_switch(finder, channel);

    while (*port < far->port_count)
        if (has_bit(&finder->waits[channel * finder->words], (*port)++))
            return far->first_end + *port - 1 - finder->first_end;
    return NO_END;
}

static uint32_t enter(struct finder *finder, uint32_t index, uint32_t before)
{
    finder->rank++;
    finder->channels[index] = (struct channel){.rank = finder->rank,
                                               .lowest_rank = finder->rank,
                                               .before = before,
                                               .knot = NO_END,
                                               .after = NO_END,
                                               .source = NO_NODE};
    finder->stack[finder->stack_count++] = index;
    return index;
}

/* Tarjan's search for strongly connected sets. */
static void find_knots(struct finder *finder, uint32_t first)
{
    for (uint32_t at = enter(finder, first, NO_END); at != NO_END;) {
        struct channel *channel = &finder->channels[at];
        uint32_t next = next_awaited(finder, at, &channel->next_port);

        if (next != NO_END) {
            if (!finder->channels[next].rank)
                at = enter(finder, next, at);
            else if (finder->channels[next].knot == NO_END)
                channel->lowest_rank = RTE_MIN(channel->lowest_rank, finder->channels[next].rank);
            continue;
        }
        while (channel->lowest_rank == channel->rank && channel->knot == NO_END)
            finder->channels[finder->stack[--finder->stack_count]].knot = at;
        at = channel->before;
        channel->before = NO_END;
        if (at != NO_END && channel->lowest_rank < finder->channels[at].lowest_rank)
            finder->channels[at].lowest_rank = channel->lowest_rank;
    }
}

/* Breadth first within the knot, until it is back at its first channel. */
static void mark_cycle(struct finder *finder, uint32_t knot)
{
    struct channel *channels = finder->channels;
    uint32_t *queue = finder->stack, count = 1;

    queue[0] = knot;
    for (uint32_t taken = 0; taken < count; taken++) {
        uint32_t at = queue[taken], port = 0, next;

        while ((next = next_awaited(finder, at, &port)) != NO_END) {
            if (next == knot) {
                for (; at != NO_END; next = at, at = channels[at].before)
                    channels[at].after = next;
                return;
            }
            if (channels[next].knot == knot && channels[next].before == NO_END) {
                channels[next].before = at;
                queue[count++] = next;
            }
        }
    }
}

static json_t *cycle_json(const struct finder *finder, uint32_t knot)
{
    const struct topology *topology = finder->topology;
    json_t *steps = json_array();
    uint32_t at = knot;

    do {
        const struct channel *channel = &finder->channels[at];
        json_t *pair = BUILD_OBJECT(
            TEXT("source", topology->nodes[channel->source].name),
            TEXT("destination", topology->nodes[channel->destination.host].name),
            VALUE("lid", finder->paths.routes->subnets ? json_integer(channel->destination.address)
                                                       : json_null()));

        steps =
            build_append(steps, build_merge(link_end_json(topology, finder->first_end + at), pair));
        at = channel->after;
    } while (at != knot);
    return BUILD_OBJECT(NUMBER("plane", finder->paths.routes->plane), VALUE("steps", steps));
}

static bool find(struct finder *finder, json_t *rows, struct error *error)
{
    bool has_cycle = false, ok = true;

    follow_all(finder, add_waits);
    for (uint32_t index = 0; index < finder->count; index++)
        if (!finder->channels[index].rank)
            find_knots(finder, index);
    for (uint32_t index = 0; index < finder->count; index++) {
        if (finder->channels[index].knot == index)
            mark_cycle(finder, index);
        has_cycle |= finder->channels[index].after != NO_END;
    }
    if (has_cycle)
        follow_all(finder, note_witness);
    for (uint32_t index = 0; ok && index < finder->count; index++)
        if (finder->channels[index].knot == index && finder->channels[index].after != NO_END)
            ok = add_row(rows, cycle_json(finder, index), error);
    return ok;
}

bool check_credit_loops(const struct plane_routes *routes, json_t *rows, struct error *error)
{
    const struct topology *topology = routes->topology;
    const struct node *first = &topology->nodes[topology_switch(topology, routes->plane, 0)];
    struct finder finder = {.topology = topology, .first_end = first->first_end, .words = 1};

    for (const struct node *node = first; node < first + topology->plane_switch_count; node++) {
        finder.count += node->port_count;
        while (finder.words * WORD_BITS < node->port_count)
            finder.words++;
    }
    finder.waits = calloc(finder.count + 1, finder.words * sizeof(uint64_t));
    finder.choices = calloc(topology->plane_switch_count + 1, finder.words * sizeof(uint64_t));
    finder.channels = calloc(finder.count + 1, sizeof(*finder.channels));
    finder.stack = calloc(finder.count + 1, sizeof(*finder.stack));

    bool ok = ((finder.waits && finder.choices && finder.channels && finder.stack) ||
               FAIL_NO_MEMORY(error)) &&
              paths_open(&finder.paths, routes, error) && find(&finder, rows, error);

    paths_close(&finder.paths);
    free(finder.waits);
    free(finder.choices);
    free(finder.channels);
    free(finder.stack);
    return ok;
}
