/* One plane's links and counters, summed by the boxes of a layout. */
#pragma once

#include "tools/sim/fabric/page/layout.h"

#define SHADE_DOWN 5 /* those before it are of load */

/* The links from one box to another, in that direction. */
struct strand {
    uint32_t count;
    uint32_t down_count;
    uint32_t busiest; /* an end */
    uint8_t marks;
    double most_percent;
    double sum_percent;
};

struct map {
    const struct tale *tale;
    const struct layout *layout;
    FILE *out;
    uint32_t plane;
    uint8_t marks; /* of all its strands */
    struct tally {
        uint64_t dropped;
        uint64_t pfc_sent;
    } tallies[MAX_BOXES], total;
    uint32_t strand_counts[TOP_LEVEL + 1][TOP_LEVEL + 1]; /* from one level to another */
    struct strand strands[MAX_BOXES][MAX_BOXES];
};

/* Fills in a map that has all up to its `plane`, and zeros after that. */
void map_gather(struct map *map);

/* The least load of a shade. In a fabric that was mostly idle, they go by its busiest link. */
double shade_percent(const struct map *map, unsigned shade);
unsigned shade_of(const struct map *map, const struct strand *strand);

struct words words_of_strand(const struct map *map, const struct strand *strand);

/* Where it has to, it leaves out the letters that the row's name has. */
struct words box_label(const struct map *map, const struct box *box, double width);

/* Whether two levels have too many lines between them to follow each. */
bool map_is_dense(const struct map *map, unsigned level, unsigned other_level);

/* Those as grids, with a cell for each strand. */
void map_draw_grids(const struct map *map);

#define LETTER_WIDTH 6.4
