/* Keeps a switch's agent and manager across every change that they need not start again for. */
#include <inttypes.h>

#include "control/config/hash_index.h"
#include "control/daemon/management_state.h"
#include "control/subnet/mad_packet.h"
#include "control/view/build.h"
#include "control/view/view.h"

#define HASH_FIELD(hash, field) hash_bytes(hash, &(field), sizeof(field))

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return text ? hash_bytes(hash, text, strlen(text) + 1) : hash + 1;
}

static uint64_t hash_table(uint64_t hash, const struct arbitration_params *table)
{
    return hash_bytes(hash + table->count, table->entries, table->count * sizeof(*table->entries));
}

/* Of what a node takes from the params when it is opened, and afterwards writes over them. */
static uint64_t digest_node(const struct switch_params *params, const struct live_params *live)
{
    uint64_t hash = hash_text(live->guid, params->global.name);

    hash = HASH_FIELD(hash, params->global.infiniband.lifetime_ps);
    for (const struct port_params *port = params->ports; port < params->ports + params->port_count;
         port++) {
        const struct link_params *link = &port->link;
        const uint64_t numbers[] = {port->mtu_bytes, link->lane_count, link->high_limit,
                                    link->stall_drops, link->head_lifetime_ps};

        hash = HASH_FIELD(HASH_FIELD(hash_text(hash, port->name), numbers), link->lane_of_level);
        hash = hash_table(hash_table(hash, &link->high), &link->low);
    }
    return hash;
}

static uint64_t digest_subnet(const struct subnet_params *subnet)
{
    const struct manager_params *own = subnet->managers;
    const uint64_t numbers[] = {own->priority,          own->engine,           own->balance,
                                own->sweep_interval_ps, own->poll_interval_ps, own->poll_retries,
                                own->timeout_ps,        own->high_limit};
    uint64_t hash = hash_text(HASH_FIELD(HASH_FIELD(0, numbers), own->level_map), own->roots);

    hash = hash_table(hash_table(hash, &own->high), &own->low);
    for (uint32_t index = 0; index < subnet->partition_count; index++) {
        const struct partition_params *partition = &subnet->partitions[index];

        hash = hash_text(hash_text(hash + partition->number, partition->full), partition->limited);
    }
    return hash;
}

static bool is_current(const struct management *management, const struct switch_params *params,
                       const struct live_params *live)
{
    return management->has_node && management->node_digest == digest_node(params, live);
}

bool management_write_params(const struct management *management, struct switch_params *params,
                             const struct live_params *live, struct error *error)
{
    if (is_current(management, params, live))
        return node_write_params(&management->node, params, error);
    for (uint32_t port = 0; management->running->config && port < params->port_count; port++)
        params->ports[port].enabled = false;
    return true;
}

static void stop_manager(struct management *management)
{
    manager_free(management->manager);
    management->manager = NULL;
    subnet_params_clear(&management->subnet);
    node_set_manager(&management->node, false);
}

void management_close_node(struct management *management)
{
    management_disconnect(management);
    stop_manager(management);
    node_close(&management->node);
    management->has_node = false;
}

static bool open_node(struct management *management, const struct switch_params *params,
                      const struct live_params *live, struct error *error)
{
    const char *socket = management->running->paths->control.socket;

    management->has_node =
        node_open_switch(&management->node, live->guid ? live->guid : guid_make_up(socket),
                         params->global.name, params, error);
    management->node.has_changed = management->has_node;
    management->node_digest = digest_node(params, live);
    for (uint32_t port = 0; port < params->port_count; port++)
        memcpy(management->port_names[port], params->ports[port].name, NAME_BYTES);
    return management->has_node;
}

static bool review_manager(struct management *management, struct error *error)
{
    struct subnet_params subnet = {0};
    bool ok = config_compile_subnet(management->running->config, &subnet, error);

    if (ok && !subnet.manager_count)
        stop_manager(management);
    if (!ok || !subnet.manager_count ||
        (management->manager && management->subnet_digest == digest_subnet(&subnet))) {
        subnet_params_clear(&subnet);
        return ok;
    }
    subnet_params_clear(&management->subnet);
    management->subnet = subnet;
    management->subnet_digest = digest_subnet(&subnet);
    if (management->manager) {
        manager_set_params(management->manager, subnet.managers, &management->subnet);
        return true;
    }

    struct manager_link link = management_link(management);

    management->manager = manager_create(subnet.managers, &management->subnet, &link, error);
    node_set_manager(&management->node, management->manager != NULL);
    return management->manager != NULL;
}

bool management_review(struct management *management, struct error *error)
{
    struct live_params live = {0};
    struct switch_params *params = config_compile_keeping(
        management->running->config, running_bundle(management->running), &live, NULL, error);
    bool ok = params;

    if (ok && !(live.managed && is_current(management, params, &live))) {
        management_close_node(management);
        ok = !live.managed || open_node(management, params, &live, error);
    }
    switch_params_free(params);
    return ok && (!management->has_node || review_manager(management, error));
}

bool management_is_on(const struct management *management)
{
    return management->has_node;
}

static json_t *lid_json(uint16_t lid)
{
    return lid ? json_integer(lid) : json_null();
}

json_t *management_describe(const struct management *management)
{
    const struct managed_node *node = &management->node;
    json_t *ports = json_object();

    for (unsigned port = 1; port <= node->port_count; port++)
        ports = build_set(ports, management->port_names[port - 1],
                          BUILD_OBJECT(NUMBER("number", port),
                                       TEXT("state", link_state_name(node->ports[port].state))));

    json_t *page = BUILD_OBJECT(
        NUMBER("version", VIEW_JSON_VERSION), TEXT("mode", mode_name(MODE_INFINIBAND)),
        FLAG("managed", true), VALUE("guid", json_sprintf("0x%016" PRIx64, node->guid)),
        VALUE("lid", lid_json(node->address.lid)),
        VALUE("master_lid", lid_json(node->address.manager_lid)), VALUE("ports", ports),
        VALUE("manager", json_null()), VALUE("nodes", json_array()));

    if (!page || !management->manager || manager_describe(management->manager, page))
        return page;
    json_decref(page);
    return NULL;
}
