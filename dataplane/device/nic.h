/* A NIC that DPDK drives: its queues, its link, and its own counters. For the main thread. */
#pragma once

#include "dataplane/device/ethdev.h"
#include "dataplane/device/nic_pause.h"

struct nic {
    struct ethdev ethdev;
    const char *dpdk_driver;
    struct rte_eth_conf conf;
    struct nic_pause pause;
    uint64_t top_speed_bps;
    uint64_t next_review_ns;
    bool is_listening;
    _Atomic bool needs_reset; /* set by DPDK's interrupt thread */
    bool is_stopped;          /* for a reset, with the worker told */
};

/* The descriptors of all of a NIC's receive rings, at most. */
uint32_t nic_rx_descriptors(const struct device_params *params);

/* How many more mbufs its rings may hold, when they are sized for so much credit. */
uint64_t nic_mbufs_for_credit(const struct device_params *params, uint32_t promised_frames);

/* Probes the NIC of this name, and starts it with the largest MTU that it has. */
bool nic_start(struct device *device, const char *name, struct error *error);
void nic_stop(struct device *device);
void nic_watch(struct device *device);
void nic_describe(struct device *device, struct nic_report *report);

/* From now on, any NIC's interrupt adds to this eventfd, which must outlive the NICs. */
void nic_signal_events_on(int fd);

#define NIC_DRIVER_FIELDS                                                      \
    .struct_bytes = sizeof(struct nic), .close = nic_stop, .watch = nic_watch, \
    .describe = nic_describe, .receive = ethdev_receive, .transmit = ethdev_transmit
