#include "pipeline/infiniband/tables.h"

#include <stdlib.h>

static bool build_lid_table(struct lid_table *table, const struct switch_params *params,
                            bool multicast)
{
    uint32_t base = multicast ? FIRST_MULTICAST_LID : 0;

    for (uint32_t run = 0; run < params->lid_count; run++)
        if (lid_is_multicast(params->lids[run].first_lid) == multicast)
            table->count = params->lids[run].last_lid + 1U - base;
    table->sets = malloc((table->count + 1) * sizeof(*table->sets));
    if (!table->sets)
        return false;
    for (uint32_t index = 0; index < table->count; index++)
        table->sets[index] = NO_PORT_SET;
    for (const struct lid_params *run = params->lids; run != params->lids + params->lid_count;
         run++)
        if (lid_is_multicast(run->first_lid) == multicast)
            for (uint32_t lid = run->first_lid; lid <= run->last_lid; lid++)
                table->sets[lid - base] = run->port_set;
    return true;
}

static bool index_lane_maps(struct infiniband_tables *tables, const struct switch_params *params)
{
    if (!params->lane_map_count)
        return true;
    tables->lane_maps = calloc(params->port_count, sizeof(*tables->lane_maps));
    for (uint32_t index = 0; tables->lane_maps && index < params->lane_map_count; index++) {
        const struct lane_map_params *map = &params->lane_maps[index];
        const uint8_t ***row = &tables->lane_maps[map->out_port];

        if (!*row)
            *row = calloc(params->port_count, sizeof(**row));
        if (!*row)
            return false;
        (*row)[map->in_port] = map->lane_of_level;
    }
    return tables->lane_maps != NULL;
}

bool infiniband_tables_build(struct infiniband_tables *tables, const struct switch_params *params)
{
    return build_lid_table(&tables->unicast, params, false) &&
           build_lid_table(&tables->multicast, params, true) && index_lane_maps(tables, params);
}

void infiniband_tables_free(struct infiniband_tables *tables, const struct switch_params *params)
{
    for (uint32_t port = 0; tables->lane_maps && port < params->port_count; port++)
        free(tables->lane_maps[port]);
    free(tables->lane_maps);
    free(tables->unicast.sets);
    free(tables->multicast.sets);
}

static bool holds_key(const struct link_params *port, uint16_t pkey, bool as_full_member)
{
    uint16_t mask = as_full_member ? UINT16_MAX : PKEY_PARTITION_MASK;
    uint16_t wanted = (pkey | PKEY_FULL_MEMBER) & mask;

    if (!(pkey & PKEY_PARTITION_MASK))
        return false;
    for (unsigned index = 0; index < port->pkey_count; index++)
        if ((port->pkeys[index] & mask) == wanted)
            return true;
    return false;
}

/* A limited member may not pass itself off as a full one. */
bool pkey_may_enter(const struct link_params *port, uint16_t pkey)
{
    return holds_key(port, pkey, pkey & PKEY_FULL_MEMBER);
}

bool pkey_may_leave(const struct link_params *port, uint16_t pkey)
{
    return holds_key(port, pkey, !(pkey & PKEY_FULL_MEMBER));
}
