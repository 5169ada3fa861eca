/*
 * What subnet managers are told, as plain numbers. The configuration compiler writes it, and after
 * that anyone may read it.
 */
#pragma once

#include "control/config/values_infiniband.h"

#define MAX_MANAGER_PRIORITY 15
#define MAX_MANAGERS 64 /* of one subnet */
#define MAX_PARTITIONS MAX_PORT_PKEYS
#define DEFAULT_PARTITION PKEY_PARTITION_MASK
#define MANAGER_NEVER UINT64_MAX

enum routing_engine {
    ENGINE_AUTO,
    ENGINE_MIN_HOP,
    ENGINE_UP_DOWN,
    ENGINE_FAT_TREE,
    ENGINE_TABLES, /* of a manager that is given them */
};

static inline const char *routing_engine_name(enum routing_engine engine)
{
    static const char *const names[] = {"auto", "min-hop", "up-down", "fat-tree", "tables"};

    return names[engine];
}

/* The members are text for node_list_has, or NULL for none. A node in both lists is full. */
struct partition_params {
    char name[NAME_BYTES];
    uint16_t number; /* the P_Key without its top bit */
    char *place;     /* for messages */
    char *full;
    char *limited;
};

struct manager_params {
    char node[NAME_BYTES]; /* in a fabric; empty where the runner is to choose */
    char *place;           /* for messages */
    uint64_t start_ps;     /* in a fabric */
    uint64_t stop_ps;      /* or MANAGER_NEVER */
    uint8_t priority;

    uint8_t engine;  /* enum routing_engine */
    char *roots;     /* for node_list_has; or NULL, to work them out */
    uint8_t balance; /* BALANCE_ADAPTIVE gives LIDs groups of ports, and BALANCE_HASH none */

    uint64_t sweep_interval_ps; /* 0 sweeps only for a trap */
    uint64_t poll_interval_ps;
    uint8_t poll_retries;
    uint64_t timeout_ps; /* of each try at a request */

    /* Where these say nothing, ports keep what they have. */
    struct level_map level_map;
    struct arbitration_params high;
    struct arbitration_params low;
    uint8_t high_limit; /* goes with the tables */
};

/* The managers of one subnet, and the partitions on which they agree. */
struct subnet_params {
    struct manager_params *managers;
    uint32_t manager_count;
    struct partition_params *partitions; /* none, or the default one first */
    uint32_t partition_count;
};

struct config;

/* Of a configuration that compiles. Clear `subnet` whatever the outcome. */
bool config_compile_subnet(const struct config *config, struct subnet_params *subnet,
                           struct error *error);
void subnet_params_clear(struct subnet_params *subnet);

/* NULL if there is none of that name. */
const struct partition_params *subnet_find_partition(const struct subnet_params *subnet,
                                                     const char *name);
