/* Follows every way that packets can take to one address after another. One thread owns it. */
#pragma once

#include "tools/sim/fabric/routing_table.h"

#define NO_END UINT32_MAX

/* An IPv4 address, or one of a host's LIDs. */
struct destination {
    uint32_t address;
    uint32_t host;
};

struct subnets;

/* How one plane forwards. Its maker owns the arrays. */
struct plane_routes {
    const struct topology *topology;
    uint32_t plane;
    const struct route_table *tables;       /* by switch of the plane */
    const bool *is_open;                    /* by end: whether its link carries data */
    const struct destination *destinations; /* by rising address, of the hosts whose link is open */
    uint32_t destination_count;
    const struct subnets *subnets; /* to say why a table has no port; NULL in Ethernet */
};

/* One switch of the plane. */
struct visit {
    uint32_t host_count; /* whose links are open */
    uint32_t hosts[2];   /* the first of them */

    /* For the destination at hand. */
    const struct next_hop *hops;
    uint32_t hop_count;
    uint32_t source;    /* a host whose packets can come here, or NO_NODE */
    bool can_fail;      /* some way on from here never arrives */
    uint32_t fault_end; /* the first link of that way, or NO_END if it has no open one */

    uint32_t next_run;
    uint32_t next_hop;
    bool is_on_way;
};

struct paths {
    const struct plane_routes *routes;
    uint32_t first_switch; /* as a node */
    struct visit *visits;
    uint32_t *way;

    const struct destination *destination; /* at hand */
    bool repeats; /* between switches, its ways are those of the one before */
    bool was_delivered;
};

/* Close it also after a failure. */
bool paths_open(struct paths *paths, const struct plane_routes *routes, struct error *error);
void paths_close(struct paths *paths);

/* Goes on to the first destination, or the next. After the last it is false, and starts anew. */
bool paths_advance(struct paths *paths);

static inline uint32_t paths_end_of(const struct paths *paths, uint32_t index, uint32_t hop)
{
    return paths->routes->topology->nodes[paths->first_switch + index].first_end +
           paths->visits[index].hops[hop].port;
}

/* The switch, by index, to which an open link leads; or NO_NODE. */
static inline uint32_t paths_switch_after(const struct paths *paths, uint32_t end)
{
    uint32_t peer = topology_peer_node(paths->routes->topology, end);

    return paths->routes->is_open[end] && peer >= paths->first_switch ? peer - paths->first_switch
                                                                      : NO_NODE;
}

/* One of the switch's own hosts that is not the destination, or NO_NODE. */
static inline uint32_t paths_sender_at(const struct paths *paths, uint32_t index)
{
    const struct visit *visit = &paths->visits[index];
    uint32_t rank = visit->host_count && visit->hosts[0] == paths->destination->host;

    return rank < visit->host_count ? visit->hosts[rank] : NO_NODE;
}

static inline uint32_t host_end(const struct plane_routes *routes, uint32_t host)
{
    return routes->topology->nodes[host].first_end + routes->plane;
}
