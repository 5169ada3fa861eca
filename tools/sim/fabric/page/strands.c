#include "tools/sim/fabric/page/strands.h"

#include <math.h>

#include "tools/sim/fabric/link_ends.h"

#define MOST_LINES_TO_FOLLOW 64

void map_gather(struct map *map)
{
    const struct topology *topology = map->tale->topology;
    const uint16_t *box_of_node = map->layout->box_of_node;

    for (uint32_t end = 0; end < topology->end_count; end++) {
        struct strand *strand = &map->strands[box_of_node[topology->ends[end].node]]
                                             [box_of_node[topology_peer_node(topology, end)]];
        double percent = end_utilisation_percent(map->tale->simulation, end);

        if (link_plane(topology, end) != map->plane)
            continue;
        map->strand_counts[tale_level(map->tale, topology->ends[end].node)]
                          [tale_level(map->tale, topology_peer_node(topology, end))] +=
            !strand->count;
        if (!strand->count++ || percent > strand->most_percent) {
            strand->busiest = end;
            strand->most_percent = percent;
        }
        strand->sum_percent += percent;
        strand->down_count += !topology->ends[end].up;
        strand->marks |= map->tale->marks[end];
        map->marks |= map->tale->marks[end];
    }
    for (uint32_t index = 0; index < topology->plane_switch_count; index++) {
        uint32_t node = topology_switch(topology, map->plane, index);
        const struct switch_result *result =
            &map->tale->simulation->switches[node - topology->host_count];

        map->tallies[box_of_node[node]].dropped += result->totals.dropped;
        map->tallies[box_of_node[node]].pfc_sent += result->pfc_sent;
        map->total.dropped += result->totals.dropped;
        map->total.pfc_sent += result->pfc_sent;
    }
}

double shade_percent(const struct map *map, unsigned shade)
{
    static const double percents[SHADE_DOWN] = {0, 1, 25, 50, 80};

    return percents[shade] * map->tale->full_percent / 100;
}

unsigned shade_of(const struct map *map, const struct strand *strand)
{
    unsigned shade = 0;

    if (strand->down_count == strand->count)
        return SHADE_DOWN;
    while (shade + 1 < SHADE_DOWN && strand->most_percent >= shade_percent(map, shade + 1))
        shade++;
    return shade;
}

struct words words_of_strand(const struct map *map, const struct strand *strand)
{
    const struct link_end *end = &map->tale->topology->ends[strand->busiest];
    struct words busiest = words_of(
        "%s: %s busy, %s%s", tale_link_name(map->tale, strand->busiest).text,
        SHARE(strand->most_percent, 100), end->up ? RATE(end->speed_bps) : "down",
        end->speed_bps != end->built_speed_bps ? WORDS(", was %s", RATE(end->built_speed_bps))
                                               : "");

    if (strand->count == 1)
        return busiest;
    return words_of("%s. The busiest of %s, which average %s%s", busiest.text, COUNT(strand->count),
                    SHARE(strand->sum_percent / strand->count, 100),
                    strand->down_count ? WORDS("; %s down", COUNT(strand->down_count)) : "");
}

static struct words whole_label(const struct map *map, const struct box *box, size_t shared)
{
    const char *first = map->tale->topology->nodes[box->first_node].name;
    const char *last = map->tale->topology->nodes[box->last_node].name;

    if (box->node_count == 1)
        return words_of("%s", first);
    return shared ? words_of("%s-%s", first, last + shared) : words_of("×%u", box->node_count);
}

struct words box_label(const struct map *map, const struct box *box, double width)
{
    const struct layout *layout = map->layout;
    const char *row = layout->row_names[box->level].text;
    const char *first = map->tale->topology->nodes[box->first_node].name;
    size_t room = (size_t)fmax(2, width / LETTER_WIDTH), longest = 0;
    size_t shared = strncmp(first, row, strlen(row)) == 0 ? strlen(row) : 0;

    /* The hosts of a leaf need not follow one another. */
    if (!box->level && box->node_count > 1)
        shared = 0;
    for (const struct box *other = layout->boxes; other < layout->boxes + layout->box_count;
         other++)
        if (other->level == box->level)
            longest = RTE_MAX(longest, strlen(whole_label(map, other, shared).text));
    return words_shortened(whole_label(map, box, shared).text + (longest > room ? shared : 0),
                           room);
}

bool map_is_dense(const struct map *map, unsigned level, unsigned other_level)
{
    return map->strand_counts[level][other_level] > MOST_LINES_TO_FOLLOW;
}
