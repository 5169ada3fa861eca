#include "control/config/values_infiniband.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "control/config/text.h"

#define LIFETIME_UNIT_PS (4096 * PS_PER_NS)
#define LIFETIME_CODE_OFF 0x14
#define LIFETIME_CODE_MAX 0x1f
#define ERROR_RATE_DECIMALS 18

static bool is_hexadecimal(const char *text)
{
    return strncasecmp(text, "0x", 2) == 0;
}

static bool parse_payload_mtu(const struct key *key, const char *text, void *field,
                              struct error *error)
{
    uint64_t bytes;

    (void)key;
    if (!type_byte_count.parse_number(text, &bytes, error))
        return false;
    if (bytes < MIN_INFINIBAND_MTU_BYTES || bytes > MAX_INFINIBAND_MTU_BYTES ||
        (bytes & (bytes - 1)))
        return REFUSE(error, "InfiniBand has no such MTU");
    *(uint32_t *)field = (uint32_t)bytes;
    return true;
}

static void write_payload_mtu(const struct key *key, const void *field, FILE *out)
{
    (void)key;
    fprintf(out, "%u", *(const uint32_t *)field);
}

const struct value_type type_payload_mtu = {
    .parse = parse_payload_mtu,
    .noun = "256, 512, 1024, 2048 or 4096",
    .write = write_payload_mtu,
};

static bool parse_lifetime(const struct key *key, const char *text, void *field,
                           struct error *error)
{
    uint64_t value;

    if (is_hexadecimal(text)) {
        if (!integer_parse(text, &value, error))
            return false;
        if (value > LIFETIME_CODE_MAX)
            return REFUSE(error, "the last code is 0x%x", LIFETIME_CODE_MAX);
        *(uint64_t *)field = value < LIFETIME_CODE_OFF ? LIFETIME_UNIT_PS << value : 0;
        return true;
    }
    if (!duration_parse(text, &value, error))
        return false;
    if (value < key->min || value > key->max)
        return REFUSE(error, "it is too %s", value < key->min ? "small" : "large");
    *(uint64_t *)field = value;
    return true;
}

static void write_lifetime(const struct key *key, const void *field, FILE *out)
{
    (void)key;
    fputs(duration_format(*(const uint64_t *)field, (char[UNIT_TEXT_BYTES]){""}), out);
}

const struct value_type type_lifetime = {
    .parse = parse_lifetime,
    .noun = "a code in hexadecimal as OpenSM has it, or a time",
    .format_number = duration_format,
    .write = write_lifetime,
};

/* Reads "2.5e-9" or "0.001" exactly, which strtod would not. */
static bool parse_error_rate(const struct key *key, const char *text, void *field,
                             struct error *error)
{
    size_t length = strcspn(text, "eE");
    char mantissa[UNIT_TEXT_BYTES];
    uint64_t digits;
    uint64_t divisor;
    uint64_t exponent = 0;

    if (length >= sizeof(mantissa))
        return REFUSE(error, "it is too long");
    snprintf(mantissa, sizeof(mantissa), "%.*s", (int)length, text);
    if (!decimal_parse(mantissa, &digits, &divisor, error))
        return false;
    if (text[length] && (text[length + 1] != '-' || is_hexadecimal(text + length + 2) ||
                         !integer_parse(text + length + 2, &exponent, error)))
        return REFUSE(error, "its exponent must be a negative whole number");

    unsigned __int128 rate = (unsigned __int128)digits * ERROR_RATE_BITS;

    for (; exponent && rate; exponent--)
        rate /= 10;
    rate /= divisor;
    if (rate > key->max || (digits && !rate))
        return REFUSE(error, "it is too %s", rate ? "large" : "small");
    *(uint64_t *)field = (uint64_t)rate;
    return true;
}

static void write_error_rate(const struct key *key, const void *field, FILE *out)
{
    char digits[UNIT_TEXT_BYTES];
    int length = (int)strlen(integer_format(*(const uint64_t *)field, digits));
    int exponent = ERROR_RATE_DECIMALS + 1 - length;

    (void)key;
    while (length > 1 && digits[length - 1] == '0')
        length--;
    if (digits[0] == '0')
        fputc('0', out);
    else
        fprintf(out, "%c%s%.*se-%d", digits[0], length > 1 ? "." : "", length - 1, digits + 1,
                exponent);
}

const struct value_type type_error_rate = {
    .parse = parse_error_rate,
    .noun = "0, or a probability from 1e-18 to 1e-2",
    .write = write_error_rate,
};

/* Cuts "3:64" in two, and returns what follows the colon; or NULL. */
static char *cut_at_colon(char *item)
{
    char *colon = strchr(item, ':');

    if (!colon)
        return NULL;
    *colon = '\0';
    return text_trim(colon + 1);
}

static bool read_lane(const char *text, uint8_t *lane, struct error *error)
{
    uint64_t value = MANAGEMENT_LANE;

    if (strcasecmp(text, "drop") != 0 &&
        (!integer_parse(text, &value, error) || value > MANAGEMENT_LANE))
        return REFUSE(error, "'%s' is not a lane from 0 to 14, or 15 or drop", text);
    *lane = (uint8_t)value;
    return true;
}

static bool map_levels(struct level_map *map, uint64_t first, uint64_t last, const char *lane,
                       struct error *error)
{
    for (uint64_t level = first; level <= last; level++) {
        if (map->named_levels >> level & 1)
            return REFUSE(error, "it names SL %" PRIu64 " twice", level);
        map->named_levels |= (uint16_t)(1U << level);
        if (!read_lane(lane, &map->lanes[level], error))
            return false;
    }
    return true;
}

static bool parse_level_map(const struct key *key, const char *text, void *field,
                            struct error *error)
{
    bool has_pairs = strchr(text, ':');
    char item[LIST_ITEM_BYTES];
    unsigned count = 0;

    (void)key;
    memset(field, 0, sizeof(struct level_map));
    for (; text; count++) {
        uint64_t first = count;
        uint64_t last = count;

        if (!list_take(&text, item, error))
            return false;

        const char *lane = has_pairs ? cut_at_colon(item) : item;

        if (!lane)
            return REFUSE(error, "%s is not SL:VL, as other items are", item);
        if (has_pairs && !range_parse(item, 0, SERVICE_LEVEL_COUNT - 1, &first, &last, error))
            return false;
        if (last < SERVICE_LEVEL_COUNT && !map_levels(field, first, last, lane, error))
            return false;
    }
    return has_pairs || count == SERVICE_LEVEL_COUNT ||
           REFUSE(error, "the list has %u item%s", count, count == 1 ? "" : "s");
}

static void write_level_map(const struct key *key, const void *field, FILE *out)
{
    const struct level_map *map = field;
    const char *separator = "";

    (void)key;
    FOR_EACH_BIT (level, map->named_levels) {
        if (map->named_levels == UINT16_MAX)
            fprintf(out, "%s%u", separator, map->lanes[level]);
        else
            fprintf(out, "%s%u:%u", separator, level, map->lanes[level]);
        separator = ",";
    }
}

const struct value_type type_level_map = {
    .parse = parse_level_map,
    .noun = "16 lanes, for SL 0 to 15, or a list of SL:VL such as 0-3:0, 4:1, 15:drop",
    .write = write_level_map,
};

static bool parse_arbitration(const struct key *key, const char *text, void *field,
                              struct error *error)
{
    struct arbitration_params *table = field;
    char item[LIST_ITEM_BYTES];
    uint64_t first;
    uint64_t last;
    uint64_t weight;

    (void)key;
    memset(table, 0, sizeof(*table));
    while (text) {
        if (!list_take(&text, item, error))
            return false;

        const char *weight_text = cut_at_colon(item);

        if (!weight_text)
            return REFUSE(error, "%s has no weight", item);
        if (!range_parse(item, 0, MAX_DATA_LANES - 1, &first, &last, error))
            return false;
        if (!integer_parse(weight_text, &weight, error) || weight > UINT8_MAX)
            return REFUSE(error, "'%s' is not a weight", weight_text);
        if (table->count + last - first >= MAX_ARBITRATION_ENTRIES)
            return REFUSE(error, "the list is too long");
        for (uint64_t lane = first; lane <= last; lane++)
            table->entries[table->count++] =
                (struct arbitration_entry){(uint8_t)lane, (uint8_t)weight};
    }
    return true;
}

static void write_arbitration(const struct key *key, const void *field, FILE *out)
{
    const struct arbitration_params *table = field;

    (void)key;
    for (unsigned index = 0; index < table->count; index++)
        fprintf(out, "%s%u:%u", index ? ", " : "", table->entries[index].lane,
                table->entries[index].weight_blocks);
}

const struct value_type type_arbitration = {
    .parse = parse_arbitration,
    .noun = "up to 64 of VL:WEIGHT, with weights from 0 to 255, such as 0:64, 1-3:128",
    .write = write_arbitration,
};

static bool add_pkey(struct pkey_list *list, uint64_t pkey, struct error *error)
{
    uint32_t at = 0;

    while (at < list->count && list->items[at] < pkey)
        at++;
    if (at < list->count && list->items[at] == pkey)
        return REFUSE(error, "it has 0x%04" PRIx64 " twice", pkey);
    if (list->count == MAX_PORT_PKEYS)
        return REFUSE(error, "the list is too long");
    memmove(&list->items[at + 1], &list->items[at], (list->count++ - at) * sizeof(*list->items));
    list->items[at] = (uint16_t)pkey;
    return true;
}

/* Reads "0x8001", or a partition and a membership with ':', '=' or blanks between them. */
static bool read_pkey(char *item, struct pkey_list *list, struct error *error)
{
    size_t length = strcspn(item, ":=" BLANKS);
    const char *membership = item + length + strspn(item + length, ":=" BLANKS);
    bool is_both = strcasecmp(membership, "both") == 0;
    bool is_full = strcasecmp(membership, "full") == 0;
    uint64_t pkey;

    item[length] = '\0';
    if (!integer_parse(item, &pkey, error) || pkey > UINT16_MAX)
        return REFUSE(error, "'%s' is not a P_Key", item);
    if (!membership[0] && !is_hexadecimal(item))
        return REFUSE(
            error, "%s could be decimal or not: start it with 0x, or add :full or :limited", item);
    if (!(pkey & PKEY_PARTITION_MASK))
        return REFUSE(error, "%s is in partition 0, which matches nothing", item);
    if (is_digit(membership[0]))
        return REFUSE(error, "%s is no membership (lists take commas)", membership);
    if (membership[0] && !is_both && !is_full && strcasecmp(membership, "limited") != 0)
        return REFUSE(error, "a member is full, limited or both, not %s", membership);
    if (membership[0] && !is_full && (pkey & PKEY_FULL_MEMBER))
        return REFUSE(error, "the top bit of %s says full; write 0x%04" PRIx64 ":%s", item,
                      pkey & PKEY_PARTITION_MASK, membership);
    return (is_full || add_pkey(list, pkey, error)) &&
           (!(is_full || is_both) || add_pkey(list, pkey | PKEY_FULL_MEMBER, error));
}

static bool parse_pkeys(const struct key *key, const char *text, void *field, struct error *error)
{
    struct pkey_list *list = field;
    char item[LIST_ITEM_BYTES];

    (void)key;
    for (list->count = 0; text;)
        if (!list_take(&text, item, error) || !read_pkey(item, list, error))
            return false;
    return true;
}

static void write_pkeys(const struct key *key, const void *field, FILE *out)
{
    const struct pkey_list *list = field;

    (void)key;
    for (uint32_t index = 0; index < list->count; index++)
        fprintf(out, "%s0x%04x", index ? ", " : "", list->items[index]);
}

const struct value_type type_pkeys = {
    .parse = parse_pkeys,
    .noun = "up to 128 P_Keys, such as 0xffff, 0x8001, 2:full, 3:limited",
    .write = write_pkeys,
};
