/* Draws the topology. Each half of a line is coloured by the load that leaves the box at its end.
 */
#include <math.h>
#include <stdlib.h>

#include "tools/sim/fabric/link_ends.h"
#include "tools/sim/fabric/page/strands.h"

#define PLANES_TO_DRAW 4
#define ROW_NAME_CHARACTERS 8
#define KEY_HEIGHT 22

static struct words shade_style(unsigned shade)
{
    return shade == SHADE_DOWN ? words_of("link dead") : words_of("link busy%u", shade);
}

static void draw_half(const struct map *map, unsigned from, unsigned to, const char *style)
{
    const struct box *near = &map->layout->boxes[from], *far = &map->layout->boxes[to];
    int near_y = map->layout->row_y[near->level], far_y = map->layout->row_y[far->level];
    double middle_x = (near->x + far->x) / 2;
    double y = near_y + (far_y > near_y ? BOX_HEIGHT : -BOX_HEIGHT) / 2.0;
    double top_y = y - ARC_HEIGHT * fabs(far->x - near->x) / MAP_WIDTH;

    html(map->out, "<path class=\"%s%s\" d=\"M%.0f %.0f", style,
         map_is_dense(map, near->level, far->level) ? " dense" : "", near->x, y);
    if (near_y == far_y)
        html(map->out, "Q%.0f %.0f %.0f %.0f", (3 * near->x + middle_x) / 4, top_y, middle_x,
             top_y);
    else
        html(map->out, "L%.0f %.0f", middle_x, (near_y + far_y) / 2.0);
    html(map->out, "\"><title>%s</title></path>\n",
         words_of_strand(map, &map->strands[from][to]).text);
}

static const char *halo_of(const struct strand *strand)
{
    if (strand->marks & MARK_DEADLOCKED)
        return "halo drop";
    return strand->marks && strand->down_count < strand->count ? "halo changed" : NULL;
}

/* Halos go underneath, and then the busier lines over the less. */
static void draw_strands(const struct map *map)
{
    unsigned count = map->layout->box_count;

    for (unsigned layer = 0; layer <= SHADE_DOWN + 1; layer++) {
        for (unsigned pair = 0; pair < count * count; pair++) {
            unsigned from = pair / count, to = pair % count;
            const struct strand *strand = &map->strands[from][to];

            if (!strand->count || from == to)
                continue;
            if (!layer && halo_of(strand))
                draw_half(map, from, to, halo_of(strand));
            else if (layer == shade_of(map, strand) + 1)
                draw_half(map, from, to, shade_style(layer - 1).text);
        }
    }
}

static void draw_box(const struct map *map, unsigned index)
{
    const struct box *box = &map->layout->boxes[index];
    const struct node *nodes = map->tale->topology->nodes;
    const struct tally *tally = &map->tallies[index];
    int y = map->layout->row_y[box->level];

    html(map->out, "<g><title>%s", nodes[box->first_node].name);
    if (box->node_count > 1)
        html(map->out, " to %s, %s in all", nodes[box->last_node].name, COUNT(box->node_count));
    if (tally->dropped)
        html(map->out, "; dropped %s", THINGS(tally->dropped, "packet"));
    if (tally->pfc_sent)
        html(map->out, "; sent %s", THINGS(tally->pfc_sent, "pause frame"));
    html(map->out,
         "</title><rect class=\"box%s\" x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"%d\" rx=\"3\"/>"
         "<text class=\"middle small name\" x=\"%.1f\" y=\"%d\">%s</text></g>\n",
         tally->dropped    ? " drop"
         : tally->pfc_sent ? " pause"
                           : "",
         box->x - box->width / 2, y - BOX_HEIGHT / 2, box->width, BOX_HEIGHT, box->x, y + 4,
         box_label(map, box, box->width).text);
}

/* Returns where the next goes. */
static double draw_key(const struct map *map, double x, const char *style, const char *meaning)
{
    html(map->out,
         "<path class=\"%s\" d=\"M%.0f %d%s\"/>"
         "<text class=\"small\" x=\"%.0f\" y=\"%d\">%s</text>\n",
         style, x, map->layout->height + KEY_HEIGHT,
         strncmp(style, "box", strlen("box")) == 0 ? "m4-5h12v10h-12z" : "h18", x + 22,
         map->layout->height + KEY_HEIGHT + 4, meaning);
    return x + 32 + LETTER_WIDTH * (double)strlen(meaning);
}

static void draw_keys(const struct map *map)
{
    double x = MAP_LEFT;

    for (unsigned shade = 0; shade < SHADE_DOWN; shade++)
        x = draw_key(map, x, shade_style(shade).text,
                     shade ? WORDS("%.2g%%+", shade_percent(map, shade)) : "idle");
    if (map->marks & MARK_DOWN)
        x = draw_key(map, x, shade_style(SHADE_DOWN).text, "down");
    if (map->marks & (MARK_DOWN | MARK_CHANGED))
        x = draw_key(map, x, "halo changed", "slowed or partly lost");
    if (map->marks & MARK_DEADLOCKED)
        x = draw_key(map, x, "halo drop", "deadlock");
    if (map->total.dropped)
        x = draw_key(map, x, "box drop", "dropped");
    if (map->total.pfc_sent)
        draw_key(map, x, "box pause", "sent pauses");
}

static void draw_plane(struct map *map)
{
    const struct layout *layout = map->layout;

    map_gather(map);
    figure_begin(map->out,
                 map->tale->topology->plane_count > 1 ? WORDS("Plane %u", map->plane) : "Link load",
                 "the share of the run for which each direction was busy",
                 layout->height + KEY_HEIGHT - BOTTOM_MARGIN / 2);
    draw_strands(map);
    for (unsigned box = 0; box < layout->box_count; box++)
        draw_box(map, box);
    for (unsigned level = 0; level <= layout->top_level; level++)
        html(map->out, "<text class=\"small\" x=\"%d\" y=\"%d\">%s</text>\n", 1 - LEFT_MARGIN,
             layout->row_y[level] + 4,
             words_shortened(layout->row_names[level].text, ROW_NAME_CHARACTERS).text);
    draw_keys(map);
    html(map->out, "</svg></figure>\n");
    map_draw_grids(map);
}

/* Those in which most happened to the links, and else the first. */
static struct ranking choose_planes(const struct tale *tale)
{
    struct ranking planes = {.most = PLANES_TO_DRAW};
    uint32_t scores[MAX_PLANES] = {0};

    for (uint32_t end = 0; end < tale->topology->end_count; end++)
        scores[link_plane(tale->topology, end)] +=
            tale->marks[end] || tale->simulation->ends[end].dropped;
    for (uint32_t plane = 0; plane < tale->topology->plane_count; plane++)
        ranking_offer(&planes, plane, 1.0 + scores[plane]);
    ranking_sort_by_subject(&planes);
    return planes;
}

static void draw_planes(const struct tale *tale, const struct layout *layout, struct map *map)
{
    FILE *out = page_begin_section(tale->page, "topology", "Topology");
    struct ranking planes = choose_planes(tale);

    html(out, "<p class=\"hint\">Each half of a line shows what left the box at that end. Point at "
              "one for its figures.");
    if (layout->is_grouped)
        html(out, " Neighbors share a box, and a line has the colour of its busiest link.");
    if (tale->full_percent < 100)
        html(out, " No link was busy for more than %s of the run, and the colours go by that.",
             SHARE(tale->full_percent, 100));
    if (planes.offered > planes.count)
        html(out, " Left out: %zu of the %zu planes.", planes.offered - planes.count,
             planes.offered);
    html(out, "</p>\n");
    FOR_EACH_RANKED (plane, &planes) {
        memset(map, 0, sizeof(*map));
        map->tale = tale;
        map->layout = layout;
        map->out = out;
        map->plane = plane->subject;
        draw_plane(map);
    }
    page_end_section(tale->page);
}

bool tell_topology(const struct tale *tale, struct error *error)
{
    struct layout *layout = layout_create(tale);
    struct map *map = malloc(sizeof(*map));
    bool has_room = layout && map;

    if (has_room)
        draw_planes(tale, layout, map);
    free(layout);
    free(map);
    return has_room || FAIL_NO_MEMORY(error);
}
