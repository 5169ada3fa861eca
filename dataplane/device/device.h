/*
 * What a port is plugged into. The main thread opens, watches and closes a device; one worker
 * receives from it and transmits on it, and only while it has been told that the link is up.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "control/config/live_params.h"
#include "control/events/fault.h"
#include "dataplane/device/pause_support.h"
#include "pipeline/base/error.h"
#include "pipeline/infiniband/credit.h"
#include "pipeline/infiniband/params.h"
#include "pipeline/packet/packet.h"

struct rte_mempool;
struct switch_params;
struct warning_sink;

/* Frames that never reached the pipeline, since the worker last booked them. */
struct rx_losses {
    uint64_t overflow;
    uint64_t errors;
    uint64_t no_memory;
};

/* Frames that transmit took, and that the device then threw away. */
struct tx_losses {
    uint64_t packets;
    uint64_t bytes;
};

/* Nothing holds back updates of credit. This is a fifth of a second of them, on every lane. */
#define UPDATE_ROOM_FRAMES 3072
#define MOST_RING_FRAMES 32768

/* The first member of each driver's own structure. */
struct device {
    const struct device_driver *driver;
    struct rte_mempool *mempool;
    int numa_node; /* or -1 */
    int poll_fd;   /* readable while frames wait, so that a worker can sleep; -1 unless open sets it
                    */
    struct rx_losses polled_losses; /* the worker's */
    struct tx_losses sent_losses;   /* the worker's */

    /* The main thread's. The worker touches them only in a job, while the main thread waits. */
    struct rx_losses watched_losses;
    bool link_up;
    struct port_faults faults; /* that have been injected into its port */
    uint32_t mtu_bytes;        /* the most that it carries, or 0 for any */
    struct device *host_tap;   /* the host interface of its port, or NULL */
    uint32_t promised_frames;  /* that credit let its peer send at once when it was opened; or 0 */
    uint32_t room_frames;      /* that can wait to be received; 0 if the peer is then held back */
    uint64_t top_speed_bps;    /* of its link, or 0 if that is not known */
    struct pause_support pauses;
    bool is_probing; /* so its link counts as down, and the main thread sends and receives */
    struct device_params params;
};

struct device_driver {
    size_t struct_bytes;
    bool sends_only;

    /* As device_check, and needs no EAL. May be NULL. */
    bool (*check)(const struct device_params *params, uint64_t *held_mbufs, struct error *error);

    /* Before it is opened, so that its memory can be made there; or -1. May be NULL. */
    int (*numa_node)(const struct device_params *params);

    /* Gets zeroed memory with the `struct device` filled in. Close follows even if it fails. */
    bool (*open)(struct device *device, struct error *error);
    void (*close)(struct device *device);

    /*
     * Updates the main thread's fields, without waiting. Once it has lowered link_up, the worker
     * is told before the next call.
     */
    void (*watch)(struct device *device);

    /* For a NIC, and otherwise NULL. */
    void (*describe)(struct device *device, struct nic_report *report);

    /*
     * For settings that change while it is open; both may be NULL. Every change calls `prepare`,
     * which may fail and has no effect yet; one that succeeds then calls `commit`.
     */
    bool (*prepare)(struct device *device, const struct device_params *wanted,
                    const struct switch_params *params, struct error *error);
    void (*commit)(struct device *device, const struct switch_params *params, uint16_t port,
                   const struct warning_sink *warnings);

    /* Gives fewer than `most` only if there are no more. */
    unsigned (*receive)(struct device *device, struct packet **packets, unsigned most);

    /*
     * Takes from the front of up to BURST_PACKETS, and returns how many. If not all, it is full;
     * or it sets `refused`, to say that it will never take the next one.
     */
    unsigned (*transmit)(struct device *device, struct packet **packets, unsigned count,
                         bool *refused);
};

extern const struct device_driver flows_driver, memif_driver, null_driver, packet_driver,
    pcap_loop_driver, pci_driver, tap_driver, vhost_driver;

#define DEVICE_TEXT_BYTES (DEVICE_TARGET_BYTES + 16)

/* Writes "packet:veth1" or the like, for params that device_check_params accepts. */
const char *device_format(const struct device_params *params, char text[DEVICE_TEXT_BYTES]);

/* Checks the values alone, which may have come from a socket. */
bool device_check_params(const struct device_params *params, struct error *error);

/* Finds what can be found wrong without opening it, and says how many mbufs it would keep. */
bool device_check(const struct device_params *params, uint64_t *held_mbufs, struct error *error);

/* Or -1. */
int device_numa_node(const struct device_params *params);

bool device_params_same(const struct device_params *a, const struct device_params *b);

/* Whether two ports could not both have these. */
bool device_params_conflict(const struct device_params *a, const struct device_params *b);

/* For InfiniBand, `promised_frames` is as in the structure, and it makes what room it can. */
struct device *device_open(const struct device_params *params, uint32_t promised_frames,
                           struct rte_mempool *mempool, struct error *error);
void device_close(struct device *device);

/* For drivers whose room costs nothing until it is used, and so need never be too small. */
#define MOST_ROOM_FRAMES \
    (MAX_DATA_LANES * MAX_CREDIT_BLOCKS + MAX_MANAGEMENT_PACKETS + UPDATE_ROOM_FRAMES)

/* For the others: the size of ring to ask for, or 0 if nothing is promised. */
static inline uint32_t device_ring_frames(uint32_t promised_frames)
{
    return promised_frames ? rte_align32pow2(RTE_MIN(promised_frames + UPDATE_ROOM_FRAMES,
                                                     (uint32_t)MOST_RING_FRAMES))
                           : 0;
}

/* For drivers: makes a packet of a copy of the frame and returns 1, or counts a loss and 0. */
unsigned device_take_frame(struct device *device, const uint8_t *frame, uint32_t bytes,
                           struct packet **packet);
