#include "pipeline/acl/classifier.h"

#include <stddef.h>
#include <stdlib.h>

#include "pipeline/plan.h"

#define TCP_FLAGS_AT 13
#define BTH_QUEUE_PAIR_AT 5

_Static_assert(sizeof(struct acl_key) % sizeof(uint64_t) == 0, "keys are compared by the word");

static void read_ip(const uint8_t *frame, const struct headers *headers, struct acl_key *key)
{
    const uint8_t *l4 = frame + headers->l4_offset;
    bool is_v4 = headers->ip_family == IP_V4;

    key->flags |= ACL_IP | (is_v4 ? ACL_IPV4 : ACL_IPV6);
    key->flags |= headers->flags & HEADER_FRAGMENT ? ACL_FRAGMENT : 0;
    key->protocol = headers->protocol;
    key->tos = headers->tos;
    key->ttl = frame[headers->l3_offset + (is_v4 ? IPV4_TTL_AT : IPV6_HOP_LIMIT_AT)];
    memcpy(key->source, headers_source(frame, headers).bytes, sizeof(key->source));
    memcpy(key->destination, headers_destination(frame, headers).bytes, sizeof(key->destination));
    if (!(headers->flags & HEADER_PORTS))
        return;
    key->flags |= ACL_PORTS;
    memcpy(key->ports, l4, sizeof(key->ports));
    key->tcp_flags = headers->protocol == IPPROTO_TCP ? l4[TCP_FLAGS_AT] : 0;
    if (!(headers->flags & HEADER_BTH))
        return;
    key->flags |= ACL_ROCE;
    key->opcode = l4[UDP_HEADER_BYTES];
    memcpy(key->queue_pair, l4 + UDP_HEADER_BYTES + BTH_QUEUE_PAIR_AT, sizeof(key->queue_pair));
}

void acl_key_read(const struct packet *packet, const struct headers *headers, struct acl_key *key)
{
    const uint8_t *frame = packet_data(packet);

    *key = (struct acl_key){.flags = headers->outer_tpid ? ACL_TAGGED : 0};
    if (headers_broken_at_l2(headers))
        return;
    memcpy(&key->destination_mac, frame + ETHERNET_DESTINATION_AT, MAC_BYTES);
    memcpy(&key->source_mac, frame + ETHERNET_SOURCE_AT, MAC_BYTES);
    store_be16(key->ethertype, headers->ethertype);
    store_be16(key->tci, headers->outer_tci);
    if (headers->ip_family)
        read_ip(frame, headers, key);
}

static bool fits(const struct acl_match_params *match, const struct acl_key *key)
{
    const uint8_t *bytes = (const uint8_t *)key;
    const uint8_t *value = (const uint8_t *)&match->value, *mask = (const uint8_t *)&match->mask;
    uint64_t difference = 0;

    for (size_t at = 0; at < sizeof(*key); at += sizeof(uint64_t))
        difference |= (load_raw64(bytes + at) ^ load_raw64(value + at)) & load_raw64(mask + at);
    if (difference)
        return false;
    for (unsigned end = 0; end < 2; end++)
        if (load_be16(key->ports[end]) < match->first_ports[end] ||
            load_be16(key->ports[end]) > match->last_ports[end])
            return false;
    return true;
}

static uint32_t find_from_top(const struct acl_match_params *matches, uint32_t count,
                              const struct acl_key *key)
{
    for (uint32_t index = 0; index < count; index++)
        if (fits(&matches[index], key))
            return index + 1;
    return 0;
}

void acl_find_rules(const struct plan *plan, uint16_t list, const struct acl_key *keys,
                    uint32_t *rules, unsigned count)
{
    const struct acl_params *acl = &plan->params->acls[list - 1];
    const struct acl_match_params *matches = plan->params->acl_matches + acl->first_match;
    const void *built = plan->built_acls ? plan->built_acls[list - 1] : NULL;

    if (built)
        plan->acl_engine->find(built, keys, rules, count);
    for (unsigned i = 0; i < count; i++) {
        uint32_t found = built ? rules[i] : find_from_top(matches, acl->match_count, &keys[i]);

        rules[i] = found ? matches[found - 1].rule : ACL_NO_RULE;
    }
}

uint32_t acl_find_rule(const struct plan *plan, uint16_t list, const struct packet *packet)
{
    struct headers headers;
    struct acl_key key;
    uint32_t rule = 0;

    parse_frame(packet_data(packet), packet->mbuf.data_len, packet_length(packet), &headers);
    acl_key_read(packet, &headers, &key);
    acl_find_rules(plan, list, &key, &rule, 1);
    return rule;
}

bool plan_speed_up_acls(struct plan *plan, const struct acl_engine *engine, struct error *error)
{
    const struct switch_params *params = plan->params;
    bool all_built = true;

    if (!params->acl_count)
        return true;
    plan->acl_engine = engine;
    plan->built_acls = calloc(params->acl_count, sizeof(*plan->built_acls));
    if (!plan->built_acls)
        return FAIL_NO_MEMORY(error);
    for (uint32_t index = 0; index < params->acl_count; index++) {
        const struct acl_params *acl = &params->acls[index];

        if (acl->match_count < engine->least_matches)
            continue;
        plan->built_acls[index] =
            engine->build(params->acl_matches + acl->first_match, acl->match_count, error);
        if (plan->built_acls[index])
            continue;
        error_prepend(error, "acl %s is searched rule by rule, which is slow: ", acl->name);
        all_built = false;
    }
    return all_built;
}

void plan_free_acls(struct plan *plan)
{
    for (uint32_t index = 0; plan->built_acls && index < plan->params->acl_count; index++)
        if (plan->built_acls[index])
            plan->acl_engine->free(plan->built_acls[index]);
    free(plan->built_acls);
}
