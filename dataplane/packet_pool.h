/*
 * The mbufs of a live switch: a mempool that can grow, so that the modelled buffer is always the
 * limit. It hands out the most recently freed mbuf first, which is the one still in the cache.
 *
 * Hugepages are taken at once. Ordinary memory is touched only when the buffer first fills that
 * far, so a switch starts quickly, and stays small until it is congested.
 *
 * The main thread creates and sizes a pool. Any lcore may take packets from it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include <rte_mbuf.h>

#include "pipeline/base/error.h"
#include "pipeline/packet/packet.h"

/* Longer frames are chained. */
#define PACKET_SEGMENT_BYTES RTE_MBUF_DEFAULT_DATAROOM

struct packet_pool;

/* Empty until it is given a capacity. */
struct packet_pool *packet_pool_create(bool hugepages, int numa_node, struct error *error);
void packet_pool_destroy(struct packet_pool *pool);

/* Makes room for at least this many mbufs. A pool never shrinks. */
bool packet_pool_grow(struct packet_pool *pool, uint64_t mbufs, struct error *error);

struct rte_mempool *packet_pool_mempool(const struct packet_pool *pool);
uint64_t packet_pool_capacity_bytes(const struct packet_pool *pool);
uint64_t packet_pool_bytes_for(uint64_t mbufs);

/* A pool takes hugepages from other nodes when its own has too few. */
bool packet_pool_is_on_node(const struct packet_pool *pool, int numa_node);

/* One segment of this length, for a frame of the switch's own; or NULL. */
struct packet *packet_pool_allocate(struct packet_pool *pool, uint32_t bytes);

/* Room for a frame of any length; or NULL. */
struct packet *packet_pool_allocate_chain(struct packet_pool *pool, uint32_t bytes);

/* A packet that holds a copy of the frame; or NULL. */
struct packet *packet_from_frame(struct rte_mempool *mempool, const uint8_t *frame, uint32_t bytes);

static inline void packet_free(struct packet *packet)
{
    rte_pktmbuf_free(&packet->mbuf);
}
