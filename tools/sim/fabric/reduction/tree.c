#include "tools/sim/fabric/reduction/tree.h"

#include <math.h>
#include <stdlib.h>

#include "pipeline/plan.h"
#include "pipeline/reduction/aggregator.h"
#include "tools/sim/fabric/jobs/jobs.h"
#include "tools/sim/fabric/network/state.h"

#define NO_END UINT32_MAX

struct search {
    const struct network *network;
    const struct topology *topology;
    const uint32_t *tree_counts;
    unsigned plane;
    uint32_t host_count;
    uint32_t *leaves; /* the switches that the hosts are on */
    uint32_t leaf_count;
    uint32_t *ranks;   /* by host */
    uint32_t *up_ends; /* by node, plus one */
    bool has_met_full_switch;
};

struct merit {
    uint32_t depth;
    double offer_bps;
    unsigned root_trees;
};

static bool is_active(const struct network *network, uint32_t end)
{
    const struct link_end *link = &network->topology->ends[end];
    uint32_t port = end - network->topology->nodes[link->node].first_end;

    return link->up && (link->node < network->host_count ||
                        network->plans[link->node]->params->ports[port].link.state == LINK_ACTIVE);
}

static bool carries_data(const struct network *network, uint32_t end)
{
    return is_active(network, end) && is_active(network, network->topology->ends[end].peer);
}

/* What a link has for one tree more. Any tree loads both directions. */
static double offer_bps(const struct search *search, uint32_t end)
{
    return (double)search->topology->ends[end].speed_bps / (search->tree_counts[end] + 1.0);
}

/* Of the ports that a switch's table has for the root, the first that offers most; or NO_END. */
static uint32_t way_up(const struct search *search, uint32_t node, uint32_t root)
{
    const struct plan *plan = search->network->plans[node];
    uint16_t index = lid_table_find(&plan->infiniband.unicast,
                                    network_lid(search->network, root, search->plane));
    uint32_t best = NO_END;

    if (index == NO_PORT_SET)
        return NO_END;

    const struct port_set_params *set = &plan->params->port_sets[index];

    for (unsigned member = 0; member < set->member_count; member++) {
        uint32_t end = search->topology->nodes[node].first_end +
                       plan->params->set_members[set->first_member + member];

        if (carries_data(search->network, end) &&
            topology_peer_node(search->topology, end) >= search->topology->host_count &&
            (best == NO_END || offer_bps(search, end) > offer_bps(search, best)))
            best = end;
    }
    return best;
}

static bool has_room(struct search *search, uint32_t node)
{
    bool is_full = aggregator_tree_count(search->network->switches[node]) == MAX_SWITCH_TREES;

    search->has_met_full_switch |= is_full;
    return !is_full;
}

/* False if some leaf does not reach the root within `most_depth`. */
static bool judge(struct search *search, uint32_t root, uint32_t most_depth, struct merit *merit)
{
    *merit = (struct merit){0, INFINITY, aggregator_tree_count(search->network->switches[root])};
    for (uint32_t leaf = 0; leaf < search->leaf_count; leaf++) {
        uint32_t depth = 1;

        for (uint32_t node = search->leaves[leaf]; node != root; depth++) {
            uint32_t end = way_up(search, node, root);

            if (depth == most_depth || end == NO_END || !has_room(search, node))
                return false;
            merit->offer_bps = fmin(merit->offer_bps, offer_bps(search, end));
            node = topology_peer_node(search->topology, end);
        }
        merit->depth = depth > merit->depth ? depth : merit->depth;
    }
    return has_room(search, root);
}

static bool is_better(const struct merit *a, const struct merit *b)
{
    if (a->depth != b->depth)
        return a->depth < b->depth;
    return a->offer_bps != b->offer_bps ? a->offer_bps > b->offer_bps
                                        : a->root_trees < b->root_trees;
}

static uint32_t choose_root(struct search *search)
{
    struct merit best = {.depth = MAX_TREE_DEPTH}, merit;
    uint32_t chosen = NO_NODE;

    for (uint32_t index = 0; index < search->topology->plane_switch_count; index++) {
        uint32_t root = topology_switch(search->topology, search->plane, index);

        if (judge(search, root, best.depth, &merit) && is_better(&merit, &best)) {
            best = merit;
            chosen = root;
        }
    }
    return chosen;
}

static bool find_leaves(struct search *search, const struct job_spec *job, struct error *error)
{
    for (uint32_t rank = 0; rank < search->host_count; rank++) {
        uint32_t host = job->hosts ? job->hosts[rank] : rank;
        uint32_t end = search->topology->nodes[host].first_end + search->plane;
        uint32_t leaf = topology_peer_node(search->topology, end);

        if (leaf < search->topology->host_count || !carries_data(search->network, end))
            return FAIL(error, STATUS_EXPECTATION_FAILED, "host %u has no active link to a switch",
                        host);
        search->ranks[host] = rank;
        search->up_ends[host] = end + 1;
        if (!search->up_ends[leaf])
            search->leaves[search->leaf_count++] = leaf;
        search->up_ends[leaf] = NO_END;
    }
    for (uint32_t leaf = 0; leaf < search->leaf_count; leaf++)
        search->up_ends[search->leaves[leaf]] = 0;
    return true;
}

/* Returns how many vertices there are. */
static uint32_t mark_ways(struct search *search, uint32_t root)
{
    uint32_t count = search->host_count + 1;

    for (uint32_t leaf = 0; leaf < search->leaf_count; leaf++) {
        for (uint32_t node = search->leaves[leaf]; node != root && !search->up_ends[node];
             count++) {
            uint32_t end = way_up(search, node, root);

            search->up_ends[node] = end + 1;
            node = topology_peer_node(search->topology, end);
        }
    }
    return count;
}

static void add_children(const struct search *search, struct tree *tree, uint32_t index)
{
    struct vertex *vertex = &tree->vertices[index];
    const struct node *node = &search->topology->nodes[vertex->node];

    vertex->lid = network_lid(search->network, vertex->node, search->plane);
    vertex->first_child = tree->vertex_count;
    for (uint32_t end = node->first_end; end < node->first_end + node->port_count; end++) {
        uint32_t far_end = search->topology->ends[end].peer;
        uint32_t child = search->topology->ends[far_end].node;

        if (search->up_ends[child] == far_end + 1)
            tree->vertices[tree->vertex_count++] = (struct vertex){
                child, .parent = index, .up_end = far_end, .depth = (uint8_t)(vertex->depth + 1)};
    }
    vertex->child_count = tree->vertex_count - vertex->first_child;
    vertex->place_count = !vertex->child_count;
}

static void number_places(const struct search *search, struct tree *tree)
{
    for (uint32_t index = tree->vertex_count; --index;)
        tree->vertices[tree->vertices[index].parent].place_count +=
            tree->vertices[index].place_count;
    for (uint32_t index = 0; index < tree->vertex_count; index++) {
        const struct vertex *vertex = &tree->vertices[index];
        uint32_t place = vertex->first_place;

        for (uint32_t child = 0; child < vertex->child_count; child++) {
            tree->vertices[vertex->first_child + child].first_place = place;
            place += tree->vertices[vertex->first_child + child].place_count;
        }
        if (vertex->child_count)
            continue;
        tree->vertex_of_place[place] = index;
        tree->rank_of_place[place] = search->ranks[vertex->node];
        tree->place_of_rank[search->ranks[vertex->node]] = place;
    }
}

static bool grow(struct search *search, struct tree *tree, struct error *error)
{
    uint32_t root = choose_root(search);

    if (root == NO_NODE && search->has_met_full_switch)
        return FAIL(error, STATUS_EXPECTATION_FAILED,
                    "a switch that it needs is on %u trees, which is the most", MAX_SWITCH_TREES);
    if (root == NO_NODE)
        return FAIL(error, STATUS_EXPECTATION_FAILED,
                    "there is no switch to which all of its hosts have a route");
    tree->vertices = calloc(mark_ways(search, root), sizeof(*tree->vertices));
    tree->vertex_of_place = calloc(search->host_count, sizeof(uint32_t));
    tree->rank_of_place = calloc(search->host_count, sizeof(uint32_t));
    tree->place_of_rank = calloc(search->host_count, sizeof(uint32_t));
    if (!tree->vertices || !tree->vertex_of_place || !tree->rank_of_place || !tree->place_of_rank)
        return FAIL_NO_MEMORY(error);
    tree->vertices[tree->vertex_count++] = (struct vertex){root, .parent = NO_VERTEX};
    for (uint32_t index = 0; index < tree->vertex_count; index++)
        add_children(search, tree, index);
    number_places(search, tree);
    return true;
}

bool tree_choose(struct tree *tree, const struct network *network, const struct job_spec *job,
                 unsigned plane, const uint32_t *tree_counts, struct error *error)
{
    const struct topology *topology = network->topology;
    struct search search = {
        .network = network,
        .topology = topology,
        .tree_counts = tree_counts,
        .plane = plane,
        .host_count = job_host_count(job, topology),
        .leaves = calloc(topology->plane_switch_count + 1, sizeof(uint32_t)),
        .ranks = calloc(topology->host_count, sizeof(uint32_t)),
        .up_ends = calloc(topology->node_count, sizeof(uint32_t)),
    };

    *tree = (struct tree){0};

    bool is_chosen = search.leaves && search.ranks && search.up_ends
                         ? find_leaves(&search, job, error) && grow(&search, tree, error)
                         : FAIL_NO_MEMORY(error);

    free(search.leaves);
    free(search.ranks);
    free(search.up_ends);
    return is_chosen;
}

void tree_free(struct tree *tree)
{
    free(tree->vertices);
    free(tree->vertex_of_place);
    free(tree->rank_of_place);
    free(tree->place_of_rank);
    *tree = (struct tree){0};
}

const struct vertex *tree_find_break(const struct tree *tree, const struct network *network,
                                     unsigned plane)
{
    for (uint32_t index = 0; index < tree->vertex_count; index++) {
        const struct vertex *vertex = &tree->vertices[index];

        if ((index && !carries_data(network, vertex->up_end)) ||
            vertex->lid != network_lid(network, vertex->node, plane))
            return vertex;
    }
    return NULL;
}
