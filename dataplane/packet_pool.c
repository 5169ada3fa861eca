#include "dataplane/packet_pool.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#include <rte_errno.h>
#include <rte_malloc.h>

#include "dataplane/host.h"
#include "pipeline/infiniband/format.h"
#include "pipeline/packet/pause.h"

#define OPERATIONS_NAME "sluice_growing_stack"
#define MAX_MBUFS (UINT32_C(1) << 30)
#define CACHED_MBUFS 256 /* by each lcore */
#define PAUSE_MBUFS 2047
#define MBUF_BYTES (sizeof(struct packet) + RTE_MBUF_DEFAULT_BUF_SIZE)

/* Memory is added a hugepage at a time, which is contiguous for a NIC too. */
#define CHUNK_BYTES (2 * MIB)

/* The chunks that one call of packet_pool_grow added. */
struct region {
    struct region *next;
    void *allocation;
    size_t allocation_bytes;
    char *untouched; /* the next chunk to make mbufs of */
    char *end;
};

struct packet_pool {
    struct rte_mempool *mempool;
    struct rte_mempool *for_pauses; /* so that flow control goes on when the rest is gone */
    bool hugepages;
    bool has_strayed; /* from its NUMA node */
    uint64_t chunk_count;

    /* These spin briefly and then block, as the thread that holds one may have lost its CPU. */
    pthread_mutex_t regions_lock; /* taken before stack_lock */
    struct region *regions;

    pthread_mutex_t stack_lock;
    void **stack;
    uint32_t depth;
};

static uint32_t mbufs_per_chunk(void)
{
    return CHUNK_BYTES / rte_mempool_calc_obj_size(MBUF_BYTES, RTE_MEMPOOL_F_NO_SPREAD, NULL);
}

static uint64_t chunks_for(uint64_t mbufs)
{
    return (mbufs + mbufs_per_chunk() - 1) / mbufs_per_chunk();
}

uint64_t packet_pool_bytes_for(uint64_t mbufs)
{
    return chunks_for(mbufs) * CHUNK_BYTES;
}

/* Makes mbufs of one more chunk, unless all have been used. */
static bool touch_chunk(struct packet_pool *pool)
{
    bool added = false;

    pthread_mutex_lock(&pool->regions_lock);
    for (struct region *region = pool->regions; region && !added; region = region->next) {
        char *chunk = region->untouched;

        if (chunk == region->end)
            continue;
        added = rte_mempool_populate_iova(pool->mempool, chunk,
                                          pool->hugepages ? rte_mem_virt2iova(chunk) : RTE_BAD_IOVA,
                                          CHUNK_BYTES, NULL, NULL) > 0;
        if (added)
            region->untouched += CHUNK_BYTES;
    }
    pthread_mutex_unlock(&pool->regions_lock);
    return added;
}

static int stack_push(struct rte_mempool *mempool, void *const *mbufs, unsigned count)
{
    struct packet_pool *pool = mempool->pool_data;

    pthread_mutex_lock(&pool->stack_lock);
    memcpy(pool->stack + pool->depth, mbufs, count * sizeof(*mbufs));
    pool->depth += count;
    pthread_mutex_unlock(&pool->stack_lock);
    return 0;
}

static int stack_pop(struct rte_mempool *mempool, void **mbufs, unsigned count)
{
    struct packet_pool *pool = mempool->pool_data;
    bool enough;

    do {
        pthread_mutex_lock(&pool->stack_lock);
        enough = pool->depth >= count;
        if (enough) {
            pool->depth -= count;
            memcpy(mbufs, pool->stack + pool->depth, count * sizeof(*mbufs));
        }
        pthread_mutex_unlock(&pool->stack_lock);
    } while (!enough && touch_chunk(pool));
    return enough ? 0 : -ENOBUFS;
}

static unsigned stack_depth(const struct rte_mempool *mempool)
{
    const struct packet_pool *pool = mempool->pool_data;

    return pool->depth;
}

static int stack_attach(struct rte_mempool *mempool)
{
    mempool->pool_data = mempool->pool_config;
    return 0;
}

struct adoption {
    rte_mempool_populate_obj_cb_t *adopt;
    void *argument;
};

static void make_mbuf(struct rte_mempool *mempool, void *context, void *object, rte_iova_t iova)
{
    const struct adoption *adoption = context;

    adoption->adopt(mempool, adoption->argument, object, iova);
    rte_pktmbuf_init(mempool, NULL, object, 0);
}

/* Each mbuf is set up before it is pushed, as the worker may pop it at once. */
static int stack_populate(struct rte_mempool *mempool, unsigned most, void *chunk, rte_iova_t iova,
                          size_t bytes, rte_mempool_populate_obj_cb_t *adopt, void *argument)
{
    return rte_mempool_op_populate_helper(mempool, 0, most, chunk, iova, bytes, make_mbuf,
                                          &(struct adoption){adopt, argument});
}

static const struct rte_mempool_ops growing_stack = {
    .name = OPERATIONS_NAME,
    .alloc = stack_attach,
    .enqueue = stack_push,
    .dequeue = stack_pop,
    .get_count = stack_depth,
    .populate = stack_populate,
};

RTE_MEMPOOL_REGISTER_OPS(growing_stack)

static bool create_mempools(struct packet_pool *pool, int numa_node)
{
    struct rte_pktmbuf_pool_private sizes = {
        .mbuf_data_room_size = RTE_MBUF_DEFAULT_BUF_SIZE,
        .mbuf_priv_size = PACKET_PRIVATE_BYTES,
    };
    unsigned flags = pool->hugepages ? 0 : RTE_MEMPOOL_F_NO_IOVA_CONTIG;
    char name[RTE_MEMPOOL_NAMESIZE];

    snprintf(name, sizeof(name), "packets%d", numa_node);
    pool->mempool =
        rte_mempool_create_empty(name, MAX_MBUFS, MBUF_BYTES, CACHED_MBUFS, sizeof(sizes),
                                 numa_node, flags | RTE_MEMPOOL_F_NO_SPREAD);
    if (!pool->mempool || rte_mempool_set_ops_byname(pool->mempool, OPERATIONS_NAME, pool) != 0)
        return false;
    rte_pktmbuf_pool_init(pool->mempool, &sizes);
    snprintf(name, sizeof(name), "pauses%d", numa_node);
    pool->for_pauses = rte_pktmbuf_pool_create(name, PAUSE_MBUFS, 0, PACKET_PRIVATE_BYTES,
                                               RTE_PKTMBUF_HEADROOM + 128, numa_node);
    return pool->for_pauses != NULL;
}

struct packet_pool *packet_pool_create(bool hugepages, int numa_node, struct error *error)
{
    struct packet_pool *pool = calloc(1, sizeof(*pool));

    if (!pool) {
        FAIL_NO_MEMORY(error);
        return NULL;
    }
    pool->hugepages = hugepages;
    pool->regions_lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    pool->stack_lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    if (create_mempools(pool, numa_node))
        return pool;
    error_format(error, STATUS_SYSTEM, "cannot make the packet pool: %s", rte_strerror(rte_errno));
    packet_pool_destroy(pool);
    return NULL;
}

static void free_region(const struct packet_pool *pool, struct region *region)
{
    if (pool->hugepages)
        rte_free(region->allocation);
    else
        munmap(region->allocation, region->allocation_bytes);
    free(region);
}

void packet_pool_destroy(struct packet_pool *pool)
{
    if (!pool)
        return;

    struct region *regions = pool->regions;

    pool->regions = NULL; /* freeing pops every mbuf, which must not make more */
    rte_mempool_free(pool->mempool);
    rte_mempool_free(pool->for_pauses);
    for (struct region *next; regions; regions = next) {
        next = regions->next;
        free_region(pool, regions);
    }
    free(pool->stack);
    free(pool);
}

static bool take_hugepages(struct packet_pool *pool, struct region *region, size_t bytes,
                           struct error *error)
{
    region->allocation = rte_malloc_socket(NULL, bytes, CHUNK_BYTES, pool->mempool->socket_id);
    if (!region->allocation) {
        region->allocation = rte_malloc(NULL, bytes, CHUNK_BYTES);
        pool->has_strayed |= region->allocation != NULL;
    }
    if (region->allocation)
        return true;
    return host_has_hugepages(bytes + 2 * CHUNK_BYTES, error) &&
           FAIL(error, STATUS_SYSTEM, "DPDK could not map %" PRIu64 " MiB of hugepages",
                mib_rounded_up(bytes));
}

static bool take_memory(struct region *region, size_t bytes, struct error *error)
{
    region->allocation_bytes = bytes + CHUNK_BYTES; /* to align it */
    region->allocation = mmap(NULL, region->allocation_bytes, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (region->allocation == MAP_FAILED)
        return FAIL(error, STATUS_SYSTEM, "cannot map %" PRIu64 " MiB of memory: %s",
                    mib_rounded_up(bytes), strerror(errno));
    madvise(region->allocation, region->allocation_bytes, MADV_HUGEPAGE); /* only a wish */
    return true;
}

/* What is mapped and not yet touched still has to fit in the machine. */
static bool has_memory_for(struct packet_pool *pool, size_t more_bytes, struct error *error)
{
    pthread_mutex_lock(&pool->regions_lock);
    for (const struct region *region = pool->regions; region; region = region->next)
        more_bytes += (size_t)(region->end - region->untouched);
    pthread_mutex_unlock(&pool->regions_lock);
    return host_has_memory(more_bytes, error);
}

static struct region *make_region(struct packet_pool *pool, size_t bytes, struct error *error)
{
    struct region *region = calloc(1, sizeof(*region));

    if (!region) {
        FAIL_NO_MEMORY(error);
        return NULL;
    }
    if (pool->hugepages
            ? !take_hugepages(pool, region, bytes, error)
            : !has_memory_for(pool, bytes, error) || !take_memory(region, bytes, error)) {
        free(region);
        return NULL;
    }
    region->untouched = RTE_PTR_ALIGN_CEIL(region->allocation, CHUNK_BYTES);
    region->end = region->untouched + bytes;
    return region;
}

static bool enlarge_stack(struct packet_pool *pool, uint64_t mbufs)
{
    void **stack = malloc(mbufs * sizeof(*stack));
    void **old_stack = pool->stack;

    if (!stack)
        return false;
    pthread_mutex_lock(&pool->stack_lock);
    if (old_stack)
        memcpy(stack, old_stack, pool->depth * sizeof(*stack));
    pool->stack = stack;
    pthread_mutex_unlock(&pool->stack_lock);
    free(old_stack);
    return true;
}

bool packet_pool_grow(struct packet_pool *pool, uint64_t mbufs, struct error *error)
{
    uint64_t chunk_count = chunks_for(mbufs);

    if (chunk_count <= pool->chunk_count)
        return true;

    struct region *region =
        make_region(pool, (chunk_count - pool->chunk_count) * CHUNK_BYTES, error);

    if (!region)
        return false;
    if (!enlarge_stack(pool, chunk_count * mbufs_per_chunk())) {
        free_region(pool, region);
        return FAIL_NO_MEMORY(error);
    }
    pthread_mutex_lock(&pool->regions_lock);
    region->next = pool->regions;
    pool->regions = region;
    pthread_mutex_unlock(&pool->regions_lock);
    pool->chunk_count = chunk_count;

    /* The first chunk also attaches the stack to the mempool. */
    bool touched = touch_chunk(pool);

    while (pool->hugepages && touch_chunk(pool))
        continue;
    return touched || pool->mempool->pool_data || FAIL_NO_MEMORY(error);
}

struct rte_mempool *packet_pool_mempool(const struct packet_pool *pool)
{
    return pool->mempool;
}

bool packet_pool_is_on_node(const struct packet_pool *pool, int numa_node)
{
    return pool->mempool->socket_id == numa_node && !pool->has_strayed;
}

uint64_t packet_pool_capacity_bytes(const struct packet_pool *pool)
{
    return pool->chunk_count * CHUNK_BYTES;
}

struct packet *packet_pool_allocate(struct packet_pool *pool, uint32_t bytes)
{
    struct rte_mbuf *mbuf = rte_pktmbuf_alloc(pool->mempool);

    if (!mbuf && (bytes == PAUSE_FRAME_BYTES || bytes == CREDIT_PACKET_BYTES))
        mbuf = rte_pktmbuf_alloc(pool->for_pauses);
    if (mbuf)
        mbuf->pkt_len = mbuf->data_len = (uint16_t)bytes;
    return (struct packet *)mbuf;
}

/* Without a frame, the bytes are left as they are. */
static inline struct packet *make_chain(struct rte_mempool *mempool, const uint8_t *frame,
                                        uint32_t bytes)
{
    struct rte_mbuf *first = NULL;
    struct rte_mbuf **link = &first;
    uint32_t copied = 0;
    uint16_t segments = 0;

    do {
        struct rte_mbuf *segment = rte_pktmbuf_alloc(mempool);

        if (!segment) {
            rte_pktmbuf_free(first);
            return NULL;
        }
        /* Only the first needs headroom, and so 4 KB with its headers takes two, not three. */
        if (first)
            segment->data_off = 0;
        segment->data_len =
            (uint16_t)RTE_MIN(bytes - copied, (uint32_t)(segment->buf_len - segment->data_off));
        if (frame)
            memcpy(rte_pktmbuf_mtod(segment, void *), frame + copied, segment->data_len);
        copied += segment->data_len;
        *link = segment;
        link = &segment->next;
        first->nb_segs = ++segments;
    } while (copied < bytes);
    first->pkt_len = bytes;
    return (struct packet *)first;
}

struct packet *packet_from_frame(struct rte_mempool *mempool, const uint8_t *frame, uint32_t bytes)
{
    return make_chain(mempool, frame, bytes);
}

struct packet *packet_pool_allocate_chain(struct packet_pool *pool, uint32_t bytes)
{
    return make_chain(pool->mempool, NULL, bytes);
}
