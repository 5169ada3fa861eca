/* A manager's state and map, as JSON. */
#include <inttypes.h>
#include <stdlib.h>

#include "control/subnet/manager/state.h"

const char *manager_state_name(enum manager_state state)
{
    static const char *const names[] = {"not-active", "discovering", "standby", "master"};

    return names[state];
}

bool sweep_describe(const struct sweep_record *sweep, json_t *object)
{
    return json_object_update_new(
               object,
               json_pack("{s:s, s:i, s:i, s:i, s:s, s:s?, s:I, s:I, s:I, s:I}", "cause",
                         sweep->cause, "switches", sweep->switches, "adapters", sweep->adapters,
                         "links", sweep->links, "routing", routing_engine_name(sweep->engine),
                         "fallback", sweep->fallback, "reads", (json_int_t)sweep->reads, "writes",
                         (json_int_t)sweep->writes, "table_writes", (json_int_t)sweep->table_writes,
                         "failures", (json_int_t)sweep->failures)) == 0;
}

static json_t *describe_node(const struct manager *manager, uint32_t index)
{
    const struct map_node *node = &manager->map.nodes[index];
    bool is_own = index == manager->own_node, has_manager = is_own || node->has_manager;
    unsigned links = 0;

    for (unsigned port = 0; port <= node->last_port; port++)
        links += node->ports[port].peer != NO_ITEM;
    return json_pack(
        "{s:s, s:s, s:o, s:i, s:i, s:i, s:s?, s:o}", "name", node->description, "type",
        node->is_switch ? "switch" : "adapter", "guid", json_sprintf("0x%016" PRIx64, node->guid),
        "lid", port_field(&node->ports[0], IB_PORT_LID_F), "hops", node->hops, "links", links,
        "manager",
        has_manager ? manager_state_name(is_own ? manager->state : node->manager_state) : NULL,
        "priority",
        has_manager ? json_integer(is_own ? manager->params->priority : node->manager_priority)
                    : json_null());
}

static json_t *describe_nodes(const struct manager *manager)
{
    struct error ignored;
    uint32_t count;
    uint32_t *order = map_sort(&manager->map, &count, &ignored);
    json_t *nodes = order ? json_array() : NULL;

    for (uint32_t at = 0; nodes && at < count; at++) {
        if (json_array_append_new(nodes, describe_node(manager, order[at])) == 0)
            continue;
        json_decref(nodes);
        nodes = NULL;
    }
    free(order);
    return nodes;
}

bool manager_describe(const struct manager *manager, json_t *object)
{
    json_t *sweep = manager->sweep_count ? json_object() : json_null();

    if (manager->sweep_count && !sweep_describe(&manager->last_sweep, sweep)) {
        json_decref(sweep);
        return false;
    }
    return json_object_update_new(object,
                                  json_pack("{s:{s:s, s:i, s:b, s:I, s:o}, s:o}", "manager",
                                            "state", manager_state_name(manager->state), "priority",
                                            manager->params->priority, "sweeping",
                                            manager->phase != PHASE_IDLE, "sweep_count",
                                            (json_int_t)manager->sweep_count, "last_sweep", sweep,
                                            "nodes", describe_nodes(manager))) == 0;
}
