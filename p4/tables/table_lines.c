#include "p4/tables/table_lines.h"

#include "p4/tables/names.h"
#include "p4/tables/value.h"

#define WHAT_BYTES (P4_MAX_NAME_BYTES + 40)
#define WIDE_HEX_DIGITS 18 /* of the narrowest field that DPDK writes with no 0x */

/* Tells a value from the name of a field. */
static bool looks_like_value(const char *word)
{
    bool starts_as_name = (word[0] | 0x20) >= 'a' && (word[0] | 0x20) <= 'z';

    if (!starts_as_name)
        return word[0] != '_' || !word[1];
    return strpbrk(word, ":/-&") || strcmp(word, "true") == 0 || strcmp(word, "false") == 0 ||
           strspn(word, "0123456789abcdefABCDEF") >= WIDE_HEX_DIGITS;
}

static bool is_all(const uint8_t *bytes, uint32_t count, uint8_t wanted)
{
    for (uint32_t i = 0; i < count; i++)
        if (bytes[i] != wanted)
            return false;
    return true;
}

/* p4c clears the bits of a value that its mask leaves open, so any that are set give it away. */
static bool mend_p4c_mask(const struct p4_param *field, const uint8_t *value, uint8_t *mask)
{
    uint32_t first = 0;
    bool is_range = false;

    if (field->match != P4_LPM) {
        for (uint32_t i = 0; i < field->bytes; i++)
            is_range |= (value[i] & ~mask[i]) != 0;
        return !is_range;
    }
    while (first < field->bytes && !mask[first])
        first++;
    /* A whole address gets the mask 0. */
    if (first == field->bytes) {
        memset(mask, is_all(value, field->bytes, 0) ? 0 : 0xff, field->bytes);
        return true;
    }
    /* A field is widened to whole bytes or more, and its mask is not. */
    memset(mask, 0xff, first);
    mask[first] |= 0xff << (31 - __builtin_clz(mask[first]));
    return true;
}

static bool read_key_field(const struct p4_object *table, const struct p4_param *field, char *word,
                           bool is_from_p4c, uint8_t *key, uint8_t *mask, struct error *error)
{
    char written[P4_EXCERPT_BYTES];

    key += field->offset;
    mask += field->offset;
    p4_excerpt(word, written);
    if (!p4_match_parse(field, word, key, mask, error))
        return false;
    if (is_from_p4c && !mend_p4c_mask(field, key, mask))
        return P4_REFUSE(error,
                         "%s: '%s' is a range, but the compiled table matches only by mask; make "
                         "the key ternary",
                         field->name, written);
    if (field->match == P4_LPM && p4_prefix_length(mask, field->bytes) < 0)
        return P4_REFUSE(error, "%s is lpm, but the mask of '%s' is not ones and then zeros",
                         field->name, written);
    if (field->match == P4_EXACT && table->match != P4_WILDCARD &&
        !is_all(mask, field->bytes, 0xff))
        return P4_REFUSE(error, "%s is exact, so it takes one value and not '%s'", field->name,
                         written);
    for (uint32_t i = 0; i < field->bytes; i++)
        key[i] &= mask[i];
    return true;
}

/* The words that may follow a key, in a table's line or in that of a direct register or meter. */
static bool ends_key(const struct p4_words *words)
{
    static const char *const keywords[] = {"action", "priority", "value", "profile",
                                           "cir",    "cbs",      "pir",   "pbs"};

    if (!p4_words_left(words))
        return true;
    if (**words->next < 'a')
        return false;
    for (size_t i = 0; i < sizeof(keywords) / sizeof(keywords[0]); i++)
        if (p4_words_at(words, keywords[i]))
            return true;
    return false;
}

static bool refuse_count(const char *kind, const char *name, const struct p4_param *params,
                         uint32_t wanted, size_t given, struct error *error)
{
    error_format(error, STATUS_BAD_INPUT, "%s %s takes %u value%s%s", kind, name, wanted,
                 wanted == 1 ? "" : "s", wanted ? " (" : "");
    for (uint32_t i = 0; i < wanted; i++)
        p4_list_append(error, i, wanted, params[i].name);
    error_append(error, "%s, not %zu", wanted ? ")" : "", given);
    return false;
}

/* Takes "NAME VALUE", and returns the param, with its value as the next word. */
static const struct p4_param *take_name(const struct p4_param *params, uint32_t count,
                                        const char *what, bool *seen, struct p4_words *words,
                                        struct error *error)
{
    const struct p4_param *param = p4_param_find(params, count, *words->next++, what, error);

    if (!param)
        return NULL;
    if (seen[param - params] || !p4_words_left(words)) {
        error_format(error, STATUS_BAD_INPUT, "%s %s", param->name,
                     seen[param - params] ? "is given twice" : "needs a value after it");
        return NULL;
    }
    seen[param - params] = true;
    return param;
}

static bool read_named_key(const struct p4_object *table, struct p4_words *words, uint8_t *key,
                           uint8_t *mask, struct error *error)
{
    bool seen[P4_MAX_KEY_BYTES] = {false};
    char what[WHAT_BYTES];

    stpcpy(stpcpy(stpcpy(what, "table "), table->name), " has no field");
    while (!ends_key(words)) {
        const struct p4_param *field =
            take_name(table->keys, table->key_count, what, seen, words, error);

        if (!field || !read_key_field(table, field, *words->next++, false, key, mask, error))
            return false;
    }
    for (uint32_t i = 0; i < table->key_count; i++)
        if (!seen[i] && table->keys[i].match == P4_EXACT)
            return P4_REFUSE(error, "%s is exact, so it needs a value", table->keys[i].name);
    return true;
}

bool p4_key_read(const struct p4_object *table, struct p4_words *words, bool is_from_p4c,
                 uint8_t *key, uint8_t *mask, struct error *error)
{
    struct p4_words rest = *words;

    while (!ends_key(&rest) && looks_like_value(*rest.next))
        rest.next++;

    size_t given = (size_t)(rest.next - words->next);

    if (!given && !ends_key(words))
        return read_named_key(table, words, key, mask, error);
    /* A word where a value should be is refused as a value, which says what would do. */
    if (given < table->key_count && !ends_key(&rest))
        return read_key_field(table, &table->keys[given], *rest.next, false, key, mask, error) &&
               p4_words_refuse(&rest, "a value", error);
    if (given != table->key_count)
        return refuse_count("table", table->name, table->keys, table->key_count, given, error);
    for (uint32_t i = 0; i < table->key_count; i++)
        if (!read_key_field(table, &table->keys[i], *words->next++, is_from_p4c, key, mask, error))
            return false;
    return true;
}

static bool read_argument(const struct p4_param *param, struct p4_words *words, uint8_t *arguments,
                          struct error *error)
{
    uint8_t value[P4_MAX_FIXED_BYTES];

    if (!p4_value_parse(param, *words->next++, value, error))
        return false;
    p4_argument_convert(param, value, arguments + param->offset);
    return true;
}

static bool read_arguments(const struct p4_choice *choice, struct p4_words *words,
                           uint8_t *arguments, struct error *error)
{
    bool seen[P4_MAX_FIXED_BYTES] = {false};
    char what[WHAT_BYTES];

    if (p4_words_left(words) && looks_like_value(*words->next) &&
        (!choice->param_count || !p4_words_at(words, choice->params[0].name))) {
        if (p4_words_left(words) != choice->param_count)
            return refuse_count("action", choice->name, choice->params, choice->param_count,
                                p4_words_left(words), error);
        for (uint32_t i = 0; i < choice->param_count; i++)
            if (!read_argument(&choice->params[i], words, arguments, error))
                return false;
        return true;
    }
    stpcpy(stpcpy(stpcpy(what, "action "), choice->name), " has no argument");
    while (p4_words_left(words)) {
        const struct p4_param *param =
            take_name(choice->params, choice->param_count, what, seen, words, error);

        if (!param || !read_argument(param, words, arguments, error))
            return false;
    }
    for (uint32_t i = 0; i < choice->param_count; i++)
        if (!seen[i])
            return P4_REFUSE(error, "action %s needs a value for %s", choice->name,
                             choice->params[i].name);
    return true;
}

static const struct p4_choice *find_choice(const struct p4_object *table, const char *word,
                                           struct error *error)
{
    const char *dot = strrchr(word, '.');
    const char *name = dot ? dot + 1 : word;

    for (uint32_t i = 0; i < table->choice_count; i++)
        if (strcmp(table->choices[i].name, name) == 0 ||
            strcmp(table->choices[i].spec_name, name) == 0 ||
            strcmp(table->choices[i].spec_name, word) == 0)
            return &table->choices[i];
    error_format(error, STATUS_BAD_INPUT, "%s %s has no action '%s'; it has ",
                 p4_object_kind_name(table->kind), table->name, P4_EXCERPT(word));
    for (uint32_t i = 0; i < table->choice_count; i++)
        p4_list_append(error, i, table->choice_count, table->choices[i].name);
    return NULL;
}

static bool read_action(const struct p4_object *table, struct p4_words *words, struct p4_line *line,
                        struct error *error)
{
    struct p4_entry *entry = &line->buffer.entry;
    struct p4_layout layout = p4_layout_of(table);

    if (!p4_words_left(words))
        return p4_words_refuse(words, "the name of an action", error);

    const struct p4_choice *choice = find_choice(table, *words->next++, error);

    if (!choice)
        return false;
    if (!(line->is_default ? choice->for_default : choice->for_entries))
        return P4_REFUSE(error, "the program allows action %s only %s", choice->name,
                         line->is_default ? "in entries, not as the default"
                                          : "as the default, not in an entry");
    entry->action = choice->action;
    entry->choice = (uint32_t)(choice - table->choices);
    return read_arguments(choice, words, p4_entry_payload(&layout, entry), error);
}

bool p4_default_read(const struct p4_object *table, struct p4_words *words, struct p4_line *line,
                     struct error *error)
{
    line->is_default = true;
    p4_words_take(words, "action");
    return (line->key_is_enough && !p4_words_left(words)) || read_action(table, words, line, error);
}

static uint32_t open_bits(const uint8_t *mask, uint32_t bytes)
{
    uint32_t count = 8 * bytes;

    for (uint32_t i = 0; i < bytes; i++)
        count -= (uint32_t)__builtin_popcount(mask[i]);
    return count;
}

bool p4_table_line_read(const struct p4_object *table, struct p4_words *words, struct p4_line *line,
                        struct error *error)
{
    struct p4_entry *entry = &line->buffer.entry;
    struct p4_layout layout = p4_layout_of(table);
    uint8_t unkept_mask[P4_MAX_KEY_BYTES];
    uint8_t *mask = p4_entry_mask(&layout, entry);
    bool says_match = p4_words_take(words, "match");
    uint64_t priority = 0;

    if (p4_words_take(words, "default") ||
        (p4_words_at(words, "action") && (!says_match || !table->key_count)))
        return p4_default_read(table, words, line, error);
    if (table->kind == P4_OBJECT_LEARNER || !table->key_count)
        return P4_REFUSE(error, "%s %s %s, so it takes only 'default action ...'",
                         p4_object_kind_name(table->kind), table->name,
                         table->key_count ? "is filled by the program" : "has no key");
    if (!p4_key_read(table, words, line->is_from_p4c, p4_entry_key(entry),
                     mask ? mask : unkept_mask, error))
        return false;
    line->gives_priority = p4_words_take(words, "priority");
    if (line->gives_priority && !p4_words_number(words, "priority", UINT32_MAX, &priority, error))
        return false;
    /* As in DPDK, a priority means nothing where entries cannot tie. */
    if (mask)
        entry->priority =
            table->match == P4_LPM ? open_bits(mask, table->key_bytes) : (uint32_t)priority;
    if (line->key_is_enough && !p4_words_left(words))
        return true;
    if (!p4_words_take(words, "action"))
        return p4_words_refuse(words, "'action' after the key", error);
    return read_action(table, words, line, error);
}
