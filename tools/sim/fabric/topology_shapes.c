/* The topologies that a few numbers define. All are pods of leaves that are joined to spines. */
#include <inttypes.h>
#include <stdlib.h>

#include "control/config/text.h"
#include "tools/sim/fabric/topology_sketch.h"

/* Leaves and spines are of one pod. */
struct shape {
    const struct topology_spec *spec;
    uint64_t pods;
    uint64_t leaves;
    uint64_t spines;
    uint64_t cores;
    uint64_t rails;
    uint64_t leaf_links;
    uint64_t core_links;
    uint64_t spine_peers; /* the cores, or the other groups' spines, that a spine is joined to */
};

static struct shape shape_of(const struct topology_spec *spec)
{
    bool is_tree = spec->kind == TOPOLOGY_FAT_TREE;
    bool is_dragonfly = spec->kind == TOPOLOGY_DRAGONFLY_PLUS;
    struct shape shape = {
        .spec = spec,
        .pods = is_tree || is_dragonfly ? spec->pods : 1,
        .leaves = spec->leaves,
        .spines = spec->spines,
        .cores = is_tree ? spec->cores : 0,
        .rails = spec->kind == TOPOLOGY_RAIL ? spec->rails : 1,
        .leaf_links = spec->tiers[TIER_LEAF].links,
        .core_links = spec->tiers[TIER_CORE].links,
    };

    if (shape.spines && shape.pods)
        shape.spine_peers = is_dragonfly ? shape.pods - 1 : shape.cores / shape.spines;
    return shape;
}

static bool check_joined(const struct shape *shape, struct error *error)
{
    if (!shape->pods || !shape->leaves || !shape->spec->hosts_per_leaf || !shape->rails)
        return REFUSE(error, "the fabric has no host: pods, leaves, rails and hosts_per_leaf must "
                             "each be at least 1");
    if (!shape->spines && shape->rails > 1)
        return REFUSE(error,
                      "the fabric is disconnected: with spines = 0, nothing joins the %" PRIu64
                      " rails. For rails that never meet, give each host a port in each: topology "
                      "= leaf-spine with planes = %" PRIu64,
                      shape->rails, shape->rails);
    if (!shape->spines && shape->pods * shape->leaves > 1)
        return REFUSE(error,
                      "the fabric is disconnected: with spines = 0, nothing joins the %" PRIu64
                      " leaves",
                      shape->pods * shape->leaves);
    if (shape->spec->kind == TOPOLOGY_FAT_TREE && shape->pods > 1 && !shape->cores)
        return REFUSE(
            error, "the fabric is disconnected: with cores = 0, nothing joins the %" PRIu64 " pods",
            shape->pods);
    if (shape->cores && (!shape->spines || shape->cores % shape->spines))
        return REFUSE(error,
                      "cores = %" PRIu64 " must be a multiple of spines = %" PRIu64
                      ", since each spine of a pod has an equal share of the cores",
                      shape->cores, shape->spines);
    if (shape->leaves % shape->rails)
        return REFUSE(error,
                      "leaves = %" PRIu64 " must be a multiple of rails = %" PRIu64
                      ", since each rail has as many leaves",
                      shape->leaves, shape->rails);
    return true;
}

static bool check_ports(const char *role, uint64_t down, const char *below, uint64_t up,
                        const char *above, struct error *error)
{
    if (down + up <= MAX_PORTS)
        return true;
    error_format(error, STATUS_BAD_INPUT, "each %s would have %" PRIu64 " ports (%" PRIu64 " to %s",
                 role, down + up, down, below);
    if (up)
        error_append(error, " and %" PRIu64 " to %s", up, above);
    error_append(error, "), and a switch has at most %d", MAX_PORTS);
    return false;
}

/* After this, no count is large enough for a product to overflow. */
static bool check_all_ports(const struct shape *shape, struct error *error)
{
    return check_ports("leaf", shape->spec->hosts_per_leaf, "hosts",
                       shape->spines * shape->leaf_links, "spines", error) &&
           (!shape->spines || check_ports("spine", shape->leaves * shape->leaf_links, "leaves",
                                          shape->spine_peers * shape->core_links,
                                          shape->cores ? "cores" : "other groups", error)) &&
           (!shape->cores ||
            check_ports("core", shape->pods * shape->core_links, "pods", 0, "", error));
}

static uint32_t add_switches(struct sketch *sketch, const char *role, uint64_t count)
{
    uint32_t first = SKETCH_SWITCH + sketch->switch_count;

    for (uint32_t index = 0; index < count; index++)
        (void)snprintf(sketch->switches[sketch->switch_count++].name, NAME_BYTES, "%s%u", role,
                       index);
    return first;
}

static void join(struct sketch *sketch, uint64_t lower, uint64_t upper,
                 const struct tier_spec *tier, uint64_t links)
{
    for (uint64_t link = 0; link < links; link++)
        sketch->links[sketch->link_count++] =
            (struct sketch_link){{(uint32_t)lower, (uint32_t)upper},
                                 .speed_bps = tier->speed_bps,
                                 .cable_mm = tier->cable_mm};
    if (lower >= SKETCH_SWITCH)
        sketch->switches[lower - SKETCH_SWITCH].port_count += (uint32_t)links;
    sketch->switches[upper - SKETCH_SWITCH].port_count += (uint32_t)links;
}

static void draw(struct sketch *sketch, const struct shape *shape)
{
    const struct tier_spec *tiers = shape->spec->tiers;
    uint64_t leaf_count = shape->pods * shape->leaves, spine_count = shape->pods * shape->spines;
    uint32_t first_leaf = add_switches(sketch, "leaf", leaf_count);
    uint32_t first_spine = add_switches(sketch, "spine", spine_count);
    uint32_t first_core = add_switches(sketch, "core", shape->cores);

    for (uint64_t host = 0; host < sketch->host_count; host++) {
        uint64_t unit = host / shape->rails / shape->spec->hosts_per_leaf;

        join(sketch, host, first_leaf + unit * shape->rails + host % shape->rails,
             &tiers[TIER_HOST], 1);
    }
    for (uint64_t leaf = 0; leaf < leaf_count; leaf++) {
        sketch->switches[leaf].starts_pod = leaf % shape->leaves == 0;
        for (uint64_t spine = 0; spine < shape->spines; spine++)
            join(sketch, first_leaf + leaf,
                 first_spine + leaf / shape->leaves * shape->spines + spine, &tiers[TIER_LEAF],
                 shape->leaf_links);
    }
    for (uint64_t spine = 0; spine < spine_count; spine++) {
        for (uint64_t peer = 0; peer < shape->spine_peers; peer++) {
            uint64_t later_spine = spine + (peer + 1) * shape->spines;

            if (shape->cores)
                join(sketch, first_spine + spine,
                     first_core + spine % shape->spines * shape->spine_peers + peer,
                     &tiers[TIER_CORE], shape->core_links);
            else if (later_spine < spine_count)
                join(sketch, first_spine + spine, first_spine + later_spine, &tiers[TIER_CORE],
                     shape->core_links);
        }
    }
}

bool sketch_draw(struct sketch *sketch, const struct topology_spec *spec, struct error *error)
{
    struct shape shape = shape_of(spec);
    uint64_t hosts = shape.pods * shape.leaves * spec->hosts_per_leaf;
    uint64_t switches = shape.pods * (shape.leaves + shape.spines) + shape.cores;
    uint64_t spine_ends = shape.pods * shape.spines * shape.spine_peers * shape.core_links;
    uint64_t links = hosts + shape.pods * shape.leaves * shape.spines * shape.leaf_links +
                     (shape.cores ? spine_ends : spine_ends / 2);

    if (!check_joined(&shape, error) || !check_all_ports(&shape, error) ||
        !sketch_check_counts(hosts, switches, links, spec->planes, error)) {
        error_prepend(error, "%s: ", spec->place);
        return false;
    }
    sketch->host_count = (uint32_t)hosts;
    sketch->switches = calloc(switches + 1, sizeof(*sketch->switches));
    sketch->links = calloc(links + 1, sizeof(*sketch->links));
    if (!sketch->switches || !sketch->links)
        return FAIL_NO_MEMORY(error);
    draw(sketch, &shape);
    return true;
}
