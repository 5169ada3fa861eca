/* The worker's side of an xdp: port. The main thread resets it only while the link is down. */
#pragma once

#include <stdatomic.h>

#include "dataplane/xdp/attachment.h"
#include "pipeline/packet/segmenter.h"

/* The first member of the driver's structure. */
struct xdp_traffic {
    struct device device;
    struct xdp_attachment attachment;
    _Atomic uint32_t mtu_bytes; /* device.mtu_bytes, for the worker to read */

    uint32_t next_queue;
    bool waits_to_send;
    struct segmenter segmenter;
    uint8_t assembly[XDP_ASSEMBLY_BYTES];
};

unsigned xdp_receive(struct device *device, struct packet **packets, unsigned most);
unsigned xdp_transmit(struct device *device, struct packet **packets, unsigned count,
                      bool *refused);
