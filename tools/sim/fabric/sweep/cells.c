#include "tools/sim/fabric/sweep/cells.h"

#include <inttypes.h>
#include <math.h>

#include "control/config/pointing.h"
#include "control/view/build.h"
#include "tools/sim/fabric/sweep/sweep.h"
#include "tools/sim/report/html.h"

#define MAX_PLACES 9
#define COLUMN_GAP 2
#define SEED_RANGES_TO_LIST 6

/* The same for a mean and its range, so that they can be compared by eye. */
static int places_for(double least, double most, double mean, int figures)
{
    double largest = fmax(fabs(least), fabs(most));
    int places = largest > 0 ? figures - 1 - (int)floor(log10(largest)) : 0;

    if (least == floor(least) && most == floor(most) && mean == floor(mean))
        return 0;
    return places < 0 ? 0 : places > MAX_PLACES ? MAX_PLACES : places;
}

static struct words rounded(double value, int places)
{
    return words_of("%.*f", places, fabs(value) * pow(10, places) <= 0.5 ? 0 : value);
}

json_t *cell_of_numbers(const json_t *numbers, const char *unit, int figures)
{
    size_t count = (size_t)json_integer_value(json_object_get(numbers, "count"));
    size_t seed_count = json_array_size(json_object_get(numbers, "values"));
    double mean = json_number_value(json_object_get(numbers, "mean"));
    double least = json_number_value(json_object_get(numbers, "min"));
    double most = json_number_value(json_object_get(numbers, "max"));
    int places = places_for(least, most, mean, figures);
    struct words low = rounded(least, places), high = rounded(most, places);
    bool is_joined = !unit || strcmp(unit, "%") == 0 || strcmp(unit, "x") == 0;

    if (!count)
        return json_string(numbers ? "no value" : "-");
    return json_sprintf(
        "%s%s%s%s%s", rounded(mean, places).text, is_joined ? "" : " ", unit ?: "",
        strcmp(low.text, high.text) != 0
            ? WORDS(" (%s%s%s)", low.text, low.text[0] == '-' ? " to " : "-", high.text)
            : "",
        count < seed_count ? WORDS(" [%zu of %zu]", count, seed_count) : "");
}

static uint64_t seed_at(const json_t *seeds, size_t index)
{
    return (uint64_t)json_integer_value(json_array_get(seeds, index));
}

json_t *cell_of_seeds(const json_t *seeds)
{
    size_t count = json_array_size(seeds), range_count = 0;
    struct words list = {""};

    for (size_t first = 0, last; first < count; first = last + 1) {
        for (last = first;
             last + 1 < count && seed_at(seeds, last + 1) == seed_at(seeds, last) + 1;)
            last++;
        if (++range_count > SEED_RANGES_TO_LIST)
            return json_sprintf("%zu seeds", count);
        list = words_of("%s%s%" PRIu64 "%s", list.text, first ? ", " : "", seed_at(seeds, first),
                        last > first ? WORDS("-%" PRIu64, seed_at(seeds, last)) : "");
    }
    return json_sprintf("seed%s %s", count == 1 ? "" : "s", list.text);
}

json_t *lines_of_unfinished(const json_t *summary)
{
    json_t *lines = json_array();
    const json_t *row, *run;
    size_t row_index, index;

    json_array_foreach (json_object_get(summary, "rows"), row_index, row)
        json_array_foreach (json_object_get(row, "runs"), index, run)
            if (strcmp(text_at(run, "end"), ending_name(ENDING_FINISHED)) != 0)
                lines = build_append(
                    lines, json_sprintf("Run %" JSON_INTEGER_FORMAT " (%s, seed %" PRIu64 "): %s",
                                        json_integer_value(json_object_get(run, "run")),
                                        text_at(row, "label"),
                                        (uint64_t)json_integer_value(json_object_get(run, "seed")),
                                        text_at(run, "reason") ?: text_at(run, "end")));
    return lines;
}

static size_t width_of(const json_t *cell)
{
    return text_characters(json_string_value(cell), json_string_length(cell));
}

static size_t column_width(const json_t *column)
{
    size_t width = 0, index;
    const json_t *cell;

    json_array_foreach (column, index, cell)
        width = width_of(cell) > width ? width_of(cell) : width;
    return width;
}

/* So that no text can break a row or command the terminal. */
static void print_text(const char *text, size_t bytes, FILE *out)
{
    for (const char *end = text + bytes; text < end;) {
        size_t length = printable_bytes(text);

        fprintf(out, "%.*s", (int)(length ?: 1), length && *text != '\t' ? text : " ");
        text += length ?: 1;
    }
}

static void print_block(const json_t *grid, size_t label_count, size_t first, size_t end, FILE *out)
{
    size_t widths[LINE_COLUMNS]; /* a column takes more than one character */

    for (size_t row = 0; row < json_array_size(json_array_get(grid, 0)); row++) {
        size_t spaces = 0; /* owed to the next cell, so that no line ends in any */

        for (size_t at = 0; at < label_count + end - first; at++) {
            const json_t *column =
                json_array_get(grid, at < label_count ? at : first + at - label_count);
            const json_t *cell = json_array_get(column, row);

            if (!row)
                widths[at] = column_width(column);
            if (json_string_length(cell)) {
                fprintf(out, "%*s", (int)spaces, "");
                print_text(json_string_value(cell), json_string_length(cell), out);
                spaces = 0;
            }
            spaces += widths[at] - width_of(cell) + COLUMN_GAP;
        }
        fputc('\n', out);
    }
}

void grid_print(const json_t *grid, size_t label_count, FILE *out)
{
    size_t label_width = 0;

    for (size_t index = 0; index < label_count; index++)
        label_width += column_width(json_array_get(grid, index)) + COLUMN_GAP;
    for (size_t first = label_count, end; first < json_array_size(grid); first = end) {
        size_t width = label_width + column_width(json_array_get(grid, first));

        for (end = first + 1; end < json_array_size(grid); end++) {
            width += COLUMN_GAP + column_width(json_array_get(grid, end));
            if (width > LINE_COLUMNS)
                break;
        }
        if (first > label_count)
            fputc('\n', out);
        print_block(grid, label_count, first, end, out);
    }
}

void print_wrapped(const char *start, const char *text, FILE *out)
{
    size_t indent = strlen(start), column = indent;

    fputs(start, out);
    while (*(text += strspn(text, " "))) {
        size_t bytes = strcspn(text, " "), width = text_characters(text, bytes);

        if (column > indent && column + 1 + width > LINE_COLUMNS) {
            fprintf(out, "\n%*s", (int)indent, "");
            column = indent;
        } else if (column > indent) {
            fputc(' ', out);
            column++;
        }
        print_text(text, bytes, out);
        column += width;
        text += bytes;
    }
    fputc('\n', out);
}
