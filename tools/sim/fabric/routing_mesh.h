/*
 * The switches of one plane, without the hosts and with parallel links bundled, and the ways across
 * them. Switches are counted from 0 here. Every plane is built alike, so one mesh serves them all.
 */
#pragma once

#include "tools/sim/fabric/topology.h"

/* The links from one switch to one other. */
struct bundle {
    uint32_t peer;
    uint32_t first_port; /* in the mesh's `ports` */
    uint16_t port_count;
    uint64_t slowest_bps;
    uint64_t longest_mm;
};

/* Read-only once it is built. */
struct mesh {
    uint32_t switch_count;
    uint32_t bundle_count;
    uint32_t leaf_count;
    uint32_t *first_bundles; /* of each switch, in order of peer, and then the end of them */
    struct bundle *bundles;
    uint16_t *ports;
    double *built_bps; /* of each bundle */
    uint32_t *leaves;  /* the switches with hosts, in order of address */
};

/* Starts from all zeros, and must be freed after a failure too. False if memory runs out. */
bool mesh_build(struct mesh *mesh, const struct topology *topology);
void mesh_free(struct mesh *mesh);

/* What each bundle of the plane carries now. */
void mesh_read_speeds(const struct mesh *mesh, const struct topology *topology, uint32_t plane,
                      double *speeds_bps);

/*
 * Twins are leaves in a row that are joined alike to the same switches. One survey does for them
 * all, which keeps a large fabric quick. Returns the index in `leaves` after this leaf's last twin.
 */
uint32_t mesh_end_of_twins(const struct mesh *mesh, const double *speeds_bps, uint32_t leaf);

#define NO_WAY (UINT32_MAX - 1)

struct standing {
    uint32_t hops;       /* or NO_WAY */
    double capacity_bps; /* toward the destination */
    double health;       /* the share of that, as built, that is left */
};

/*
 * Where every switch stands in relation to one leaf. Routes are the shortest paths. In the drawn
 * topologies those go up and then down whenever any path does, since one that turns again is
 * longer.
 */
struct survey {
    const double *speeds_bps;
    struct standing *standings;
    uint32_t *order; /* those with a route, the nearest first */
    uint32_t count;
};

/* As a mesh's. */
bool survey_init(struct survey *survey, const struct mesh *mesh);
void survey_free(struct survey *survey);

void survey_find_routes(struct survey *survey, const struct mesh *mesh, const double *speeds_bps,
                        uint32_t destination);

/* Then this. `built` is of the same leaf or a twin as built, or NULL if this survey is that. */
void survey_find_capacities(struct survey *survey, const struct mesh *mesh,
                            const struct survey *built);

/* Last, gives the destination the standing that it has in relation to its twins. */
static inline void survey_stand_for_twins(struct survey *survey, uint32_t twin)
{
    survey->standings[survey->order[0]] = survey->standings[twin];
}

static inline bool survey_is_next_hop(const struct survey *survey, const struct mesh *mesh,
                                      uint32_t from, uint32_t bundle)
{
    return survey->standings[mesh->bundles[bundle].peer].hops + 1 == survey->standings[from].hops &&
           survey->speeds_bps[bundle] > 0;
}

/*
 * What a next hop is good for: the least of the links to it, what it can carry on, and its health
 * times the links as built. The last shows a loss in a tier that is wider than one link.
 */
static inline double survey_offer_bps(const struct survey *survey, const struct mesh *mesh,
                                      uint32_t bundle)
{
    const struct standing *there = &survey->standings[mesh->bundles[bundle].peer];
    double offer_bps = survey->speeds_bps[bundle];
    double share_bps = there->health * mesh->built_bps[bundle];

    if (there->capacity_bps < offer_bps)
        offer_bps = there->capacity_bps;
    return there->health < 1 && share_bps < offer_bps ? share_bps : offer_bps;
}
