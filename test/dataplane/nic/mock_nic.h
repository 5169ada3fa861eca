/*
 * A NIC made of DPDK's ring device, whose transmit queue leads to its first receive queue. The
 * linker sends the dataplane's questions about the hardware here.
 */
#pragma once

#include "dataplane/device/nic.h"

struct mock_nic {
    /* What it is. */
    const char *driver;
    uint16_t max_rx_queues;
    uint64_t rss_fields;
    int get_result;
    int set_result;
    int reset_result;
    bool ignores_set;
    bool hides_forwarding;
    uint32_t promised_frames; /* for which it is opened */

    /* Its registers, and what has been done to it. */
    struct rte_eth_fc_conf flow_control;
    struct rte_eth_stats stats;
    struct rte_eth_conf conf;
    unsigned sets;
    unsigned resets;
};

extern struct mock_nic mock;

/* The first call starts the EAL. */
struct rte_mempool *mock_mempool(void);

/* Starts `mock` afresh, with flow control on, eight queues and RSS. */
void mock_start(const char *driver);
struct device *mock_open(uint8_t rx_queues, struct error *error);

void mock_receive(unsigned queue, uint8_t number);
void mock_interrupt(enum rte_eth_event_type event);

/* As if the time for the next review had come. */
void mock_watch_later(struct device *device);
