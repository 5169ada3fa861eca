/*
 * One switch, or one port of an adapter, as a subnet manager sees it. It has no I/O and no clock,
 * and one thread owns it. Anyone there may read it. Only MADs and the calls here write it, but for
 * `counters` and the flags that its owner clears.
 */
#pragma once

#include "control/subnet/link_rate.h"
#include "control/subnet/mad.h"
#include "pipeline/infiniband/snapshot.h"
#include "pipeline/params.h"

#define NODE_DESCRIPTION_BYTES 64
#define NO_PORT_INDEX UINT8_MAX

/* What belongs to a port with a LID: an adapter's, or a switch's port 0. */
struct node_address {
    uint16_t lid; /* 0 until a manager gives one */
    uint8_t lmc;  /* it answers to 2 ^ lmc LIDs */
    uint16_t manager_lid;
    uint8_t manager_level;
    uint64_t gid_prefix;
    uint8_t subnet_timeout;
    uint64_t m_key;
    uint16_t m_key_lease_s;
    uint8_t m_key_protection;
    uint16_t m_key_violations;
};

struct managed_port {
    uint8_t index;             /* among the ports of its switch's params, or NO_PORT_INDEX */
    struct link_rate top_rate; /* how its top speed is made up; with a width of 0, as is usual */
    uint64_t speed_bps;
    uint64_t top_speed_bps; /* with which it was opened */
    bool has_carrier;       /* a sound cable, with neither end disabled */
    bool disabled;          /* by a manager */
    bool was_reset;         /* by a manager: the owner passes it on to the link, and clears it */
    uint8_t state;          /* enum link_state */

    uint8_t lane_capacity;
    uint8_t lane_count;
    uint16_t mtu_capacity_bytes;
    uint16_t mtu_bytes;
    uint8_t lane_of_level[SERVICE_LEVEL_COUNT];
    uint8_t (*lane_maps)[SERVICE_LEVEL_COUNT]; /* by the port of entry; NULL while all are alike */
    struct arbitration_params high;
    struct arbitration_params low;
    uint8_t high_limit;
    uint8_t stall_drops;
    uint64_t head_lifetime_ps;
    uint8_t error_thresholds; /* only kept */

    bool checks_pkeys_in;
    bool checks_pkeys_out;
    uint16_t pkeys[MAX_PORT_PKEYS]; /* an entry whose partition is 0 is empty */

    struct link_counters counters;         /* since the node was made */
    struct link_counters cleared;          /* what each counter had when it was last reset */
    struct link_counters cleared_extended; /* the 64-bit ones are reset apart */
};

struct switch_tables;

struct managed_node {
    uint64_t guid;
    uint64_t port_guid; /* as it is opened, a switch's own, or the next after an adapter's */
    uint64_t system_guid;
    char description[NODE_DESCRIPTION_BYTES + 1];
    bool is_switch;
    bool is_router;
    uint8_t adapter_port; /* the number that MADs have for `ports[1]`, of so many on its adapter */
    uint8_t adapter_port_count;
    uint8_t port_count;
    uint8_t pkey_capacity;
    struct managed_port *ports; /* by number, from 1; an adapter's port 0 is unused */
    struct node_address address;
    bool has_manager;
    bool has_reset_port; /* some port's `was_reset` is set; the owner clears this too */
    bool has_changed;    /* in what node_write_params, or an adapter, would read */

    struct switch_tables *tables; /* NULL in an adapter */
    uint64_t lifetime_ps;
    bool port_state_changed; /* until a manager clears it */
    uint8_t waiting_traps;
    uint32_t traps_sent;
};

/*
 * It starts with the lanes, tables of lanes, lifetimes and MTUs of `params`, whose port 0 is its
 * port 1, and without carrier, LID or routes. Refuses more than MAX_SUBNET_PORTS. Close it also
 * after a failure.
 */
bool node_open_switch(struct managed_node *node, uint64_t guid, const char *description,
                      const struct switch_params *params, struct error *error);

/* With one port, whose speed, MTU and lanes match those of the switch's port that it faces. */
bool node_open_adapter(struct managed_node *node, uint64_t guid, const char *description,
                       const struct port_params *far_port, struct error *error);

/* Gives a new switch's ports these numbers. The others up to `port_count` can carry only MADs. */
bool node_renumber_ports(struct managed_node *node, const uint8_t *numbers, uint8_t port_count,
                         struct error *error);
void node_close(struct managed_node *node);

static inline uint64_t node_port_guid(const struct managed_node *node)
{
    return node->port_guid;
}

/* What MADs call the port by which one came in. */
static inline unsigned node_local_port(const struct managed_node *node, unsigned in_port)
{
    return node->is_switch ? in_port : node->adapter_port;
}

/* A port that gains carrier, or changes its speed, is in LINK_INIT. A switch then has trap 128. */
void node_set_link(struct managed_node *node, unsigned port, bool has_carrier, uint64_t speed_bps);

/* Sets IsSM, for which there is trap 144. SMInfo and traps are only for a node with a manager. */
void node_set_manager(struct managed_node *node, bool has_manager);

/* Gives the next trap that waits, if it knows a manager's LID, to be handled as from port 0. */
bool node_take_trap(struct managed_node *node, struct mad *mad);

/* What node_handle can return, beside a port by which the MAD is to leave. */
enum {
    MAD_FOR_CLIENT = 0, /* for a manager or a tool on this node */
    MAD_DISCARDED = -1,
};

/*
 * Takes a MAD that came in by a port, or with port 0 one that a client here sends. Its agents turn
 * a request for this node into the answer, which then goes on like any other MAD.
 */
int node_handle(struct managed_node *node, unsigned in_port, struct mad *mad);

/* The port that a switch's linear table has for a LID, or NO_ROUTE. */
uint8_t node_route(const struct managed_node *node, uint16_t lid);

/* Writes what a manager sets of one port. A port that is down is written as LINK_INIT. */
void node_write_link(const struct managed_node *node, unsigned port, struct link_params *link);

/*
 * Writes all that a manager sets into params like those with which the switch was opened, and
 * replaces their LIDs, port sets and lane maps. After a failure they can only be freed.
 */
bool node_write_params(const struct managed_node *node, struct switch_params *params,
                       struct error *error);
