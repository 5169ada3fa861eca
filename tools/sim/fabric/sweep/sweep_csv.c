/* A sweep as CSV. A result belongs to a point, and so stands in the line of each variant there. */
#include <inttypes.h>

#include "control/config/text.h"
#include "tools/sim/fabric/sweep/sweep.h"
#include "tools/sim/fabric/sweep/tables.h"
#include "tools/sim/report/html.h"

static const char *const statistics[] = {"mean", "min", "max", "count"};

/*
 * A spreadsheet takes a cell that starts with one of =+-@ for a formula, quoted or not. Where it
 * splits cells at semicolons or tabs, what follows one of those starts a cell too.
 */
static void write_text(const char *prefix, const char *text, const char *suffix, FILE *out)
{
    bool starts_cell = !prefix[0];

    fprintf(out, "\"%s", prefix);
    for (size_t length; *text; text += length ?: 1) {
        length = printable_bytes(text);
        if (starts_cell && strchr("=+-@", *text))
            fputc('\'', out);
        starts_cell = *text == ';' || (starts_cell && (is_blank(*text) || *text == '"'));
        if (*text == '"')
            fputs("\"\"", out);
        else if (length && *text != '\t')
            fprintf(out, "%.*s", (int)length, text);
        else
            fputc(' ', out);
    }
    fprintf(out, "%s\"", suffix);
}

static void write_number(const json_t *number, FILE *out)
{
    fputc(',', out);
    if (json_is_number(number))
        fprintf(out, "%.15g", json_number_value(number));
}

static void write_headings(const char *prefix, const char *name, const char *unit, bool by_run,
                           FILE *out)
{
    for (size_t index = 0; index < (by_run ? 1 : COUNT_OF(statistics)); index++) {
        bool has_unit = unit && strcmp(statistics[index], "count") != 0;

        fputc(',', out);
        write_text(prefix, name,
                   WORDS("%s%s%s", by_run ? "" : " ", by_run ? "" : statistics[index],
                         has_unit ? WORDS(" (%s)", unit) : ""),
                   out);
    }
}

static void write_header(const json_t *summary, size_t result_count, bool by_run, FILE *out)
{
    const json_t *item;
    size_t index;

    fputs("variant", out);
    json_array_foreach (json_object_get(summary, "varied"), index, item) {
        fputc(',', out);
        write_text("", json_string_value(item), "", out);
    }
    fputs(by_run ? ",run,seed,end" : ",runs,finished", out);
    json_array_foreach (json_object_get(summary, "columns"), index, item)
        write_headings("", text_at(item, "name"), NULL, by_run, out);
    for (index = 0; index < result_count; index++) {
        item = json_array_get(json_object_get(summary, "results"), index);
        write_headings("result ", text_at(item, "name"), text_at(item, "unit"), by_run, out);
    }
    fputc('\n', out);
}

/* A line of the file: a row of the table, or with `run` one seed of it. */
struct line {
    const json_t *row;
    size_t first_result;
    size_t result_count;
    const json_t *run;
    size_t seed_index;
};

static void write_numbers(const struct line *line, const json_t *numbers, FILE *out)
{
    if (line->run)
        write_number(json_array_get(json_object_get(numbers, "values"), line->seed_index), out);
    for (size_t index = 0; !line->run && index < COUNT_OF(statistics); index++)
        write_number(json_object_get(numbers, statistics[index]), out);
}

static void write_runs(const struct line *line, FILE *out)
{
    const json_t *runs = json_object_get(line->row, "runs"), *run;
    size_t finished_count = 0, index;

    if (line->run) {
        write_number(json_object_get(line->run, "run"), out);
        fprintf(out, ",%" PRIu64 ",%s",
                (uint64_t)json_integer_value(json_object_get(line->run, "seed")),
                text_at(line->run, "end"));
        return;
    }
    json_array_foreach (runs, index, run)
        finished_count += strcmp(text_at(run, "end"), ending_name(ENDING_FINISHED)) == 0;
    fprintf(out, ",%zu,%zu", json_array_size(runs), finished_count);
}

static void write_line(const json_t *summary, const struct line *line, FILE *out)
{
    const json_t *item;
    size_t index;

    write_text("", text_at(line->row, "variant") ?: "", "", out);
    json_array_foreach (json_object_get(summary, "varied"), index, item) {
        fputc(',', out);
        write_text("", text_at(json_object_get(line->row, "settings"), json_string_value(item)), "",
                   out);
    }
    write_runs(line, out);
    json_array_foreach (json_object_get(summary, "columns"), index, item)
        write_numbers(line,
                      json_object_get(json_object_get(line->row, "columns"), text_at(item, "name")),
                      out);
    for (index = 0; index < line->result_count; index++)
        write_numbers(
            line, json_array_get(json_object_get(summary, "results"), line->first_result + index),
            out);
    fputc('\n', out);
}

static size_t count_at_first_point(const json_t *list)
{
    const json_t *first = json_object_get(json_array_get(list, 0), "settings");
    size_t count = 0;

    while (json_equal(json_object_get(json_array_get(list, count), "settings"), first))
        count++;
    return count;
}

void sweep_csv_write(const json_t *summary, bool by_run, FILE *out)
{
    const json_t *rows = json_object_get(summary, "rows");
    size_t variant_count = count_at_first_point(rows) ?: 1, index;
    struct line line = {.result_count = count_at_first_point(json_object_get(summary, "results"))};

    write_header(summary, line.result_count, by_run, out);
    json_array_foreach (rows, index, line.row) {
        line.first_result = index / variant_count * line.result_count;
        if (!by_run) {
            write_line(summary, &line, out);
            continue;
        }
        json_array_foreach (json_object_get(line.row, "runs"), line.seed_index, line.run)
            write_line(summary, &line, out);
    }
}
