/* Subnets in memory with managers on them, and checks that read only the nodes' own tables. */
#pragma once

#include "control/subnet/manager/manager.h"
#include "control/subnet/subnet.h"
#include "pipeline/base/random.h"
#include "test/support/unit.h"

#define RIG_NODES 200
#define RIG_PORTS 24
#define RIG_MANAGERS 4
#define NO_HOPS UINT32_MAX

struct rig;

struct rig_manager {
    struct rig *rig;
    uint32_t node;
    struct manager *manager;
    struct subnet_params params;
    struct mad_client client;
    struct sweep_record sweep; /* the last */
    unsigned sweep_count;
    uint64_t master_since_ps;
};

struct rig {
    struct subnet *subnet;
    struct switch_params *params;
    uint32_t count;
    uint8_t used_ports[RIG_NODES];
    struct rig_manager managers[RIG_MANAGERS];
    unsigned manager_count;
    uint64_t now_ps;
    uint64_t guid_seed; /* if not 0, GUIDs are in no order */
    unsigned loss_percent;
    unsigned garble_percent; /* of what a manager receives has a byte of its data changed */
    uint64_t sent;

    /* This link comes up when `sent` has come to so many, unless that is 0. */
    uint64_t late_link_at;
    struct subnet_port late_link;
};

struct rig *rig_create(void);
void rig_free(struct rig *rig);

/* They are called "switch3" and "host7", by their numbers among all nodes. */
uint32_t rig_add_switch(struct rig *rig);
uint32_t rig_add_host(struct rig *rig, uint32_t on_switch);
struct subnet_port rig_join(struct rig *rig, uint32_t one, uint32_t other);
void rig_set_link(struct rig *rig, struct subnet_port end, bool up);

/* Leaves, then spines, then hosts. A leaf's first ports go to the spines. */
void rig_add_leaf_spine(struct rig *rig, unsigned leaves, unsigned spines, unsigned hosts_per_leaf);

/* `text` follows a [manager] header. */
struct rig_manager *rig_start(struct rig *rig, uint32_t node, const char *text);
void rig_change(struct rig_manager *manager, const char *text);
void rig_stop(struct rig_manager *manager);
void rig_run(struct rig *rig, uint64_t duration_ps);

static inline struct managed_node *rig_node(const struct rig *rig, uint32_t node)
{
    return subnet_node(rig->subnet, node);
}

static inline uint16_t rig_lid(const struct rig *rig, uint32_t node)
{
    return rig_node(rig, node)->address.lid;
}

/* The node beyond a port whose link is up, or NO_SUBNET_NODE. */
uint32_t rig_peer(const struct rig *rig, uint32_t node, unsigned port);

/* By the linear tables, over active links; or NO_HOPS. Adds to `uses`, unless that is NULL. */
uint32_t rig_hops(const struct rig *rig, uint32_t from, uint32_t to,
                  unsigned uses[RIG_NODES][RIG_PORTS + 1]);

/* The fewest links to `to` from each node, by a search of the cables. */
void rig_distances(const struct rig *rig, uint32_t to, uint32_t distances[RIG_NODES]);

/* Of all ordered pairs of nodes, those that cables connect and the tables do not. */
unsigned rig_unreachable_pairs(const struct rig *rig);

/* What any choice among the ports that the pipelines would be given can do, from host to host. */
struct path_survey {
    bool has_credit_loop;
    bool has_dead_end;
    bool has_long_path;  /* longer than the cables need */
    unsigned most_ports; /* of any LID */
};

struct path_survey rig_survey(const struct rig *rig);
