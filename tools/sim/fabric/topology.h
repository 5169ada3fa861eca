/*
 * The nodes and links of a fabric. topology_build writes it. After that only the network does, and
 * only the state of links.
 */
#pragma once

#include "control/fabric/spec.h"

#define NO_NODE UINT32_MAX
#define HOST_NETWORK UINT32_C(0x0a000000) /* 10.0.0.0/8 */
#define HOST_NETWORK_BITS 24

/* Hosts come first, so that a host's number is its node's. A host's port is its plane. */
struct node {
    char name[NAME_BYTES]; /* as files give it, and so the same in every plane */
    uint32_t first_end;    /* of its ports, which follow one another in `ends` */
    uint16_t port_count;
    uint8_t plane;    /* of a switch */
    uint8_t level;    /* the fewest links from a host */
    uint32_t address; /* IPv4, in the host's byte order: a host's in every plane, or a loopback */
    uint32_t subnet;  /* of a switch with hosts, whose addresses follow it port by port; else 0 */
};

/* One port, which also stands for the direction of its link that leaves it. */
struct link_end {
    uint32_t node;
    uint32_t peer; /* the other end */
    uint64_t cable_mm;
    uint64_t built_speed_bps;

    /* Alike at both ends. */
    uint64_t speed_bps;
    bool up;

    uint16_t number; /* from 1: its place among its node's, or at a site the real one */
};

struct topology {
    uint32_t host_count;
    uint32_t node_count;
    uint32_t plane_count;
    uint32_t plane_switch_count; /* each plane's switches follow one another, in the same order */
    uint32_t end_count;
    struct node *nodes;
    struct link_end *ends;
    const struct inventory *inventory; /* the spec's, whose first members are the nodes; or NULL */
};

/* Refuses one that is disconnected, or past a limit. */
struct topology *topology_build(const struct fabric_spec *spec, struct error *error);
void topology_free(struct topology *topology);

/* Of a plane's switch, or with `index` plane_switch_count, the end of them. */
static inline uint32_t topology_switch(const struct topology *topology, uint32_t plane,
                                       uint32_t index)
{
    return topology->host_count + plane * topology->plane_switch_count + index;
}

static inline uint32_t topology_peer_node(const struct topology *topology, uint32_t end)
{
    return topology->ends[topology->ends[end].peer].node;
}

/* Of a switch, the same on every port. */
struct mac topology_mac(const struct topology *topology, uint32_t node, unsigned port);

#define NODE_LABEL_BYTES (NAME_BYTES + 16)

/* A name that no other node has: "leaf3", or where there are planes, "plane1-leaf3". */
const char *topology_label(const struct topology *topology, uint32_t node,
                           char label[NODE_LABEL_BYTES]);

/*
 * One end of each chosen link, that of `first` if there is one, in an array that the caller frees.
 * Refuses a name that no node has, and a choice of nothing.
 */
uint32_t *topology_choose_links(const struct topology *topology, const struct link_choice *choice,
                                uint64_t seed, uint32_t *count, struct error *error);

/* A host, or a switch of plane 0, by its name; at a site, also by its GUID. */
bool topology_find_node(const struct topology *topology, const char *name, uint32_t *node,
                        struct error *error);

/* Reads a command line's 'leaf0 spine3' or 'host5 plane=1'. */
bool link_choice_parse(const char *text, struct link_choice *choice, struct error *error);

/* For an EVENT_SPEED. */
uint64_t link_speed_after(const struct event_spec *event, const struct link_end *end);
