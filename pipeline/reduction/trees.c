/* Which trees a switch is on. */
#include <stdlib.h>

#include "pipeline/fate.h"
#include "pipeline/reduction/state.h"
#include "pipeline/state.h"

static bool check_ports(const struct pipeline *pipeline, const struct aggregation_params *params,
                        struct error *error)
{
    bool is_used[MAX_PORTS] = {0};

    for (uint32_t index = params->parent.port == NO_PORT; index <= params->child_count; index++) {
        uint16_t port = index ? params->children[index - 1].port : params->parent.port;

        if (port >= pipeline->port_count || is_used[port])
            return FAIL(error, STATUS_BAD_INPUT, "tree %u: port %u is not there, or is used twice",
                        params->tree, port);
        is_used[port] = true;
    }
    return true;
}

static bool check(const struct pipeline *pipeline, const struct aggregation_params *params,
                  struct error *error)
{
    if (!is_infiniband(pipeline->global) || pipeline->post || !pipeline->driver.allocate_frame)
        return FAIL(error, STATUS_BAD_INPUT, "only an InfiniBand switch of a fabric can reduce");
    if (params->tree > MAX_TREE_NUMBER || aggregator_find(pipeline->aggregator, params->tree))
        return FAIL(error, STATUS_BAD_INPUT, "tree %u: its number is taken, or above %u",
                    params->tree, MAX_TREE_NUMBER);
    if (aggregator_tree_count(pipeline) == MAX_SWITCH_TREES)
        return FAIL(error, STATUS_BAD_INPUT,
                    "tree %u: the switch is on %u trees, which is the most", params->tree,
                    MAX_SWITCH_TREES);
    if (!params->child_count || !params->slot_count || params->slot_count > MAX_TREE_SLOTS ||
        params->level >= SERVICE_LEVEL_COUNT)
        return FAIL(error, STATUS_BAD_INPUT,
                    "tree %u needs a child, 1 to %u slots, and a service level under %u",
                    params->tree, MAX_TREE_SLOTS, SERVICE_LEVEL_COUNT);
    return check_ports(pipeline, params, error);
}

static void index_children(struct aggregation *tree)
{
    memset(tree->child_of_port, 0, sizeof(tree->child_of_port));
    for (uint32_t child = 0; child < tree->params.child_count; child++)
        tree->child_of_port[tree->children[child].port] = (uint16_t)(child + 1);
}

bool aggregator_add_tree(struct pipeline *pipeline, const struct aggregation_params *params,
                         struct error *error)
{
    if (!check(pipeline, params, error))
        return false;
    if (!pipeline->aggregator)
        pipeline->aggregator = calloc(1, sizeof(*pipeline->aggregator));

    size_t children_bytes = params->child_count * sizeof(struct branch);
    struct aggregation *tree = calloc(1, sizeof(*tree) + children_bytes);
    struct slot *slots = calloc(params->slot_count, sizeof(*slots));
    struct packet **contributions =
        calloc((size_t)params->slot_count * params->child_count, sizeof(struct packet *));

    if (!pipeline->aggregator || !tree || !slots || !contributions) {
        free(tree);
        free(slots);
        free(contributions);
        return FAIL_NO_MEMORY(error);
    }
    for (uint32_t index = 0; index < params->slot_count; index++)
        slots[index].sequence = index;
    tree->params = *params;
    tree->params.children = memcpy(tree->children, params->children, children_bytes);
    tree->slots = slots;
    tree->contributions = contributions;
    index_children(tree);
    pipeline->aggregator->trees[pipeline->aggregator->count++] = tree;
    return true;
}

static void remove_at(struct pipeline *pipeline, unsigned index)
{
    struct aggregator *aggregator = pipeline->aggregator;
    struct aggregation *tree = aggregator->trees[index];

    for (size_t at = 0; at < (size_t)tree->params.slot_count * tree->params.child_count; at++)
        if (tree->contributions[at]) {
            drop_packet(pipeline, tree->contributions[at], DROP_REDUCTION_NO_TREE, NO_PORT);
            aggregator->held_packets--;
        }
    for (uint32_t slot = 0; slot < tree->params.slot_count; slot++)
        free(tree->slots[slot].kept);
    free(tree->contributions);
    free(tree->slots);
    free(tree);
    aggregator->trees[index] = aggregator->trees[--aggregator->count];
}

void aggregator_remove_tree(struct pipeline *pipeline, uint32_t tree)
{
    for (unsigned index = aggregator_tree_count(pipeline); index--;)
        if (pipeline->aggregator->trees[index]->params.tree == tree)
            remove_at(pipeline, index);
}

unsigned aggregator_tree_count(const struct pipeline *pipeline)
{
    return pipeline->aggregator ? pipeline->aggregator->count : 0;
}

uint64_t aggregator_held_packets(const struct pipeline *pipeline)
{
    return pipeline->aggregator ? pipeline->aggregator->held_packets : 0;
}

uint32_t aggregator_peak_open_slots(const struct pipeline *pipeline, uint32_t tree)
{
    const struct aggregation *found = aggregator_find(pipeline->aggregator, tree);

    return found ? found->peak_open_slots : 0;
}

/* A tree that loses a port goes with it: a switch without its parent is not the root. */
void aggregator_renumber(struct pipeline *pipeline, const uint16_t *new_ports)
{
    for (unsigned index = aggregator_tree_count(pipeline); index--;) {
        struct aggregation *tree = pipeline->aggregator->trees[index];
        bool is_root = tree->params.parent.port == NO_PORT;

        port_renumber(&tree->params.parent.port, new_ports);

        bool is_whole = is_root || tree->params.parent.port != NO_PORT;

        for (uint32_t child = 0; child < tree->params.child_count; child++) {
            port_renumber(&tree->children[child].port, new_ports);
            is_whole &= tree->children[child].port != NO_PORT;
        }
        if (is_whole)
            index_children(tree);
        else
            remove_at(pipeline, index);
    }
}

void aggregator_destroy(struct pipeline *pipeline)
{
    for (unsigned index = aggregator_tree_count(pipeline); index--;)
        remove_at(pipeline, index);
    free(pipeline->aggregator);
}
