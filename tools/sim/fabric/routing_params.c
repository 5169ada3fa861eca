/* A switch's params: what its kind compiled to, with its own identity, neighbors and routes. */
#include <stdlib.h>

#include "control/subnet/node.h"
#include "pipeline/base/random.h"
#include "pipeline/ethernet/ecmp.h"
#include "pipeline/infiniband/link.h"
#include "tools/sim/fabric/routing_state.h"

enum seed_use {
    SEED_OF_CHANCES = 0x5eed,
    SEED_OF_HASHES,
};

/* Kinds differ little, so most of what one is warned of, the next would be too. */
struct new_warnings {
    const struct warning_sink *sink;
    struct hash_index given;
};

static void warn_once(void *context, const char *message)
{
    struct new_warnings *warnings = context;
    uint32_t hash = (uint32_t)hash_bytes(0, message, strlen(message)), cursor = 0;
    struct error unused;

    if (hash_index_next(&warnings->given, hash, &cursor) != NO_ITEM)
        return;
    (void)hash_index_add(&warnings->given, hash, 0, &unused); /* at worst it is given again */
    warnings->sink->warn(warnings->sink->context, message);
}

static uint32_t read_shapes(const struct topology *topology, uint32_t index,
                            struct port_shape shapes[MAX_PORTS])
{
    const struct node *node = &topology->nodes[topology_switch(topology, 0, index)];
    const struct link_end *ends = &topology->ends[node->first_end];

    for (unsigned port = 0; port < node->port_count; port++)
        shapes[port] = (struct port_shape){ends[port].built_speed_bps, ends[port].cable_mm};
    return node->port_count;
}

/* `examples` has a switch of each kind. */
static bool find_kind(struct routing *routing, uint32_t index, struct hash_index *examples,
                      const struct warning_sink *warnings, struct error *error)
{
    const struct topology *topology = routing->topology;
    struct port_shape shapes[MAX_PORTS], others[MAX_PORTS];
    uint32_t count = read_shapes(topology, index, shapes), cursor = 0, example;
    uint32_t hash = (uint32_t)hash_bytes(0, shapes, count * sizeof(*shapes));

    while ((example = hash_index_next(examples, hash, &cursor)) != NO_ITEM) {
        if (read_shapes(topology, example, others) == count &&
            memcmp(shapes, others, count * sizeof(*shapes)) == 0) {
            routing->kind_of_switch[index] = routing->kind_of_switch[example];
            return true;
        }
    }

    struct switch_params *params =
        fabric_spec_compile_switch(routing->spec, shapes, count, warnings, error);

    if (!params) {
        if (error->status == STATUS_BAD_INPUT)
            error_append(error, " (in %s, which has %u ports)",
                         topology->nodes[topology_switch(topology, 0, index)].name, count);
        return false;
    }
    routing->kind_of_switch[index] = routing->kind_count;
    routing->kinds[routing->kind_count++] = params;
    return hash_index_add(examples, hash, index, error);
}

bool routing_compile_kinds(struct routing *routing, const struct warning_sink *warnings,
                           struct error *error)
{
    uint32_t count = routing->topology->plane_switch_count;
    struct new_warnings new_warnings = {.sink = warnings};
    struct warning_sink sink = {warn_once, &new_warnings};
    struct hash_index examples = {0};
    bool ok = true;

    routing->kind_of_switch = calloc(count, sizeof(*routing->kind_of_switch));
    routing->kinds = calloc(count, sizeof(struct switch_params *));
    if (!routing->kind_of_switch || !routing->kinds)
        return FAIL_NO_MEMORY(error);
    for (uint32_t index = 0; ok && index < count; index++)
        ok = find_kind(routing, index, &examples, warnings ? &sink : NULL, error);
    hash_index_free(&examples);
    hash_index_free(&new_warnings.given);
    return ok;
}

const struct switch_params *routing_kind_of(const struct routing *routing, uint32_t node)
{
    const struct topology *topology = routing->topology;

    return routing->kinds[routing->kind_of_switch[(node - topology->host_count) %
                                                  topology->plane_switch_count]];
}

/* NULL if memory runs out. It has room for `count`, and starts with `kept` elements of `from`. */
static void *copy_of(const void *from, uint32_t kept, uint32_t count, size_t element_bytes)
{
    void *copy = calloc(count ? count : 1, element_bytes);

    if (copy && kept)
        memcpy(copy, from, (kept < count ? kept : count) * element_bytes);
    return copy;
}

/* Ports' params are most of a switch's, and differ from its kind's only by a change of speed. */
static bool has_ports_as_built(const struct routing *routing, uint32_t node)
{
    const struct switch_params *kind = routing_kind_of(routing, node);
    const struct link_end *ends =
        &routing->topology->ends[routing->topology->nodes[node].first_end];

    for (uint32_t port = 0; port < kind->port_count; port++)
        if (ends[port].speed_bps != kind->ports[port].speed_bps)
            return false;
    return true;
}

/* The kind's params, with room for what is the switch's own. */
static struct switch_params *copy_kind(const struct routing *routing, uint32_t node)
{
    const struct switch_params *kind = routing_kind_of(routing, node);
    const struct route_table *table = &routing->tables[node - routing->topology->host_count];
    struct switch_params *params = malloc(sizeof(*params));
    bool ok = true;

    if (!params)
        return NULL;
    *params = *kind;
    if (!routing->subnets) {
        params->borrows_ports = has_ports_as_built(routing, node);
        params->port_count = params->borrows_ports ? 0 : kind->port_count;
        params->address_count = 1;
        params->neighbor_count = kind->port_count;
        params->path_count = table->hop_count;
        params->ecmp_count = table->group_count;
        params->route_count = route_table_write_routes(table, routing->last_address, NULL);
    }
#define X(type, array, count)                                                       \
    params->array = copy_of(kind->array, kind->count, params->count, sizeof(type)); \
    ok &= params->array != NULL;
    SWITCH_PARAMS_ARRAYS(X)
#undef X
    if (params->borrows_ports) {
        free(params->ports);
        params->ports = kind->ports;
        params->port_count = kind->port_count;
    }
    if (ok)
        return params;
    switch_params_free(params);
    return NULL;
}

static struct ip_address address_of(const struct topology *topology, uint32_t node)
{
    struct ip_address address = {.family = IP_V4};

    store_be32(address.bytes, topology->nodes[node].address);
    return address;
}

/* With one hash in every tier, the flows that came one way would all go on one way. */
static void write_identity(const struct routing *routing, uint32_t node,
                           struct switch_params *params)
{
    const struct topology *topology = routing->topology;
    struct global_params *global = &params->global;
    struct random chances = random_make(hash_mix(routing->spec->seed, SEED_OF_CHANCES), node);
    struct random hashes = random_make(hash_mix(routing->spec->seed, SEED_OF_HASHES), node);
    char label[NODE_LABEL_BYTES];

    (void)snprintf(global->name, NAME_BYTES, "%.*s", NAME_BYTES - 1,
                   topology_label(topology, node, label));
    for (uint32_t port = 0; topology->inventory && port < params->port_count; port++)
        (void)snprintf(params->ports[port].name, NAME_BYTES, "%s%u",
                       fabric_port_prefix(routing->spec),
                       topology->ends[topology->nodes[node].first_end + port].number);
    global->mac = topology_mac(topology, node, 0);
    global->seed = random_next(&chances);
    if (!routing->spec->shares_hash_seed)
        global->hash_seed = random_next(&hashes);
}

/* A link that changes speed keeps its lanes, and its headroom follows in the plan. */
static void write_links(const struct topology *topology, uint32_t node,
                        struct switch_params *params)
{
    struct ip_address loopback = address_of(topology, node);

    params->addresses[0] = (struct address_params){.prefix = ip_host_prefix(&loopback),
                                                   .interface = LOOPBACK_INTERFACE};
    for (uint32_t port = 0; port < params->port_count; port++) {
        const struct link_end *end = &topology->ends[topology->nodes[node].first_end + port];
        uint32_t peer = topology->ends[end->peer].node;

        if (!params->borrows_ports)
            params->ports[port].speed_bps = end->speed_bps;
        params->neighbors[port] = (struct neighbor_params){
            .address = address_of(topology, peer),
            .mac = topology_mac(topology, peer, end->peer - topology->nodes[peer].first_end),
            .interface = interface_of_port(port),
        };
    }
    if (params->global.neighbor_table_entries < params->neighbor_count)
        params->global.neighbor_table_entries = params->neighbor_count;
}

static void write_routes(const struct routing *routing, const struct route_table *table,
                         struct switch_params *params)
{
    uint8_t balance = routing->spec->routing.balance;

    for (uint32_t index = 0; index < table->hop_count; index++) {
        const struct next_hop *hop = &table->hops[index];

        params->paths[index] = (struct path_params){.via = params->neighbors[hop->port].address,
                                                    .weight = (uint8_t)hop->weight,
                                                    .interface = interface_of_port(hop->port)};
    }
    for (uint32_t index = 0; index < table->group_count; index++) {
        const struct hop_group *group = &table->groups[index];

        /* One next hop needs no table of flowlets. */
        params->ecmps[index] = (struct ecmp_params){
            .first_path = group->first_hop,
            .path_count = (uint16_t)group->hop_count,
            .balance = group->hop_count == 1 && balance == BALANCE_FLOWLET ? BALANCE_HASH : balance,
            .eligible = ELIGIBLE_MARKED,
        };
    }
    route_table_write_routes(table, routing->last_address, params->routes);
}

struct switch_params *routing_switch_params(struct routing *routing, uint32_t node,
                                            struct error *error)
{
    struct switch_params *params = copy_kind(routing, node);

    if (!params) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    write_identity(routing, node, params);
    if (routing->subnets) {
        if (routing_write_managed(routing, node, params, error))
            return params;
        switch_params_free(params);
        return NULL;
    }
    write_links(routing->topology, node, params);
    write_routes(routing, &routing->tables[node - routing->topology->host_count], params);
    return params;
}

static uint64_t trie_root_bytes(uint64_t rules)
{
    return sizeof(uint32_t) << (rules < 64 ? 6 : rules < 1024 ? 12 : 18);
}

/* Before there are routes, each port is taken to have a route and a group of its own. */
static uint64_t switch_bytes(const struct routing *routing, uint32_t node)
{
    const struct switch_params *kind = routing_kind_of(routing, node);
    const struct route_table *table = &routing->tables[node - routing->topology->host_count];
    uint64_t ports = kind->port_count, routes = ports, groups = ports, hops = ports;

    if (routing->has_converged) {
        routes = route_table_write_routes(table, routing->last_address, NULL);
        groups = table->group_count;
        hops = table->hop_count;
    }
    return sizeof(struct pipeline) + sizeof(struct plan) + sizeof(struct switch_params) +
           VLAN_COUNT * sizeof(struct router_interface) + kind->program_bytes +
           kind->acl_match_count * sizeof(*kind->acl_matches) +
           kind->acl_rule_count * sizeof(*kind->acl_rules) +
           ports * (sizeof(struct port) + sizeof(struct port_rules) +
                    sizeof(struct neighbor_params) + 2 * sizeof(struct neighbor)) +
           trie_root_bytes(routes) + routes * 2 * sizeof(struct route_params) +
           groups * (sizeof(struct ecmp) + sizeof(struct ecmp_params)) +
           hops * (sizeof(struct member) + sizeof(struct path_params) + sizeof(struct next_hop));
}

/* With its node in the subnet. Each LID is in its tables, params and plan, and in a manager's. */
static uint64_t infiniband_switch_bytes(const struct routing *routing, uint32_t node)
{
    const struct topology *topology = routing->topology;
    uint64_t lids = topology->host_count + topology->plane_switch_count;

    return sizeof(struct pipeline) + sizeof(struct plan) + sizeof(struct switch_params) +
           topology->nodes[node].port_count * (sizeof(struct port) + sizeof(struct port_params) +
                                               sizeof(struct link) + sizeof(struct managed_port)) +
           lids * (sizeof(struct lid_params) + 4 * sizeof(uint16_t));
}

uint64_t routing_memory_bytes(const struct routing *routing)
{
    const struct topology *topology = routing->topology;
    uint64_t bytes = delays_memory_bytes(routing->delays);
    bool is_ethernet = routing->spec->mode == MODE_ETHERNET;

    for (uint32_t node = topology->host_count; node < topology->node_count; node++)
        bytes += is_ethernet ? switch_bytes(routing, node) : infiniband_switch_bytes(routing, node);
    return bytes;
}
