#include "p4/tables/cell_lines.h"

#include <inttypes.h>

#include "p4/tables/names.h"
#include "p4/tables/value.h"

#define MOST_FIGURE_DIGITS 18

struct unit {
    const char *name;
    uint64_t bits;
};

/* A bare rate is in bytes a second, as in DPDK. With a unit it is in bits, as a port's speed is. */
static const struct unit rate_units[] = {
    {"", 8},
    {"k", 1000},
    {"K", 1000},
    {"M", 1000000},
    {"G", 1000000000},
    {"T", 1000000000000},
    {"bps", 1},
    {"kbps", 1000},
    {"Kbps", 1000},
    {"Mbps", 1000000},
    {"Gbps", 1000000000},
    {"Tbps", 1000000000000},
    {0},
};
static const struct unit size_units[] = {
    {"", 8},
    {"B", 8},
    {"KB", 8000},
    {"MB", 8000000},
    {"GB", 8000000000},
    {"KiB", 8 << 10},
    {"MiB", 8 << 20},
    {"GiB", UINT64_C(8) << 30},
    {0},
};

uint32_t p4_cell_key_bytes(const struct p4_object *object)
{
    uint32_t by_key =
        object->owner ? sizeof(uint64_t) + 8 * p4_layout_of(object->owner).identity_words : 0;

    return by_key > sizeof(struct p4_cell_key) ? by_key : sizeof(struct p4_cell_key);
}

/* The configuration spells every entry "match KEY action VALUE", whatever the object. */
static void skip_match_before(struct p4_words *words, const char *word)
{
    if (p4_words_left(words) > 1 && p4_words_at(words, "match") &&
        strcmp(words->next[1], word) == 0)
        words->next++;
}

bool p4_selector_line_read(const struct p4_object *selector, struct p4_words *words,
                           struct p4_line *line, struct error *error)
{
    struct p4_layout layout = p4_layout_of(selector);
    uint64_t group, member, weight = 1;

    skip_match_before(words, "group");
    if (!p4_words_take(words, "group"))
        return p4_words_refuse(words, "'group G member M [weight W]'", error);
    if (!p4_words_number(words, "group", selector->size - 1, &group, error))
        return false;
    if (!p4_words_take(words, "member"))
        return p4_words_refuse(words, "'member' after the group", error);
    if (!p4_words_number(words, "member", selector->most_member_id, &member, error))
        return false;
    p4_words_take(words, "action");
    if (p4_words_take(words, "weight") &&
        !p4_words_number(words, "weight", UINT64_MAX, &weight, error))
        return false;
    if (!weight || weight > P4_MAX_WEIGHT)
        return P4_REFUSE(error, "weight: %" PRIu64 " is not from 1 to %u", weight, P4_MAX_WEIGHT);
    memcpy(p4_entry_key(&line->buffer.entry),
           &(struct p4_member_key){(uint32_t)group, (uint32_t)member},
           sizeof(struct p4_member_key));
    memcpy(p4_entry_payload(&layout, &line->buffer.entry), &weight, sizeof(weight));
    return p4_words_finish(words, error);
}

static bool read_range(const struct p4_object *object, struct p4_words *words,
                       struct p4_range *range, struct error *error)
{
    uint64_t first = 0, last = object->size - 1;

    if (!p4_words_left(words))
        return p4_words_refuse(words, "an index, a range such as 0-3, or *", error);
    if (!p4_words_take(words, "*")) {
        char *word = *words->next++;
        char *dash = strchr(word + 1, '-');

        if (dash)
            *dash = '\0';
        if (!p4_number_parse("index", word, object->size - 1, &first, error) ||
            !p4_number_parse("index", dash ? dash + 1 : word, object->size - 1, &last, error))
            return false;
    }
    if (first > last)
        return P4_REFUSE(error, "index: the range %" PRIu64 "-%" PRIu64 " runs backward", first,
                         last);
    *range = (struct p4_range){(uint32_t)first, (uint32_t)last};
    return true;
}

static bool read_owner_key(const struct p4_object *object, struct p4_words *words,
                           struct p4_entry *entry, struct error *error)
{
    const struct p4_object *owner = object->owner;
    uint8_t *key = p4_owner_key_of(entry);
    uint8_t unkept_mask[P4_MAX_KEY_BYTES];
    uint64_t priority;

    if (!owner || owner->kind != P4_OBJECT_TABLE || !owner->key_count)
        return P4_REFUSE(error, "%s %s does not follow a table's entries, so it takes an index",
                         p4_object_kind_name(object->kind), object->name);
    entry->words[0] = P4_CELLS_BY_KEY;
    return p4_key_read(owner, words, false, key,
                       owner->match == P4_EXACT ? unkept_mask
                                                : key + 8 * p4_words_of(owner->key_bytes),
                       error) &&
           (!p4_words_take(words, "priority") ||
            p4_words_number(words, "priority", UINT32_MAX, &priority, error));
}

bool p4_cell_key_read(const struct p4_object *object, struct p4_words *words,
                      struct p4_entry *entry, struct error *error)
{
    struct p4_cell_key key = {.kind = P4_CELLS_BY_INDEX};

    skip_match_before(words, "index");
    if (p4_words_take(words, "match"))
        return read_owner_key(object, words, entry, error);
    p4_words_take(words, "index");
    if (!read_range(object, words, &key.range, error))
        return false;
    entry->words[0] = key.kind;
    memcpy(p4_owner_key_of(entry), &key.range, sizeof(key.range));
    return true;
}

static bool read_profile_name(struct p4_words *words, char name[P4_PROFILE_NAME_BYTES],
                              struct error *error)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";

    if (!p4_words_left(words) || strlen(*words->next) >= P4_PROFILE_NAME_BYTES ||
        (*words->next)[strspn(*words->next, allowed)])
        return p4_words_refuse(words, "a profile's name, of up to 31 letters, digits, _ and -",
                               error);
    stpcpy(name, *words->next++);
    return true;
}

/* A decimal number and a unit, as bytes. False if it is not that, or not whole bytes. */
static bool read_figure(const char *word, const struct unit *units, uint64_t *bytes)
{
    unsigned __int128 number = 0, divisor = 8;
    unsigned digit_count = 0;
    bool in_fraction = false;

    for (; (*word >= '0' && *word <= '9') || (*word == '.' && !in_fraction); word++) {
        if (*word == '.') {
            in_fraction = true;
            continue;
        }
        if (++digit_count > MOST_FIGURE_DIGITS)
            return false;
        number = number * 10 + (unsigned)(*word - '0');
        divisor *= in_fraction ? 10 : 1;
    }
    while (units->name && strcmp(units->name, word) != 0)
        units++;
    number *= units->bits;
    *bytes = (uint64_t)(number / divisor);
    return digit_count && units->name && number % divisor == 0 &&
           number / divisor <= P4_MAX_METER_FIGURE;
}

static bool read_rates(struct p4_words *words, struct p4_meter_rates *rates, struct error *error)
{
    static const char *const names[] = {"cir", "cbs", "pir", "pbs"};
    uint64_t figures[4] = {0};
    unsigned seen = 0;

    while (p4_words_left(words) || (seen & 3) != 3) {
        unsigned i = 0;

        while (i < 4 && (seen >> i & 1 || !p4_words_take(words, names[i])))
            i++;
        if (i == 4)
            return p4_words_refuse(words, "'cir RATE cbs SIZE [pir RATE pbs SIZE]'", error);
        if (!p4_words_left(words) ||
            !read_figure(*words->next, i % 2 ? size_units : rate_units, &figures[i]))
            return p4_words_refuse(words,
                                   i % 2 ? "a size of up to 10^15 bytes, such as 3000 or 64KiB"
                                         : "a rate of up to 10^15 whole bytes a second, such as "
                                           "125000, or in bits with a unit, such as 1M",
                                   error);
        words->next++;
        seen |= 1U << i;
    }
    *rates = (struct p4_meter_rates){figures[0], figures[1], figures[seen & 4 ? 2 : 0],
                                     figures[seen & 8 ? 3 : 1]};
    if (!rates->committed_burst_bytes || !rates->peak_burst_bytes)
        return P4_REFUSE(error, "cbs and pbs must be 1 or more, not 0");
    if (rates->peak_bytes_per_s < rates->committed_bytes_per_s)
        return P4_REFUSE(error, "pir (%" PRIu64 " bytes a second) is below cir (%" PRIu64 ")",
                         rates->peak_bytes_per_s, rates->committed_bytes_per_s);
    return true;
}

bool p4_cell_line_read(const struct p4_object *object, struct p4_words *words, struct p4_line *line,
                       struct error *error)
{
    struct p4_entry *entry = &line->buffer.entry;
    struct p4_layout layout = p4_layout_of(object);
    struct p4_cell_setting *setting = (struct p4_cell_setting *)p4_entry_payload(&layout, entry);
    bool is_meter = object->kind == P4_OBJECT_METER;

    skip_match_before(words, "profile");

    bool is_profile = is_meter && p4_words_take(words, "profile");

    if (is_profile)
        entry->words[0] = P4_CELLS_PROFILE;
    if (is_profile ? !read_profile_name(words, (char *)p4_owner_key_of(entry), error)
                   : !p4_cell_key_read(object, words, entry, error))
        return false;
    if (line->key_is_enough && !p4_words_left(words))
        return true;
    p4_words_take(words, "action");
    if (!is_meter) {
        if (!p4_words_take(words, "value") || !p4_words_left(words))
            return p4_words_refuse(words, "'value' and a number", error);
        return p4_cell_value_parse(*words->next++, &setting->value, error) &&
               p4_words_finish(words, error);
    }
    if (!is_profile && p4_words_take(words, "profile"))
        return read_profile_name(words, setting->profile, error) && p4_words_finish(words, error);
    return read_rates(words, &setting->rates, error);
}

const struct p4_cell_setting *p4_cell_setting_of(const struct p4_entries *set,
                                                 const struct p4_entry *entry)
{
    const struct p4_cell_setting *setting =
        (const struct p4_cell_setting *)p4_entry_payload(&set->layout, entry);

    if (!setting->profile[0])
        return setting;

    union p4_entry_buffer like;

    memset(&like, 0, set->layout.entry_bytes);
    like.entry.words[0] = P4_CELLS_PROFILE;
    memcpy(p4_owner_key_of(&like.entry), setting->profile, sizeof(setting->profile));
    entry = p4_set_find(set, &like.entry);
    return entry ? (const struct p4_cell_setting *)p4_entry_payload(&set->layout, entry) : NULL;
}
