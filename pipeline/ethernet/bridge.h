/* Learning, and forwarding within a VLAN. */
#pragma once

#include "pipeline/ethernet/frame.h"
#include "pipeline/state.h"

HOT_INLINE uint64_t fdb_key_in_frame(uint16_t vlan, const uint8_t *address)
{
    return fdb_key_of_number(vlan, load_mac_number(address));
}

/* For an address that may be new, or that other workers may need to hear of. */
void bridge_learn_news(struct pipeline *pipeline, const struct mac *source, uint16_t vlan,
                       uint16_t port);

HOT_INLINE void bridge_learn(struct pipeline *pipeline, const uint8_t *frame, uint16_t vlan,
                             const struct port *port)
{
    const uint8_t *source = frame + ETHERNET_SOURCE_AT;

    if (port->params->learning &&
        RARELY(pipeline->post || !fdb_see_again(&pipeline->fdb, fdb_key_in_frame(vlan, source),
                                                port->index, pipeline->now_ps)))
        bridge_learn_news(pipeline, (const struct mac *)source, vlan, port->index);
}

void bridge_forward(struct pipeline *pipeline, struct frame *frame);
