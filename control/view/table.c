#include "control/view/table.h"

#include <stdlib.h>
#include <string.h>

#define COLUMN_GAP 2

struct table {
    const struct table_spec *spec;
    bool all;
    unsigned column_count;
    size_t widths[MAX_COLUMNS];
    bool shown[MAX_COLUMNS];
    size_t row_count; /* with those past the spec's first_rows */

    /* Every cell's text with its NUL, row by row. */
    char *cells;
    size_t cells_bytes;
    size_t capacity_bytes;
};

/* One step on the way from the root to a row. */
struct scope {
    const json_t *value;
    const json_t *key; /* if "*" led here from an object */
    const struct scope *outer;
};

struct table *table_create(const struct table_spec *spec, bool all)
{
    struct table *table = calloc(1, sizeof(*table));

    if (!table)
        return NULL;
    table->spec = spec;
    table->all = all;
    for (unsigned index = 0; index < MAX_COLUMNS && spec->columns[index].heading; index++) {
        table->widths[index] = strlen(spec->columns[index].heading);
        table->shown[index] =
            all || !(spec->columns[index].flags & (COLUMN_OPTIONAL | COLUMN_IF_PRESENT));
        table->column_count++;
    }
    return table;
}

void table_destroy(struct table *table)
{
    if (table)
        free(table->cells);
    free(table);
}

static const json_t *find_field(const struct scope *scope, const char *field)
{
    if (strcmp(field, FIELD_ROW) == 0)
        return scope->value;

    bool wants_key = strcmp(field, FIELD_KEY) == 0;

    for (; scope; scope = scope->outer) {
        const json_t *value = wants_key ? scope->key : json_object_get(scope->value, field);

        if (value)
            return json_is_null(value) ? NULL : value;
    }
    return NULL;
}

static bool is_something(const json_t *value)
{
    return json_is_number(value) ? json_number_value(value) != 0 : value && !json_is_false(value);
}

static bool is_idle(const struct table *table, const json_t *const *values)
{
    bool idle = false;

    for (unsigned index = 0; index < table->column_count; index++) {
        if (!(table->spec->columns[index].flags & COLUMN_ACTIVITY))
            continue;
        if (is_something(values[index]))
            return false;
        idle = true;
    }
    return idle;
}

/* In characters of UTF-8. */
static size_t text_width(const char *text)
{
    size_t width = 0;

    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

/* So that no name can break a row or command the terminal. */
static void blank_out_controls(char *text)
{
    for (unsigned char *at = (unsigned char *)text; *at; at++) {
        if (at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0)
            at[0] = at[1] = '?';
        else if (at[0] < ' ' || at[0] == 0x7f)
            at[0] = '?';
    }
}

static bool make_room_for_row(struct table *table)
{
    size_t needed_bytes = table->cells_bytes + MAX_COLUMNS * CELL_BYTES;

    if (needed_bytes <= table->capacity_bytes)
        return true;

    char *cells = realloc(table->cells, 2 * needed_bytes);

    if (!cells)
        return false;
    table->cells = cells;
    table->capacity_bytes = 2 * needed_bytes;
    return true;
}

static size_t rows_left_out(const struct table *table)
{
    size_t limit = table->all ? 0 : table->spec->first_rows;

    return limit && table->row_count > limit ? table->row_count - limit : 0;
}

static bool add_row(struct table *table, const struct scope *row)
{
    const struct column *columns = table->spec->columns;
    const json_t *values[MAX_COLUMNS] = {0};

    for (unsigned index = 0; index < table->column_count; index++)
        values[index] = find_field(row, columns[index].field);
    if (!table->all && is_idle(table, values))
        return true;
    table->row_count++;
    if (rows_left_out(table))
        return true;
    if (!make_room_for_row(table))
        return false;
    for (unsigned index = 0; index < table->column_count; index++) {
        char *text = memcpy(table->cells + table->cells_bytes, "-", sizeof("-"));

        if (values[index])
            columns[index].type->write(values[index], text);
        blank_out_controls(text);
        if (text_width(text) > table->widths[index])
            table->widths[index] = text_width(text);
        table->shown[index] |= columns[index].flags & COLUMN_IF_PRESENT
                                   ? values[index] != NULL
                                   : is_something(values[index]);
        table->cells_bytes += strlen(text) + 1;
    }
    return true;
}

static size_t first_element(const struct table *table, const json_t *array)
{
    size_t limit = table->all ? 0 : table->spec->latest_rows;

    return limit && json_array_size(array) > limit ? json_array_size(array) - limit : 0;
}

static bool add_rows(struct table *table, const struct scope *scope, const char *const *path)
{
    const char *name;
    json_t *value;

    if (!scope->value || (json_is_null(scope->value) && !scope->key))
        return true;
    if (!*path)
        return add_row(table, scope);
    if (strcmp(*path, "*") != 0)
        return add_rows(table, &(struct scope){json_object_get(scope->value, *path), NULL, scope},
                        path + 1);
    for (size_t index = first_element(table, scope->value);
         (value = json_array_get(scope->value, index)); index++)
        if (!add_rows(table, &(struct scope){value, NULL, scope}, path + 1))
            return false;
    json_object_foreach ((json_t *)scope->value, name, value) {
        json_t *key = json_string_nocheck(name);
        bool added = key && add_rows(table, &(struct scope){value, key, scope}, path + 1);

        json_decref(key);
        if (!added)
            return false;
    }
    return true;
}

bool table_add_rows(struct table *table, const json_t *root)
{
    return add_rows(table, &(struct scope){.value = root}, table->spec->rows);
}

static void print_row(const struct table *table, const char *const *texts, FILE *out)
{
    char line[MAX_COLUMNS * (2 * CELL_BYTES + COLUMN_GAP)];
    char *end = line;
    size_t spaces = 0; /* owed to the next cell, so that no line ends in any */

    for (unsigned index = 0; index < table->column_count; index++) {
        if (!table->shown[index])
            continue;

        size_t padding = table->widths[index] - text_width(texts[index]);
        size_t before = table->spec->columns[index].type->align_right ? padding : 0;

        memset(end, ' ', spaces + before);
        end = stpcpy(end + spaces + before, texts[index]);
        spaces = padding - before + COLUMN_GAP;
    }
    *end = '\0';
    fprintf(out, "%s\n", line);
}

void table_print(const struct table *table, bool *started, FILE *out)
{
    const struct table_spec *spec = table->spec;
    const char *texts[MAX_COLUMNS];

    if (!table->cells_bytes && !spec->if_none)
        return;
    if (*started)
        fputc('\n', out);
    *started = true;
    if (!table->cells_bytes) {
        fprintf(out, "%s\n", spec->if_none);
        return;
    }
    if (spec->title)
        fprintf(out, "%s\n", spec->title);
    for (unsigned index = 0; index < table->column_count; index++)
        texts[index] = spec->columns[index].heading;
    print_row(table, texts, out);
    for (const char *cell = table->cells; cell < table->cells + table->cells_bytes;) {
        for (unsigned index = 0; index < table->column_count; index++) {
            texts[index] = cell;
            cell += strlen(cell) + 1;
        }
        print_row(table, texts, out);
    }
    if (rows_left_out(table))
        fprintf(out, "... and %zu more, which --all shows.\n", rows_left_out(table));
}
