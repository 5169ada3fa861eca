#include "pipeline/infiniband/tables.h"
#include "pipeline/params_rules.h"

static bool check_buffer(uint32_t buffer_bytes, uint32_t mtu_bytes, struct error *error)
{
    return RANGE(buffer_bytes, mtu_bytes + INFINIBAND_OVERHEAD_BYTES, MAX_LANE_BUFFER_BYTES) &&
           HOLDS(buffer_bytes % BLOCK_BYTES == 0);
}

static bool check_arbitration(const struct arbitration_params *table, struct error *error)
{
    bool sound = AT_MOST(table->count, MAX_ARBITRATION_ENTRIES);

    for (unsigned entry = 0; sound && entry < table->count; entry++)
        sound = AT_MOST(table->entries[entry].lane, MAX_DATA_LANES - 1);
    return sound;
}

static bool check_levels(const uint8_t lane_of_level[SERVICE_LEVEL_COUNT], struct error *error)
{
    bool sound = true;

    for (unsigned level = 0; sound && level < SERVICE_LEVEL_COUNT; level++)
        sound = AT_MOST(lane_of_level[level], MANAGEMENT_LANE);
    return sound;
}

static bool check_link(const struct port_params *port, struct error *error)
{
    const struct link_params *link = &port->link;
    bool sound =
        RANGE(port->mtu_bytes, MIN_INFINIBAND_MTU_BYTES, MAX_INFINIBAND_MTU_BYTES) &&
        HOLDS(!port->routed && !port->host_interface) &&
        RANGE(link->lane_count, 1, MAX_DATA_LANES) && RANGE(link->state, LINK_INIT, LINK_ACTIVE) &&
        AT_MOST(link->management_packets, MAX_MANAGEMENT_PACKETS) &&
        AT_MOST(link->update_period_ps, MAX_DURATION_PS) &&

        AT_MOST(link->head_lifetime_ps, MAX_DURATION_PS) &&
        AT_MOST(link->pkey_count, MAX_PORT_PKEYS) && check_levels(link->lane_of_level, error) &&
        check_arbitration(&link->high, error) && check_arbitration(&link->low, error);

    for (unsigned lane = 0; sound && lane < link->lane_count; lane++)
        sound = check_watch(&link->lanes[lane].watch, error) &&
                check_buffer(link->lanes[lane].buffer_bytes, port->mtu_bytes, error) &&
                check_buffer(link->lanes[lane].far_buffer_bytes, port->mtu_bytes, error);
    return sound;
}

static bool check_port_set(const struct switch_params *params, const struct port_set_params *set,
                           struct error *error)
{
    bool is_member[MAX_PORTS] = {0};
    bool sound =
        RANGE(set->member_count, 1, params->port_count) &&
        AT_MOST((uint64_t)set->first_member + set->member_count, params->set_member_count) &&
        HOLDS(set->balance == BALANCE_HASH || set->balance == BALANCE_ADAPTIVE) &&
        HOLDS(set->eligible == ELIGIBLE_ALL || set->eligible == ELIGIBLE_MARKED);

    for (unsigned member = 0; sound && member < set->member_count; member++) {
        uint16_t port = params->set_members[set->first_member + member];

        sound = HOLDS(port < params->port_count && !is_member[port]);
        if (sound)
            is_member[port] = true;
    }
    return sound;
}

static bool check_tables(const struct switch_params *params, struct error *error)
{
    bool sound = AT_MOST(params->port_set_count, NO_PORT_SET);

    for (uint32_t i = 0; sound && i < params->port_set_count; i++)
        sound = check_port_set(params, &params->port_sets[i], error);
    for (uint32_t i = 0; sound && i < params->lid_count; i++) {
        const struct lid_params *run = &params->lids[i];

        sound = RANGE(run->first_lid, i ? run[-1].last_lid + 1U : 1, run->last_lid) &&
                AT_MOST(run->last_lid, PERMISSIVE_LID - 1) &&
                HOLDS(lid_is_multicast(run->first_lid) == lid_is_multicast(run->last_lid)) &&
                HOLDS(run->port_set < params->port_set_count);
    }
    for (uint32_t i = 0; sound && i < params->lane_map_count; i++) {
        const struct lane_map_params *map = &params->lane_maps[i];

        sound = HOLDS(map->in_port < params->port_count && map->out_port < params->port_count) &&
                check_levels(map->lane_of_level, error);
    }
    return sound;
}

bool infiniband_params_check(const struct switch_params *params, struct error *error)
{
    const struct global_params *global = &params->global;
    const struct infiniband_params *own = &global->infiniband;

    if (!HOLDS(global->cell_bytes == BLOCK_BYTES && global->pool_count == 0) ||
        !HOLDS(!params->vlan_interface_count && !params->address_count && !params->neighbor_count &&
               !params->static_mac_count) ||
        !HOLDS(!params->path_count && !params->ecmp_count && !params->route_count &&
               !params->program_bytes) ||
        !AT_MOST(own->lifetime_ps, MAX_DURATION_PS) ||
        !AT_MOST(own->lid, FIRST_MULTICAST_LID - 1) ||
        !AT_MOST(own->fecn_threshold, MAX_FECN_THRESHOLD))
        return false;
    for (uint32_t port = 0; port < params->port_count; port++) {
        if (!check_link(&params->ports[port], error)) {
            error_prepend(error, "port %u: ", port);
            return false;
        }
    }
    return check_tables(params, error);
}
