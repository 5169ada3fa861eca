/*
 * Finds the links that changed during a sweep. Until the sweep has written a switch's SMLID and the
 * tables on the way there, the switch's traps go to another manager or are lost.
 */
#include "control/subnet/manager/state.h"

static bool take_switch_info(struct manager *manager, const struct request *request,
                             const uint8_t *data, struct error *error)
{
    (void)request, (void)error;
    if (data && mad_field(data, IB_SW_STATE_CHANGE_F))
        manager_notice_link(manager);
    return true;
}

static bool take_port_info(struct manager *manager, const struct request *request,
                           const uint8_t *data, struct error *error)
{
    const struct map_port *port = &manager->map.nodes[request->node].ports[request->port];

    (void)error;
    if (data && mad_field(data, IB_PORT_STATE_F) != port_field(port, IB_PORT_STATE_F))
        manager_notice_link(manager);
    return true;
}

bool recheck_links(struct manager *manager, uint32_t index, struct error *error)
{
    const struct map_node *node = &manager->map.nodes[index];
    struct request request = {
        .take = take_switch_info, .node = index, .attribute = UMAD_SM_ATTR_SWITCH_INFO};

    if (!node->is_switch || !node->has_switch_info || !manager->sweep.writes)
        return true;
    if (!mad_field(node->switch_info, IB_SW_STATE_CHANGE_F))
        return requests_add(manager, &request, error);

    /* The sweep cleared PortStateChange after it had read the ports, so only they can tell. */
    request.take = take_port_info;
    request.attribute = UMAD_SM_ATTR_PORT_INFO;
    for (unsigned port = 1; port <= node->last_port; port++) {
        request.modifier = request.port = (uint8_t)port;
        if (node->ports[port].is_read && !requests_add(manager, &request, error))
            return false;
    }
    return true;
}
