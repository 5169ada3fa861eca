/* One switch's routes, in few bytes: runs of addresses, and the groups of ports that they share. */
#pragma once

#include "control/config/hash_index.h"
#include "tools/sim/fabric/topology.h"

#define NO_GROUP UINT32_MAX

struct next_hop {
    uint16_t port;
    uint16_t weight;
};

/* It lasts until the next one begins. */
struct address_run {
    uint32_t first_address;
    uint32_t group; /* or NO_GROUP, for no route */
};

struct hop_group {
    uint32_t first_hop;
    uint32_t hop_count;
};

/* All zeros is an empty table. */
struct route_table {
    struct address_run *runs;
    struct hop_group *groups;
    struct next_hop *hops;
    uint32_t run_count, run_room;
    uint32_t group_count, group_room;
    uint32_t hop_count, hop_room;
    struct hash_index group_index;
};

/* In rising order of address. With no hops, the addresses from here on have no route. */
bool route_table_add(struct route_table *table, uint32_t first_address, const struct next_hop *hops,
                     uint32_t hop_count, struct error *error);

bool route_table_equal(const struct route_table *a, const struct route_table *b);
void route_table_free(struct route_table *table);

/* Writes the routes unless `routes` is NULL, and returns how many. No host is past `last_address`.
 */
uint32_t route_table_write_routes(const struct route_table *table, uint32_t last_address,
                                  struct route_params *routes);

/* The smallest whole weights in the ratio of these shares, or else weights in hundredths. */
void weigh_hops(struct next_hop *hops, const double *shares, uint32_t count);
