#include "control/config/purpose.h"

#include <strings.h>

#include "control/config/text.h"

#define NOT_HERE "a fabric's file cannot have this section: "
#define LIVE_ONLY NOT_HERE "it is for a live switch"
#define COMPUTED NOT_HERE "addresses and routes are worked out from the topology"
#define ALL_ROUTED NOT_HERE "every port of a fabric is routed"
#define PORTS_ARE_ALIKE \
    "the topology makes a fabric's ports, and a section applies to all of them, so it names none"

static const char *const not_in_fabric[SECTION_KIND_COUNT] = {
    [SECTION_DATAPLANE] = LIVE_ONLY,
    [SECTION_HTTP] = LIVE_ONLY,
    [SECTION_SFLOW] = LIVE_ONLY,
    [SECTION_PORT] = PORTS_ARE_ALIKE,
    [SECTION_VLAN] = ALL_ROUTED,
    [SECTION_FDB] = ALL_ROUTED,
    [SECTION_NEIGHBOR] = COMPUTED,
    [SECTION_ROUTE] = COMPUTED ", and `balance` is in [fabric]",
    [SECTION_KERNEL_ROUTES] = LIVE_ONLY,
    [SECTION_ACL] = NOT_HERE "its switches have no access lists",
    [SECTION_LANE_MAP] = NOT_HERE "it names ports, which the topology makes",
    [SECTION_LID] = COMPUTED,
};

const char *purpose_refuses_kind(enum purpose purpose, enum section_kind kind)
{
    if (purpose == FOR_FABRIC)
        return not_in_fabric[kind];
    return kind < SWITCH_SECTION_COUNT ? NULL
                                       : "this section is for a fabric's file, which swctl fabric "
                                         "run takes, and not for one switch's";
}

enum section_kind purpose_find_kind(enum purpose purpose, const char *word)
{
    enum section_kind found = SECTION_KIND_COUNT;

    for (unsigned kind = 0; kind < SECTION_KIND_COUNT; kind++) {
        if (strcasecmp(schema[kind].word, word) != 0)
            continue;
        if (!purpose_refuses_kind(purpose, kind))
            return kind;
        found = kind;
    }
    return found;
}

static const char *refuses_port_key(const char *name)
{
    static const char *const allowed[] = {
        "mtu",          "lanes",          "trust",       "default_priority",
        "flow_control", "bit_error_rate", "vls",         "vl_buffer",
        "sl2vl",        "vlarb_high",     "vlarb_low",   "high_limit",
        "hoq_lifetime", "vl_stall_count", "fecn_victim", "credit_update_period"};

    for (size_t index = 0; index < COUNT_OF(allowed); index++)
        if (strcmp(allowed[index], name) == 0)
            return NULL;
    if (strcmp(name, "speed") == 0 || strcmp(name, "cable") == 0)
        return "it is a link's, and belongs in [fabric]";
    if (strcmp(name, "enabled") == 0)
        return "an [event NAME] takes links down";
    if (strcmp(name, "width") == 0)
        return "a link's speed is in [fabric], where a name such as NDR stands for four wires";
    if (strcmp(name, "state") == 0 || strncmp(name, "pkey", strlen("pkey")) == 0 ||
        strcmp(name, "vl15_buffer") == 0)
        return "it is the subnet manager's business";
    return "its ports are routed Ethernet ports, with no device or access list";
}

const char *purpose_refuses_key(enum purpose purpose, enum section_kind kind, const struct key *key)
{
    if (purpose != FOR_FABRIC)
        return NULL;
    if (kind == SECTION_EVERY_PORT)
        return refuses_port_key(key->name);
    if (kind == SECTION_SWITCH && strcmp(key->name, "managed") == 0)
        return "every switch of an InfiniBand fabric is managed";
    if (kind == SECTION_SWITCH && strcmp(key->name, "guid") == 0)
        return "each switch has its own, from the topology";
    if (kind == SECTION_LANE && strncmp(key->name, "receiver_", strlen("receiver_")) == 0)
        return "its hosts have the buffers of its switches, and take packets as they come";
    if (kind == SECTION_SWITCH && strcmp(key->name, "lid") == 0)
        return "the subnet manager gives each switch its own";
    if (kind == SECTION_SWITCH && strcmp(key->name, "slowdown") == 0)
        return "it runs in virtual time, and need not be slowed";
    return NULL;
}

bool purpose_check_word(enum purpose purpose, enum section_kind kind, size_t words_before,
                        struct error *error)
{
    const struct name_syntax *syntax = schema[kind].syntax;
    bool names_ports = kind == SECTION_EVERY_PORT ||
                       (syntax->starts_with_port && words_before + 1 == syntax->max_words);

    return purpose != FOR_FABRIC || !names_ports || REFUSE(error, PORTS_ARE_ALIKE);
}
