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
    int8_t climb; /* 1 if the peer is of a higher level, and -1 if of a lower */
    uint64_t slowest_bps;
    uint64_t longest_mm;
};

/* Read-only once it is built. */
struct mesh {
    uint32_t switch_count;
    uint32_t bundle_count;
    uint32_t leaf_count;
    bool is_layered;
    uint32_t *first_bundles; /* of each switch, in order of peer, and then the end of them */
    struct bundle *bundles;
    uint16_t *ports;
    double *built_bps; /* of each bundle */
    uint32_t *leaves;  /* the switches with hosts, in order of address */
};

/* Starts from all zeros, and must be freed after a failure too. False if memory runs out. */
bool mesh_build(struct mesh *mesh, const struct topology *topology, bool is_layered);
void mesh_free(struct mesh *mesh);

/* What each bundle of the plane carries now. */
void mesh_read_speeds(const struct mesh *mesh, const struct topology *topology, uint32_t plane,
                      double *speeds_bps);

/*
 * Twins are leaves in a row that are joined alike to the same switches. One survey does for them
 * all, which keeps a large fabric quick. Returns the index in `leaves` after this leaf's last twin.
 */
uint32_t mesh_end_of_twins(const struct mesh *mesh, const double *speeds_bps, uint32_t leaf);

/* How a switch's route begins. Each is taken only where those before it lead nowhere. */
enum course {
    COURSE_DOWN,
    COURSE_ACROSS, /* one link within its level, and then down */
    COURSE_UP,     /* and at some point one of the two above */
    COURSE_ANY,
    COURSE_NONE,
};

struct standing {
    uint32_t hops;
    uint32_t course;     /* enum course */
    double capacity_bps; /* toward the destination */
    double health;       /* the share of that, as built, that is left */
};

/* Where every switch stands in relation to one leaf. */
struct survey {
    const double *speeds_bps;
    struct standing *standings;
    uint32_t *order; /* those with a route, the nearest first */
    uint32_t count;
    uint32_t *spare[2];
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

static inline bool course_allows(uint32_t course, int climb, uint32_t next_course)
{
    if (course == COURSE_UP)
        return climb > 0 && next_course <= COURSE_UP;
    return course == COURSE_ANY ||
           (next_course == COURSE_DOWN && climb == (course == COURSE_DOWN ? -1 : 0));
}

static inline bool survey_is_next_hop(const struct survey *survey, const struct mesh *mesh,
                                      uint32_t from, uint32_t bundle)
{
    const struct standing *here = &survey->standings[from];
    const struct standing *there = &survey->standings[mesh->bundles[bundle].peer];

    return there->hops + 1 == here->hops && there->course != COURSE_NONE &&
           survey->speeds_bps[bundle] > 0 &&
           course_allows(here->course, mesh->bundles[bundle].climb, there->course);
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
