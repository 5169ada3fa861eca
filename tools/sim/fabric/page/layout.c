#include "tools/sim/fabric/page/layout.h"

#include <math.h>
#include <stdlib.h>

#define HOST_ROW_GAP 64
#define ROW_GAP 170
#define NARROW_ROW_GAP 100 /* where there are more than three levels of switches */
#define MOST_BOX_WIDTH 96
#define BOX_GAP 4
#define HOST_BOX_GAP 1.5

/* Past so many links between switches, rows have half the boxes, and so a quarter of the lines. */
#define FEW_LINKS 256

/* A size that divides the row tends to keep the switches of a pod together. */
static uint32_t group_size(uint32_t count, uint32_t most_boxes)
{
    uint32_t least = (count + most_boxes - 1) / most_boxes;

    for (uint32_t size = least; size <= 2 * least; size++)
        if (count % size == 0)
            return size;
    return least;
}

static void put_in_box(struct layout *layout, unsigned index, uint32_t node)
{
    struct box *box = &layout->boxes[index];

    box->first_node = box->node_count++ ? box->first_node : node;
    box->last_node = node;
    layout->box_of_node[node] = (uint16_t)index;
}

static void lay_out_switches(struct layout *layout, const struct tale *tale, unsigned level)
{
    const struct topology *topology = tale->topology;
    uint32_t end = topology_switch(topology, 1, 0), count = 0, placed = 0;
    uint32_t links = topology->end_count / 2 / topology->plane_count - topology->host_count;

    for (uint32_t node = topology->host_count; node < end; node++)
        count += tale_level(tale, node) == level;
    if (!count)
        return;

    uint32_t size = group_size(count, links <= FEW_LINKS ? MAX_ROW_BOXES : MAX_ROW_BOXES / 2);
    uint32_t box_count = (count + size - 1) / size;
    double pitch = (double)MAP_WIDTH / box_count;

    for (unsigned index = 0; index < box_count; index++)
        layout->boxes[layout->box_count + index] =
            (struct box){.level = level,
                         .x = MAP_LEFT + pitch * (index + 0.5),
                         .width = fmin(pitch - BOX_GAP, MOST_BOX_WIDTH)};
    for (uint32_t node = topology->host_count; node < end; node++)
        if (tale_level(tale, node) == level)
            put_in_box(layout, layout->box_count + placed++ / size, node);
    layout->box_count += box_count;
    layout->is_grouped |= size > 1;
    layout->top_level = level;
}

static unsigned leaf_box_of(const struct layout *layout, const struct topology *topology,
                            uint32_t host)
{
    return layout->box_of_node[topology_peer_node(topology, topology->nodes[host].first_end)];
}

/* The leaves have the first boxes. */
static void lay_out_hosts(struct layout *layout, const struct topology *topology)
{
    uint32_t counts[MAX_ROW_BOXES] = {0}, placed[MAX_ROW_BOXES] = {0}, most = 1;
    unsigned leaves = 1, first = layout->box_count;

    for (uint32_t host = 0; host < topology->host_count; host++) {
        unsigned leaf = leaf_box_of(layout, topology, host);

        most = ++counts[leaf] > most ? counts[leaf] : most;
        leaves = leaf >= leaves ? leaf + 1 : leaves;
    }

    bool are_apart = most * leaves <= MAX_HOST_BOXES;
    double pitch = fmin((double)MAP_WIDTH / leaves / (most + 0.3), MOST_BOX_WIDTH / 2.0);

    for (unsigned leaf = 0; leaf < leaves && !are_apart; leaf++)
        layout->boxes[layout->box_count++] =
            (struct box){.x = layout->boxes[leaf].x, .width = layout->boxes[leaf].width};
    for (uint32_t host = 0; host < topology->host_count; host++) {
        unsigned leaf = leaf_box_of(layout, topology, host);

        if (are_apart)
            layout->boxes[layout->box_count++] = (struct box){
                .x = layout->boxes[leaf].x + pitch * (placed[leaf]++ + 0.5 - counts[leaf] / 2.0),
                .width = pitch - HOST_BOX_GAP};
        put_in_box(layout, first + (are_apart ? host : leaf), host);
    }
    layout->is_grouped |= !are_apart;
}

static void stack_rows(struct layout *layout, const struct tale *tale)
{
    const struct topology *topology = tale->topology;
    int gap = layout->top_level > 3 ? NARROW_ROW_GAP : ROW_GAP;
    double widest_arc = 0;

    for (uint32_t end = 0; end < topology->end_count; end++) {
        const struct box *near = &layout->boxes[layout->box_of_node[topology->ends[end].node]];
        const struct box *far =
            &layout->boxes[layout->box_of_node[topology_peer_node(topology, end)]];

        if (near->level == layout->top_level && far->level == near->level)
            widest_arc = fmax(widest_arc, far->x - near->x);
    }

    int y = BOX_HEIGHT / 2 + (int)(ARC_HEIGHT * widest_arc / MAP_WIDTH);

    for (unsigned level = layout->top_level + 1; level-- > 0; y += level > 1 ? gap : HOST_ROW_GAP) {
        layout->row_y[level] = y;
        layout->row_names[level] = tale_level_name(tale, level);
    }
    layout->height = layout->row_y[0] + BOX_HEIGHT / 2;
}

struct layout *layout_create(const struct tale *tale)
{
    const struct topology *topology = tale->topology;
    struct layout *layout =
        calloc(1, sizeof(*layout) + topology->node_count * sizeof(*layout->box_of_node));

    if (!layout)
        return NULL;
    for (unsigned level = 1; level <= TOP_LEVEL; level++)
        lay_out_switches(layout, tale, level);
    for (uint32_t node = topology_switch(topology, 1, 0); node < topology->node_count; node++)
        layout->box_of_node[node] = layout->box_of_node[node - topology->plane_switch_count];
    lay_out_hosts(layout, topology);
    stack_rows(layout, tale);
    return layout;
}
