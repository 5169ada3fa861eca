#include "pipeline/plan.h"

#include <stdlib.h>

#include "pipeline/acl/classifier.h"
#include "pipeline/base/random.h"

#define RULES_PER_ADDRESS 3

static int compare_addresses(const void *left, const void *right)
{
    const struct address_params *a = left, *b = right;

    return a->interface != b->interface ? a->interface - b->interface : ip_prefix_compare(&a->prefix, &b->prefix);
}

static void index_interfaces(struct plan *plan)
{
    struct switch_params *params = plan->params;

    for (uint32_t index = 0; index < params->port_count; index++) {
        const struct port_params *port = &params->ports[index];
        uint16_t interface = interface_of_port((uint16_t)index);

        plan->ports[index] = (struct port_rules){
            .params = port,
            .mtu_bytes = (uint16_t)port->mtu_bytes,
            .tpid = port->tpid,
            .untagged_interface = port->routed ? interface : port->untagged_vlan,
            .trust = port->trust,
            .default_priority = port->default_priority,
        };
        if (port->routed)
            plan->interfaces[interface] = (struct router_interface){
                .mtu_bytes = (uint16_t)port->mtu_bytes, .acls = port->router_acls};
    }
    for (uint32_t index = 0; index < params->vlan_interface_count; index++) {
        const struct vlan_interface_params *vlan = &params->vlan_interfaces[index];

        plan->interfaces[vlan->vlan] =
            (struct router_interface){.mtu_bytes = vlan->disabled ? 0 : (uint16_t)vlan->mtu_bytes,
                                      .disabled = vlan->disabled,
                                      .acls = vlan->acls};
    }

    if (params->address_count)
        qsort(params->addresses, params->address_count, sizeof(*params->addresses),
              compare_addresses);
    for (uint32_t index = 0; index < params->address_count; index++) {
        struct router_interface *interface = &plan->interfaces[params->addresses[index].interface];

        if (interface->address_count++ == 0)
            interface->first_address = (uint16_t)index;
    }
}

static bool needs_routing_guard(const struct plan *plan)
{
    const struct switch_params *params = plan->params;

    for (uint32_t interface = 0; params->acl_count && interface < VLAN_COUNT + params->port_count;
         interface++)
        if (plan->interfaces[interface].acls.ingress || plan->interfaces[interface].acls.egress)
            return true;
    for (uint32_t index = 0; index < params->neighbor_count; index++)
        if (!mac_to_number(&params->neighbors[index].mac))
            return true;
    return params->global.drops_interface_loopback;
}

/* Returns how many rules it wrote. Link-local subnets are on every link, and so in no table. */
static uint32_t write_subnet_rules(const struct address_params *address, struct lpm_rule *rules)
{
    struct ip_address broadcast = address->prefix.address;

    if (ip_is_link_local(&address->prefix.address) || address->interface == LOOPBACK_INTERFACE)
        return 0;
    rules[0] =
        (struct lpm_rule){address->prefix, target_make(TARGET_CONNECTED, address->interface)};
    if (broadcast.family != IP_V4 || address->prefix.length > 30)
        return 1;
    store_be32(broadcast.bytes, load_be32(broadcast.bytes) | UINT32_MAX >> address->prefix.length);
    rules[1] = (struct lpm_rule){ip_host_prefix(&broadcast), target_make(TARGET_BROADCAST, 0)};
    return 2;
}

static uint32_t target_of_route(const struct route_params *route)
{
    if (ecmp_is_group(route->ecmp))
        return target_make(TARGET_ECMP, route->ecmp);
    return route->ecmp == ECMP_BLACKHOLE
               ? target_make(TARGET_BLACKHOLE, 0)
               : target_make(TARGET_CONNECTED, route->ecmp - ECMP_ON_LINK);
}

static bool build_route_tables(struct plan *plan)
{
    const struct switch_params *params = plan->params;
    struct lpm_rule *rules = reallocarray(
        NULL, (size_t)params->address_count * RULES_PER_ADDRESS + params->route_count + 1,
        sizeof(*rules));
    uint32_t count = 0;

    if (!rules)
        return false;
    /* In order of precedence, for equal prefixes. */
    for (uint32_t index = 0; index < params->address_count; index++)
        rules[count++] = (struct lpm_rule){ip_host_prefix(&params->addresses[index].prefix.address),
                                           target_make(TARGET_LOCAL, 0)};
    for (uint32_t index = 0; index < params->address_count; index++)
        count += write_subnet_rules(&params->addresses[index], rules + count);
    for (uint32_t index = 0; index < params->route_count; index++) {
        const struct route_params *route = &params->routes[index];

        rules[count++] = (struct lpm_rule){route->prefix, target_of_route(route)};
    }

    bool built = lpm_build(&plan->routes_v4, IP_V4, rules, count) &&
                 lpm_build(&plan->routes_v6, IP_V6, rules, count);

    free(rules);
    return built;
}

/* Ports count by name, since their numbers may differ between plans. */
static uint64_t sign_path(const struct switch_params *params, const struct path_params *path,
                          uint64_t signature)
{
    char interface[NAME_BYTES];

    for (const char *letter = interface_format(params, path->interface, interface); *letter;
         letter++)
        signature = hash_mix(signature, (uint8_t)*letter);
    signature = hash_mix(signature, load_raw64(path->via.bytes));
    signature = hash_mix(signature, load_raw64(path->via.bytes + 8));
    return hash_mix(signature, (uint64_t)path->via.family << 8 | path->weight);
}

static void sign_ecmps(struct plan *plan)
{
    const struct switch_params *params = plan->params;

    for (uint32_t index = 0; index < params->ecmp_count; index++) {
        const struct ecmp_params *ecmp = &params->ecmps[index];
        uint64_t signature = hash_mix(ecmp->balance, ecmp->eligible);

        for (uint32_t member = 0; member < ecmp->path_count; member++) {
            const struct path_params *path = &params->paths[ecmp->first_path + member];

            signature = sign_path(params, path, signature);
            plan->has_vlan_paths |= !interface_is_port(path->interface);
        }
        plan->ecmp_signatures[index] = signature | 1;
    }
}

static bool fill_plan(struct plan *plan, struct error *error)
{
    const struct switch_params *params = plan->params;
    const struct global_params *global = &params->global;
    struct layout_fault fault;

    if (!params_check(params, error) ||
        !buffer_layout_compute(params, &plan->layout, &fault, error))
        return false;
    if (is_infiniband(global))
        return infiniband_tables_build(&plan->infiniband, params) || FAIL_NO_MEMORY(error);
    plan->ports = calloc(params->port_count + 1, sizeof(*plan->ports));
    plan->interfaces = calloc(VLAN_COUNT + params->port_count, sizeof(*plan->interfaces));
    plan->ecmp_signatures = calloc(params->ecmp_count + 1, sizeof(*plan->ecmp_signatures));
    if (!plan->ports || !plan->interfaces || !plan->ecmp_signatures)
        return FAIL_NO_MEMORY(error);

    index_interfaces(plan);
    sign_ecmps(plan);
    plan->guards_routing = needs_routing_guard(plan);
    plan->signals_on_routing = global->signals.marks_after_adaptive ||
                               global->signals.sends_reports || global->signals.notifies;
    plan->link_local = ip_link_local_of(&global->mac);

    return build_route_tables(plan) || FAIL_NO_MEMORY(error);
}

struct plan *plan_build(struct switch_params *params, struct error *error)
{
    struct plan *plan = calloc(1, sizeof(*plan));

    if (!plan) {
        switch_params_free(params);
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    plan->params = params;
    if (fill_plan(plan, error))
        return plan;
    plan_free(plan);
    return NULL;
}

void plan_free(struct plan *plan)
{
    if (!plan)
        return;
    lpm_free(&plan->routes_v4);
    lpm_free(&plan->routes_v6);
    plan_free_acls(plan);
    infiniband_tables_free(&plan->infiniband, plan->params);
    free(plan->ports);
    free(plan->interfaces);
    free(plan->ecmp_signatures);
    switch_params_free(plan->params);
    free(plan);
}

const struct switch_params *plan_params(const struct plan *plan)
{
    return plan->params;
}

uint32_t plan_find_route(const struct plan *plan, const struct ip_address *destination)
{
    return destination->family == IP_V4 ? lpm_find_v4(&plan->routes_v4, destination->bytes)
                                        : lpm_find_v6(&plan->routes_v6, destination->bytes);
}

static const struct ip_prefix *interface_prefix(const struct plan *plan, uint16_t interface,
                                                unsigned index)
{
    return &plan->params->addresses[plan->interfaces[interface].first_address + index].prefix;
}

bool plan_owns_address(const struct plan *plan, uint16_t interface,
                       const struct ip_address *address)
{
    for (unsigned index = 0; index < plan->interfaces[interface].address_count; index++) {
        const struct ip_address *own = &interface_prefix(plan, interface, index)->address;

        if (ip_equal(own, address) ||
            (own->family == IP_V6 && ip_equal(&plan->link_local, address)))
            return true;
    }
    return false;
}

bool plan_is_on_link(const struct plan *plan, uint16_t interface, const struct ip_address *address)
{
    if (ip_is_link_local(address))
        return true;
    for (unsigned index = 0; index < plan->interfaces[interface].address_count; index++)
        if (ip_prefix_contains(interface_prefix(plan, interface, index), address))
            return true;
    return false;
}

const struct ip_address *plan_source_address(const struct plan *plan, uint16_t interface,
                                             const struct ip_address *peer)
{
    const struct ip_address *best = NULL;

    for (unsigned index = 0; index < plan->interfaces[interface].address_count; index++) {
        const struct ip_prefix *own = interface_prefix(plan, interface, index);

        if (ip_prefix_contains(own, peer))
            return &own->address;
        if (own->address.family == peer->family && (!best || ip_is_link_local(best)))
            best = &own->address;
    }
    return best && peer->family == IP_V6 && ip_is_link_local(peer) ? &plan->link_local : best;
}
