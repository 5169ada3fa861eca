/* The stages that depend on the plan alone, and so may run across a whole burst. */
#pragma once

#include "pipeline/ethernet/frame.h"
#include "pipeline/plan.h"

enum priority_source {
    PRIORITY_BY_DSCP,
    PRIORITY_BY_PCP,
    PRIORITY_BY_DEFAULT,
};

HOT_INLINE enum priority_source priority_source(const struct port_rules *port,
                                                const struct headers *headers)
{
    if (USUALLY(headers->ip_family && (port->trust == TRUST_BOTH || port->trust == TRUST_DSCP)))
        return PRIORITY_BY_DSCP;
    if (headers->outer_tpid == port->tpid &&
        (port->trust == TRUST_BOTH || port->trust == TRUST_PCP))
        return PRIORITY_BY_PCP;
    return PRIORITY_BY_DEFAULT;
}

void classify_burst(const struct plan *plan, struct packet **packets, unsigned count,
                    struct frame *frames);

/* Only gives each packet its priority. Bit n is set if packets[n] is one for a program to see. */
uint32_t classify_for_program(const struct plan *plan, struct packet *const *packets,
                              unsigned count);
