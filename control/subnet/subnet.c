#include "control/subnet/subnet.h"

#include <stdlib.h>

/* A request and its answer take far fewer, unless the tables hold a loop. */
#define MAX_STEPS 1024

struct cable_end {
    struct subnet_port far;
    bool up;
};

struct station {
    struct managed_node node;
    struct cable_end *ends; /* by port; NULL until it has a cable */
    struct mad_client *clients;
};

struct subnet {
    uint32_t node_count;
    struct station stations[];
};

struct subnet *subnet_create(uint32_t node_count, struct error *error)
{
    struct subnet *subnet = calloc(1, sizeof(*subnet) + node_count * sizeof(struct station));

    if (subnet)
        subnet->node_count = node_count;
    else
        (void)FAIL_NO_MEMORY(error);
    return subnet;
}

void subnet_free(struct subnet *subnet)
{
    for (uint32_t node = 0; subnet && node < subnet->node_count; node++) {
        node_close(&subnet->stations[node].node);
        free(subnet->stations[node].ends);
    }
    free(subnet);
}

uint32_t subnet_node_count(const struct subnet *subnet)
{
    return subnet->node_count;
}

struct managed_node *subnet_node(const struct subnet *subnet, uint32_t node)
{
    return (struct managed_node *)&subnet->stations[node].node;
}

static bool plug(struct subnet *subnet, struct subnet_port near, struct subnet_port far)
{
    struct station *station = &subnet->stations[near.node];

    if (!station->ends) {
        station->ends = malloc((station->node.port_count + 1U) * sizeof(*station->ends));
        if (!station->ends)
            return false;
        for (unsigned port = 0; port <= station->node.port_count; port++)
            station->ends[port] = (struct cable_end){.far.node = NO_SUBNET_NODE};
    }
    station->ends[near.port].far = far;
    return true;
}

bool subnet_join(struct subnet *subnet, struct subnet_port one, struct subnet_port other,
                 struct error *error)
{
    return (plug(subnet, one, other) && plug(subnet, other, one)) || FAIL_NO_MEMORY(error);
}

struct subnet_port subnet_far_end(const struct subnet *subnet, struct subnet_port end)
{
    const struct station *station = &subnet->stations[end.node];

    return station->ends ? station->ends[end.port].far
                         : (struct subnet_port){.node = NO_SUBNET_NODE};
}

void subnet_set_link(struct subnet *subnet, struct subnet_port end, bool up, uint64_t speed_bps)
{
    struct subnet_port far = subnet_far_end(subnet, end);

    if (far.node == NO_SUBNET_NODE)
        return;

    struct station *one = &subnet->stations[end.node], *other = &subnet->stations[far.node];
    bool has_carrier =
        up && !one->node.ports[end.port].disabled && !other->node.ports[far.port].disabled;

    one->ends[end.port].up = other->ends[far.port].up = up;
    node_set_link(&one->node, end.port, has_carrier, speed_bps);
    node_set_link(&other->node, far.port, has_carrier, speed_bps);
}

void subnet_attach(struct subnet *subnet, uint32_t node, struct mad_client *client)
{
    client->next = subnet->stations[node].clients;
    subnet->stations[node].clients = client;
}

void subnet_detach(struct subnet *subnet, uint32_t node, struct mad_client *client)
{
    struct mad_client **link = &subnet->stations[node].clients;

    while (*link && *link != client)
        link = &(*link)->next;
    if (*link)
        *link = client->next;
}

static bool offer_to_clients(const struct station *station, const struct mad *mad)
{
    for (const struct mad_client *client = station->clients; client; client = client->next)
        if (client->receive(client->context, mad))
            return true;
    return false;
}

static void send_traps_of(struct subnet *subnet, uint32_t node)
{
    struct mad trap;

    while (node_take_trap(&subnet->stations[node].node, &trap))
        (void)subnet_send(subnet, node, &trap);
}

/* The far end of a port that a manager reset sees its link fall, and perhaps rise again. */
static void pass_on_resets(struct subnet *subnet, uint32_t node)
{
    struct station *station = &subnet->stations[node];

    station->node.has_reset_port = false;
    for (unsigned number = 1; number <= station->node.port_count; number++) {
        struct managed_port *port = &station->node.ports[number];
        struct subnet_port end = {node, (uint8_t)number}, far = subnet_far_end(subnet, end);
        bool was_reset = port->was_reset;

        port->was_reset = false;
        if (!was_reset || far.node == NO_SUBNET_NODE)
            continue;
        node_set_link(subnet_node(subnet, far.node), far.port, false, port->speed_bps);
        subnet_set_link(subnet, end, station->ends[number].up, port->speed_bps);
        send_traps_of(subnet, node);
        send_traps_of(subnet, far.node);
    }
}

bool subnet_send(struct subnet *subnet, uint32_t node, const struct mad *sent)
{
    struct mad mad = *sent;
    struct subnet_port at = {node, 0};
    uint32_t reset_node = NO_SUBNET_NODE;
    bool was_taken = false;

    for (unsigned step = 0; step < MAX_STEPS && at.node != NO_SUBNET_NODE; step++) {
        struct station *station = &subnet->stations[at.node];
        int next = node_handle(&station->node, at.port, &mad);

        if (station->node.has_reset_port)
            reset_node = at.node;
        if (next == MAD_FOR_CLIENT)
            was_taken = offer_to_clients(station, &mad);
        if (next == MAD_FOR_CLIENT || next == MAD_DISCARDED)
            break;
        at = subnet_far_end(subnet, (struct subnet_port){at.node, (uint8_t)next});
    }
    /* Only now, since the answer may have needed that very link. */
    if (reset_node != NO_SUBNET_NODE)
        pass_on_resets(subnet, reset_node);
    return was_taken;
}

void subnet_send_traps(struct subnet *subnet)
{
    for (uint32_t node = 0; node < subnet->node_count; node++)
        send_traps_of(subnet, node);
}
