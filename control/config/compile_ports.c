/* Ports, their VLANs, and static entries of the MAC table. */
#include <stdlib.h>
#include <strings.h>

#include "control/config/compiler.h"
#include "control/config/suggest.h"
#include "control/config/text.h"

#define MAX_LANES 8

static uint8_t lanes_for(uint64_t speed_bps, uint64_t lane_bps)
{
    uint8_t lanes = 1;

    while (lanes < MAX_LANES && lanes * lane_bps < speed_bps)
        lanes *= 2;
    return lanes;
}

static bool names_vlans(const struct section *section, const char *key)
{
    const struct entry *entry = place_of_key(section, key).entry;

    return entry && strcasecmp(entry->text, "none") != 0;
}

static bool refuse_vlan_key(struct compiler *compiler, const struct section *section,
                            const char *key)
{
    struct place vlans = place_of_key(section, key);
    struct place address = place_of_key(section, "address");

    if (!names_vlans(section, key))
        return true;
    return REFUSE_AT(compiler, place_later(vlans, address),
                     "%s cannot have both an address (%s) and %s (%s): a routed port is in no "
                     "VLAN. To route a VLAN, give the address to [vlan N]",
                     section->name, PLACE(compiler, address), key, PLACE(compiler, vlans));
}

static bool settle_vlans(struct compiler *compiler, const struct section *section,
                         struct port_params *port)
{
    if (port->routed) {
        port->untagged_vlan = 0;
        return refuse_vlan_key(compiler, section, "untagged_vlan") &&
               refuse_vlan_key(compiler, section, "tagged_vlans");
    }
    port->tagged_vlans[port->untagged_vlan / 64] &= ~(UINT64_C(1) << port->untagged_vlan % 64);
    return true;
}

/* A mistyped name would make a port of its own, and some file systems ignore case. */
static bool check_name(struct compiler *compiler, uint16_t index)
{
    const struct section *section = port_section(compiler, index);

    for (uint16_t earlier = 0; earlier < index; earlier++) {
        struct place other = {port_section(compiler, earlier), NULL};

        if (strcasecmp(section->name, other.section->name) == 0)
            return REFUSE_AT(compiler, ((struct place){section, NULL}),
                             "port %s differs only in letter case from %s (%s)", section->name,
                             other.section->name, PLACE(compiler, other));
    }
    return true;
}

static bool settle_ethernet(struct compiler *compiler, const struct section *section,
                            struct port_draft *draft)
{
    struct port_params *port = &draft->port;

    port->host_interface = draft->device.host_interface[0] != '\0';
    port->routed = draft->addresses.count != 0 ||
                   (port->host_interface && !names_vlans(section, "untagged_vlan") &&
                    !names_vlans(section, "tagged_vlans"));
    if (!port->lanes)
        port->lanes = lanes_for(port->speed_bps, compiler->profile->lane_bps);
    return settle_vlans(compiler, section, port);
}

static bool compile_port(struct compiler *compiler, uint16_t index, struct port_draft *draft)
{
    const struct section *section = port_section(compiler, index);
    struct port_params *port = &draft->port;

    if (!check_name(compiler, index) || !draft_apply(compiler, section, draft))
        return false;
    memcpy(port->name, section->name, strlen(section->name));
    if (compiler->mode == MODE_INFINIBAND)
        settle_link(section, compiler->is_live, draft);
    else if (!settle_ethernet(compiler, section, draft))
        return false;
    memcpy(&compiler->params->ports[index], port, sizeof(*port));
    compiler->devices[index] = draft->device;
    return compiler_add_addresses(compiler, &draft->addresses, interface_of_port(index));
}

bool compile_ports(struct compiler *compiler)
{
    struct switch_params *params = compiler->params;
    uint32_t count = compiler->config->lists[SECTION_PORT].count;
    struct port_draft defaults;
    struct port_draft draft;

    if (!count)
        return REFUSE_AT(compiler, (struct place){0},
                         "the switch has no ports; add a section such as [port %s1-4]",
                         compiler->mode == MODE_ETHERNET ? "swp" : "ib");
    params->ports = compiler_allocate(compiler, count, sizeof(*params->ports));
    compiler->devices = compiler_allocate(compiler, count, sizeof(*compiler->devices));
    if (!params->ports || !compiler->devices ||
        !draft_start(compiler, SECTION_PORT, &defaults, sizeof(defaults)))
        return false;
    params->port_count = count;
    for (uint32_t index = 0; index < count; index++) {
        memcpy(&draft, &defaults, sizeof(draft));
        if (!compile_port(compiler, (uint16_t)index, &draft))
            return false;
    }
    return true;
}

bool compiler_find_port(struct compiler *compiler, const char *name, struct place place,
                        uint16_t *port)
{
    const struct switch_params *params = compiler->params;
    uint32_t index = store_index_of(compiler->config, SECTION_PORT, name);
    struct guess guess = {.typed = name};

    *port = (uint16_t)index;
    if (index != NO_ITEM)
        return true;
    for (index = 0; index < params->port_count; index++)
        guess_consider(&guess, params->ports[index].name);
    error_format(compiler->error, STATUS_BAD_INPUT, "there is no port %s", name);
    guess_append(&guess, compiler->error);
    error_append(compiler->error, "; a section [port %s] would make it", name);
    locate_error(compiler, place);
    return false;
}

static bool compile_static_mac(struct compiler *compiler, const struct section *section,
                               struct static_mac_params *entry)
{
    struct place place = place_of_key(section, "port");
    struct fdb_draft draft = {""};
    char mac[MAC_TEXT_BYTES] = "";

    memcpy(mac, section->name, MAC_TEXT_BYTES - 1);
    if (!require_keys(compiler, section) || !draft_apply(compiler, section, &draft) ||
        !mac_parse(mac, &entry->mac, compiler->error))
        return false;
    entry->vlan = (uint16_t)strtoul(section->name + MAC_TEXT_BYTES, NULL, 10);
    entry->port = NO_PORT;
    if (mac_equal(&entry->mac, &compiler->params->global.mac))
        return REFUSE_AT(compiler, ((struct place){section, NULL}),
                         "%s is the switch's own address, and cannot have a static entry", mac);
    if (!draft.port[0])
        return true;
    if (!compiler_find_port(compiler, draft.port, place, &entry->port))
        return false;

    const struct port_params *port = &compiler->params->ports[entry->port];

    return port_in_vlan(port, entry->vlan) ||
           REFUSE_AT(compiler, place, "port = %s: the entry is for VLAN %u, but the port is %s",
                     port->name, entry->vlan, port->routed ? "routed" : "not in that VLAN");
}

bool compile_static_macs(struct compiler *compiler)
{
    const struct section_list *list = &compiler->config->lists[SECTION_FDB];
    struct switch_params *params = compiler->params;

    if (list->count > params->global.mac_table_entries)
        return REFUSE_AT(compiler, place_of_switch_key(compiler, "mac_entries"),
                         "mac_entries = %u is too few for the %u [fdb] sections",
                         params->global.mac_table_entries, list->count);
    params->static_macs = compiler_allocate(compiler, list->count, sizeof(*params->static_macs));
    if (!params->static_macs)
        return false;
    params->static_mac_count = list->count;
    for (uint32_t index = 0; index < list->count; index++)
        if (!compile_static_mac(compiler, list->items[index], &params->static_macs[index]))
            return false;
    return true;
}
