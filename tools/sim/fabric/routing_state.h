/* The inside of a routing. Only its owner's thread touches it. */
#pragma once

#include "tools/sim/fabric/routing.h"
#include "tools/sim/fabric/routing_mesh.h"
#include "tools/sim/fabric/routing_table.h"

struct delays;

struct routing {
    const struct fabric_spec *spec;
    const struct topology *topology;
    struct mesh mesh;
    uint32_t last_address; /* of any host */

    struct route_table *tables; /* by switch, over all planes; empty in InfiniBand */
    struct subnets *subnets;    /* only in InfiniBand */
    struct managers *managers;
    bool *changed; /* by node */

    uint64_t *converged_bps; /* of each end at the last convergence; 0 if it was down */
    bool has_converged;

    /* On the managers' clock, which goes on from one run to the next. */
    uint64_t now_ps;
    uint64_t run_start_ps;

    /* Switches whose ports are alike are of one kind, which is compiled once. */
    uint32_t *kind_of_switch; /* in any plane */
    struct switch_params **kinds;
    uint32_t kind_count;

    struct delays *delays;
};

bool routing_compile_kinds(struct routing *routing, const struct warning_sink *warnings,
                           struct error *error);

const struct switch_params *routing_kind_of(const struct routing *routing, uint32_t node);

/* For InfiniBand. The last completes a copy of the params of the switch's kind. */
bool routing_open_subnets(struct routing *routing, struct error *error);
void routing_close_subnets(struct routing *routing);
bool routing_converge_subnets(struct routing *routing, struct error *error);
bool routing_write_managed(const struct routing *routing, uint32_t node,
                           struct switch_params *params, struct error *error);

/* Fills a table for each of the plane's switches. They start empty. */
bool routing_fill_tables(const struct routing *routing, uint32_t plane, struct route_table *tables,
                         struct error *error);

/* NULL if memory runs out. */
struct delays *delays_create(const struct mesh *mesh);
void delays_free(struct delays *delays);
uint64_t delays_memory_bytes(const struct delays *delays);
