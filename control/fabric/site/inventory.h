/*
 * A real site's nodes, cables and forwarding tables, as its own tools listed them. inventory_load
 * writes it, and after that anyone may read it.
 */
#pragma once

#include "control/config/config.h"
#include "control/config/hash_index.h"
#include "control/subnet/link_rate.h"

#define SITE_TEXT_BYTES 65 /* a NodeDescription, with a NUL */
#define NO_MEMBER UINT32_MAX

/* A line of a file. All zeros is none. */
struct mention {
    const char *path;
    uint32_t line;
};

/* What several lines may say, and must agree on. Its value is 0 until one does. */
struct fact {
    uint64_t value;
    struct mention from;
};

enum site_kind {
    SITE_SWITCH = 1,
    SITE_ADAPTER,
    SITE_ROUTER,
};

enum site_speed {
    SITE_SDR = 1,
    SITE_DDR,
    SITE_QDR,
    SITE_FDR10,
    SITE_FDR,
    SITE_EDR,
    SITE_HDR,
    SITE_NDR,
    SITE_XDR,
    SITE_SPEED_END,
};

/* A node and one of its ports, in one number that is never 0. */
typedef uint32_t site_end_t;

#define SITE_END(node, port) (((site_end_t)(node) + 1) << 8 | (port))
#define SITE_END_NODE(end) ((uint32_t)((end) >> 8) - 1)
#define SITE_END_PORT(end) ((uint8_t)(end))

struct site_port {
    struct fact peer;  /* site_end_t */
    struct fact width; /* alike at both ends, like the speed */
    struct fact speed; /* enum site_speed */

    /* Of a switch's port 0, and of the ports of other nodes. */
    struct fact guid;
    struct fact lid;
    struct fact lid_count; /* 2 ^ LMC */
    uint32_t member;       /* or NO_MEMBER */
};

struct site_node {
    char id[SITE_TEXT_BYTES];          /* by which the file's other lines name it */
    char description[SITE_TEXT_BYTES]; /* its own */
    char label[SITE_TEXT_BYTES];       /* as its neighbors' lines have it: after --node-name-map */
    struct mention named;              /* first */
    struct mention described;          /* by a record of its own */
    struct fact kind;                  /* enum site_kind */
    struct fact guid;
    uint64_t system_guid;
    uint32_t device_id;

    uint8_t port_count;
    struct site_port *ports; /* by number, from 0 */

    uint8_t *routes; /* a port for each LID, or NO_ROUTE; NULL without a table */
    uint32_t route_count;
};

/* What has a LID: a switch, or one cabled port of another node. */
struct site_member {
    site_end_t end;
    char name[NAME_BYTES]; /* no two are alike */
};

struct inventory {
    char *path;
    char *tables_path; /* or NULL */
    struct site_node *nodes;
    uint32_t node_count;

    /* Hosts, then switches, then what runs no job: aggregation nodes and routers. */
    struct site_member *members;
    uint32_t host_count;
    uint32_t switch_count;
    uint32_t member_count;

    struct hash_index by_id;
    struct hash_index by_port_guid;
    site_end_t *owner_of_lid;
};

/* `tables_path` and `warnings` may be NULL. Errors have the files' own places. */
struct inventory *inventory_load(const char *path, const char *tables_path,
                                 const struct warning_sink *warnings, struct error *error);
void inventory_free(struct inventory *inventory);

static inline struct site_node *site_node_at(const struct inventory *inventory, site_end_t end)
{
    return &inventory->nodes[SITE_END_NODE(end)];
}

static inline struct site_port *site_port_at(const struct inventory *inventory, site_end_t end)
{
    return &site_node_at(inventory, end)->ports[SITE_END_PORT(end)];
}

/* The member that a port belongs to, or NO_MEMBER. */
static inline uint32_t site_member_at(const struct inventory *inventory, site_end_t end)
{
    const struct site_node *node = site_node_at(inventory, end);

    return node->ports[node->kind.value == SITE_SWITCH ? 0 : SITE_END_PORT(end)].member;
}

/* The port with that GUID, or 0. */
site_end_t inventory_find_guid(const struct inventory *inventory, uint64_t guid);

/* By its name, or its port's GUID as 0x..., S-... or H-...; or NO_MEMBER. */
uint32_t inventory_find_member(const struct inventory *inventory, const char *text);

/* Says that there is none, with the nearest name. Returns false. */
bool inventory_refuse_name(const struct inventory *inventory, const char *text,
                           struct error *error);

/* Turns a list of hosts' names, machines, GUIDs and numbers into numbers. The caller frees it. */
char *inventory_number_hosts(const struct inventory *inventory, const char *list,
                             struct error *error);

/* Turns a list of hosts, or of switches, into one of GUIDs for node_list_has. The caller frees it.
 */
char *inventory_list_guids(const struct inventory *inventory, const char *list, bool of_switches,
                           struct error *error);

/* Such as "NDR". */
const char *site_speed_name(enum site_speed speed);

/* What the port's link carries. `unknown_bps` is for four wires whose speed the file lacks. */
uint64_t site_port_bps(const struct site_port *port, uint64_t unknown_bps);

/* With a width of 0 if the file lacks the speed. */
struct link_rate site_port_rate(const struct site_port *port);
