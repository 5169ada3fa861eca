#include "tools/swctl/wjh/print.h"

#include <string.h>

#include "control/events/cells.h"
#include "control/view/build.h"
#include "tools/swctl/command.h"

#define COLUMN_GAP 2

/* clang-format off */
#define EVENT_COLUMNS                                    \
    {"IN", "in_port", &as_text, 0},                      \
    {"OUT", "out_port", &as_text, 0},                    \
    {"REASON", "reason", &as_text, 0},                   \
    {"VLAN", "vlan", &as_count, COLUMN_IF_PRESENT},      \
    {"SOURCE", FIELD_ROW, &as_source, 0},                \
    {"DESTINATION", FIELD_ROW, &as_destination, 0}
/* clang-format on */

static const struct table_spec events_table = {
    .rows = {"events", "*"},
    .if_none = "No events.",
    .columns = {{"TIME", "unix_time_ns", &as_moment, 0},
                EVENT_COLUMNS,
                {"DETAIL", "detail", &as_detail, 0}},
};

/* As the columns above. */
static const int follower_widths[] = {15, 6, 6, 24, 4, 21, 21, 0};

static const struct table_spec aggregates_table = {
    .rows = {"aggregates", "*"},
    .if_none = "No events.",
    .columns = {{"COUNT", "count", &as_count, 0},
                {"FIRST", "first_unix_time_ns", &as_moment, 0},
                {"LAST", "unix_time_ns", &as_moment, 0},
                EVENT_COLUMNS,
                {"LAST DETAIL", "detail", &as_detail, 0}},
};

static const struct table_spec reasons_table = {
    .rows = {"*"},
    .columns =
        {
            {"REASON", "reason", &as_text, 0},
            {"ID", "wjh_id", &as_count, 0},
            {"GROUP", "group", &as_text, 0},
            {"SEVERITY", "severity", &as_text, 0},
            {"WHAT TO DO", "advice", &as_text, 0},
        },
};

static const struct table_spec left_out_table = {
    .title = "Counted exactly, but not all recorded",
    .rows = {"totals", "*"},
    .columns =
        {
            {"REASON", "reason", &as_text, 0},
            {"TOTAL", "total", &as_count, 0},
            {"RECORDED", "recorded", &as_count, 0},
            {"LEFT OUT", "left_out", &as_count, COLUMN_ACTIVITY},
        },
};

static void write_event_time(const json_t *event, char text[CELL_BYTES])
{
    as_moment.write(json_object_get(event, "unix_time_ns"), text);
}

static void write_event_reason(const json_t *event, char text[CELL_BYTES])
{
    as_text.write(json_object_get(event, "reason"), text);
}

static const struct cell_type as_event_time = {.write = write_event_time};
static const struct cell_type as_event_reason = {.write = write_event_reason};

static const struct table_spec links_table = {
    .rows = {"links", "*"},
    .columns =
        {
            {"PORT", "port", &as_text, 0},
            {"STATE", "state", &as_text, 0},
            {"CHANGES", "state_changes", &as_count, 0},
            {"BIT ERRORS", "bit_errors", &as_count, 0},
            {"CRC ERRORS", "crc_errors", &as_count, 0},
            {"LAST DOWN", "last_down", &as_event_time, 0},
            {"REASON", "last_down", &as_event_reason, 0},
            {"LAST UP", "last_up", &as_event_time, 0},
        },
};

static bool is_among(const json_t *event, const json_t *events)
{
    json_t *other;
    size_t index;

    json_array_foreach (events, index, other)
        if (json_equal(json_object_get(event, "reason"), json_object_get(other, "reason")) &&
            json_equal(json_object_get(event, "wjh_id"), json_object_get(other, "wjh_id")))
            return true;
    return false;
}

/* Each reason among the rows, once. A link's is why it last went down. */
static bool print_reasons(const json_t *rows, bool *started, struct error *error)
{
    json_t *reasons = json_array(), *row;
    size_t index;

    json_array_foreach (rows, index, row) {
        json_t *down = json_object_get(row, "last_down"), *event = down ? down : row;

        if (json_is_object(event) && !is_among(event, reasons))
            reasons = build_append(reasons, json_incref(event));
    }

    bool printed =
        reasons ? print_table(&reasons_table, reasons, started, error) : FAIL_NO_MEMORY(error);

    json_decref(reasons);
    return printed;
}

static void print_note(const json_t *page, const char *key, const char *note)
{
    json_int_t count = json_integer_value(json_object_get(page, key));

    if (count)
        printf("\n%lld %s\n", count, note);
}

bool wjh_print_page(const json_t *page, struct error *error)
{
    const struct table_spec *spec = json_object_get(page, "events")       ? &events_table
                                    : json_object_get(page, "aggregates") ? &aggregates_table
                                                                          : &links_table;
    bool started = false;

    if (!print_table(spec, page, &started, error) ||
        !print_reasons(json_object_get(page, spec->rows[0]), &started, error) ||
        !print_table(&left_out_table, page, &started, error))
        return false;
    print_note(page, "not_shown", "more can be seen with --all.");
    print_note(page, "overwritten", "older overwritten; `wjh aggregate` still counts them.");
    return true;
}

static void print_cell(unsigned index, const char *text)
{
    if (follower_widths[index])
        printf("%-*s%*s", follower_widths[index], text, COLUMN_GAP, "");
    else
        puts(text);
}

void wjh_print_heading(void)
{
    for (unsigned index = 0; events_table.columns[index].heading; index++)
        print_cell(index, events_table.columns[index].heading);
}

void wjh_print_line(const json_t *event)
{
    json_int_t skipped = json_integer_value(json_object_get(event, "skipped"));

    for (unsigned index = 0; events_table.columns[index].heading; index++) {
        const struct column *column = &events_table.columns[index];
        const json_t *value =
            strcmp(column->field, FIELD_ROW) == 0 ? event : json_object_get(event, column->field);
        char text[CELL_BYTES] = "-";

        if (value && !json_is_null(value))
            column->type->write(value, text);
        if (skipped && !follower_widths[index])
            snprintf(text + strlen(text), CELL_BYTES - strlen(text), " (after %lld left out)",
                     skipped);
        print_cell(index, text);
    }
}
