/* Words, numbers, and lists of numbers. */
#include "control/config/values.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#include "control/config/suggest.h"
#include "control/config/text.h"
#include "pipeline/base/random.h"

static void store_unsigned(void *field, size_t size, uint64_t value)
{
    if (size == sizeof(uint8_t))
        *(uint8_t *)field = (uint8_t)value;
    else if (size == sizeof(uint16_t))
        *(uint16_t *)field = (uint16_t)value;
    else if (size == sizeof(uint32_t))
        *(uint32_t *)field = (uint32_t)value;
    else if (size == sizeof(uint64_t))
        *(uint64_t *)field = value;
    else
        memset(field, 0, size);
}

static const struct choice *find_choice(const struct choice *choices, const char *word)
{
    for (; choices && choices->word; choices++)
        if (strcasecmp(choices->word, word) == 0)
            return choices;
    return NULL;
}

static bool parse_choice(const struct key *key, const char *text, void *field, struct error *error)
{
    (void)key, (void)text, (void)field;
    return REFUSE(error, "there is no such choice");
}

const struct value_type type_choice = {.parse = parse_choice};

static const struct choice flag_words[] = {
    {"on", 1}, {"off", 0},    {"true", 1},    {"false", 0},   {"yes", 1},      {"no", 0}, {"1", 1},
    {"0", 0},  {"enable", 1}, {"disable", 0}, {"enabled", 1}, {"disabled", 0}, {0},
};

bool value_is_off(const char *text)
{
    const struct choice *choice = find_choice(flag_words, text);

    return choice && !choice->value;
}

static bool parse_flag(const struct key *key, const char *text, void *field, struct error *error)
{
    const struct choice *choice = find_choice(flag_words, text);

    if (!choice)
        return parse_choice(key, text, field, error);
    store_unsigned(field, key->size, choice->value);
    return true;
}

const struct value_type type_flag = {.parse = parse_flag, .noun = "on or off"};

static bool read_number(const struct key *key, const char *text, uint64_t *value,
                        struct error *error)
{
    if (!key->type->parse_number(text, value, error))
        return false;
    if (*value < key->min || *value > key->max)
        return REFUSE(error, "it is too %s", *value < key->min ? "small" : "large");
    return true;
}

static bool parse_number(const struct key *key, const char *text, void *field, struct error *error)
{
    uint64_t value;

    if (!read_number(key, text, &value, error))
        return false;
    store_unsigned(field, key->size, value);
    return true;
}

/* An MTU or a cell is so plainly in bytes that it may go without a unit. */
static bool byte_count_parse(const char *text, uint64_t *bytes, struct error *error)
{
    bool has_unit = strpbrk(text, "BbKk") && strncasecmp(text, "0x", 2) != 0;

    return (has_unit ? size_parse : integer_parse)(text, bytes, error);
}

#define NUMBER_TYPE(parser, words, unit)                                  \
    {                                                                     \
        .parse = (parser), .noun = (words), .parse_number = unit##_parse, \
        .format_number = unit##_format                                    \
    }

const struct value_type type_integer = NUMBER_TYPE(parse_number, "a number", integer);
const struct value_type type_size = NUMBER_TYPE(parse_number, "a size", size);
const struct value_type type_rate = NUMBER_TYPE(parse_number, "a rate", rate);
const struct value_type type_duration = NUMBER_TYPE(parse_number, "a time", duration);
const struct value_type type_length = NUMBER_TYPE(parse_number, "a length", length);
const struct value_type type_percent = NUMBER_TYPE(parse_number, "a percentage", percent);
const struct value_type type_byte_count = {
    .parse = parse_number,
    .noun = "a number of bytes",
    .parse_number = byte_count_parse,
    .format_number = integer_format,
};

bool name_check(const char *text, struct error *error)
{
    size_t length = strlen(text);

    if (!strspn(text, LETTERS) || text[strspn(text, LETTERS DIGITS "_.-")] ||
        strchr("_.-", text[length - 1]))
        return REFUSE(error, "a name starts with a letter, and has only letters and digits, with "
                             "_ . or - between them");
    return length < NAME_BYTES || REFUSE(error, "a name has at most %d characters", NAME_BYTES - 1);
}

static bool parse_label(const struct key *key, const char *text, void *field, struct error *error)
{
    (void)key;
    if (strlen(text) >= NAME_BYTES)
        return REFUSE(error, "it is too long");
    memset(field, 0, NAME_BYTES);
    memcpy(field, text, strlen(text) + 1);
    return true;
}

const struct value_type type_label = {.parse = parse_label, .noun = "text of up to 31 bytes"};

static bool parse_words(const struct key *key, const char *text, void *field, struct error *error)
{
    (void)key, (void)text, (void)field, (void)error;
    return true;
}

const struct value_type type_words = {.parse = parse_words, .noun = "words"};

static bool parse_name(const struct key *key, const char *text, void *field, struct error *error)
{
    return name_check(text, error) && parse_label(key, text, field, error);
}

const struct value_type type_pool = {.parse = parse_name, .noun = "a pool's name"};
const struct value_type type_acl = {.parse = parse_name, .noun = "an access list's name"};
const struct value_type type_port = {.parse = parse_name, .noun = "a port's name"};

static void set_maximum(struct quota_params *quota, enum quota_kind kind, int alpha_log2,
                        uint64_t limit_bytes)
{
    quota->kind = (uint8_t)kind;
    quota->alpha_log2 = (int8_t)alpha_log2;
    quota->limit_bytes = limit_bytes;
}

/* Reads "1/8" or "0.125". */
static bool read_ratio(const char *text, uint64_t *numerator, uint64_t *denominator,
                       struct error *error)
{
    if (strncmp(text, "1/", 2) == 0) {
        *numerator = 1;
        return integer_parse(text + 2, denominator, error);
    }
    return decimal_parse(text, numerator, denominator, error);
}

static bool parse_alpha(const struct key *key, const char *text, void *field, struct error *error)
{
    uint64_t numerator;
    uint64_t denominator;

    (void)key;
    if (strcasecmp(text, "inf") == 0 || strcasecmp(text, "infinity") == 0) {
        set_maximum(field, QUOTA_UNLIMITED, 0, 0);
        return true;
    }
    if (!read_ratio(text, &numerator, &denominator, error))
        return false;
    if (numerator == 0) {
        set_maximum(field, QUOTA_STATIC, 0, 0);
        return true;
    }
    for (int log2 = MIN_ALPHA_LOG2; log2 <= MAX_ALPHA_LOG2; log2++) {
        if ((unsigned __int128)numerator << -MIN_ALPHA_LOG2 == (unsigned __int128)denominator
                                                                   << (log2 - MIN_ALPHA_LOG2)) {
            set_maximum(field, QUOTA_DYNAMIC, log2, 0);
            return true;
        }
    }
    return REFUSE(error, "there is no such alpha");
}

const struct value_type type_alpha = {
    .parse = parse_alpha,
    .noun = "0, a power of two from 1/128 to 64, or inf",
};

static bool parse_limit(const struct key *key, const char *text, void *field, struct error *error)
{
    uint64_t bytes;

    if (!read_number(key, text, &bytes, error))
        return false;
    set_maximum(field, QUOTA_STATIC, 0, bytes);
    return true;
}

const struct value_type type_limit = NUMBER_TYPE(parse_limit, "a size", size);

static bool parse_pool_size(const struct key *key, const char *text, void *field,
                            struct error *error)
{
    struct pool_params *pool = field;
    uint64_t bytes = 0;
    uint64_t ppm = 0;

    if (strcasecmp(text, "unlimited") == 0) {
        pool->sizing = POOL_WHOLE_BUFFER;
    } else if (strcasecmp(text, "rest") == 0) {
        pool->sizing = POOL_REST;
    } else if (strchr(text, '%') || strcasestr(text, "percent")) {
        pool->sizing = POOL_SHARE;
        if (!percent_parse(text, &ppm, error))
            return false;
        if (ppm > PPM_CERTAIN)
            return REFUSE(error, "it is too large");
    } else {
        pool->sizing = POOL_BYTES;
        if (!read_number(key, text, &bytes, error))
            return false;
    }
    pool->size_bytes = bytes;
    pool->share_ppm = (uint32_t)ppm;
    return true;
}

const struct value_type type_pool_size =
    NUMBER_TYPE(parse_pool_size, "unlimited, rest, a percentage up to 100%, or a size", size);

bool range_parse(const char *text, uint64_t min, uint64_t max, uint64_t *first, uint64_t *last,
                 struct error *error)
{
    char copy[LIST_ITEM_BYTES];

    snprintf(copy, sizeof(copy), "%s", text);

    char *dash = copy[0] ? strchr(copy + 1, '-') : NULL;

    if (dash)
        *dash = '\0';
    if (!integer_parse(text_trim(copy), first, error) ||
        !integer_parse(text_trim(dash ? dash + 1 : copy), last, error))
        return REFUSE(error, "%s is not a number, or a range such as 2-5", text);
    if (*first > *last)
        return REFUSE(error, "the range %s runs backwards", text);
    if (*first < min || *last > max)
        return REFUSE(error, "%s is not within %" PRIu64 " to %" PRIu64, text, min, max);
    return true;
}

static bool parse_number_set(const struct key *key, const char *text, void *field,
                             struct error *error)
{
    uint64_t *words = field;
    char item[LIST_ITEM_BYTES];
    uint64_t first;
    uint64_t last;

    memset(field, 0, key->size);
    while (text) {
        if (!list_take(&text, item, error) ||
            !range_parse(item, key->min, key->max, &first, &last, error))
            return false;
        /* A word at a time. */
        for (uint64_t number = first; number <= last; number = (number | 63) + 1)
            words[number / 64] |= UINT64_MAX << number % 64 &
                                  UINT64_MAX >> (last < (number | 63) ? 63 - last % 64 : 0);
    }
    return true;
}

const struct value_type type_number_set =
    NUMBER_TYPE(parse_number_set, "a list of numbers and ranges", integer);

static bool parse_numbers(const struct key *key, const char *text, void *field, struct error *error)
{
    struct number_list *list = field;
    char item[LIST_ITEM_BYTES];
    uint64_t value;

    for (list->count = 0; text; list->items[list->count++] = (uint16_t)value) {
        if (list->count == COUNT_OF(list->items))
            return REFUSE(error, "the list has more than %zu items", COUNT_OF(list->items));
        if (!list_take(&text, item, error))
            return false;
        if (!read_number(key, item, &value, error)) {
            error_prepend(error, "%s: ", item);
            return false;
        }
    }
    return true;
}

const struct value_type type_numbers = NUMBER_TYPE(parse_numbers, "a list of numbers", integer);

static bool parse_thresholds(const struct key *key, const char *text, void *field,
                             struct error *error)
{
    uint64_t *bytes = field;
    char item[LIST_ITEM_BYTES];

    for (unsigned index = 0; index < ADAPTIVE_THRESHOLD_COUNT; index++) {
        if (!text)
            return REFUSE(error, "the list is too short");
        if (!list_take(&text, item, error))
            return false;
        if (!read_number(key, item, &bytes[index], error)) {
            error_prepend(error, "%s: ", item);
            return false;
        }
        if (index && bytes[index] < bytes[index - 1])
            return REFUSE(error, "%s is less than the size before it", item);
    }
    return !text || REFUSE(error, "the list is too long");
}

const struct value_type type_thresholds = NUMBER_TYPE(parse_thresholds, "three rising sizes", size);

static void append(char text[DESCRIPTION_BYTES], const char *first, const char *second)
{
    size_t length = strlen(text);

    snprintf(text + length, DESCRIPTION_BYTES - length, "%s%s", first, second);
}

const char *key_describe(const struct key *key, char text[DESCRIPTION_BYTES])
{
    const struct value_type *type = key->type;
    char number[UNIT_TEXT_BYTES];
    size_t count = 0;

    text[0] = '\0';
    if (type->noun)
        append(text, "", type->noun);
    if (type->format_number && key->max != UINT64_MAX) {
        append(text, " from ", key->min ? type->format_number(key->min, number) : "0");
        append(text, " to ", type->format_number(key->max, number));
    }
    while (key->choices && key->choices[count].word)
        count++;
    for (size_t index = 0; index < count; index++)
        append(text, type->noun ? ", or " : list_separator(index, count), key->choices[index].word);
    return text;
}

static void explain_refusal(const struct key *key, const char *text, struct error *error)
{
    struct guess guess = {.typed = text};
    char description[DESCRIPTION_BYTES];

    for (const struct choice *choice = key->choices; choice && choice->word; choice++)
        guess_consider(&guess, choice->word);
    guess_append(&guess, error);
    if (strpbrk(text, ";#") && !key->type->anchor && key->type != &type_label)
        error_append(error, " (lists take commas, and a comment needs a space before it)");
    error_append(error, "; expected %s", key_describe(key, description));
}

bool key_parse(const struct key *key, const char *text, void *draft, struct error *error)
{
    const struct choice *choice = find_choice(key->choices, text);
    void *field = (char *)draft + key->offset;

    if (choice) {
        store_unsigned(field, key->size, choice->value);
        return true;
    }
    if (text[0] ? key->type->parse(key, text, field, error) : REFUSE(error, "the value is missing"))
        return true;
    explain_refusal(key, text, error);
    return false;
}
