#include "dataplane/pool_size.h"

#include "dataplane/encapsulation.h"
#include "dataplane/holdback.h"
#include "dataplane/packet_pool.h"
#include "pipeline/buffer/layout.h"
#include "pipeline/crew/crew.h"

/* For caches, bursts on their way in or out, and packets that wait for a neighbor. */
#define SPARE_MBUFS 8192
#define WORKER_MBUFS 2048

/* A frame takes one mbuf, and another only after filling a whole one. */
static uint64_t mbufs_of_side(const struct global_params *global,
                              const struct buffer_layout *layout, enum side side)
{
    uint64_t cells = (uint64_t)layout->headroom[CELLS] + (uint64_t)layout->reserved[CELLS];
    uint64_t frames =
        (uint64_t)layout->headroom[DESCRIPTORS] + (uint64_t)layout->reserved[DESCRIPTORS];

    for (unsigned pool = 0; pool < global->pool_count; pool++) {
        if (global->pools[pool].side == side) {
            cells += (uint64_t)layout->pools[pool][CELLS];
            frames += (uint64_t)layout->pools[pool][DESCRIPTORS];
        }
    }
    return RTE_MIN(frames, cells) + cells * global->cell_bytes / PACKET_SEGMENT_BYTES;
}

static bool makes_copies(const struct switch_params *params)
{
    unsigned bridged = 0;

    for (uint32_t port = 0; port < params->port_count; port++)
        bridged += !params->ports[port].routed;
    return bridged > 2 || params->program_bytes;
}

/*
 * Each further worker has a cache and a round of its own. A threshold can also be passed by what is
 * in the mail, of which the workers that it is not from know nothing.
 */
static uint64_t mbufs_of_workers(uint64_t count)
{
    return count < 2 ? 0 : (count - 1) * (WORKER_MBUFS + count * CREW_MAILBOX_PACKETS);
}

static uint64_t mbufs_held_back(const struct switch_params *params, unsigned worker_count)
{
    unsigned holders = 0;

    for (uint32_t port = 0; port < params->port_count; port++)
        holders += holdback_priorities(&params->global, &params->ports[port]) != 0;
    return (uint64_t)RTE_MIN(holders, worker_count ? worker_count : 1) * HOLDBACK_MBUFS;
}

/* A packet takes no more mbufs than blocks, and the smallest take one of each. */
static uint64_t mbufs_of_lanes(const struct switch_params *params)
{
    uint64_t mbufs = 0;

    for (uint32_t index = 0; index < params->port_count; index++) {
        const struct port_params *port = &params->ports[index];
        uint32_t frame_bytes = encapsulation_mtu_bytes(port->mtu_bytes) + ETHERNET_HEADER_BYTES;

        mbufs += (uint64_t)port->link.management_packets * (frame_bytes / PACKET_SEGMENT_BYTES + 1);
        for (unsigned lane = 0; lane < port->link.lane_count; lane++)
            mbufs += port->link.lanes[lane].buffer_bytes / BLOCK_BYTES;
    }
    return mbufs;
}

bool pool_size_for(const struct switch_params *params, unsigned worker_count, uint64_t *mbufs,
                   struct error *error)
{
    struct buffer_layout layout;
    struct layout_fault fault;

    if (is_infiniband(&params->global)) {
        *mbufs = SPARE_MBUFS + mbufs_of_workers(worker_count) + mbufs_of_lanes(params);
        return true;
    }
    if (!buffer_layout_compute(params, &layout, &fault, error))
        return false;

    /* A packet is charged on both sides, but the copies of a flood or a mirror at egress alone. */
    uint64_t ingress = mbufs_of_side(&params->global, &layout, SIDE_INGRESS);
    uint64_t egress = mbufs_of_side(&params->global, &layout, SIDE_EGRESS);

    *mbufs = SPARE_MBUFS + mbufs_of_workers(worker_count) + mbufs_held_back(params, worker_count) +
             (makes_copies(params) ? egress : RTE_MIN(ingress, egress));
    return true;
}
