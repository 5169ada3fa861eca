/* Walks the subnet by directed routes, breadth first, and fills in the map. It writes nothing. */
#include <string.h>

#include "control/subnet/manager/state.h"

#define GET(taker, at, name) .take = (taker), .node = (at), .attribute = UMAD_SM_ATTR_##name

static answer_taker take_node_info;

/* Control characters and what is not ASCII could not be shown safely. */
static bool take_description(struct manager *manager, const struct request *request,
                             const uint8_t *data, struct error *error)
{
    struct map_node *node = &manager->map.nodes[request->node];

    (void)error;
    node->has_failed |= !data;
    for (unsigned at = 0; data && at < SMP_DATA_BYTES; at++)
        node->description[at] =
            (char)(!data[at] || (data[at] >= ' ' && data[at] <= '~') ? data[at] : '?');
    return true;
}

static bool take_switch_info(struct manager *manager, const struct request *request,
                             const uint8_t *data, struct error *error)
{
    struct map_node *node = &manager->map.nodes[request->node];

    (void)error;
    node->has_switch_info = data;
    if (data)
        memcpy(node->switch_info, data, sizeof(node->switch_info));
    return true;
}

static bool take_manager_info(struct manager *manager, const struct request *request,
                              const uint8_t *data, struct error *error)
{
    struct map_node *node = &manager->map.nodes[request->node];

    (void)error;
    node->has_manager = data && mad_field(data, IB_SMINFO_STATE_F) <= MANAGER_MASTER;
    if (node->has_manager) {
        node->manager_state = (uint8_t)mad_field(data, IB_SMINFO_STATE_F);
        node->manager_priority = (uint8_t)mad_field(data, IB_SMINFO_PRIO_F);
    }
    return true;
}

static bool take_port_info(struct manager *manager, const struct request *request,
                           const uint8_t *data, struct error *error)
{
    struct map_node *node = &manager->map.nodes[request->node];
    struct map_port *port = &node->ports[request->port];
    bool is_own = request->node == manager->own_node;

    if (!data)
        return true;
    memcpy(port->info, data, sizeof(port->info));
    port->is_read = true;
    if (!request->port && !is_own && port_field(port, IB_PORT_CAPMASK_F) & CAPABLE_IS_MANAGER)
        return requests_add(
            manager, &(struct request){GET(take_manager_info, request->node, SM_INFO)}, error);
    if (!(node->is_switch ? request->port : is_own) || port->peer != NO_ITEM ||
        port_field(port, IB_PORT_STATE_F) < LINK_INIT)
        return true;
    if (node->hops == UMAD_SMP_MAX_HOPS - 1) {
        manager->sweep.failures++;
        return true;
    }
    return requests_add(manager,
                        &(struct request){GET(take_node_info, request->node, NODE_INFO),
                                          .port = request->port,
                                          .exit_port = port_number(node, request->port)},
                        error);
}

static bool ask_about(struct manager *manager, uint32_t index, struct error *error)
{
    const struct map_node *node = &manager->map.nodes[index];
    bool ok =
        requests_add(manager, &(struct request){GET(take_description, index, NODE_DESC)}, error) &&
        (!node->is_switch ||
         requests_add(manager, &(struct request){GET(take_switch_info, index, SWITCH_INFO)},
                      error));

    for (unsigned port = 0; ok && port <= node->last_port; port++)
        ok = requests_add(manager,
                          &(struct request){GET(take_port_info, index, PORT_INFO),
                                            .port = (uint8_t)port,
                                            .modifier = port_number(node, port)},
                          error);
    return ok;
}

static bool meet(struct manager *manager, const struct request *request, const uint8_t *data,
                 uint32_t *index, struct error *error)
{
    bool is_switch = mad_field(data, IB_NODE_TYPE_F) == IB_NODE_SWITCH;

    if (!map_meet(&manager->map, mad_get_field64((void *)data, 0, IB_NODE_PORT_GUID_F), is_switch,
                  is_switch ? (uint8_t)mad_field(data, IB_NODE_NPORTS_F) : 0, index, error))
        return false;

    struct map_node *node = &manager->map.nodes[*index];

    node->own_port = (uint8_t)mad_field(data, IB_NODE_LOCAL_PORT_F);
    node->pkey_capacity = (uint16_t)mad_field(data, IB_NODE_PARTITION_CAP_F);
    node->has_groups = is_switch && mad_field(data, IB_NODE_VENDORID_F) == SLUICE_VENDOR_ID;
    node->hops = 0;
    if (request->node == NO_ITEM) {
        manager->own_node = *index;
    } else {
        const struct map_node *before = &manager->map.nodes[request->node];

        memcpy(node->path, before->path, sizeof(node->path));
        node->hops = before->hops + 1;
        node->path[node->hops] = request->exit_port;
    }
    manager->sweep.switches += is_switch;
    manager->sweep.adapters += !is_switch;
    return ask_about(manager, *index, error);
}

/* Whether the node can be reached by this port, as it could not if two had the same GUID. */
static bool is_free_end(const struct map_node *node, unsigned port, const struct request *request)
{
    if (port > node->last_port || (node->is_switch && !port))
        return false;
    return node->ports[port].peer == NO_ITEM || (node->ports[port].peer == request->node &&
                                                 node->ports[port].peer_port == request->port);
}

static bool take_node_info(struct manager *manager, const struct request *request,
                           const uint8_t *data, struct error *error)
{
    if (!data)
        return true;

    struct subnet_map *map = &manager->map;
    bool is_switch = mad_field(data, IB_NODE_TYPE_F) == IB_NODE_SWITCH;
    uint32_t ports = mad_field(data, IB_NODE_NPORTS_F);
    uint32_t port = is_switch ? mad_field(data, IB_NODE_LOCAL_PORT_F) : 0;
    uint32_t index = map_find(map, mad_get_field64((void *)data, 0, IB_NODE_PORT_GUID_F));
    bool is_known = index != NO_ITEM && map->nodes[index].is_present;
    bool is_own = request->node == NO_ITEM;
    const struct map_port *exit = is_own ? NULL : &map->nodes[request->node].ports[request->port];

    /* The far end was first to find this link. */
    if (exit && exit->peer != NO_ITEM)
        return true;
    if (ports > MAX_SUBNET_PORTS || port > ports || (is_switch && !port && !is_own) ||
        (is_known && !is_free_end(&map->nodes[index], port, request))) {
        manager->sweep.failures++;
        return true;
    }
    if (!is_known && !meet(manager, request, data, &index, error))
        return false;
    if (!is_own) {
        map_join(map, request->node, request->port, index, (uint8_t)port);
        manager->sweep.links++;
    }
    return true;
}

bool discovery_start(struct manager *manager, struct error *error)
{
    map_start_sweep(&manager->map);
    return requests_add(manager, &(struct request){GET(take_node_info, NO_ITEM, NODE_INFO)}, error);
}
