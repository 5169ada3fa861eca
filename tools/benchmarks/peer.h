/* What the DPDK programs of tools/bench share. Each ends at its first failure. */
#pragma once

#include <stdlib.h>

#include <rte_ethdev.h>

#define BURST_PACKETS 32
#define POOL_MBUFS 16383
#define POOL_CACHE_MBUFS 256
#define RING_DESCRIPTORS 1024

static inline void must(bool succeeded, const char *step)
{
    if (!succeeded)
        rte_exit(3, "could not %s\n", step);
}

static inline struct rte_mempool *start_ports(uint16_t count)
{
    const struct rte_eth_conf conf = {0};
    struct rte_mempool *pool = rte_pktmbuf_pool_create("packets", POOL_MBUFS, POOL_CACHE_MBUFS, 0,
                                                       RTE_MBUF_DEFAULT_BUF_SIZE, SOCKET_ID_ANY);

    must(pool, "make the packets' pool");
    must(rte_eth_dev_count_avail() == count, "find the ports");
    for (uint16_t port = 0; port < count; port++)
        must(rte_eth_dev_configure(port, 1, 1, &conf) == 0 &&
                 rte_eth_rx_queue_setup(port, 0, RING_DESCRIPTORS, rte_socket_id(), NULL, pool) ==
                     0 &&
                 rte_eth_tx_queue_setup(port, 0, RING_DESCRIPTORS, rte_socket_id(), NULL) == 0 &&
                 rte_eth_dev_start(port) == 0,
             "start a port");
    return pool;
}
