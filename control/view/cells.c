/* The kinds of cell that all tables share. */
#include "control/view/table.h"

#include <math.h>
#include <string.h>

#include "control/view/units.h"

#define LIST_WIDTH 44

static void write_text(const json_t *value, char text[CELL_BYTES])
{
    const char *string = json_string_value(value);

    *stpncpy(text, string ? string : "?", CELL_BYTES - 1) = '\0';
}

static void write_count(const json_t *value, char text[CELL_BYTES])
{
    snprintf(text, CELL_BYTES, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
}

static void write_bytes(const json_t *value, char text[CELL_BYTES])
{
    units_bytes((uint64_t)json_integer_value(value), text);
}

static void write_speed(const json_t *value, char text[CELL_BYTES])
{
    rate_format((uint64_t)json_integer_value(value), text);
}

static void write_time_ns(const json_t *value, char text[CELL_BYTES])
{
    units_time((uint64_t)llround(json_number_value(value)), text);
}

static void write_time_ms(const json_t *value, char text[CELL_BYTES])
{
    if (json_integer_value(value) < 1000)
        snprintf(text, CELL_BYTES, "%" JSON_INTEGER_FORMAT " ms", json_integer_value(value));
    else
        units_time((uint64_t)json_integer_value(value) * 1000000, text);
}

static void write_percent(const json_t *value, char text[CELL_BYTES])
{
    snprintf(text, CELL_BYTES, "%.1f%%", json_number_value(value));
}

static void write_yes_no(const json_t *value, char text[CELL_BYTES])
{
    snprintf(text, CELL_BYTES, "%s", json_is_true(value) ? "yes" : "no");
}

static void write_list(const json_t *value, char text[CELL_BYTES])
{
    size_t count = json_array_size(value);
    size_t length = 0;

    snprintf(text, CELL_BYTES, "-");
    for (size_t index = 0; index < count; index++) {
        char item[CELL_BYTES];

        write_text(json_array_get(value, index), item);
        if (index > 0 && length + strlen(", ") + strlen(item) > LIST_WIDTH) {
            snprintf(text + length, CELL_BYTES - length, ", ...");
            return;
        }
        length +=
            (size_t)snprintf(text + length, CELL_BYTES - length, "%s%s", index ? ", " : "", item);
    }
}

const struct cell_type as_text = {write_text, .align_right = false};
const struct cell_type as_count = {write_count, .align_right = true};
const struct cell_type as_bytes = {write_bytes, .align_right = true};
const struct cell_type as_speed = {write_speed, .align_right = true};
const struct cell_type as_time_ns = {write_time_ns, .align_right = true};
const struct cell_type as_time_ms = {write_time_ms, .align_right = true};
const struct cell_type as_percent = {write_percent, .align_right = true};
const struct cell_type as_yes_no = {write_yes_no, .align_right = false};
const struct cell_type as_list = {write_list, .align_right = false};
