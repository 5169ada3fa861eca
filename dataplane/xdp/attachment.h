/*
 * Our hold on one interface: the program on it, a socket on each of its receive queues, and its
 * promiscuous mode. All are descriptors, so Linux undoes them however the process ends.
 *
 * The main thread makes and drops it, only while the port's link is down.
 */
#pragma once

#include "dataplane/device/interface.h"
#include "dataplane/xdp/ethtool.h"
#include "dataplane/xdp/filter.h"
#include "dataplane/xdp/queue.h"
#include "pipeline/params.h"

/* The largest that leaves a frame in one piece. */
#define XDP_UNCHAINED_MTU_BYTES (XDP_PIECE_BYTES - FRAME_HEADER_MAX_BYTES)

/* All zeros is no hold. */
struct xdp_attachment {
    int interface_index; /* 0 until the first attempt */
    int promiscuous_fd;
    struct ethtool_facts facts;
    bool chains;
    bool lacks_chains; /* they are wanted, and this Linux has none */
    bool is_whole;
    struct xdp_filter filter;
    uint32_t wanted_queue_count;
    uint32_t queue_count;
    struct xdp_queue *queues;
    uint32_t
        first_queue_chunks; /* the least for queue 0, which gets what is not IP; then its size */
};

/*
 * Adds each socket to `epoll_fd`. After a failure that sets `*may_pass`, another call carries on
 * where this stopped; after any other, drop it.
 */
bool xdp_attachment_make(struct xdp_attachment *attachment, const char *name,
                         const struct interface_state *state, int epoll_fd, bool *may_pass,
                         struct error *error);
void xdp_attachment_drop(struct xdp_attachment *attachment);

/* False once the interface has been replaced, or given an MTU that needs a new attachment. */
bool xdp_attachment_suits(const struct xdp_attachment *attachment,
                          const struct interface_state *state);

/* Whether a new attachment could have more queues. It asks the driver. */
bool xdp_attachment_may_lack_queues(const struct xdp_attachment *attachment, const char *name);
