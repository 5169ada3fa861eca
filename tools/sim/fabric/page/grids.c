/* The links between two levels as grids: one for the way up, and one beside it for the way down. */
#include "tools/sim/fabric/page/strands.h"

#define GRID_WIDTH 384
#define SECOND_GRID_X 455
#define FIRST_GRID_X (-40)
#define NAME_WIDTH 100
#define CELL_HEIGHT 13
#define HEADING_HEIGHT 24
#define COLUMN_NAME_WIDTH 70

/* The boxes of a level follow one another. */
struct row {
    unsigned level;
    unsigned first;
    unsigned count;
};

static struct row row_of(const struct layout *layout, unsigned level)
{
    struct row row = {.level = level};

    for (unsigned box = layout->box_count; box-- > 0;) {
        if (layout->boxes[box].level == level) {
            row.first = box;
            row.count++;
        }
    }
    return row;
}

static void draw_cell(const struct map *map, const struct strand *strand, double x, int y,
                      double width)
{
    unsigned shade = shade_of(map, strand);

    html(map->out,
         "<rect class=\"cell %s%s\" x=\"%.0f\" y=\"%d\" width=\"%.0f\" height=\"%d\">"
         "<title>%s</title></rect>\n",
         shade == SHADE_DOWN ? "drop" : WORDS("busy%u", shade),
         strand->marks && shade != SHADE_DOWN ? " marked" : "", x, y, width - 2, CELL_HEIGHT - 2,
         words_of_strand(map, strand).text);
}

/* The lower level is down the side in both directions, so that a link has the same place. */
static void draw_grid(const struct map *map, struct row lower, struct row upper, bool is_upward)
{
    const struct layout *layout = map->layout;
    int left = is_upward ? FIRST_GRID_X : SECOND_GRID_X;
    double width = (double)GRID_WIDTH / upper.count;
    unsigned named = (unsigned)(COLUMN_NAME_WIDTH / width) + 1;

    html(map->out, "<text class=\"name\" x=\"%d\" y=\"0\">%s → %s</text>\n", left,
         layout->row_names[is_upward ? lower.level : upper.level].text,
         layout->row_names[is_upward ? upper.level : lower.level].text);
    for (unsigned column = 0; column + named <= upper.count; column += named)
        html(map->out, "<text class=\"small\" x=\"%.0f\" y=\"%d\">%s</text>\n",
             left + width * column, HEADING_HEIGHT - 5,
             box_label(map, &layout->boxes[upper.first + column], COLUMN_NAME_WIDTH).text);
    for (unsigned line = 0; line < lower.count; line++) {
        unsigned low = lower.first + line;
        int y = HEADING_HEIGHT + CELL_HEIGHT * (int)line;

        html(map->out, "<text class=\"end small\" x=\"%d\" y=\"%d\">%s</text>\n", left - 4, y + 9,
             box_label(map, &layout->boxes[low], NAME_WIDTH).text);
        for (unsigned column = 0; column < upper.count; column++) {
            unsigned high = upper.first + column;
            const struct strand *strand =
                is_upward ? &map->strands[low][high] : &map->strands[high][low];

            if (strand->count)
                draw_cell(map, strand, left + width * column, y, width);
        }
    }
}

void map_draw_grids(const struct map *map)
{
    for (unsigned level = 1; level <= map->layout->top_level; level++) {
        for (unsigned other = level; other <= level + 1 && other <= TOP_LEVEL; other++) {
            if (!map_is_dense(map, level, other))
                continue;

            struct row lower = row_of(map->layout, level), upper = row_of(map->layout, other);

            figure_begin(map->out, "The same, as a grid",
                         other > level ? "an outline marks what was slowed or partly lost"
                                       : "from the one at the side to the one above",
                         HEADING_HEIGHT + CELL_HEIGHT * (int)lower.count - BOTTOM_MARGIN / 2);
            draw_grid(map, lower, upper, true);
            if (other > level)
                draw_grid(map, lower, upper, false);
            html(map->out, "</svg></figure>\n");
        }
    }
}
