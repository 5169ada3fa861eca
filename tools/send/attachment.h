/* An adapter on a device: frames in and out, and the capture of what comes. */
#pragma once

#include "dataplane/encapsulation.h"
#include "tools/send/adapter.h"
#include "tools/send/agent.h"
#include "tools/send/plug.h"
#include "tools/sim/capture/writer.h"

/* Starts as zeros, but for `adapter`. One thread owns it. */
struct attachment {
    struct adapter *adapter;
    struct capture_writer *writer; /* borrowed, or NULL */
    uint64_t start_ns;             /* the adapter's time 0, since 1970 */

    struct plug plug;
    struct encapsulation encapsulation;
    struct managed_node node;
    bool has_been_active;

    /* Frames that a full device has yet to take. */
    unsigned backlog_count;
    struct packet *backlog[BURST_PACKETS];
};

/* Starts DPDK, so a process can do it once. Close follows even if it fails. */
bool attachment_open(struct attachment *attachment, struct error *error);

/* What the device has not taken by now no longer counts as sent. */
void attachment_close(struct attachment *attachment);

/* These two set `*busy` if there may be more to do at once. */
bool attachment_receive(struct attachment *attachment, bool *busy, struct error *error);
bool attachment_transmit(struct attachment *attachment, bool *busy, struct error *error);

/* Follows the device's link, and books its losses. */
bool attachment_watch(struct attachment *attachment, struct error *error);

/* Sleeps until a frame comes, for at most so long. */
void attachment_wait(const struct attachment *attachment, uint64_t most_ps);
