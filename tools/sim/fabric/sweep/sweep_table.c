/* The table of `swctl fabric sweep`, in a block for each job. */
#include "control/view/build.h"
#include "tools/sim/fabric/sweep/cells.h"
#include "tools/sim/fabric/sweep/sweep.h"
#include "tools/sim/fabric/sweep/tables.h"

#define FIGURES 4

static json_t *start_column(json_t *heading)
{
    return build_append(json_array(), heading);
}

/* The key alone, unless another axis has it too. */
static const char *axis_heading(const json_t *axes, const char *name)
{
    const char *key = strrchr(name, ' ');
    size_t count = 0, index;
    const json_t *axis;

    json_array_foreach (axes, index, axis)
        count += strcmp(strrchr(json_string_value(axis), ' '), key) == 0;
    return count > 1 ? name : key + 1;
}

static json_t *add_field(json_t *grid, const json_t *rows, const char *heading, const char *key)
{
    json_t *column = start_column(build_text(heading));
    const json_t *row;
    size_t index;
    bool is_wanted = false;

    json_array_foreach (rows, index, row) {
        column = build_append(column, build_text(text_at(row, key) ?: ""));
        is_wanted |= text_at(row, key) != NULL;
    }
    if (is_wanted)
        return build_append(grid, column);
    json_decref(column);
    return grid;
}

static json_t *add_axes(json_t *grid, const json_t *summary, const json_t *rows)
{
    const json_t *axes = json_object_get(summary, "varied");
    const json_t *axis, *row;
    size_t axis_index, index;

    json_array_foreach (axes, axis_index, axis) {
        const char *name = json_string_value(axis);
        json_t *column = start_column(build_text(axis_heading(axes, name)));

        json_array_foreach (rows, index, row)
            column =
                build_append(column, build_text(text_at(json_object_get(row, "settings"), name)));
        grid = build_append(grid, column);
    }
    return grid;
}

static json_t *numbers_column(const json_t *rows, const json_t *about)
{
    const char *title = text_at(about, "title"), *unit = text_at(about, "unit");
    json_t *column = start_column(unit ? json_sprintf("%s (%s)", title, unit) : build_text(title));
    const json_t *row;
    size_t index;

    json_array_foreach (rows, index, row)
        column =
            build_append(column, cell_of_numbers(json_object_get(json_object_get(row, "columns"),
                                                                 text_at(about, "name")),
                                                 NULL, FIGURES));
    return column;
}

/* "2 finished, 1 deadlock" */
static json_t *endings_cell(const json_t *row)
{
    json_t *cell = json_string("");

    for (enum ending ending = 0; cell && ending <= ENDING_COUNT; ending++) {
        const char *name = ending < ENDING_COUNT ? ending_name(ending) : END_ERROR;
        size_t count = 0, index;
        const json_t *run;

        json_array_foreach (json_object_get(row, "runs"), index, run)
            count += strcmp(text_at(run, "end"), name) == 0;
        if (!count)
            continue;

        json_t *longer = json_sprintf("%s%s%zu %s", json_string_value(cell),
                                      json_string_length(cell) ? ", " : "", count, name);

        json_decref(cell);
        cell = longer;
    }
    return cell;
}

static json_t *endings_column(const json_t *rows)
{
    json_t *column = start_column(build_text("Runs"));
    const json_t *row;
    size_t index;

    json_array_foreach (rows, index, row)
        column = build_append(column, endings_cell(row));
    return column;
}

/* Takes the grid. */
static bool print_titled(const char *title, json_t *grid, size_t label_count, FILE *out)
{
    if (!grid)
        return false;
    fprintf(out, "\n%s\n", title);
    grid_print(grid, label_count, out);
    json_decref(grid);
    return true;
}

static bool print_groups(const json_t *summary, FILE *out)
{
    const json_t *columns = json_object_get(summary, "columns");
    const json_t *rows = json_object_get(summary, "rows");

    for (size_t index = 0; index < json_array_size(columns);) {
        const char *group = text_at(json_array_get(columns, index), "group");
        json_t *grid = add_axes(add_field(json_array(), rows, "Variant", "variant"), summary, rows);
        size_t label_count = json_array_size(grid);

        if (strcmp(group, "Fabric") == 0)
            grid = build_append(grid, endings_column(rows));
        for (const json_t *column; (column = json_array_get(columns, index)) &&
                                   strcmp(text_at(column, "group"), group) == 0;
             index++)
            grid = build_append(grid, numbers_column(rows, column));
        if (!print_titled(group, grid, label_count, out))
            return false;
    }
    return true;
}

static bool print_results(const json_t *summary, FILE *out)
{
    const json_t *results = json_object_get(summary, "results");
    const json_t *first_point = json_object_get(json_array_get(results, 0), "settings");
    const json_t *result;
    size_t index;

    if (!json_array_size(results))
        return true;

    json_t *grid = add_axes(add_field(json_array(), results, "Result", "title"), summary, results);
    size_t label_count = json_array_size(grid);
    json_t *values = start_column(build_text("Value"));

    json_array_foreach (results, index, result)
        values = build_append(values, cell_of_numbers(result, text_at(result, "unit"), FIGURES));
    grid = add_field(build_append(grid, values), results, "Published", "published");
    if (!print_titled("Results", grid, label_count, out))
        return false;
    json_array_foreach (results, index, result) {
        if (!text_at(result, "note") ||
            !json_equal(json_object_get(result, "settings"), first_point))
            continue;
        fputc('\n', out);
        print_wrapped("", text_at(result, "title"), out);
        print_wrapped("  ", text_at(result, "note"), out);
    }
    return true;
}

static bool print_heading(const json_t *summary, FILE *out)
{
    const json_t *seeds = json_object_get(summary, "seeds");
    json_int_t run_count = json_integer_value(json_object_get(summary, "run_count"));
    json_t *seeds_text = cell_of_seeds(seeds);

    if (!seeds_text)
        return false;
    print_wrapped("", text_at(summary, "title"), out);
    fprintf(out, "%" JSON_INTEGER_FORMAT " run%s, with %s.%s\n", run_count,
            run_count == 1 ? "" : "s",
            json_array_size(seeds) ? json_string_value(seeds_text) : "the fabric's own seed",
            json_array_size(seeds) > 1 ? " Each figure is their mean, and then its range." : "");
    json_decref(seeds_text);
    return true;
}

static bool print_unfinished(const json_t *summary, FILE *out)
{
    json_t *lines = lines_of_unfinished(summary);
    const json_t *line;
    size_t index;

    if (!lines)
        return false;
    if (json_array_size(lines))
        fputs("\nNot finished, and left out of every figure that does not ask how a run ended\n",
              out);
    json_array_foreach (lines, index, line)
        print_wrapped("  ", json_string_value(line), out);
    json_decref(lines);
    return true;
}

bool sweep_table_print(const json_t *summary, FILE *out, struct error *error)
{
    return (print_heading(summary, out) && print_groups(summary, out) &&
            print_results(summary, out) && print_unfinished(summary, out)) ||
           FAIL_NO_MEMORY(error);
}
