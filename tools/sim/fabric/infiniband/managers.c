#include "tools/sim/fabric/infiniband/managers.h"

#include <stdlib.h>

#include "control/config/node_list.h"
#include "control/config/text.h"
#include "control/subnet/manager/manager.h"
#include "tools/sim/fabric/infiniband/site_subnet.h"

#define MAX_HISTORY 1000 /* of each plane */

/* One manager in one plane. */
struct seat {
    struct managers *managers;
    const struct manager_params *params;
    struct subnet *subnet;
    uint32_t plane;
    uint32_t node;           /* in the subnet, and in plane 0 of the topology */
    struct manager *manager; /* NULL unless it is running */
    struct mad_client client;
    uint32_t swept_nodes; /* in its last sweep */
    bool has_started;
    uint8_t link_state; /* of an adapter, when its manager last ran */
};

struct managers {
    const struct fabric_spec *spec;
    const struct topology *topology;
    uint64_t now_ps;
    json_t *planes; /* the report, but for each plane's managers */
    bool has_lost_history;
    uint32_t count;
    struct seat seats[];
};

static void note(struct seat *seat, const char *event, const struct sweep_record *sweep)
{
    struct managers *managers = seat->managers;
    json_t *plane = json_array_get(managers->planes, seat->plane);
    json_t *history = json_object_get(plane, "history");
    json_t *count = json_object_get(plane, "sweep_count");
    json_t *entry = json_pack("{s:f, s:s, s:s}", "at_us", (double)managers->now_ps / PS_PER_US,
                              "node", managers->topology->nodes[seat->node].name, "event", event);
    bool is_news = !sweep || sweep->writes || sweep->failures;

    if (sweep)
        managers->has_lost_history |=
            !sweep_describe(sweep, entry) ||
            json_integer_set(count, json_integer_value(count) + 1) != 0 ||
            json_object_set(plane, "routing", json_object_get(entry, "routing")) != 0;
    if (is_news && json_array_size(history) < MAX_HISTORY)
        managers->has_lost_history |= json_array_append(history, entry) != 0;
    json_decref(entry);
}

static void on_tell(void *context, enum manager_state state, const struct sweep_record *sweep)
{
    struct seat *seat = context;

    if (sweep)
        seat->swept_nodes = sweep->switches + sweep->adapters;
    note(seat, sweep ? "sweep" : manager_state_name(state), sweep);
}

static void on_send(void *context, const struct mad *mad)
{
    struct seat *seat = context;

    (void)subnet_send(seat->subnet, seat->node, mad); /* the manager finds out by waiting */
}

static bool on_receive(void *seat, const struct mad *mad)
{
    return manager_receive(((struct seat *)seat)->manager, mad);
}

static bool start(struct seat *seat, struct error *error)
{
    const struct manager_link link = {seat, MAX_MANAGER_WINDOW, on_send, on_tell};
    const struct inventory *site = seat->managers->topology->inventory;

    seat->manager = manager_create(seat->params, &seat->managers->spec->subnet, &link, error);
    if (!seat->manager)
        return false;
    if (site && site->tables_path) {
        struct given_tables tables = site_given_tables(site);

        manager_give_tables(seat->manager, &tables);
    }
    seat->has_started = true;
    seat->client = (struct mad_client){.context = seat, .receive = on_receive};
    subnet_attach(seat->subnet, seat->node, &seat->client);
    node_set_manager(subnet_node(seat->subnet, seat->node), true);
    return true;
}

static void stop(struct seat *seat)
{
    subnet_detach(seat->subnet, seat->node, &seat->client);
    node_set_manager(subnet_node(seat->subnet, seat->node), false);
    manager_free(seat->manager);
    seat->manager = NULL;
}

static bool is_spared(const struct fabric_spec *spec, const char *name)
{
    for (const struct event_spec *event = spec->events; event < spec->events + spec->event_count;
         event++)
        if (event->action == EVENT_DOWN &&
            (strcmp(event->links.first, name) == 0 || strcmp(event->links.second, name) == 0))
            return false;
    return true;
}

/* Where the file does not say, an event that is about the data should not cut off the manager. */
static uint32_t find_node(const struct fabric_spec *spec, const struct topology *topology,
                          const char *name)
{
    uint32_t end = topology_switch(topology, 1, 0);

    for (uint32_t node = name[0] ? 0 : topology->host_count; node < end; node++)
        if (name[0] ? strcmp(topology->nodes[node].name, name) == 0
                    : is_spared(spec, topology->nodes[node].name))
            return node;
    return name[0] ? NO_NODE : topology->host_count;
}

static uint64_t count_listed(const struct subnet *subnet, const struct node_item *item,
                             bool of_switches)
{
    uint64_t count = 0;

    for (uint32_t index = 0; index < subnet_node_count(subnet); index++) {
        const struct managed_node *node = subnet_node(subnet, index);

        count += node->is_switch == of_switches &&
                 node_item_has(item, node->description, node_port_guid(node));
    }
    return count;
}

static bool check_list(const struct subnet *subnet, const char *place, const char *key,
                       const char *list, bool of_switches, struct error *error)
{
    struct node_item item;

    while (list) {
        if (!node_list_take(&list, &item, error))
            return false;

        uint64_t named = item.stride ? (item.last - item.first) / item.stride + 1 : 1;
        uint64_t found = count_listed(subnet, &item, of_switches);
        bool is_a_name = found == 1 && item.stride && !is_digit(item.text[0]); /* such as gpu1-4 */

        if (found < named && !is_a_name)
            return REFUSE(error, "%s: %s lists %s, but %s the fabric's %s", place, key, item.text,
                          named > 1 ? "those are not all among" : "that is not one of",
                          of_switches ? "switches" : "hosts");
    }
    return true;
}

static bool check_lists(const struct subnet_params *params, const struct subnet *subnet,
                        struct error *error)
{
    bool ok = true;

    for (const struct manager_params *manager = params->managers;
         ok && manager < params->managers + params->manager_count; manager++)
        ok = check_list(subnet, manager->place, "roots", manager->roots, true, error);
    for (uint32_t index = 0; ok && index < params->partition_count; index++) {
        const struct partition_params *partition = &params->partitions[index];

        ok = check_list(subnet, partition->place, "full", partition->full, false, error) &&
             check_list(subnet, partition->place, "limited", partition->limited, false, error);
    }
    return ok;
}

static bool add_plane(struct managers *managers, struct subnet *subnet, uint32_t plane,
                      struct error *error)
{
    const struct fabric_spec *spec = managers->spec;

    for (uint32_t index = 0; !spec->external_manager && index < spec->subnet.manager_count;
         index++) {
        const struct manager_params *params = &spec->subnet.managers[index];
        uint32_t node = find_node(spec, managers->topology, params->node);

        if (node == NO_NODE)
            return REFUSE(error,
                          "%s: [manager %s]: the fabric has no such node; its first host is %s, "
                          "and its first switch %s",
                          params->place, params->node, managers->topology->nodes[0].name,
                          managers->topology->nodes[managers->topology->host_count].name);
        managers->seats[managers->count++] = (struct seat){
            .managers = managers, .params = params, .subnet = subnet, .plane = plane, .node = node};
    }
    return json_array_append_new(managers->planes,
                                 json_pack("{s:i, s:n, s:n, s:i, s:[], s:[]}", "plane", plane,
                                           "master", "routing", "sweep_count", 0, "managers",
                                           "history")) == 0 ||
           FAIL_NO_MEMORY(error);
}

struct managers *managers_create(const struct fabric_spec *spec, const struct topology *topology,
                                 struct subnets *subnets, struct error *error)
{
    size_t count = (size_t)spec->subnet.manager_count * topology->plane_count;
    struct managers *managers = calloc(1, sizeof(*managers) + count * sizeof(struct seat));

    if (!managers) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    *managers = (struct managers){.spec = spec, .topology = topology, .planes = json_array()};

    bool ok = check_lists(&spec->subnet, subnets_plane(subnets, 0), error);

    for (uint32_t plane = 0; ok && plane < topology->plane_count; plane++)
        ok = add_plane(managers, subnets_plane(subnets, plane), plane, error);
    if (ok)
        return managers;
    managers_free(managers);
    return NULL;
}

void managers_free(struct managers *managers)
{
    if (!managers)
        return;
    for (struct seat *seat = managers->seats; seat < managers->seats + managers->count; seat++)
        if (seat->manager)
            stop(seat);
    json_decref(managers->planes);
    free(managers);
}

static uint64_t next_ps_of(const struct seat *seat)
{
    uint64_t when_ps;

    if (!seat->manager)
        return seat->has_started ? MANAGER_NEVER : seat->params->start_ps;
    if (!manager_next_event(seat->manager, &when_ps) || seat->params->stop_ps < when_ps)
        return seat->params->stop_ps;
    return when_ps;
}

uint64_t managers_next_ps(const struct managers *managers)
{
    uint64_t next_ps = MANAGER_NEVER;

    for (uint32_t index = 0; index < managers->count; index++)
        if (next_ps_of(&managers->seats[index]) < next_ps)
            next_ps = next_ps_of(&managers->seats[index]);
    return next_ps;
}

static uint8_t link_state_of(const struct seat *seat)
{
    const struct managed_node *node = subnet_node(seat->subnet, seat->node);

    return node->is_switch ? 0 : node->ports[1].state;
}

static bool start_or_stop(struct seat *seat, struct error *error)
{
    uint64_t now_ps = seat->managers->now_ps;

    if (!seat->has_started && seat->params->start_ps <= now_ps) {
        if (!start(seat, error))
            return false;
        subnet_send_traps(seat->subnet);
    }
    if (seat->manager && seat->params->stop_ps <= now_ps) {
        stop(seat);
        note(seat, "stopped", NULL);
        subnet_send_traps(seat->subnet);
    }
    if (seat->manager && link_state_of(seat) != seat->link_state)
        manager_notice_link(seat->manager);
    return true;
}

bool managers_run(struct managers *managers, uint64_t now_ps, struct error *error)
{
    struct seat *end = managers->seats + managers->count;
    bool ok = true;

    managers->now_ps = now_ps;
    for (struct seat *seat = managers->seats; ok && seat < end; seat++)
        ok = start_or_stop(seat, error);
    while (ok && managers_next_ps(managers) <= now_ps)
        for (struct seat *seat = managers->seats; ok && seat < end; seat++)
            ok = !seat->manager || manager_advance(seat->manager, now_ps, error);
    for (struct seat *seat = managers->seats; seat < end; seat++)
        seat->link_state = link_state_of(seat);
    return ok && (!managers->has_lost_history || FAIL_NO_MEMORY(error));
}

static bool report_seat(const struct seat *seat, json_t *plane)
{
    const char *name = seat->managers->topology->nodes[seat->node].name;
    const char *state = seat->has_started ? "stopped" : "not-started";

    if (seat->manager)
        state = manager_state_name(manager_state(seat->manager));
    return json_array_append_new(json_object_get(plane, "managers"),
                                 json_pack("{s:s, s:i, s:s}", "node", name, "priority",
                                           seat->params->priority, "state", state)) == 0;
}

/* That of the largest part, as parts that are cut off from one another may each have one. */
static const char *find_master(const struct managers *managers, uint32_t plane)
{
    const struct seat *master = NULL;

    for (const struct seat *seat = managers->seats; seat < managers->seats + managers->count;
         seat++) {
        if (seat->plane != plane || !seat->manager ||
            manager_state(seat->manager) != MANAGER_MASTER)
            continue;
        if (!master || seat->swept_nodes > master->swept_nodes)
            master = seat;
    }
    return master ? managers->topology->nodes[master->node].name : NULL;
}

json_t *managers_report(const struct managers *managers)
{
    json_t *planes = json_deep_copy(managers->planes), *plane;
    bool ok = planes;
    size_t index;

    for (uint32_t at = 0; ok && at < managers->count; at++)
        ok = report_seat(&managers->seats[at], json_array_get(planes, managers->seats[at].plane));
    json_array_foreach (planes, index, plane) {
        const char *master = find_master(managers, (uint32_t)index);

        ok = ok && (!master || json_object_set_new(plane, "master", json_string(master)) == 0);
    }
    if (ok)
        return planes;
    json_decref(planes);
    return NULL;
}
