#include "control/view/p4.h"

#include <string.h>

#include "control/view/format.h"

#define ELLIPSIS "..."

/* "dstAddr:32 lpm, vrf:8 exact" */
static void write_fields(const json_t *fields, char text[CELL_BYTES])
{
    size_t length = 0;

    for (size_t index = 0; index < json_array_size(fields) && length < CELL_BYTES; index++) {
        const json_t *field = json_array_get(fields, index);
        const char *name = json_string_value(json_object_get(field, "name"));
        const char *match = json_string_value(json_object_get(field, "match"));

        length +=
            (size_t)snprintf(text + length, CELL_BYTES - length,
                             "%s%s:%" JSON_INTEGER_FORMAT "%s%s", index ? ", " : "",
                             name ? name : "?", json_integer_value(json_object_get(field, "bits")),
                             match ? " " : "", match ? match : "");
    }
    if (length >= CELL_BYTES)
        memcpy(text + CELL_BYTES - sizeof(ELLIPSIS), ELLIPSIS, sizeof(ELLIPSIS));
}

static void write_use(const json_t *action, char text[CELL_BYTES])
{
    bool for_entries = json_is_true(json_object_get(action, "for_entries"));
    bool for_default = json_is_true(json_object_get(action, "for_default"));

    snprintf(text, CELL_BYTES, "%s", !for_entries ? "default" : for_default ? "any" : "entries");
}

/* A number too large for JSON comes as a string. */
static void write_value(const json_t *value, char text[CELL_BYTES])
{
    (json_is_string(value) ? &as_text : &as_count)->write(value, text);
}

static void write_byte_rate(const json_t *value, char text[CELL_BYTES])
{
    snprintf(text, CELL_BYTES, "%" JSON_INTEGER_FORMAT " B/s", json_integer_value(value));
}

static const struct cell_type as_fields = {write_fields, .align_right = false};
static const struct cell_type as_use = {write_use, .align_right = false};
static const struct cell_type as_value = {write_value, .align_right = true};
static const struct cell_type as_byte_rate = {write_byte_rate, .align_right = true};

static const struct table_spec program_table = {
    .columns = {{"PROGRAM", "program", &as_text},
                {"ARCHITECTURE", "architecture", &as_text},
                {"READS SWITCH", "reads_switch", &as_yes_no, COLUMN_OPTIONAL},
                {"BAD INDEXES", "bad_indexes", &as_count, COLUMN_OPTIONAL},
                {"WORKERS TAKE TURNS", "workers_take_turns", &as_yes_no, COLUMN_OPTIONAL}},
};

static const struct table_spec tables_table = {
    .rows = {"tables", "*"},
    .if_none = "The program has no tables.",
    .columns = {{"TABLE", FIELD_KEY, &as_text},
                {"KIND", "kind", &as_text},
                {"ENTRIES", "entries", &as_count},
                {"SIZE", "size", &as_count},
                {"HITS", "hits", &as_count},
                {"MISSES", "misses", &as_count},
                {"NOT LEARNED", "not_learned", &as_count, COLUMN_OPTIONAL},
                {"KEY", "keys", &as_fields}},
};

static const struct table_spec actions_table = {
    .rows = {"tables", "*", "actions", "*"},
    .columns = {{"TABLE", FIELD_KEY, &as_text},
                {"ACTION", "name", &as_text},
                {"FOR", FIELD_ROW, &as_use},
                {"ARGUMENTS", "arguments", &as_fields}},
};

#define ARRAYS_TABLE(key, heading)                                     \
    {                                                                  \
        .rows = {key, "*"},                                            \
        .columns = {{heading, FIELD_KEY, &as_text},                    \
                    {"CELLS", "size", &as_count},                      \
                    {"OF TABLE", "table", &as_text, COLUMN_OPTIONAL}}, \
    }

static const struct table_spec registers_table = ARRAYS_TABLE("registers", "REGISTER");
static const struct table_spec counters_table = ARRAYS_TABLE("counters", "COUNTER");
static const struct table_spec meters_table = ARRAYS_TABLE("meters", "METER");

const struct view p4_program_view = {
    .format =
        &(const struct view_format){.tables = {&program_table, &tables_table, &actions_table,
                                               &registers_table, &counters_table, &meters_table}}};
const struct view p4_tables_view = {.format =
                                        &(const struct view_format){.tables = {&tables_table}}};
const struct view p4_actions_view = {.format =
                                         &(const struct view_format){.tables = {&actions_table}}};
const struct view p4_entries_view = {.format = &(const struct view_format){.rows.key = "entries"}};

/* A cell has some of these fields, and the columns of those that it has are shown even at 0. */
static const struct table_spec cells_table = {
    .rows = {"cells", "*"},
    .if_none = "No cell is in use.",
    .columns = {{"INDEX", "index", &as_count},
                {"VALUE", "value", &as_value, COLUMN_IF_PRESENT},
                {"PACKETS", "packets", &as_value, COLUMN_IF_PRESENT},
                {"BYTES", "bytes", &as_value, COLUMN_IF_PRESENT},
                {"CIR", "cir", &as_byte_rate, COLUMN_IF_PRESENT},
                {"CBS", "cbs", &as_count, COLUMN_IF_PRESENT},
                {"PIR", "pir", &as_byte_rate, COLUMN_IF_PRESENT},
                {"PBS", "pbs", &as_count, COLUMN_IF_PRESENT},
                {"GREEN", "green_packets", &as_value, COLUMN_IF_PRESENT},
                {"YELLOW", "yellow_packets", &as_value, COLUMN_IF_PRESENT},
                {"RED", "red_packets", &as_value, COLUMN_IF_PRESENT},
                {"ENTRY", "entry", &as_text, COLUMN_IF_PRESENT}},
};

const struct view p4_cells_view = {
    .format = &(const struct view_format){.rows.key = "cells", .tables = {&cells_table}}};
