/*
 * A rule is every possible combination of its keys' items. So each key is what its field takes in
 * any of the matches, and the parameters need not carry the text.
 */
#include <stdlib.h>

#include "control/config/acl_match.h"
#include "control/config/store.h"

static const uint8_t *bytes_at(const struct acl_key *key, size_t offset)
{
    return (const uint8_t *)key + offset;
}

static uint32_t number_in(const struct acl_key *key, const struct acl_field *field)
{
    uint32_t word = 0;

    for (unsigned index = 0; index < field->bytes; index++)
        word = word << 8 | bytes_at(key, field->offset)[index];
    return word >> field->shift & ((1U << field->bits) - 1);
}

static bool gather_network(const struct acl_field *field, const struct acl_match_params *match,
                           struct address_list *list)
{
    struct ip_prefix network = {.address.family = match->value.flags & ACL_IPV4 ? IP_V4 : IP_V6};

    memcpy(network.address.bytes, bytes_at(&match->value, field->offset),
           sizeof(network.address.bytes));
    for (unsigned index = 0; index < sizeof(network.address.bytes); index++)
        network.length += __builtin_popcount(bytes_at(&match->mask, field->offset)[index]);
    (void)network_list_add(list, &network); /* it came from such a list */
    return network.length;
}

static bool gather_mac(const struct acl_field *field, const struct acl_match_params *match,
                       struct mac_list *list)
{
    struct masked_mac mac;

    memcpy(&mac.value, bytes_at(&match->value, field->offset), MAC_BYTES);
    memcpy(&mac.mask, bytes_at(&match->mask, field->offset), MAC_BYTES);
    (void)mac_list_add(list, &mac);
    return !mac_equal(&mac.mask, &(struct mac){{0}});
}

static bool gather_range(const struct acl_field *field, const struct acl_match_params *match,
                         struct range_list *list)
{
    bool is_roce = match->value.flags & ACL_ROCE;

    if (field->kind == ACL_FIELD_PORTS) {
        struct number_range ports = {match->first_ports[field->offset],
                                     match->last_ports[field->offset]};

        (void)range_list_add(list, ports);
        return ports.last - ports.first < UINT16_MAX && !(is_roce && field->offset == 1);
    }

    uint32_t value = number_in(&match->value, field);
    uint32_t mask = number_in(&match->mask, field);
    struct number_range range = {value, value | (~mask & ((1U << field->bits) - 1))};

    if (is_roce && field->offset == offsetof(struct acl_key, protocol))
        range = (struct number_range){PROTOCOL_ROCE, PROTOCOL_ROCE};
    (void)range_list_add(list, range);
    return mask;
}

/* Adds what the match takes to the key's field of a draft, and says whether it asks anything. */
static bool gather(const struct acl_field *field, const struct acl_match_params *match, void *asked)
{
    switch (field->kind) {
    case ACL_FIELD_CONDITION:
        *(uint8_t *)asked = match->value.flags & field->offset ? CONDITION_ON : CONDITION_OFF;
        return match->mask.flags & field->offset;
    case ACL_FIELD_TCP_FLAGS:
        *(struct tcp_flags *)asked =
            (struct tcp_flags){match->value.tcp_flags, match->mask.tcp_flags};
        return match->mask.tcp_flags;
    case ACL_FIELD_NETWORKS:
        return gather_network(field, match, asked);
    case ACL_FIELD_MACS:
        return gather_mac(field, match, asked);
    default:
        return gather_range(field, match, asked);
    }
}

/* Returns a bit for each key that has something to say. */
static uint32_t gather_keys(const struct acl_match_params *matches, uint32_t count,
                            struct acl_draft *draft, uint8_t *unsaid_flags)
{
    const struct key *keys = schema[SECTION_ACL].keys;
    uint32_t said = 0;
    bool has_address = false;

    for (const struct acl_field *field = acl_fields; field < acl_fields + ACL_FIELD_COUNT;
         field++) {
        const struct key *key = schema_find_key(SECTION_ACL, field->key);
        bool asks = false;

        for (uint32_t index = 0; index < count; index++)
            asks |= gather(field, &matches[index], (char *)draft + key->offset);
        if (!asks)
            continue;
        said |= 1U << (key - keys);
        has_address |= field->kind == ACL_FIELD_NETWORKS;
        *unsaid_flags &= ~(field->flags | (field->flags & ACL_PORTS ? ACL_IP : 0));
        if (field->flags & ACL_TAGGED)
            said &= ~(1U << (schema_find_key(SECTION_ACL, "tagged") - keys));
    }
    if (has_address)
        said &= ~(1U << (schema_find_key(SECTION_ACL, "ethertype") - keys));
    return said;
}

static void write_keys(const struct acl_match_params *matches, uint32_t count,
                       struct acl_draft *draft, FILE *out)
{
    const struct acl_match_params *first = &matches[0];
    uint8_t unsaid_flags = first->value.flags & (ACL_IP | ACL_PORTS);
    size_t written = 0;

    FOR_EACH_BIT (index, gather_keys(matches, count, draft, &unsaid_flags)) {
        fprintf(out, "%s%s=", written++ ? " " : "", schema[SECTION_ACL].keys[index].name);
        (void)key_write(&schema[SECTION_ACL].keys[index], draft, out);
    }

    /* A key that takes every value still asks for a frame that has its field. */
    if (unsaid_flags & ACL_PORTS && !(first->value.flags & ACL_ROCE))
        fprintf(out, "%ssource_port=0-65535", written ? " " : "");
    else if (unsaid_flags & ACL_IP && !load_be16(first->mask.ethertype))
        fprintf(out, "%sethertype=ipv4,ipv6", written ? " " : "");
}

char *acl_rule_describe(const struct acl_match_params *matches, uint32_t count)
{
    struct acl_draft *draft = calloc(1, sizeof(*draft));
    char *text = NULL;
    size_t length;
    FILE *out = draft ? open_memstream(&text, &length) : NULL;

    if (out && count)
        write_keys(matches, count, draft, out);
    free(draft);

    bool failed = !out || ferror(out);

    if (out && fclose(out) == 0 && !failed)
        return text;
    free(text);
    return NULL;
}
