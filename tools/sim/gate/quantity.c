#include "tools/sim/gate/quantity.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "control/config/text.h"
#include "control/view/units.h"
#include "pipeline/base/time.h"
#include "pipeline/infiniband/format.h"

#define BITS_PER_BYTE 8
#define PPM 1e6L
#define BPS_SCALE (1.0L / PS_PER_S)
#define LARGEST_WHOLE 1e19L

struct unit unit_of_field(const char *name)
{
    static const struct {
        const char *word;
        struct unit unit;
    } units[] = {
        {"bytes", {.scale = BITS_PER_BYTE, .size = 1}},
        {"blocks", {.scale = BITS_PER_BYTE * BLOCK_BYTES, .size = 1}},
        {"ps", {.scale = 1, .time = 1}},
        {"ns", {.scale = PS_PER_NS, .time = 1}},
        {"us", {.scale = PS_PER_US, .time = 1}},
        {"ms", {.scale = PS_PER_MS, .time = 1}},
        {"bps", {.scale = BPS_SCALE, .size = 1, .time = -1}},
        {"gbps", {.scale = BPS_SCALE * 1e9L, .size = 1, .time = -1}},
        {"percent", {.scale = 0.01L}},
    };
    const char *last_break = strrchr(name, '_');

    for (size_t index = 0; index < COUNT_OF(units); index++)
        if (strcmp(last_break ? last_break + 1 : name, units[index].word) == 0)
            return units[index].unit;
    return NO_UNIT;
}

const char *unit_kind_name(struct unit unit)
{
    if (!unit_has_dimension(unit))
        return "a plain number";
    if (unit.size == 1 && (unit.time == 0 || unit.time == -1))
        return unit.time ? "a rate" : "a size";
    return unit.size == 0 && unit.time == 1 ? "a time" : "a quantity of another kind";
}

static bool parse_plain(const char *text, long double *number, struct error *error)
{
    uint64_t whole;

    if (integer_parse(text, &whole, error)) {
        *number = whole;
        return true;
    }
    *number = strtold(text, NULL);
    return *number < LARGEST_WHOLE || REFUSE(error, "it is too large");
}

/* By the unit's spelling, so that the parser of that kind can say what is wrong with it. */
static bool parse_with_unit(const char *text, const char *suffix, uint64_t *amount,
                            struct unit *unit, struct error *error)
{
    struct error ignored;

    *unit = unit_of_field("ps");
    if (duration_parse(text, amount, &ignored))
        return true;
    *unit = unit_of_field("bytes");
    if (size_parse(text, amount, error))
        return true;
    if (suffix[strlen(suffix) - 1] == 'B')
        return false;
    *unit = unit_of_field("bps");
    return rate_parse(text, amount, &ignored) ||
           REFUSE(error, "allowed are sizes (B, KB, MB, GB, KiB, MiB, GiB), times (ns, us, ms, s), "
                         "rates (K, M, G, T) and %%");
}

bool quantity_parse(const char *text, long double *number, struct unit *unit, struct error *error)
{
    char *suffix;
    uint64_t amount;

    *unit = NO_UNIT;
    *number = strtold(text, &suffix);
    if (!*suffix)
        return parse_plain(text, number, error);
    if (strcmp(suffix + strspn(suffix, BLANKS), "%") == 0) {
        if (!percent_parse(text, &amount, error))
            return false;
        *number = amount / PPM;
    } else {
        if (!parse_with_unit(text, suffix, &amount, unit, error))
            return false;
        *number = amount;
    }
    unit->is_written = true;
    return true;
}

/* NULL where it would say nothing new. */
static const char *readable(long double number, struct unit unit, char text[UNIT_TEXT_BYTES])
{
    long double base = number * unit.scale;

    if (number <= 0 || base >= LARGEST_WHOLE)
        return NULL;
    if (unit.size == 1 && unit.time == 0 && (base >= 1024 * BITS_PER_BYTE || number * 8 != base))
        return units_bytes((uint64_t)(base / BITS_PER_BYTE), text);
    if (unit.size == 0 && unit.time == 1 && base >= PS_PER_NS)
        return units_time((uint64_t)(base / PS_PER_NS), text);
    if (unit.size == 1 && unit.time == -1 && base / BPS_SCALE < LARGEST_WHOLE)
        return rate_format_rounded((uint64_t)roundl(base / BPS_SCALE), text);
    return NULL;
}

const char *quantity_format(long double number, struct unit unit, char text[QUANTITY_TEXT_BYTES])
{
    char buffer[UNIT_TEXT_BYTES];
    const char *rounded = isnan(number) ? NULL : readable(number, unit, buffer);
    int length;

    if (isnan(number))
        return "undefined";
    if (number == floorl(number) && fabsl(number) < LARGEST_WHOLE)
        length = snprintf(text, QUANTITY_TEXT_BYTES, "%.0Lf", number);
    else
        length = snprintf(text, QUANTITY_TEXT_BYTES, "%.9Lg", number);
    if (rounded)
        snprintf(text + length, QUANTITY_TEXT_BYTES - length, " (%s)", rounded);
    return text;
}
