/* The order of a sweep, and when one is due. */
#include <stdlib.h>

#include "control/subnet/manager/state.h"

#define MAX_RETRY_DOUBLINGS 6

struct manager *manager_create(const struct manager_params *params,
                               const struct subnet_params *subnet, const struct manager_link *link,
                               struct error *error)
{
    struct manager *manager = malloc(sizeof(*manager));

    if (!manager) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    *manager = (struct manager){
        .params = params,
        .subnet = subnet,
        .link = *link,
        .state = MANAGER_DISCOVERING,
        .own_node = NO_ITEM,
        .due_cause = "start",
        .poll_due_ps = MANAGER_NEVER,
    };
    return manager;
}

void manager_free(struct manager *manager)
{
    if (!manager)
        return;
    map_clear(&manager->map);
    free(manager->requests.waiting);
    free(manager);
}

void manager_plan_sweep(struct manager *manager, uint64_t when_ps, const char *cause)
{
    if (when_ps >= manager->sweep_due_ps)
        return;
    manager->sweep_due_ps = when_ps;
    manager->due_cause = cause;
}

static void plan_timed_sweep(struct manager *manager)
{
    if (manager->params->sweep_interval_ps)
        manager_plan_sweep(manager, manager->now_ps + manager->params->sweep_interval_ps, "timer");
}

/* Less and less often, as what did not answer may never do so. */
void manager_plan_retry(struct manager *manager)
{
    plan_timed_sweep(manager);
    manager_plan_sweep(manager,
                       manager->now_ps + (manager->params->timeout_ps << manager->troubled_sweeps),
                       "retry");
    manager->troubled_sweeps += manager->troubled_sweeps < MAX_RETRY_DOUBLINGS;
}

void manager_distrust_all(struct manager *manager)
{
    for (uint32_t index = 0; index < manager->map.count; index++)
        map_distrust(&manager->map.nodes[index]);
    manager->routing = (struct routing_outcome){0};
}

/* Writes that were queued and never sent have their digests already. */
static void abandon_sweep(struct manager *manager)
{
    requests_cancel(&manager->requests);
    manager_distrust_all(manager);
    manager->phase = PHASE_IDLE;
}

void manager_enter(struct manager *manager, enum manager_state state)
{
    bool is_new = state != manager->state;

    abandon_sweep(manager);
    manager->sweep_due_ps = manager->poll_due_ps = MANAGER_NEVER;
    manager->troubled_sweeps = manager->waits = 0;
    manager->state = state;
    if (is_new)
        manager->link.tell(manager->link.context, state, NULL);
}

static bool sweeps(const struct manager *manager)
{
    return manager->state == MANAGER_MASTER || manager->state == MANAGER_DISCOVERING;
}

void manager_set_params(struct manager *manager, const struct manager_params *params,
                        const struct subnet_params *subnet)
{
    manager->params = params;
    manager->subnet = subnet;
    if (sweeps(manager)) {
        abandon_sweep(manager);
        manager_plan_sweep(manager, 0, "change");
    } else if (manager->state == MANAGER_STANDBY) {
        manager->unanswered_polls = 0;
        manager->poll_due_ps = 0;
    }
}

void manager_notice_link(struct manager *manager)
{
    if (sweeps(manager))
        manager_plan_sweep(manager, 0, "trap");
}

static void take_trap(struct manager *manager, const struct mad *trap)
{
    uint32_t number = mad_field(trap->smp.data, IB_NOTICE_TRAP_NUMBER_F);
    struct mad repress = *trap;

    if (number == UMAD_SM_LINK_STATE_CHANGED_TRAP || number == UMAD_SM_LOCAL_CHANGES_TRAP)
        manager_notice_link(manager);
    repress.header.method = UMAD_METHOD_TRAP_REPRESS;
    repress.dlid = trap->slid;
    manager->link.send(manager->link.context, &repress);
}

bool manager_receive(struct manager *manager, const struct mad *mad)
{
    uint8_t method = mad->header.method;

    if (!mad_is_smp(mad))
        return false;
    if (mad_is_answer(mad))
        return requests_hear(&manager->requests, mad);
    if (method == UMAD_METHOD_TRAP)
        take_trap(manager, mad);
    else if (mad_attribute(mad) == UMAD_SM_ATTR_SM_INFO &&
             (method == UMAD_METHOD_GET || method == UMAD_METHOD_SET))
        election_answer(manager, mad);
    else
        return false;
    return true;
}

/* A node without our LIDs has restarted, or has had another manager. */
static void distrust_strays(struct manager *manager)
{
    struct subnet_map *map = &manager->map;

    for (struct map_node *node = map->nodes; node < map->nodes + map->count; node++) {
        if (!node->is_present)
            continue;
        manager->sweep.failures += !node->lid;
        if (port_field(&node->ports[0], IB_PORT_LID_F) != node->lid ||
            port_field(&node->ports[0], IB_PORT_SMLID_F) != map->nodes[manager->own_node].lid)
            map_distrust(node);
    }
}

static void start_phase(struct manager *manager, enum sweep_phase phase)
{
    manager->phase = phase;
    manager->next_node = 0;
}

static bool end_discovery(struct manager *manager, struct error *error)
{
    bool may_write;

    if (manager->own_node == NO_ITEM || !manager->map.nodes[manager->own_node].is_present) {
        manager->phase = PHASE_IDLE;
        manager_plan_retry(manager);
        return true;
    }
    if (!election_hold(manager, &may_write, error))
        return false;
    if (!may_write)
        return true;
    if (!map_assign_lids(&manager->map, error) ||
        !(manager->given.fill
              ? copy_given_tables(manager, error)
              : routes_make(&manager->map, manager->params, &manager->routing, error)))
        return false;
    manager->sweep.engine = manager->routing.engine;
    manager->sweep.fallback = manager->routing.fallback;
    distrust_strays(manager);
    start_phase(manager, PHASE_TABLES);
    return true;
}

static void end_sweep(struct manager *manager)
{
    manager->phase = PHASE_IDLE;
    manager->last_sweep = manager->sweep;
    manager->sweep_count++;
    plan_timed_sweep(manager);
    if (manager->sweep.failures)
        manager_plan_retry(manager);
    else
        manager->troubled_sweeps = 0;
    manager->link.tell(manager->link.context, manager->state, &manager->sweep);
}

static bool write_node(struct manager *manager, uint32_t node, struct error *error)
{
    if (!manager->map.nodes[node].is_present)
        return true;
    if (manager->phase == PHASE_TABLES)
        return write_forwarding(manager, node, error) && write_port_tables(manager, node, error);
    if (manager->phase == PHASE_RECHECK)
        return recheck_links(manager, node, error);
    if (manager->phase == PHASE_ARM)
        return write_groups(manager, node, error) && arm_ports(manager, node, error);
    return manager->map.nodes[node].is_switch != (manager->phase == PHASE_ACTIVATE_SWITCHES) ||
           activate_ports(manager, node, error);
}

/* Takes the next step that need not wait, and says whether there was one. */
static bool step(struct manager *manager, bool *has_stepped, struct error *error)
{
    bool is_done = requests_are_done(&manager->requests);

    *has_stepped = true;
    if (manager->poll_due_ps <= manager->now_ps)
        return election_poll(manager, error);
    if (manager->phase == PHASE_IDLE && manager->sweep_due_ps <= manager->now_ps) {
        manager->sweep = (struct sweep_record){.cause = manager->due_cause};
        manager->sweep_due_ps = MANAGER_NEVER;
        start_phase(manager, PHASE_DISCOVER);
        return discovery_start(manager, error);
    }
    if (manager->phase == PHASE_DISCOVER && is_done)
        return end_discovery(manager, error);

    bool writes = manager->phase >= PHASE_TABLES;

    /* A node at a time, so that few requests are held at once. */
    if (writes && manager->next_node < manager->map.count && requests_have_room(&manager->requests))
        return write_node(manager, manager->next_node++, error);
    *has_stepped = writes && is_done;
    if (*has_stepped && manager->phase == PHASE_RECHECK)
        end_sweep(manager);
    else if (*has_stepped)
        start_phase(manager, manager->phase + 1);
    return true;
}

bool manager_advance(struct manager *manager, uint64_t now_ps, struct error *error)
{
    bool has_stepped = true;

    manager->now_ps = now_ps;
    while (has_stepped) {
        if (requests_run(manager, error) && step(manager, &has_stepped, error))
            continue;
        abandon_sweep(manager);
        if (sweeps(manager))
            manager_plan_retry(manager);
        return false;
    }
    return true;
}

static void put_back(uint64_t *time_ps, uint64_t by_ps)
{
    if (*time_ps != MANAGER_NEVER)
        *time_ps = *time_ps > by_ps ? *time_ps - by_ps : 0;
}

void manager_put_clock_back(struct manager *manager, uint64_t by_ps)
{
    put_back(&manager->now_ps, by_ps);
    put_back(&manager->sweep_due_ps, by_ps);
    put_back(&manager->poll_due_ps, by_ps);
    for (unsigned index = 0; index < manager->requests.flight_count; index++)
        put_back(&manager->requests.flights[index].deadline_ps, by_ps);
}

bool manager_next_event(const struct manager *manager, uint64_t *when_ps)
{
    *when_ps = requests_next_ps(&manager->requests);
    if (manager->poll_due_ps < *when_ps)
        *when_ps = manager->poll_due_ps;
    if (manager->phase == PHASE_IDLE && manager->sweep_due_ps < *when_ps)
        *when_ps = manager->sweep_due_ps;
    if (*when_ps < manager->now_ps)
        *when_ps = manager->now_ps;
    return *when_ps != MANAGER_NEVER;
}

enum manager_state manager_state(const struct manager *manager)
{
    return manager->state;
}
