/* What a manager knows of its subnet. Only the manager's thread touches it. */
#pragma once

#include "control/config/hash_index.h"
#include "control/subnet/mad.h"

#define SMP_DATA_BYTES UMAD_LEN_SMP_DATA

struct port_mask {
    uint8_t bits[32]; /* as in struct port_group */
};

/* Stands for what was last written to some place in a node; 0 if that is not known. */
typedef uint64_t digest_t;

/* What a switch is to hold. */
struct forwarding {
    uint32_t lid_count; /* whole blocks */
    uint8_t *ports;
    uint16_t *groups; /* 0, or 1 more than an index into `masks` */
    struct port_mask *masks;
    uint32_t mask_count;
    uint32_t mask_capacity;

    digest_t *port_blocks;
    digest_t *group_blocks;
    digest_t *mask_digests;
};

struct map_port {
    uint32_t peer; /* or NO_ITEM */
    uint8_t peer_port;
    uint32_t routed_peer; /* as it was when routes were last made */
    bool is_read;         /* in this sweep */
    uint8_t info[SMP_DATA_BYTES];
    digest_t pkeys;
    digest_t lanes;
};

/* A switch, or one port of an adapter. One that has gone is remembered, to keep its LID. */
struct map_node {
    uint64_t guid; /* of the port */
    char description[SMP_DATA_BYTES + 1];
    bool is_switch;
    bool has_groups;
    uint16_t pkey_capacity;
    uint16_t lid; /* that this manager has given it, or 0 */

    /* ports[0] has the LID. It is an adapter's only one, whose number is `own_port`. */
    struct map_port *ports;
    uint8_t last_port;
    uint8_t own_port;

    /* Of this sweep. */
    bool is_present;
    bool has_failed;
    bool has_switch_info;
    uint8_t switch_info[SMP_DATA_BYTES];
    uint8_t hops;
    uint8_t path[UMAD_SMP_MAX_HOPS]; /* from [1] */
    bool has_manager;                /* that answered */
    uint8_t manager_state;           /* enum manager_state */
    uint8_t manager_priority;

    struct forwarding table;
};

/* All zeros is an empty map. */
struct subnet_map {
    struct map_node *nodes;
    uint32_t count;
    uint32_t capacity;
    struct hash_index by_guid;
    uint16_t top_lid;
};

/* An index, or NO_ITEM. */
uint32_t map_find(const struct subnet_map *map, uint64_t guid);

/* Finds or adds the node, and makes it present, with no links. Nodes may move; ports do not. */
bool map_meet(struct subnet_map *map, uint64_t guid, bool is_switch, uint8_t last_port,
              uint32_t *index, struct error *error);
void map_join(struct subnet_map *map, uint32_t one, uint8_t one_port, uint32_t other,
              uint8_t other_port);

/* Makes every node absent. */
void map_start_sweep(struct subnet_map *map);

/* So that the next sweep writes all of it again. */
void map_distrust(struct map_node *node);

/* The present nodes, adapters first and then by GUID, in an array that the caller frees. */
uint32_t *map_sort(const struct subnet_map *map, uint32_t *count, struct error *error);

/* Gives each present node a LID, the one that it has if it can. One is left at 0 if none is free.
 */
bool map_assign_lids(struct subnet_map *map, struct error *error);

void map_clear(struct subnet_map *map);

static inline uint32_t port_field(const struct map_port *port, enum MAD_FIELDS field)
{
    return mad_field(port->info, field);
}
