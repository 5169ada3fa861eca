#include "control/config/units.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "control/config/text.h"
#include "pipeline/base/time.h"

#define KILO UINT64_C(1000)
#define KIBI UINT64_C(1024)
#define MAX_DECIMALS 12

struct unit {
    const char *name;
    uint64_t scale;
};

/* Each list rises in powers of ten, and ends with an empty row. */
static const struct unit decimal_sizes[] = {
    {"B", 1}, {"KB", KILO}, {"MB", 1000000}, {"GB", 1000000000}, {"TB", 1000000000000}, {0}};
static const struct unit rates[] = {{"bps", 1},        {"K", KILO},          {"M", 1000000},
                                    {"G", 1000000000}, {"T", 1000000000000}, {0}};
static const struct unit durations[] = {{"ps", 1},         {"ns", PS_PER_NS}, {"us", PS_PER_US},
                                        {"ms", PS_PER_MS}, {"s", PS_PER_S},   {0}};
static const struct unit lengths[] = {{"mm", 1}, {"m", KILO}, {"km", 1000000}, {0}};
static const struct unit percents[] = {{"%", 10000}, {0}};

static const struct unit binary_sizes[] = {
    {"KiB", KIBI}, {"MiB", KIBI << 10}, {"GiB", KIBI << 20}, {0}};
/* The micro sign and the Greek letter look alike. */
static const struct unit other_durations[] = {{"\u00b5s", PS_PER_US},
                                              {"\u03bcs", PS_PER_US},
                                              {"min", 60 * PS_PER_S},
                                              {"h", 3600 * PS_PER_S},
                                              {0}};

static const struct unit other_lengths[] = {{"cm", 10}, {0}};

/* The parts of a unit that may be written out. A longer word stands before one that it starts with.
 */
struct spelling {
    const char *word;
    const char *symbol;
};

static const struct spelling data_words[] = {
    {"kilo", "K"},   {"mega", "M"},     {"giga", "G"},  {"gig", "G"},          {"tera", "T"},
    {"kibi", "Ki"},  {"mebi", "Mi"},    {"gibi", "Gi"}, {"bytes", "B"},        {"byte", "B"},
    {"bits", "bit"}, {"/second", "/s"}, {"/sec", "/s"}, {" per second", "/s"}, {0}};
static const struct spelling duration_words[] = {
    {"pico", "p"},   {"nano", "n"},  {"micro", "u"}, {"milli", "m"},     {"seconds", "s"},
    {"second", "s"}, {"secs", "s"},  {"sec", "s"},   {"minutes", "min"}, {"minute", "min"},
    {"mins", "min"}, {"hours", "h"}, {"hour", "h"},  {"hr", "h"},        {0}};
static const struct spelling length_words[] = {
    {"milli", "m"},  {"centi", "c"}, {"kilo", "k"},  {"meters", "m"},
    {"metres", "m"}, {"meter", "m"}, {"metre", "m"}, {0}};
static const struct spelling percent_words[] = {{"percent", "%"}, {0}};

/* The number is digits / divisor. */
struct quantity {
    unsigned __int128 digits;
    uint64_t divisor;
    char unit[UNIT_TEXT_BYTES]; /* cut short if it is far longer than any */
};

static void abbreviate(const char *typed, const struct spelling *words, char unit[UNIT_TEXT_BYTES])
{
    for (char *end = unit; *typed && end - unit < UNIT_TEXT_BYTES / 2;) {
        const struct spelling *found = words;

        while (found && found->word && strncasecmp(typed, found->word, strlen(found->word)) != 0)
            found++;
        if (found && found->word) {
            end = stpcpy(end, found->symbol);
            typed += strlen(found->word);
        } else {
            *end++ = *typed++;
        }
    }
}

static bool split_quantity(const char *text, const struct spelling *words,
                           struct quantity *quantity, struct error *error)
{
    unsigned decimals = 0;
    bool in_fraction = false;

    *quantity = (struct quantity){.divisor = 1};
    if (text[0] == '-' && is_digit(text[1]))
        return REFUSE(error, "it cannot be negative");
    if (!is_digit(text[text[0] == '.']))
        return REFUSE(error, "it is not a number");
    for (; is_digit(*text) || (*text == '.' && !in_fraction && is_digit(text[1])); text++) {
        if (*text == '.') {
            in_fraction = true;
            continue;
        }
        if (in_fraction && ++decimals > MAX_DECIMALS)
            return REFUSE(error, "it has more than %d decimals", MAX_DECIMALS);
        quantity->digits = quantity->digits * 10 + (unsigned)(*text - '0');
        quantity->divisor *= in_fraction ? 10 : 1;
        if (quantity->digits / quantity->divisor > UINT64_MAX)
            return REFUSE(error, "it is too large");
    }
    if (*text == ',' && is_digit(text[1]))
        return REFUSE(error, "a comma in a number is ambiguous: write decimals with a point, and "
                             "thousands with no separator");
    if (*text && strchr(" .'_", *text) && is_digit(text[1 + strspn(text + 1, " ")]))
        return REFUSE(error, "write one number, with no separator between thousands");
    abbreviate(text + strspn(text, BLANKS), words, quantity->unit);
    return true;
}

static uint64_t find_scale(const struct unit *units, const char *name)
{
    for (; units && units->name; units++)
        if (strcasecmp(units->name, name) == 0)
            return units->scale;
    return 0;
}

/* A scale of 0 stands for a unit that was not found among `names`. */
static bool scale_quantity(const struct quantity *quantity, uint64_t scale, const char *names,
                           uint64_t *value, struct error *error)
{
    unsigned __int128 product;

    if (!quantity->unit[0] && quantity->digits)
        return REFUSE(error, "it needs a unit (%s)", names);
    if (quantity->unit[0] && !scale)
        return REFUSE(error, "the unit must be %s", names);
    if (scale == 1 && quantity->divisor > 1)
        return REFUSE(error, "this unit takes whole numbers only");
    if (__builtin_mul_overflow(quantity->digits, (unsigned __int128)scale, &product) ||
        product / quantity->divisor >= UINT64_MAX)
        return REFUSE(error, "it is too large");
    *value = (uint64_t)((product + quantity->divisor / 2) / quantity->divisor);
    if (quantity->digits && !*value)
        return REFUSE(error, "it is so small that it would round to zero");
    return true;
}

bool size_parse(const char *text, uint64_t *bytes, struct error *error)
{
    struct quantity quantity;

    if (!split_quantity(text, data_words, &quantity, error))
        return false;

    const char *unit = quantity.unit;
    uint64_t scale = find_scale(decimal_sizes, unit) + find_scale(binary_sizes, unit);

    /* "mb" is a careless "MB", but who writes "Mb" has chosen the small b. */
    if (scale && isupper((unsigned char)unit[0]) && unit[strlen(unit) - 1] == 'b')
        return REFUSE(error, "%s would be bits: write %.*sB for bytes", unit, (int)strlen(unit) - 1,
                      unit);
    if (strcasestr(unit, "bit"))
        return REFUSE(error, "%s is bits, and sizes are in bytes", unit);
    if (unit[0] && !unit[1] && strchr("KMG", toupper((unsigned char)unit[0])))
        return REFUSE(error, "%s is ambiguous: write %cB for 1000s or %ciB for 1024s", unit,
                      toupper((unsigned char)unit[0]), toupper((unsigned char)unit[0]));
    return scale_quantity(&quantity, scale, "B, KB, MB, GB, KiB, MiB or GiB", bytes, error);
}

static bool means_bits_per_second(const char *suffix)
{
    static const char *const spellings[] = {"", "b", "bps", "b/s", "bit", "bit/s", "bE"};

    for (size_t index = 0; index < COUNT_OF(spellings); index++)
        if (strcasecmp(suffix, spellings[index]) == 0)
            return true;
    return false;
}

bool rate_parse(const char *text, uint64_t *bps, struct error *error)
{
    struct quantity quantity;

    if (!split_quantity(text, data_words, &quantity, error))
        return false;

    uint64_t prefix_scale = find_scale(rates, (char[]){quantity.unit[0], '\0'});
    const char *suffix = quantity.unit + (prefix_scale != 0);
    uint64_t scale = prefix_scale ? prefix_scale : 1;

    if (suffix[0] == 'B' && (!suffix[1] || suffix[1] == 'p' || suffix[1] == '/'))
        return REFUSE(error, "%s would be bytes, and rates are in bit/s", quantity.unit);
    return scale_quantity(&quantity, means_bits_per_second(suffix) ? scale : 0, "K, M, G or T", bps,
                          error);
}

static bool parse_with(const struct unit *units, const struct unit *other_units,
                       const struct spelling *words, const char *names, const char *text,
                       uint64_t *value, struct error *error)
{
    struct quantity quantity;

    return split_quantity(text, words, &quantity, error) &&
           scale_quantity(&quantity,
                          find_scale(units, quantity.unit) + find_scale(other_units, quantity.unit),
                          names, value, error);
}

bool duration_parse(const char *text, uint64_t *ps, struct error *error)
{
    return parse_with(durations, other_durations, duration_words, "ns, us, ms, s, min or h", text,
                      ps, error);
}

bool length_parse(const char *text, uint64_t *mm, struct error *error)
{
    return parse_with(lengths, other_lengths, length_words, "m or km", text, mm, error);
}

bool percent_parse(const char *text, uint64_t *ppm, struct error *error)
{
    return parse_with(percents, NULL, percent_words, "%", text, ppm, error);
}

static bool hexadecimal_parse(const char *digits, uint64_t *value, struct error *error)
{
    if (!digits[0] || digits[strspn(digits, HEX_DIGITS)])
        return REFUSE(error, "it is not a number");
    errno = 0;
    *value = strtoull(digits, NULL, 16);
    return errno == 0 || REFUSE(error, "it is too large");
}

bool integer_parse(const char *text, uint64_t *value, struct error *error)
{
    struct quantity quantity;

    if (strncasecmp(text, "0x", 2) == 0)
        return hexadecimal_parse(text + 2, value, error);
    if (!split_quantity(text, NULL, &quantity, error))
        return false;
    if (quantity.divisor > 1 || quantity.unit[0])
        return REFUSE(error, "it is not a plain whole number");
    *value = (uint64_t)quantity.digits;
    return true;
}

bool decimal_parse(const char *text, uint64_t *numerator, uint64_t *denominator,
                   struct error *error)
{
    struct quantity quantity;

    if (!split_quantity(text, NULL, &quantity, error))
        return false;
    if (quantity.unit[0])
        return REFUSE(error, "it is not a plain number");
    *numerator = (uint64_t)quantity.digits;
    *denominator = quantity.divisor;
    return quantity.digits <= UINT64_MAX || REFUSE(error, "it is too large");
}

static const struct unit *largest_unit_within(const struct unit *units, uint64_t value)
{
    while (units[1].name && units[1].scale <= value)
        units++;
    return units;
}

static const char *format_in(const struct unit *unit, uint64_t value, char text[UNIT_TEXT_BYTES])
{
    char decimals[MAX_DECIMALS + 2] = "";
    uint64_t rest = value % unit->scale;

    for (size_t length = 1; rest && length <= MAX_DECIMALS; length++) {
        decimals[0] = '.';
        decimals[length] = (char)('0' + rest * 10 / unit->scale);
        rest = rest * 10 % unit->scale;
    }
    if (snprintf(text, UNIT_TEXT_BYTES, "%" PRIu64 "%s%s", value / unit->scale, decimals,
                 unit->name) < 0)
        text[0] = '\0';
    return text;
}

/* Takes the largest unit that needs at most two decimals: three would look like thousands. */
static const char *format_exactly(const struct unit *units, uint64_t value,
                                  char text[UNIT_TEXT_BYTES])
{
    const struct unit *unit = largest_unit_within(units, value);

    while (unit > units && value % unit->scale * 100 % unit->scale)
        unit--;
    return format_in(unit, value, text);
}

const char *size_format(uint64_t bytes, char text[UNIT_TEXT_BYTES])
{
    const struct unit *unit = largest_unit_within(binary_sizes, bytes);

    if (bytes % KIBI || bytes % KILO == 0)
        return format_exactly(decimal_sizes, bytes, text);
    while (bytes % unit->scale)
        unit--;
    return format_in(unit, bytes, text);
}

const char *rate_format(uint64_t bps, char text[UNIT_TEXT_BYTES])
{
    return format_exactly(rates, bps, text);
}

const char *duration_format(uint64_t ps, char text[UNIT_TEXT_BYTES])
{
    return format_exactly(ps ? durations : durations + 1, ps, text);
}

const char *length_format(uint64_t mm, char text[UNIT_TEXT_BYTES])
{
    return format_exactly(lengths + 1, mm, text);
}

const char *percent_format(uint64_t ppm, char text[UNIT_TEXT_BYTES])
{
    return format_in(percents, ppm, text);
}

const char *integer_format(uint64_t value, char text[UNIT_TEXT_BYTES])
{
    return format_in(&(struct unit){"", 1}, value, text);
}

static uint64_t round_to_three_digits(uint64_t value)
{
    uint64_t step = 1;

    while (value / step >= 1000)
        step *= 10;
    return (value / step + (value % step * 2 >= step)) * step;
}

const char *size_format_rounded(uint64_t bytes, char text[UNIT_TEXT_BYTES])
{
    return format_exactly(decimal_sizes, round_to_three_digits(bytes), text);
}

const char *rate_format_rounded(uint64_t bps, char text[UNIT_TEXT_BYTES])
{
    return rate_format(round_to_three_digits(bps), text);
}

const char *duration_format_rounded(uint64_t ps, char text[UNIT_TEXT_BYTES])
{
    return duration_format(round_to_three_digits(ps), text);
}
