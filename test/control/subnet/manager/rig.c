#include "test/control/subnet/manager/rig.h"

#include <stdlib.h>

#include "control/config/config.h"

#define SPEED_BPS UINT64_C(400000000000)

static struct error error;

static struct config *parse(const char *more)
{
    char text[2048];
    int length = snprintf(text, sizeof(text), "[switch]\nmode = infiniband\n[port ib1-%d]\n%s",
                          RIG_PORTS, more);
    struct config *config = config_parse(text, (size_t)length, "rig.ini", ".", &error);

    REQUIRE(config);
    return config;
}

static struct switch_params *compile_switch(void)
{
    struct config *config = parse("");
    struct switch_params *params = config_compile(config, NULL, NULL, &error);

    config_free(config);
    REQUIRE(params);
    return params;
}

struct rig *rig_create(void)
{
    struct rig *rig = calloc(1, sizeof(*rig));

    REQUIRE(rig);
    rig->subnet = subnet_create(RIG_NODES, &error);
    REQUIRE(rig->subnet);
    rig->params = compile_switch();
    return rig;
}

void rig_free(struct rig *rig)
{
    for (unsigned index = 0; index < rig->manager_count; index++) {
        manager_free(rig->managers[index].manager);
        subnet_params_clear(&rig->managers[index].params);
    }
    subnet_free(rig->subnet);
    switch_params_free(rig->params);
    free(rig);
}

static uint32_t add_node(struct rig *rig, bool is_switch)
{
    uint32_t index = rig->count++;
    uint64_t guid = (rig->guid_seed ? hash_mix(index, rig->guid_seed) << 16 : 0) | (index + 1) << 4;
    char name[NAME_BYTES];

    REQUIRE(index < RIG_NODES);
    (void)snprintf(name, sizeof(name), "%s%u", is_switch ? "switch" : "host", index);
    REQUIRE(is_switch
                ? node_open_switch(rig_node(rig, index), guid, name, rig->params, &error)
                : node_open_adapter(rig_node(rig, index), guid, name, rig->params->ports, &error));
    return index;
}

uint32_t rig_add_switch(struct rig *rig)
{
    return add_node(rig, true);
}

uint32_t rig_add_host(struct rig *rig, uint32_t on_switch)
{
    uint32_t host = add_node(rig, false);

    rig_join(rig, host, on_switch);
    return host;
}

struct subnet_port rig_join(struct rig *rig, uint32_t one, uint32_t other)
{
    struct subnet_port near = {one, ++rig->used_ports[one]};
    struct subnet_port far = {other, ++rig->used_ports[other]};

    REQUIRE(near.port <= RIG_PORTS && far.port <= RIG_PORTS);
    REQUIRE(subnet_join(rig->subnet, near, far, &error));
    rig_set_link(rig, near, true);
    return near;
}

void rig_set_link(struct rig *rig, struct subnet_port end, bool up)
{
    subnet_set_link(rig->subnet, end, up, SPEED_BPS);
}

void rig_add_leaf_spine(struct rig *rig, unsigned leaves, unsigned spines, unsigned hosts_per_leaf)
{
    for (unsigned index = 0; index < leaves + spines; index++)
        rig_add_switch(rig);
    for (unsigned leaf = 0; leaf < leaves; leaf++) {
        for (unsigned spine = 0; spine < spines; spine++)
            rig_join(rig, leaf, leaves + spine);
        for (unsigned host = 0; host < hosts_per_leaf; host++)
            rig_add_host(rig, leaf);
    }
}

static void on_send(void *context, const struct mad *mad)
{
    struct rig_manager *manager = context;
    struct rig *rig = manager->rig;

    if (rig->late_link_at && rig->sent >= rig->late_link_at) {
        rig->late_link_at = 0;
        rig_set_link(rig, rig->late_link, true);
        subnet_send_traps(rig->subnet);
    }
    if (hash_mix(++rig->sent, 1) % 100 >= rig->loss_percent)
        (void)subnet_send(rig->subnet, manager->node, mad);
}

static bool on_receive(void *context, const struct mad *mad)
{
    struct rig_manager *manager = context;
    struct rig *rig = manager->rig;
    struct random random = random_make(++rig->sent, 1);
    struct mad heard = *mad;

    if (random_below(&random, 100) < rig->garble_percent)
        heard.smp.data[random_below(&random, 40)] ^= (uint8_t)(1U << random_below(&random, 8));
    return random_below(&random, 100) < rig->loss_percent ||
           manager_receive(manager->manager, &heard);
}

static void on_tell(void *context, enum manager_state state, const struct sweep_record *sweep)
{
    struct rig_manager *manager = context;

    if (sweep) {
        manager->sweep = *sweep;
        manager->sweep_count++;
    } else if (state == MANAGER_MASTER) {
        manager->master_since_ps = manager->rig->now_ps;
    }
}

static void read_params(struct rig_manager *manager, const char *text)
{
    char section[1024];

    (void)snprintf(section, sizeof(section), "[manager]\n%s\n", text);

    struct config *config = parse(section);

    subnet_params_clear(&manager->params);
    REQUIRE(config_compile_subnet(config, &manager->params, &error));
    config_free(config);
}

struct rig_manager *rig_start(struct rig *rig, uint32_t node, const char *text)
{
    REQUIRE(rig->manager_count < RIG_MANAGERS);

    struct rig_manager *manager = &rig->managers[rig->manager_count++];

    *manager = (struct rig_manager){.rig = rig, .node = node, .client = {manager, on_receive}};
    read_params(manager, text);
    manager->manager = manager_create(manager->params.managers, &manager->params,
                                      &(struct manager_link){manager, 4, on_send, on_tell}, &error);
    REQUIRE(manager->manager);
    subnet_attach(rig->subnet, node, &manager->client);
    node_set_manager(rig_node(rig, node), true);
    return manager;
}

void rig_change(struct rig_manager *manager, const char *text)
{
    read_params(manager, text);
    manager_set_params(manager->manager, manager->params.managers, &manager->params);
}

void rig_stop(struct rig_manager *manager)
{
    subnet_detach(manager->rig->subnet, manager->node, &manager->client);
    node_set_manager(rig_node(manager->rig, manager->node), false);
    manager_free(manager->manager);
    manager->manager = NULL;
}

void rig_run(struct rig *rig, uint64_t duration_ps)
{
    uint64_t end_ps = rig->now_ps + duration_ps;

    subnet_send_traps(rig->subnet);
    for (;;) {
        struct manager *first = NULL;
        uint64_t first_ps = end_ps + 1, when_ps;

        for (unsigned index = 0; index < rig->manager_count; index++) {
            struct manager *manager = rig->managers[index].manager;

            if (manager && manager_next_event(manager, &when_ps) && when_ps < first_ps) {
                first = manager;
                first_ps = when_ps;
            }
        }
        if (!first)
            break;
        if (first_ps > rig->now_ps)
            rig->now_ps = first_ps;
        REQUIRE(manager_advance(first, rig->now_ps, &error));
    }
    rig->now_ps = end_ps;
}

uint32_t rig_peer(const struct rig *rig, uint32_t node, unsigned port)
{
    if (!port || port > rig->used_ports[node] || !rig_node(rig, node)->ports[port].has_carrier)
        return NO_SUBNET_NODE;
    return subnet_far_end(rig->subnet, (struct subnet_port){node, (uint8_t)port}).node;
}

uint32_t rig_hops(const struct rig *rig, uint32_t from, uint32_t to,
                  unsigned uses[RIG_NODES][RIG_PORTS + 1])
{
    uint32_t hops = 0;

    for (uint32_t at = from; at != to; hops++) {
        const struct managed_node *node = rig_node(rig, at);
        unsigned port = node->is_switch ? node_route(node, rig_lid(rig, to)) : !hops;

        if (hops > rig->count || rig_peer(rig, at, port) == NO_SUBNET_NODE ||
            node->ports[port].state != LINK_ACTIVE)
            return NO_HOPS;
        if (uses)
            uses[at][port]++;
        at = rig_peer(rig, at, port);
    }
    return hops;
}

void rig_distances(const struct rig *rig, uint32_t to, uint32_t distances[RIG_NODES])
{
    uint32_t queue[RIG_NODES] = {to}, count = 1;

    memset(distances, 0xff, RIG_NODES * sizeof(*distances));
    distances[to] = 0;
    for (uint32_t next = 0; next < count; next++) {
        for (unsigned port = 1; port <= rig->used_ports[queue[next]]; port++) {
            uint32_t peer = rig_peer(rig, queue[next], port);

            if (peer == NO_SUBNET_NODE || distances[peer] != NO_HOPS)
                continue;
            distances[peer] = distances[queue[next]] + 1;
            queue[count++] = peer;
        }
    }
}

unsigned rig_unreachable_pairs(const struct rig *rig)
{
    uint32_t distances[RIG_NODES];
    unsigned count = 0;

    for (uint32_t to = 0; to < rig->count; to++) {
        rig_distances(rig, to, distances);
        for (uint32_t from = 0; from < rig->count; from++)
            count += distances[from] != NO_HOPS && rig_hops(rig, from, to, NULL) == NO_HOPS;
    }
    return count;
}

struct surveyor {
    const struct rig *rig;
    struct path_survey survey;
    uint32_t ports[RIG_NODES][RIG_NODES]; /* a bit for each that a switch has for a node */
    uint32_t waits_for[RIG_NODES]
                      [RIG_PORTS + 1]; /* a link, for ports of the node that it ends at */
    uint8_t marks[RIG_NODES][RIG_PORTS + 1];
    uint32_t distances[RIG_NODES];
    bool is_visited[RIG_NODES];
};

static void read_ports(struct surveyor *surveyor, uint32_t at, struct switch_params *params)
{
    const struct rig *rig = surveyor->rig;

    REQUIRE(node_write_params(rig_node(rig, at), params, &error));
    for (const struct lid_params *run = params->lids; run < params->lids + params->lid_count;
         run++) {
        const struct port_set_params *set = &params->port_sets[run->port_set];
        uint32_t mask = 0;

        for (unsigned member = 0; member < set->member_count; member++)
            mask |= 2U << params->set_members[set->first_member + member];
        if (set->member_count > surveyor->survey.most_ports)
            surveyor->survey.most_ports = set->member_count;
        for (uint32_t to = 0; to < rig->count; to++)
            if (rig_lid(rig, to) >= run->first_lid && rig_lid(rig, to) <= run->last_lid)
                surveyor->ports[at][to] = mask;
    }
}

/* NOLINTBEGIN(misc-no-recursion) */
static void follow(struct surveyor *surveyor, uint32_t at, uint32_t to)
{
    if (at == to || surveyor->is_visited[at])
        return;
    surveyor->is_visited[at] = true;
    surveyor->survey.has_dead_end |= !surveyor->ports[at][to];
    FOR_EACH_BIT (port, surveyor->ports[at][to]) {
        uint32_t peer = rig_peer(surveyor->rig, at, port);

        surveyor->survey.has_dead_end |= peer == NO_SUBNET_NODE;
        if (peer == NO_SUBNET_NODE)
            continue;
        surveyor->survey.has_long_path |= surveyor->distances[peer] >= surveyor->distances[at];
        surveyor->waits_for[at][port] |= surveyor->ports[peer][to];
        follow(surveyor, peer, to);
    }
}

static bool leads_to_loop(struct surveyor *surveyor, uint32_t at, unsigned port)
{
    enum {
        UNSEEN,
        OPEN,
        CLOSED
    };
    uint8_t *mark = &surveyor->marks[at][port];

    if (*mark != UNSEEN)
        return *mark == OPEN;
    *mark = OPEN;
    FOR_EACH_BIT (next, surveyor->waits_for[at][port])
        if (leads_to_loop(surveyor, rig_peer(surveyor->rig, at, port), next))
            return true;
    *mark = CLOSED;
    return false;
}
/* NOLINTEND(misc-no-recursion) */

struct path_survey rig_survey(const struct rig *rig)
{
    static struct surveyor surveyor;
    struct switch_params *params = compile_switch();

    memset(&surveyor, 0, sizeof(surveyor));
    surveyor.rig = rig;
    for (uint32_t at = 0; at < rig->count; at++)
        if (rig_node(rig, at)->is_switch)
            read_ports(&surveyor, at, params);
    switch_params_free(params);
    for (uint32_t to = 0; to < rig->count; to++) {
        if (rig_node(rig, to)->is_switch)
            continue;
        memset(surveyor.is_visited, 0, sizeof(surveyor.is_visited));
        rig_distances(rig, to, surveyor.distances);
        for (uint32_t from = 0; from < rig->count; from++)
            if (from != to && !rig_node(rig, from)->is_switch &&
                surveyor.distances[from] != NO_HOPS)
                follow(&surveyor, rig_peer(rig, from, 1), to);
    }
    for (uint32_t at = 0; at < rig->count; at++)
        for (unsigned port = 1; port <= RIG_PORTS; port++)
            surveyor.survey.has_credit_loop |= leads_to_loop(&surveyor, at, port);
    return surveyor.survey;
}
