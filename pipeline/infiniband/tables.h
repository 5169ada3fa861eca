/* The InfiniBand part of a plan. plan_build writes it; after that any thread may read it. */
#pragma once

#include "pipeline/params.h"

#define NO_PORT_SET UINT16_MAX

/* The port set of each LID, from the first of its kind up to the highest that has one. */
struct lid_table {
    uint16_t *sets;
    uint32_t count;
};

struct infiniband_tables {
    struct lid_table unicast;
    struct lid_table multicast;

    /* By egress and then ingress port, with NULL at either level for the port's own; or NULL. */
    const uint8_t ***lane_maps;
};

/* Returns false without memory. Either way the tables must be freed. */
bool infiniband_tables_build(struct infiniband_tables *tables, const struct switch_params *params);
void infiniband_tables_free(struct infiniband_tables *tables, const struct switch_params *params);

/* As params_check, for what only this mode has. */
bool infiniband_params_check(const struct switch_params *params, struct error *error);

static inline uint16_t lid_table_find(const struct lid_table *table, uint32_t index)
{
    return index < table->count ? table->sets[index] : NO_PORT_SET;
}

/* Whether a node that holds the port's keys may send a packet with this one, or receive it. */
bool pkey_may_enter(const struct link_params *port, uint16_t pkey);
bool pkey_may_leave(const struct link_params *port, uint16_t pkey);
