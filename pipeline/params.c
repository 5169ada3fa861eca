#include "pipeline/params.h"

#include <stdio.h>
#include <stdlib.h>

void switch_params_free(struct switch_params *params)
{
    if (!params)
        return;
    if (params->borrows_ports)
        params->ports = NULL;
#define X(type, array, count) free(params->array);
    SWITCH_PARAMS_ARRAYS(X)
#undef X
    free(params);
}

uint16_t switch_params_find_port(const struct switch_params *params, const char *name)
{
    for (uint32_t port = 0; port < params->port_count; port++)
        if (strcmp(params->ports[port].name, name) == 0)
            return (uint16_t)port;
    return NO_PORT;
}

const char *interface_format(const struct switch_params *params, uint16_t interface,
                             char text[NAME_BYTES])
{
    if (interface_is_port(interface))
        memcpy(text, params->ports[port_of_interface(interface)].name, NAME_BYTES);
    else if (interface == LOOPBACK_INTERFACE)
        (void)snprintf(text, NAME_BYTES, "lo");
    else
        (void)snprintf(text, NAME_BYTES, "vlan%u", interface);
    return text;
}

uint8_t port_lossless_priorities(const struct global_params *global, const struct port_params *port)
{
    uint8_t priorities = 0;

    if (is_infiniband(global))
        return 0;

    for (unsigned priority = 0; priority < PRIORITY_COUNT; priority++)
        if (port->flow_control == FLOW_CONTROL_PAUSE ||
            (port->flow_control == FLOW_CONTROL_PFC && global->priorities[priority].pfc))
            priorities |= 1U << priority;
    return priorities;
}

bool switch_params_follow_kernel(const struct switch_params *params)
{
    for (uint32_t port = 0; port < params->port_count; port++)
        if (params->ports[port].routed && params->ports[port].host_interface)
            return true;
    return false;
}
