#include "control/config/acl_match.h"

#include <netinet/in.h>
#include <stdlib.h>

#include "control/config/store.h"
#include "pipeline/packet/parser.h"

#define AT(member) offsetof(struct acl_key, member)

/* Those that can rule each other out come first, before long lists multiply them. */
const struct acl_field acl_fields[ACL_FIELD_COUNT] = {
    {"tagged", ACL_FIELD_CONDITION, 0, .offset = ACL_TAGGED},
    {"ethertype", ACL_FIELD_NUMBERS, 0, AT(ethertype), 2, 0, 16},
    {"protocol", ACL_FIELD_NUMBERS, ACL_IP, AT(protocol), 1, 0, 8},
    {"tcp_flags", ACL_FIELD_TCP_FLAGS, ACL_PORTS, .offset = AT(tcp_flags)},
    {"opcode", ACL_FIELD_NUMBERS, ACL_ROCE, AT(opcode), 1, 0, 8},
    {"queue_pair", ACL_FIELD_NUMBERS, ACL_ROCE, AT(queue_pair), 3, 0, 24},
    {"destination_port", ACL_FIELD_PORTS, ACL_PORTS, .offset = 1},
    {"source", ACL_FIELD_NETWORKS, ACL_IP, .offset = AT(source)},
    {"destination", ACL_FIELD_NETWORKS, ACL_IP, .offset = AT(destination)},
    {"source_port", ACL_FIELD_PORTS, ACL_PORTS, .offset = 0},
    {"fragment", ACL_FIELD_CONDITION, ACL_IP, .offset = ACL_FRAGMENT},
    {"dscp", ACL_FIELD_NUMBERS, ACL_IP, AT(tos), 1, 2, 6},
    {"ecn", ACL_FIELD_NUMBERS, ACL_IP, AT(tos), 1, 0, 2},
    {"ttl", ACL_FIELD_NUMBERS, ACL_IP, AT(ttl), 1, 0, 8},
    {"vlan", ACL_FIELD_NUMBERS, ACL_TAGGED, AT(tci), 2, 0, 12},
    {"pcp", ACL_FIELD_NUMBERS, ACL_TAGGED, AT(tci), 2, 13, 3},
    {"source_mac", ACL_FIELD_MACS, 0, .offset = AT(source_mac)},
    {"destination_mac", ACL_FIELD_MACS, 0, .offset = AT(destination_mac)},
};

const struct acl_match_params match_everything = {.last_ports = {UINT16_MAX, UINT16_MAX}};

bool match_list_add(struct match_list *list, const struct acl_match_params *match)
{
    if (list->count == list->capacity) {
        uint32_t capacity = 2 * list->capacity + 1;
        struct acl_match_params *items = reallocarray(list->items, capacity, sizeof(*items));

        if (!items)
            return false;
        list->items = items;
        list->capacity = capacity;
    }
    list->items[list->count++] = *match;
    return true;
}

static uint8_t *bytes_at(struct acl_key *key, size_t offset)
{
    return (uint8_t *)key + offset;
}

static void ask_flags(struct acl_match_params *match, uint8_t flags)
{
    match->value.flags |= flags;
    match->mask.flags |= flags;
}

static void ask_word(struct acl_match_params *match, size_t offset, unsigned bytes, uint32_t value,
                     uint32_t mask)
{
    for (; bytes--; value >>= 8, mask >>= 8) {
        bytes_at(&match->value, offset)[bytes] = (uint8_t)value;
        bytes_at(&match->mask, offset)[bytes] = (uint8_t)mask;
    }
}

/* Spells out what the flags imply, so that contradictions show as bits that differ. */
static bool add_way(struct match_list *ways, struct acl_match_params way)
{
    if (way.value.flags & ACL_ROCE) {
        ask_flags(&way, ACL_PORTS);
        ask_word(&way, AT(protocol), 1, IPPROTO_UDP, UINT8_MAX);
        way.first_ports[1] = way.last_ports[1] = ROCE_UDP_PORT;
    }
    if (way.value.flags & ACL_PORTS)
        ask_flags(&way, ACL_IP);
    if (way.value.flags & (ACL_IPV4 | ACL_IPV6))
        ask_word(&way, AT(ethertype), 2, way.value.flags & ACL_IPV4 ? TYPE_IPV4 : TYPE_IPV6,
                 UINT16_MAX);
    return match_list_add(ways, &way);
}

/* A range is as many matches as it takes blocks that are a power of two long, and so aligned. */
static bool expand_range(const struct acl_field *field, struct number_range range,
                         struct acl_match_params way, struct match_list *ways)
{
    uint32_t span = 1U << field->bits;

    if (field->kind == ACL_FIELD_PORTS) {
        way.first_ports[field->offset] = (uint16_t)range.first;
        way.last_ports[field->offset] = (uint16_t)range.last;
        return add_way(ways, way);
    }
    if (range.first >= span) {
        ask_flags(&way, ACL_ROCE); /* PROTOCOL_ROCE is the one value that no field can hold */
        return add_way(ways, way);
    }
    for (uint32_t first = range.first, block; first <= range.last; first += block) {
        for (block = span; first % block || first + block - 1 > range.last;)
            block /= 2;
        ask_word(&way, field->offset, field->bytes, first << field->shift,
                 (span - block) << field->shift);
        if (!add_way(ways, way))
            return false;
    }
    return true;
}

static bool expand_networks(const struct acl_field *field, const struct address_list *list,
                            const struct acl_match_params *start, struct match_list *ways)
{
    for (const struct ip_prefix *item = list->items; item < list->items + list->count; item++) {
        struct acl_match_params way = *start;

        ask_flags(&way, item->address.family == IP_V4 ? ACL_IPV4 : ACL_IPV6);
        memcpy(bytes_at(&way.value, field->offset), item->address.bytes,
               ip_family_bytes(item->address.family));
        for (unsigned bit = 0; bit < item->length; bit++)
            bytes_at(&way.mask, field->offset)[bit / 8] |= 0x80 >> bit % 8;
        if (!add_way(ways, way))
            return false;
    }
    return true;
}

static bool expand_macs(const struct acl_field *field, const struct mac_list *list,
                        struct acl_match_params way, struct match_list *ways)
{
    for (uint32_t index = 0; index < list->count; index++) {
        memcpy(bytes_at(&way.value, field->offset), &list->items[index].value, MAC_BYTES);
        memcpy(bytes_at(&way.mask, field->offset), &list->items[index].mask, MAC_BYTES);
        if (!add_way(ways, way))
            return false;
    }
    return true;
}

bool acl_field_expand(const struct acl_field *field, const struct acl_draft *draft,
                      struct match_list *ways)
{
    const void *asked = (const char *)draft + schema_find_key(SECTION_ACL, field->key)->offset;
    struct acl_match_params way = match_everything;

    ask_flags(&way, field->flags);
    if (field->kind == ACL_FIELD_NETWORKS)
        return expand_networks(field, asked, &way, ways);
    if (field->kind == ACL_FIELD_MACS)
        return expand_macs(field, asked, way, ways);
    if (field->kind == ACL_FIELD_TCP_FLAGS) {
        ask_word(&way, AT(protocol), 1, IPPROTO_TCP, UINT8_MAX);
        ask_word(&way, field->offset, 1, draft->tcp_flags.value, draft->tcp_flags.mask);
        return !draft->tcp_flags.mask || add_way(ways, way);
    }
    if (field->kind == ACL_FIELD_CONDITION) {
        uint8_t condition = *(const uint8_t *)asked;

        way.mask.flags |= field->offset;
        way.value.flags |= condition == CONDITION_ON ? field->offset : 0;
        return condition == CONDITION_ANY || add_way(ways, way);
    }

    const struct range_list *list = asked;

    for (uint32_t index = 0; index < list->count; index++)
        if (!expand_range(field, list->items[index], way, ways))
            return false;
    return true;
}

static bool admits_either(unsigned value, unsigned mask, unsigned first, unsigned second)
{
    return (first & mask) == value || (second & mask) == value;
}

bool match_narrow(struct acl_match_params *match, const struct acl_match_params *other)
{
    uint8_t *value = (uint8_t *)&match->value, *mask = (uint8_t *)&match->mask;
    const uint8_t *more_value = (const uint8_t *)&other->value;
    const uint8_t *more_mask = (const uint8_t *)&other->mask;

    for (size_t at = 0; at < sizeof(struct acl_key); at++) {
        if ((value[at] ^ more_value[at]) & mask[at] & more_mask[at])
            return false;
        value[at] |= more_value[at];
        mask[at] |= more_mask[at];
    }
    for (unsigned end = 0; end < 2; end++) {
        if (other->first_ports[end] > match->first_ports[end])
            match->first_ports[end] = other->first_ports[end];
        if (other->last_ports[end] < match->last_ports[end])
            match->last_ports[end] = other->last_ports[end];
        if (match->first_ports[end] > match->last_ports[end])
            return false;
    }
    if (match->value.flags & ACL_PORTS &&
        !admits_either(match->value.protocol, match->mask.protocol, IPPROTO_TCP, IPPROTO_UDP))
        return false;
    return !(match->value.flags & ACL_IP) ||
           admits_either(load_be16(match->value.ethertype), load_be16(match->mask.ethertype),
                         TYPE_IPV4, TYPE_IPV6);
}

bool match_covers(const struct acl_match_params *wide, const struct acl_match_params *narrow)
{
    for (size_t at = 0; at < sizeof(struct acl_key); at += sizeof(uint64_t)) {
        uint64_t differing = load_raw64((const char *)&wide->value + at) ^
                             load_raw64((const char *)&narrow->value + at);

        if (load_raw64((const char *)&wide->mask + at) &
            (differing | ~load_raw64((const char *)&narrow->mask + at)))
            return false;
    }
    for (unsigned end = 0; end < 2; end++)
        if (wide->first_ports[end] > narrow->first_ports[end] ||
            wide->last_ports[end] < narrow->last_ports[end])
            return false;
    return true;
}
