/* Gives a classified frame to the fixed stage that it is for. */
#pragma once

#include "pipeline/buffer/admission.h"
#include "pipeline/ethernet/bridge.h"
#include "pipeline/ethernet/punt.h"
#include "pipeline/ethernet/router.h"

HOT_INLINE void count_received(struct pipeline *pipeline, const struct packet *packet)
{
    struct port_counters *counters = &pipeline->ports[packet->in_port].counters;

    counters->rx_packets++;
    counters->rx_bytes += packet_length(packet);
}

HOT_INLINE void forward_frame(struct pipeline *pipeline, struct frame *frame)
{
    struct packet *packet = frame->packet;
    struct port *port = &pipeline->ports[packet->in_port];

    if (RARELY(!port->up || frame->stage == STAGE_DROP)) {
        if (port->up && frame->reason == DROP_DMAC_RESERVED && frame_has_host(pipeline, frame))
            punt(pipeline, frame);
        else
            drop_packet(pipeline, packet, port->up ? frame->reason : DROP_PORT_DOWN, NO_PORT);
        return;
    }
    if (RARELY(frame->stage == STAGE_MAC_CONTROL)) {
        flow_control_receive(pipeline, port, packet);
        return;
    }
    if (!interface_is_port(frame->interface))
        bridge_learn(pipeline, packet_data(packet), frame->interface, port);
    if (frame->stage == STAGE_ROUTE)
        router_forward(pipeline, frame);
    else if (frame->stage == STAGE_BRIDGE)
        bridge_forward(pipeline, frame);
    else
        router_take_exception(pipeline, frame);
}
