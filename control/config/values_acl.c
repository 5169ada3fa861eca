/* The numbers that a rule can ask for, and their names. */
#include "control/config/values_acl.h"

#include <strings.h>

#include "control/config/suggest.h"
#include "control/config/text.h"

/* A word may have several rows. Lists of them end with an empty one. */
struct named_range {
    const char *word;
    struct number_range range;
};

/* clang-format off */

#define IS(word, number) {word, {number, number}}

static const struct named_range ethertypes[] = {
    IS("ipv4", 0x0800), IS("arp", 0x0806), IS("ipv6", 0x86dd), IS("lacp", 0x8809),
    IS("mpls", 0x8847), IS("lldp", 0x88cc), IS("ptp", 0x88f7), {0},
};

static const struct named_range protocols[] = {
    IS("icmp", 1), IS("igmp", 2), IS("tcp", 6), IS("udp", 17), IS("gre", 47), IS("esp", 50),
    IS("icmpv6", 58), IS("ospf", 89), IS("pim", 103), IS("vrrp", 112), IS("sctp", 132),
    IS("roce", PROTOCOL_ROCE), {0},
};

static const struct named_range ecn_codes[] = {
    IS("not-ect", 0), IS("ect1", 1), IS("ect0", 2), IS("ce", 3), {"ect", {1, 2}}, {0},
};

static const struct named_range dscps[] = {
    IS("cs0", 0), IS("cs1", 8), IS("cs2", 16), IS("cs3", 24), IS("cs4", 32), IS("cs5", 40),
    IS("cs6", 48), IS("cs7", 56), IS("af11", 10), IS("af12", 12), IS("af13", 14), IS("af21", 18),
    IS("af22", 20), IS("af23", 22), IS("af31", 26), IS("af32", 28), IS("af33", 30), IS("af41", 34),
    IS("af42", 36), IS("af43", 38), IS("ef", 46), {0},
};

static const struct named_range services[] = {
    IS("ssh", 22), IS("telnet", 23), IS("dns", 53), {"dhcp", {67, 68}}, IS("http", 80),
    IS("ntp", 123), IS("snmp", 161), IS("bgp", 179), IS("https", 443), IS("bfd", 3784),
    IS("vxlan", 4789), IS("roce", 4791), {0},
};

/* The top three bits are the transport: RC, UC, RD, UD, CNP, XRC. The rest is the operation. */
#define RC(word, first, last) {word, {first, last}}
#define UC(word, first, last) {word, {0x20 + (first), 0x20 + (last)}}
#define UD(word, first, last) {word, {0x60 + (first), 0x60 + (last)}}
#define XRC(word, first, last) {word, {0xa0 + (first), 0xa0 + (last)}}
#define RELIABLE(word, first, last) RC(word, first, last), XRC(word, first, last)
#define CONNECTED(word, first, last) RELIABLE(word, first, last), UC(word, first, last)

static const struct named_range opcodes[] = {
    CONNECTED("send", 0x00, 0x05), UD("send", 0x04, 0x05), RELIABLE("send", 0x16, 0x17),
    CONNECTED("write", 0x06, 0x0b), RELIABLE("read", 0x0c, 0x0c),
    RELIABLE("read-response", 0x0d, 0x10), RELIABLE("ack", 0x11, 0x12),
    RELIABLE("atomic", 0x13, 0x14), IS("cnp", 0x81),
    RC("rc", 0x00, 0x1f), UC("uc", 0x00, 0x1f), UD("ud", 0x00, 0x1f), XRC("xrc", 0x00, 0x1f), {0},
};

/* clang-format on */

static const struct named_range *names_of(const struct key *key)
{
    static const struct named_range none[] = {{0}};

    return key->type->words ? key->type->words : none;
}

bool range_list_add(struct range_list *list, struct number_range range)
{
    uint32_t first = 0;

    while (first < list->count && list->items[first].last + 1 < range.first)
        first++;

    uint32_t end = first;

    for (; end < list->count && list->items[end].first <= range.last + 1; end++) {
        range.first = list->items[end].first < range.first ? list->items[end].first : range.first;
        range.last = list->items[end].last > range.last ? list->items[end].last : range.last;
    }
    if (end == first && list->count == MAX_ACL_ITEMS)
        return false;
    memmove(&list->items[first + 1], &list->items[end], (list->count - end) * sizeof(range));
    list->items[first] = range;
    list->count = list->count + 1 - (end - first);
    return true;
}

static bool add_range(struct range_list *list, struct number_range range, struct error *error)
{
    return range_list_add(list, range) ||
           REFUSE(error, "the list has more than %d separate ranges", MAX_ACL_ITEMS);
}

static bool add_named(const struct key *key, char *word, struct range_list *list,
                      struct error *error)
{
    struct guess guess = {.typed = word};
    bool is_known = false;

    for (char *mark = word; (mark = strchr(mark, '_'));)
        *mark = '-';
    for (const struct named_range *name = names_of(key); name->word; name++) {
        guess_consider(&guess, name->word);
        if (strcasecmp(name->word, word) != 0)
            continue;
        is_known = true;
        if (!add_range(list, name->range, error))
            return false;
    }
    if (is_known)
        return true;
    error_format(error, STATUS_BAD_INPUT, "%s is not a number or a known name", word);
    guess_append(&guess, error);
    return false;
}

static bool parse_ranges(const struct key *key, const char *text, void *field, struct error *error)
{
    struct range_list *list = field;
    char item[LIST_ITEM_BYTES];
    uint64_t first;
    uint64_t last;

    for (list->count = 0; text;) {
        if (!list_take(&text, item, error))
            return false;
        if (key->type->words && strspn(item, LETTERS)) {
            if (!add_named(key, item, list, error))
                return false;
        } else if (!range_parse(item, key->min, key->max, &first, &last, error) ||
                   !add_range(list, (struct number_range){(uint32_t)first, (uint32_t)last},
                              error)) {
            return false;
        }
    }
    return true;
}

/* Takes all of the word's ranges out of the list, if each is one of its items. */
static bool take_word(const struct named_range *names, const char *word,
                      const struct range_list *list, bool taken[MAX_ACL_ITEMS])
{
    bool after[MAX_ACL_ITEMS];

    memcpy(after, taken, sizeof(after));
    for (; names->word; names++) {
        uint32_t index = 0;

        if (strcmp(names->word, word) != 0)
            continue;
        while (index < list->count && (list->items[index].first != names->range.first ||
                                       list->items[index].last != names->range.last))
            index++;
        if (index == list->count || after[index])
            return false;
        after[index] = true;
    }
    memcpy(taken, after, sizeof(after));
    return true;
}

static void write_ranges(const struct key *key, const void *field, FILE *out)
{
    bool in_hex = key->type == &type_ethertypes || key->type == &type_opcodes;
    bool in_words = key->type != &type_dscps && key->type != &type_services;
    const struct range_list *list = field;
    bool taken[MAX_ACL_ITEMS] = {false};
    size_t count = 0;

    for (const struct named_range *name = names_of(key); in_words && name->word; name++)
        if (take_word(names_of(key), name->word, list, taken))
            fprintf(out, "%s%s", count++ ? "," : "", name->word);
    for (uint32_t index = 0; index < list->count; index++) {
        if (taken[index])
            continue;
        fprintf(out, in_hex ? "%s0x%02x" : "%s%u", count++ ? "," : "", list->items[index].first);
        if (list->items[index].last > list->items[index].first)
            fprintf(out, in_hex ? "-0x%02x" : "-%u", list->items[index].last);
    }
}

static bool parse_dscp_set(const struct key *key, const char *text, void *field,
                           struct error *error)
{
    struct range_list list;
    uint64_t *bits = field;

    if (!parse_ranges(key, text, &list, error))
        return false;
    *bits = 0;
    for (const struct number_range *range = list.items; range < list.items + list.count; range++)
        for (uint32_t dscp = range->first; dscp <= range->last; dscp++)
            *bits |= UINT64_C(1) << dscp;
    return true;
}

const struct value_type type_dscp_set = {
    .parse = parse_dscp_set,
    .noun = "a list of cs0 to cs7, af11 to af43, ef, numbers and ranges",
    .format_number = integer_format,
    .words = dscps,
};

#define RANGES_TYPE(names, text)                                                 \
    {                                                                            \
        .parse = parse_ranges, .noun = "a list of " text "numbers and ranges",   \
        .format_number = integer_format, .write = write_ranges, .words = (names) \
    }

const struct value_type type_ranges = RANGES_TYPE(NULL, "");
const struct value_type type_ethertypes =
    RANGES_TYPE(ethertypes, "ipv4, arp, ipv6, lacp, mpls, lldp, ptp, ");
const struct value_type type_protocols =
    RANGES_TYPE(protocols, "tcp, udp, roce, icmp, icmpv6, igmp, gre, esp, ospf, pim, vrrp, sctp, ");
const struct value_type type_ecn_codes = RANGES_TYPE(ecn_codes, "not-ect, ect, ect0, ect1, ce, ");
const struct value_type type_dscps = RANGES_TYPE(dscps, "cs0 to cs7, af11 to af43, ef, ");
const struct value_type type_services = RANGES_TYPE(
    services, "ssh, telnet, dns, dhcp, http, ntp, snmp, bgp, https, bfd, vxlan, roce, ");
const struct value_type type_opcodes =
    RANGES_TYPE(opcodes, "send, write, read, read-response, ack, atomic, cnp, rc, uc, ud, xrc, ");
