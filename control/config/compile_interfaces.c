/* The router's interfaces and subnets, and the neighbors on them. */
#include <stdlib.h>

#include "control/config/compiler.h"
#include "control/config/text.h"

#define INTERFACE(compiler, interface) \
    interface_format((compiler)->params, interface, (char[NAME_BYTES]){""})
#define PREFIX(prefix) ip_prefix_format(prefix, (char[IP_TEXT_BYTES]){""})
#define SCOPED(scoped) scoped_address_format(scoped, (char[SCOPED_TEXT_BYTES]){""})

#define MAX_SUBNETS_LISTED 6

static const struct section *interface_section(const struct compiler *compiler, uint16_t interface)
{
    char name[UNIT_TEXT_BYTES];

    if (interface_is_port(interface))
        return port_section(compiler, port_of_interface(interface));
    return store_find(compiler->config, SECTION_VLAN, integer_format(interface, name));
}

static struct place place_of_addresses(const struct compiler *compiler, uint16_t interface)
{
    return place_of_key(interface_section(compiler, interface), "address");
}

bool compiler_add_addresses(struct compiler *compiler, const struct address_list *list,
                            uint16_t interface)
{
    struct switch_params *params = compiler->params;
    uint32_t count = params->address_count + list->count;

    if (count > MAX_ADDRESSES)
        return REFUSE_AT(compiler, place_of_addresses(compiler, interface),
                         "a switch has at most %d addresses", MAX_ADDRESSES);

    struct address_params *addresses =
        reallocarray(params->addresses, count + 1, sizeof(*addresses));

    if (!addresses)
        return FAIL_NO_MEMORY(compiler->error);
    params->addresses = addresses;
    compiler->first_address[interface] = (uint16_t)params->address_count;
    for (uint32_t index = 0; index < list->count; index++)
        addresses[params->address_count++] =
            (struct address_params){.prefix = list->items[index], .interface = interface};
    return true;
}

static bool vlan_has_port(const struct switch_params *params, uint16_t vlan)
{
    for (uint32_t port = 0; port < params->port_count; port++)
        if (port_in_vlan(&params->ports[port], vlan))
            return true;
    return false;
}

static bool compile_vlan(struct compiler *compiler, const struct section *section,
                         struct vlan_interface_params *interface)
{
    struct vlan_draft draft;

    if (!require_keys(compiler, section) ||
        !draft_start(compiler, SECTION_VLAN, &draft, sizeof(draft)) ||
        !draft_apply(compiler, section, &draft))
        return false;
    interface->vlan = (uint16_t)strtoul(section->name, NULL, 10);
    interface->mtu_bytes = draft.mtu_bytes;
    interface->disabled = !draft.enabled;
    if (!vlan_has_port(compiler->params, interface->vlan))
        warn_at(compiler, (struct place){section, NULL},
                "no port is in VLAN %u; name it in a port's untagged_vlan or tagged_vlans",
                interface->vlan);
    return compiler_add_addresses(compiler, &draft.addresses, interface->vlan);
}

static int compare_subnets(const void *a, const void *b)
{
    return ip_prefix_compare(&((const struct subnet *)a)->network,
                             &((const struct subnet *)b)->network);
}

/* Link-local subnets are left out: every interface has the same one. */
static bool sort_subnets(struct compiler *compiler)
{
    const struct switch_params *params = compiler->params;
    size_t room = params->address_count;
    uint32_t count = 0;

    compiler->subnets = compiler_allocate(compiler, room, sizeof(struct subnet));
    compiler->outer_subnets = compiler_allocate(compiler, room, sizeof(struct subnet));
    compiler->own_addresses = compiler_allocate(compiler, room, sizeof(struct subnet));
    if (!compiler->subnets || !compiler->outer_subnets || !compiler->own_addresses)
        return false;
    for (uint32_t index = 0; index < params->address_count; index++) {
        const struct ip_prefix *prefix = &params->addresses[index].prefix;

        if (ip_needs_interface(&prefix->address))
            continue;
        compiler->subnets[count] = (struct subnet){ip_prefix_network(prefix), index};
        compiler->own_addresses[count++] = (struct subnet){ip_host_prefix(&prefix->address), index};
    }
    compiler->subnet_count = count;
    qsort(compiler->subnets, count, sizeof(struct subnet), compare_subnets);
    qsort(compiler->own_addresses, count, sizeof(struct subnet), compare_subnets);
    return true;
}

static bool refuse_overlap(struct compiler *compiler, const struct address_params *a,
                           const struct address_params *b)
{
    struct place a_place = place_of_addresses(compiler, a->interface);
    struct place b_place = place_of_addresses(compiler, b->interface);
    bool a_is_later = place_later(a_place, b_place).entry == a_place.entry;
    const struct address_params *later = a_is_later ? a : b;
    const struct address_params *earlier = a_is_later ? b : a;

    return REFUSE_AT(compiler, a_is_later ? a_place : b_place,
                     "%s on %s overlaps %s on %s (%s); each interface needs a subnet of its own, "
                     "or bridge the ports in a VLAN",
                     PREFIX(&later->prefix), INTERFACE(compiler, later->interface),
                     PREFIX(&earlier->prefix), INTERFACE(compiler, earlier->interface),
                     PLACE(compiler, a_is_later ? b_place : a_place));
}

/* In sorted order, the subnets inside one come straight after it. */
static bool find_outer_subnets(struct compiler *compiler)
{
    const struct address_params *addresses = compiler->params->addresses;
    const struct subnet *outer = NULL;

    for (uint32_t index = 0; index < compiler->subnet_count; index++) {
        const struct subnet *subnet = &compiler->subnets[index];

        if (!outer || !ip_prefix_contains(&outer->network, &subnet->network.address)) {
            outer = subnet;
            compiler->outer_subnets[compiler->outer_subnet_count++] = *subnet;
        } else if (addresses[outer->address].interface != addresses[subnet->address].interface) {
            return refuse_overlap(compiler, &addresses[outer->address],
                                  &addresses[subnet->address]);
        }
    }
    return true;
}

bool compile_interfaces(struct compiler *compiler)
{
    const struct section_list *list = &compiler->config->lists[SECTION_VLAN];
    struct switch_params *params = compiler->params;

    params->vlan_interfaces =
        compiler_allocate(compiler, list->count, sizeof(*params->vlan_interfaces));
    if (!params->vlan_interfaces)
        return false;
    params->vlan_interface_count = list->count;
    for (uint32_t index = 0; index < list->count; index++)
        if (!compile_vlan(compiler, list->items[index], &params->vlan_interfaces[index]))
            return false;
    return sort_subnets(compiler) && find_outer_subnets(compiler);
}

const struct subnet *compiler_find_subnet(const struct compiler *compiler,
                                          const struct ip_prefix *network)
{
    return bsearch(&(struct subnet){*network, 0}, compiler->subnets, compiler->subnet_count,
                   sizeof(struct subnet), compare_subnets);
}

static int compare_host_with_subnet(const void *host, const void *subnet)
{
    return ip_prefix_contains(&((const struct subnet *)subnet)->network,
                              &((const struct subnet *)host)->network.address)
               ? 0
               : compare_subnets(host, subnet);
}

static bool refuse_unreachable(struct compiler *compiler, const struct scoped_address *scoped,
                               struct place place)
{
    unsigned family = scoped->address.family;
    unsigned count = 0;

    error_format(compiler->error, STATUS_BAD_INPUT, "%s is in no connected subnet", SCOPED(scoped));
    for (uint32_t index = 0; index < compiler->outer_subnet_count; index++) {
        const struct ip_prefix *network = &compiler->outer_subnets[index].network;

        if (network->address.family == family && count++ < MAX_SUBNETS_LISTED)
            error_append(compiler->error, "%s%s", count == 1 ? "; the switch has " : ", ",
                         PREFIX(network));
    }
    if (count > MAX_SUBNETS_LISTED)
        error_append(compiler->error, " and %u more", count - MAX_SUBNETS_LISTED);
    if (!count)
        error_append(compiler->error, "; no port or VLAN has an IPv%u address", family);
    locate_error(compiler, place);
    return false;
}

static bool refuse_own_address(struct compiler *compiler, const struct scoped_address *scoped,
                               struct place place)
{
    return REFUSE_AT(compiler, place, "%s is the switch's own address, and not a neighbor's",
                     SCOPED(scoped));
}

static bool find_named_interface(struct compiler *compiler, const struct scoped_address *scoped,
                                 struct place place, uint16_t *interface)
{
    const struct switch_params *params = compiler->params;
    struct ip_address automatic = ip_link_local_of(&params->global.mac);
    bool has_ipv6 = false;
    uint16_t port;

    *interface = vlan_of_interface_name(scoped->interface);
    if (!*interface) {
        if (!compiler_find_port(compiler, scoped->interface, place, &port))
            return false;
        *interface = interface_of_port(port);
        has_ipv6 = params->ports[port].routed && params->ports[port].host_interface;
    }
    if (ip_equal(&automatic, &scoped->address))
        return refuse_own_address(compiler, scoped, place);
    for (uint32_t index = compiler->first_address[*interface];
         index < params->address_count && params->addresses[index].interface == *interface;
         index++) {
        const struct ip_address *own = &params->addresses[index].prefix.address;

        if (ip_equal(own, &scoped->address))
            return refuse_own_address(compiler, scoped, place);
        has_ipv6 |= own->family == IP_V6;
    }
    return has_ipv6 ||
           REFUSE_AT(compiler, place,
                     "%s cannot be reached, as %s has no IPv6 address; a link-local one such as "
                     "fe80::a/64 is enough",
                     SCOPED(scoped), scoped->interface);
}

bool compiler_find_interface(struct compiler *compiler, const struct scoped_address *scoped,
                             struct place place, uint16_t *interface)
{
    if (scoped->interface[0])
        return find_named_interface(compiler, scoped, place, interface);

    struct subnet host = {ip_host_prefix(&scoped->address), 0};
    const struct subnet *subnet =
        bsearch(&host, compiler->outer_subnets, compiler->outer_subnet_count, sizeof(host),
                compare_host_with_subnet);

    if (!subnet)
        return refuse_unreachable(compiler, scoped, place);
    if (bsearch(&host, compiler->own_addresses, compiler->subnet_count, sizeof(host),
                compare_subnets))
        return refuse_own_address(compiler, scoped, place);
    if (!ip_is_host_of(&subnet->network, &scoped->address))
        return REFUSE_AT(compiler, place,
                         "%s is the first or last address of %s, which no host has", SCOPED(scoped),
                         PREFIX(&subnet->network));
    *interface = compiler->params->addresses[subnet->address].interface;
    return true;
}

static bool compile_neighbor(struct compiler *compiler, const struct section *section,
                             struct neighbor_params *neighbor)
{
    struct neighbor_draft draft = {0};
    struct scoped_address scoped;

    if (!require_keys(compiler, section) || !draft_apply(compiler, section, &draft) ||
        !scoped_address_parse(section->name, &scoped, compiler->error))
        return false;
    neighbor->address = scoped.address;
    neighbor->mac = draft.mac;
    return compiler_find_interface(compiler, &scoped, (struct place){section, NULL},
                                   &neighbor->interface);
}

bool compile_neighbors(struct compiler *compiler)
{
    const struct section_list *list = &compiler->config->lists[SECTION_NEIGHBOR];
    struct switch_params *params = compiler->params;

    if (list->count > params->global.neighbor_table_entries)
        return REFUSE_AT(compiler, place_of_switch_key(compiler, "neighbor_entries"),
                         "neighbor_entries = %u is too few for the %u [neighbor] sections",
                         params->global.neighbor_table_entries, list->count);
    params->neighbors = compiler_allocate(compiler, list->count, sizeof(*params->neighbors));
    if (!params->neighbors)
        return false;
    params->neighbor_count = list->count;
    for (uint32_t index = 0; index < list->count; index++)
        if (!compile_neighbor(compiler, list->items[index], &params->neighbors[index]))
            return false;
    return true;
}
