/* Frames on their way from one port to the driver. */
#pragma once

#include "pipeline/state.h"

/* For how long a port waits when the driver has no packet for its flow control. */
#define ALLOCATION_RETRY_PS (10 * PS_PER_US)

struct batch {
    struct packet *packets[BURST_PACKETS];
    unsigned count;
    uint64_t bytes;
};

static inline void batch_flush(struct pipeline *pipeline, struct port *port, struct batch *batch)
{
    pipeline->totals.sent += batch->count;
    port->counters.tx_packets += batch->count;
    port->counters.tx_bytes += batch->bytes;
    if (RARELY(pipeline->measures_load))
        load_add_frames(pipeline, port, batch->packets, batch->count);
    if (!pipeline->driver.transmit(pipeline->driver.context, port->index, batch->packets,
                                   batch->count))
        port->blocked = true;
    batch->count = 0;
    batch->bytes = 0;
}

/* All that an Ethernet port has sent, with preambles and gaps. */
static inline uint64_t batch_wire_bytes_so_far(const struct port *port, const struct batch *batch)
{
    return port->counters.tx_bytes + batch->bytes +
           (port->counters.tx_packets + batch->count) * ETHERNET_OVERHEAD_BYTES;
}

/* Puts the frame on the wire, which it holds for `wire_bytes`. */
HOT_INLINE void batch_send(struct pipeline *pipeline, struct port *port, struct batch *batch,
                           struct packet *packet, uint32_t wire_bytes, uint64_t start_ps)
{
    packet->departure_ps = start_ps;
    port->wire_free_ps = start_ps + wire_send_ps(&port->wire, wire_bytes);
    batch->bytes += packet_length(packet);
    batch->packets[batch->count++] = packet;
    if (batch->count == BURST_PACKETS)
        batch_flush(pipeline, port, batch);
}
