/* Sorts a frame's tables, and fits them to the screen. */
#include <stdlib.h>
#include <string.h>

#include "tools/swctl/top/frame.h"

#define GAP 2
#define LEAST_WIDTH 6 /* of a column of figures, so that it stands still as they change */
#define HEADING_LINES 2
#define TABLE_LINES 2 /* a blank one, and the titles */
#define LINE_BYTES (TOP_COLUMNS * (TOP_CELL_BYTES + GAP) + TOP_LINE_BYTES)

#define HOME "\033[H"
#define BOLD "\033[1m"
#define REVERSE "\033[7m"
#define NORMAL "\033[m"
#define CLEAR_LINE "\033[K"

struct pen {
    const struct top_screen *screen;
    FILE *out;
    unsigned line_count;
};

/* Names are the user's, so a byte that a terminal might obey is not passed on. */
static void draw_line(struct pen *pen, const char *style, const char *line)
{
    const struct top_screen *screen = pen->screen;
    size_t length = strlen(line);

    while (length && line[length - 1] == ' ')
        length--;
    if (screen->height && pen->line_count >= screen->height)
        return;
    if (screen->height) {
        length = length < screen->width ? length : screen->width;
        fprintf(pen->out, "%s" CLEAR_LINE "%s", pen->line_count ? "\r\n" : HOME, style);
    }
    for (size_t index = 0; index < length; index++)
        fputc(line[index] >= ' ' && line[index] <= '~' ? line[index] : '?', pen->out);
    fputs(screen->height ? NORMAL : "\n", pen->out);
    pen->line_count++;
}

static int compare_rows(const void *first, const void *second, void *sort)
{
    const struct top_row *a = first, *b = second;
    enum top_sort key = *(const enum top_sort *)sort;

    if (a->keys[key] == b->keys[key])
        key = SORT_NAME;
    if (a->keys[key] != b->keys[key])
        return a->keys[key] > b->keys[key] ? -1 : 1;
    return (a->place > b->place) - (a->place < b->place);
}

/* A column that is left out has the width 0. */
static void choose_widths(const struct top_table *table, size_t row_count, unsigned room,
                          unsigned widths[TOP_COLUMNS])
{
    const struct top_column *columns = table->columns;
    unsigned total = 0, count = 0;

    for (; columns[count].title; count++) {
        size_t width = strlen(columns[count].title);

        if (!columns[count].is_text && columns[count].rank && width < LEAST_WIDTH)
            width = LEAST_WIDTH;
        for (size_t row = 0; row < row_count; row++)
            if (strlen(table->rows[row].cells[count]) > width)
                width = strlen(table->rows[row].cells[count]);
        widths[count] = (unsigned)width;
        total += widths[count] + GAP;
    }
    while (room && total > room + GAP) {
        unsigned least = 0;

        for (unsigned index = 1; index < count; index++)
            if (widths[index] && columns[index].rank >= columns[least].rank)
                least = index;
        if (!least)
            return;
        total -= widths[least] + GAP;
        widths[least] = 0;
    }
}

/* For NULL, the titles. */
static void draw_row(struct pen *pen, const struct top_column *columns,
                     const unsigned widths[TOP_COLUMNS], const struct top_row *row)
{
    char line[LINE_BYTES] = "";
    size_t length = 0;

    for (unsigned index = 0; columns[index].title; index++)
        if (widths[index])
            length += (size_t)snprintf(line + length, sizeof(line) - length, "%*s%*s",
                                       (columns[index].is_text ? -1 : 1) * (int)widths[index],
                                       row ? row->cells[index] : columns[index].title, GAP, "");
    draw_line(pen, row ? "" : REVERSE, line);
}

/* The line that parts it from the one before tells what that one has left out. */
static void draw_parting(struct pen *pen, size_t hidden_rows)
{
    char line[TOP_CELL_BYTES] = "";

    if (hidden_rows)
        (void)snprintf(line, sizeof(line), "... %zu more", hidden_rows);
    draw_line(pen, "", line);
}

/* The lines go round, one to each table that wants more. */
static void share_lines(const struct top_frame *frame, unsigned height,
                        size_t counts[TOP_TABLE_COUNT])
{
    size_t used = HEADING_LINES + 2; /* with the last parting and the keys */

    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (unsigned id = 0; id < TOP_TABLE_COUNT; id++) {
            const struct top_table *table = &frame->tables[id];
            size_t cost = counts[id] ? 1 : TABLE_LINES + 1;

            if (counts[id] == table->row_count || (height && used + cost > height) ||
                (table->most_rows && counts[id] == table->most_rows))
                continue;
            counts[id]++;
            used += cost;
            has_grown = true;
        }
    }
}

static void draw_keys(struct pen *pen)
{
    static const char *const names[] = {
#define X(identifier, name, key) name,
        TOP_SORTS(X)
#undef X
    };
    static const char keys[] = {
#define X(identifier, name, key) key,
        TOP_SORTS(X)
#undef X
    };
    char line[TOP_LINE_BYTES] = "q quit  Sort:";

    for (enum top_sort sort = 0; sort < SORT_COUNT; sort++)
        (void)snprintf(line + strlen(line), sizeof(line) - strlen(line),
                       sort == pen->screen->sort ? " [%c %s]" : " %c %s", keys[sort], names[sort]);
    while (pen->line_count + 1 < pen->screen->height)
        draw_line(pen, "", "");
    draw_line(pen, BOLD, line);
}

void top_frame_draw(struct top_frame *frame, const struct top_screen *screen, FILE *out)
{
    struct pen pen = {screen, out, 0};
    size_t counts[TOP_TABLE_COUNT] = {0}, hidden_rows = 0;
    enum top_sort sort = screen->sort;

    share_lines(frame, screen->height, counts);
    draw_line(&pen, BOLD, frame->title);
    draw_line(&pen, "", frame->summary);
    for (unsigned id = 0; id < TOP_TABLE_COUNT; id++) {
        struct top_table *table = &frame->tables[id];
        unsigned widths[TOP_COLUMNS] = {0};

        if (!counts[id])
            continue;
        qsort_r(table->rows, table->row_count, sizeof(*table->rows), compare_rows, &sort);
        choose_widths(table, counts[id], screen->width, widths);
        draw_parting(&pen, hidden_rows);
        draw_row(&pen, table->columns, widths, NULL);
        for (size_t row = 0; row < counts[id]; row++)
            draw_row(&pen, table->columns, widths, &table->rows[row]);
        hidden_rows = table->row_count - counts[id];
    }
    draw_parting(&pen, hidden_rows);
    if (screen->height)
        draw_keys(&pen);
}
