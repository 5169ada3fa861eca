/*
 * Where the nodes of a plane go in a picture: a row for each level, with hosts under their leaves.
 * Where a row has too many, neighbors share a box. Every plane has the same layout.
 */
#pragma once

#include "tools/sim/fabric/page/tale.h"

#define MAX_HOST_BOXES 64
#define MAX_ROW_BOXES 32
#define MAX_BOXES (MAX_HOST_BOXES + TOP_LEVEL * MAX_ROW_BOXES)

#define MAP_LEFT (-95)
#define MAP_WIDTH 940
#define BOX_HEIGHT 20

struct box {
    unsigned level;
    uint32_t first_node; /* of plane 0 */
    uint32_t last_node;
    uint32_t node_count;
    double x; /* of its middle */
    double width;
};

struct layout {
    unsigned top_level;
    bool is_grouped;
    int height;
    int row_y[TOP_LEVEL + 1]; /* of the middle of its boxes */
    struct words row_names[TOP_LEVEL + 1];
    unsigned box_count;
    struct box boxes[MAX_BOXES];
    uint16_t box_of_node[]; /* in any plane */
};

/* The caller frees it. NULL if memory runs out. */
struct layout *layout_create(const struct tale *tale);

#define ARC_HEIGHT 120 /* of one as wide as the picture */
