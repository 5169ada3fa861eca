/* A fabric's topology and routes under test. There is one at a time, which the next replaces. */
#pragma once

#include "test/support/unit.h"
#include "tools/sim/fabric/routing.h"

#define GBPS UINT64_C(1000000000)

extern struct site {
    struct fabric_spec *spec;
    struct topology *topology;
    struct routing *routing;
} site;

/* `keys` are lines of [fabric], and `graph` the text of a graph file or NULL. "accepted" if so. */
const char *site_refusal(const char *keys, const char *graph);
/* These two end the test on a refusal. The second converges. */
void site_build(const char *keys, const char *graph);
void site_route(const char *keys, const char *graph);
void site_converge(void);

uint32_t site_node(const char *label);
/* The peers of a node's ports, as "host0 host1 spine0". It lasts until the next call. */
const char *site_neighbors(const char *label);

/* A speed of 0 takes the link down. */
void site_set_end(uint32_t end, uint64_t speed_bps);
/* The same for the first link between the two that is up. */
void site_set_link(const char *from, const char *to, uint64_t speed_bps);

/* What the pipeline makes of the switch's params. It lasts until the next convergence. */
const struct plan *site_plan(uint32_t node);

struct site_route {
    unsigned count;
    uint32_t ends[MAX_PATHS];
    unsigned weights[MAX_PATHS];
};

/* By a lookup in that plan. */
struct site_route site_look_up(uint32_t node, uint32_t host);
/* As "spine0*2 spine1", where a weight of 1 is left out. It lasts until the next call. */
const char *site_next_hops(const char *label, uint32_t host);
