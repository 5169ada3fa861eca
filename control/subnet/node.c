/* A node's life, its links, and the traps that tell of them. */
#include <stdio.h>
#include <stdlib.h>

#include "control/subnet/agents.h"

#define SWITCH_PKEY_CAPACITY 32
#define DEFAULT_GID_PREFIX UINT64_C(0xfe80000000000000)

enum {
    NOTICE_URGENT = 1,
    NOTICE_INFORMATION = 4,
};

static void open_port(struct managed_port *port, const struct port_params *params)
{
    const struct link_params *link = &params->link;
    uint64_t speed_bps = params->design_speed_bps ? params->design_speed_bps : params->speed_bps;

    *port = (struct managed_port){
        .speed_bps = speed_bps,
        .top_speed_bps = speed_bps,
        .state = LINK_DOWN,
        .lane_capacity = link->lane_count,
        .lane_count = link->lane_count,
        .mtu_capacity_bytes = (uint16_t)params->mtu_bytes,
        .mtu_bytes = (uint16_t)params->mtu_bytes,
        .high = link->high,
        .low = link->low,
        .high_limit = link->high_limit,
        .stall_drops = link->stall_drops,
        .head_lifetime_ps = link->head_lifetime_ps,
        .pkeys = {DEFAULT_PKEY},
    };
    memcpy(port->lane_of_level, link->lane_of_level, SERVICE_LEVEL_COUNT);
}

static bool open_node(struct managed_node *node, uint64_t guid, const char *description,
                      const struct port_params *ports, uint32_t port_count, struct error *error)
{
    *node = (struct managed_node){.guid = guid,
                                  .port_guid = guid,
                                  .system_guid = guid,
                                  .address.gid_prefix = DEFAULT_GID_PREFIX};
    (void)snprintf(node->description, sizeof(node->description), "%s", description);
    if (!port_count || port_count > MAX_SUBNET_PORTS)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s has %u ports, but a subnet manager can only address 1 to %u of a switch",
                    description, port_count, MAX_SUBNET_PORTS);
    node->ports = calloc(port_count + 1, sizeof(*node->ports));
    if (!node->ports)
        return FAIL_NO_MEMORY(error);
    node->port_count = (uint8_t)port_count;
    for (unsigned port = 0; port <= port_count; port++) {
        open_port(&node->ports[port], &ports[port ? port - 1 : 0]);
        node->ports[port].index = port ? (uint8_t)(port - 1) : NO_PORT_INDEX;
    }
    return true;
}

bool node_open_switch(struct managed_node *node, uint64_t guid, const char *description,
                      const struct switch_params *params, struct error *error)
{
    if (!open_node(node, guid, description, params->ports, params->port_count, error))
        return false;
    node->is_switch = true;
    node->pkey_capacity = SWITCH_PKEY_CAPACITY;
    node->lifetime_ps = params->global.infiniband.lifetime_ps;
    node->ports[0].state = LINK_ACTIVE;
    node->ports[0].has_carrier = true;
    /* Every path to the switch ends here, so this port must not be what limits it. */
    node->ports[0].mtu_bytes = node->ports[0].mtu_capacity_bytes = MAX_INFINIBAND_MTU_BYTES;
    node->tables = calloc(1, sizeof(*node->tables));
    return node->tables || FAIL_NO_MEMORY(error);
}

bool node_open_adapter(struct managed_node *node, uint64_t guid, const char *description,
                       const struct port_params *far_port, struct error *error)
{
    if (!open_node(node, guid, description, far_port, 1, error))
        return false;
    node->port_guid++;
    node->adapter_port = node->adapter_port_count = 1;
    node->pkey_capacity = MAX_PORT_PKEYS;
    node->ports[1].stall_drops = 0;
    node->ports[1].head_lifetime_ps = 0;
    return true;
}

bool node_renumber_ports(struct managed_node *node, const uint8_t *numbers, uint8_t port_count,
                         struct error *error)
{
    struct managed_port *ports = calloc(port_count + 1U, sizeof(*ports));

    if (!ports)
        return FAIL_NO_MEMORY(error);
    for (unsigned number = 0; number <= port_count; number++) {
        ports[number] = node->ports[number != 0];
        ports[number].index = NO_PORT_INDEX;
    }
    for (unsigned index = 0; index < node->port_count; index++)
        ports[numbers[index]] = node->ports[index + 1];
    free(node->ports);
    node->ports = ports;
    node->port_count = port_count;
    return true;
}

void node_close(struct managed_node *node)
{
    for (unsigned port = 0; node->ports && port <= node->port_count; port++)
        free(node->ports[port].lane_maps);
    if (node->tables) {
        free(node->tables->port_of_lid);
        free(node->tables->group_of_lid);
        free(node->tables->groups);
        free(node->tables->multicast);
    }
    free(node->tables);
    free(node->ports);
    *node = (struct managed_node){0};
}

struct managed_port *node_find_port(const struct managed_node *node, uint32_t number)
{
    if (number > node->port_count && (node->is_switch || number != node->adapter_port))
        return NULL;
    return &node->ports[node->is_switch ? number : 1];
}

void node_set_link(struct managed_node *node, unsigned number, bool has_carrier, uint64_t speed_bps)
{
    struct managed_port *port = &node->ports[number];
    bool retrains = has_carrier && port->speed_bps != speed_bps;

    port->speed_bps = speed_bps;
    has_carrier &= !port->disabled;
    if (port->has_carrier == has_carrier && !(has_carrier && retrains))
        return;
    port->counters.link_downs += port->has_carrier && !has_carrier;
    port->has_carrier = has_carrier;
    port->state = has_carrier ? LINK_INIT : LINK_DOWN;
    node->has_changed = true;
    if (node->is_switch) {
        node->port_state_changed = true;
        node->waiting_traps |= TRAP_LINK_CHANGED;
    }
}

void node_set_manager(struct managed_node *node, bool has_manager)
{
    if (node->has_manager != has_manager)
        node->waiting_traps |= TRAP_CAPABILITIES_CHANGED;
    node->has_manager = has_manager;
}

uint32_t node_capabilities(const struct managed_node *node)
{
    return CAPABLE_TRAPS | CAPABLE_LEVEL_MAP | CAPABLE_SYSTEM_GUID | CAPABLE_EXTENDED_SPEEDS |
           CAPABLE_SECOND_MASK | CAPABLE_MASK_NOTICE |
           (node->is_switch ? CAPABLE_MULTICAST_TOP : 0) |
           (node->has_manager ? CAPABLE_IS_MANAGER : 0);
}

bool node_take_trap(struct managed_node *node, struct mad *mad)
{
    uint16_t lid = node->address.lid;
    bool is_link = node->waiting_traps & TRAP_LINK_CHANGED;
    uint8_t *notice = mad->smp.data;

    if (!lid || !node->address.manager_lid)
        node->waiting_traps = 0; /* the first sweep will see it all */
    if (!node->waiting_traps)
        return false;
    node->waiting_traps &= ~(is_link ? TRAP_LINK_CHANGED : TRAP_CAPABILITIES_CHANGED);
    *mad = (struct mad){.dlid = node->address.manager_lid};
    mad->header = (struct umad_hdr){
        .base_version = UMAD_BASE_VERSION,
        .mgmt_class = UMAD_CLASS_SUBN_LID_ROUTED,
        .class_version = 1,
        .method = UMAD_METHOD_TRAP,
        .tid = htobe64((uint32_t)lid << 16 | (uint16_t)++node->traps_sent),
        .attr_id = htobe16(UMAD_ATTR_NOTICE),
    };
    mad->smp.mkey = htobe64(node->address.m_key);
    mad_set_field(notice, 0, IB_NOTICE_IS_GENERIC_F, 1);
    mad_set_field(notice, 0, IB_NOTICE_TYPE_F, is_link ? NOTICE_URGENT : NOTICE_INFORMATION);
    mad_set_field(notice, 0, IB_NOTICE_PRODUCER_F, node->is_switch ? IB_NODE_SWITCH : IB_NODE_CA);
    mad_set_field(notice, 0, IB_NOTICE_TRAP_NUMBER_F,
                  is_link ? UMAD_SM_LINK_STATE_CHANGED_TRAP : UMAD_SM_LOCAL_CHANGES_TRAP);
    mad_set_field(notice, 0, IB_NOTICE_ISSUER_LID_F, lid);
    mad_set_field(notice, 0, is_link ? IB_NOTICE_DATA_LID_F : IB_NOTICE_DATA_144_LID_F, lid);
    if (!is_link)
        mad_set_field(notice, 0, IB_NOTICE_DATA_144_CAPMASK_F, node_capabilities(node));
    return true;
}

uint8_t lifetime_code(uint64_t lifetime_ps)
{
    uint8_t code = lifetime_ps ? 0 : LIFETIME_CODE_NONE;

    while (code < LIFETIME_CODE_NONE - 1 && LIFETIME_UNIT_PS << code < lifetime_ps)
        code++;
    return code;
}

void lifetime_set_code(uint64_t *lifetime_ps, unsigned code)
{
    if (code != lifetime_code(*lifetime_ps))
        *lifetime_ps = code < LIFETIME_CODE_NONE ? LIFETIME_UNIT_PS << code : 0;
}
