#include <stdlib.h>

#include "dataplane/eal.h"
#include "dataplane/encapsulation.h"
#include "dataplane/packet_pool.h"
#include "pipeline/packet/pause.h"
#include "test/support/unit.h"

static struct packet_pool *make_pool(uint64_t mbufs)
{
    static const struct live_params live;
    static bool started;
    struct eal_settings settings = {0};
    struct error error;
    cpu_set_t cpus;

    if (!started) {
        REQUIRE(sched_getaffinity(0, sizeof(cpus), &cpus) == 0);
        REQUIRE(
            host_choose_cpus(&live, &cpus, settings.worker_cpus, &settings.worker_count, &error));
        REQUIRE(eal_start(&settings, &cpus, &live, 0, &error));
        started = true;
    }

    struct packet_pool *pool = packet_pool_create(false, SOCKET_ID_ANY, &error);

    REQUIRE(pool && packet_pool_grow(pool, mbufs, &error));
    return pool;
}

/* Adds every packet that is left to the list, and returns how many there were. */
static uint64_t exhaust(struct packet_pool *pool, struct packet **list)
{
    uint64_t count = 0;

    for (struct packet *packet; (packet = packet_pool_allocate(pool, 100)); count++) {
        packet->next = *list;
        *list = packet;
    }
    return count;
}

static void free_list(struct packet *list)
{
    for (struct packet *next; list; list = next) {
        next = list->next;
        packet_free(list);
    }
}

TEST(a_pool_holds_what_it_was_asked_to_and_grows_while_in_use)
{
    struct packet_pool *pool = make_pool(3000);
    struct packet *list = NULL;
    struct error error;
    uint64_t count = exhaust(pool, &list);

    CHECK(count >= 3000 && count < 4000);
    REQUIRE(packet_pool_grow(pool, 9000, &error));
    count += exhaust(pool, &list);
    CHECK(count >= 9000 && count < 10000);

    free_list(list);
    list = NULL;
    CHECK_EQUAL(exhaust(pool, &list), count);
    free_list(list);
    packet_pool_destroy(pool);
}

TEST(memory_is_touched_only_when_it_is_needed)
{
    struct packet_pool *pool = make_pool(100000);

    for (unsigned round = 0; round < 200000; round++)
        packet_free(packet_pool_allocate(pool, 100));
    CHECK(packet_pool_mempool(pool)->populated_size < 1000);
    packet_pool_destroy(pool);
}

TEST(only_flow_control_can_be_made_when_the_pool_is_empty)
{
    struct packet_pool *pool = make_pool(1000);
    struct packet *list = NULL;

    exhaust(pool, &list);

    struct packet *pause = packet_pool_allocate(pool, PAUSE_FRAME_BYTES);

    REQUIRE(pause);
    CHECK_EQUAL(packet_length(pause), PAUSE_FRAME_BYTES);
    CHECK(!packet_pool_allocate(pool, 86));
    packet_free(pause);

    struct packet *update = packet_pool_allocate(pool, CREDIT_PACKET_BYTES);

    REQUIRE(update);
    CHECK(rte_pktmbuf_headroom(&update->mbuf) >= ENCAPSULATION_BYTES);
    packet_free(update);
    free_list(list);
    packet_pool_destroy(pool);
}

/* Only the first segment keeps its headroom. */
#define LATER_SEGMENT_BYTES (RTE_PKTMBUF_HEADROOM + PACKET_SEGMENT_BYTES)

TEST(a_long_frame_is_chained_whole_or_not_at_all)
{
    static uint8_t frame[PACKET_SEGMENT_BYTES + 3 * LATER_SEGMENT_BYTES + 1], copy[sizeof(frame)];
    struct packet_pool *pool = make_pool(1000);
    struct rte_mempool *mempool = packet_pool_mempool(pool);
    struct packet *list = NULL;

    for (size_t at = 0; at < sizeof(frame); at++)
        frame[at] = at % 251;

    struct packet *packet = packet_from_frame(mempool, frame, sizeof(frame) - 1);

    REQUIRE(packet);
    CHECK_EQUAL(packet->mbuf.nb_segs, 4);
    CHECK_EQUAL(packet_length(packet), sizeof(frame) - 1);
    CHECK_EQUAL(packet_read(packet, copy, sizeof(copy)), sizeof(frame) - 1);
    CHECK(memcmp(frame, copy, sizeof(frame) - 1) == 0);

    exhaust(pool, &list);
    packet_free(packet);
    CHECK(!packet_from_frame(mempool, frame, sizeof(frame)));
    CHECK_EQUAL(exhaust(pool, &list), 4);
    free_list(list);
    packet_pool_destroy(pool);
}

static void check_unwrapped(struct packet *packet, const uint8_t *inside, uint32_t bytes)
{
    static uint8_t copy[3 * PACKET_SEGMENT_BYTES];
    uint32_t frame_bytes = bytes + ENCAPSULATION_BYTES;
    const char *fault;

    CHECK_EQUAL(rte_mbuf_check(&packet->mbuf, true, &fault), 0);
    CHECK_EQUAL(packet->mbuf.nb_segs,
                (RTE_PKTMBUF_HEADROOM + frame_bytes - 1) / LATER_SEGMENT_BYTES + 1);
    CHECK_EQUAL(packet_length(packet), bytes);
    CHECK_EQUAL(packet_read(packet, copy, sizeof(copy)), bytes);
    CHECK(memcmp(copy, inside, bytes) == 0);
}

TEST(unwrapping_cuts_a_frame_to_any_length_and_frees_the_rest)
{
    static uint8_t frame[PACKET_SEGMENT_BYTES + LATER_SEGMENT_BYTES + 100];
    struct encapsulation near = encapsulation_make(), far = encapsulation_make();
    struct packet_pool *pool = make_pool(1000);
    struct packet *list = NULL;
    uint64_t mbufs = exhaust(pool, &list);

    free_list(list);
    for (size_t at = 0; at < sizeof(frame); at++)
        frame[at] = at % 251;
    memcpy(frame, far.header, sizeof(far.header));
    for (uint32_t bytes = 0; bytes <= sizeof(frame); bytes++) {
        store_be16(frame + ENCAPSULATION_LENGTH_AT, (uint16_t)bytes);

        struct packet *packet = packet_from_frame(packet_pool_mempool(pool), frame, sizeof(frame));
        bool fits = bytes > 0 && bytes + ENCAPSULATION_BYTES <= sizeof(frame);

        REQUIRE(packet && !encapsulation_unwrap(&far, packet));
        REQUIRE(encapsulation_unwrap(&near, packet) == fits);
        if (fits)
            check_unwrapped(packet, frame + ENCAPSULATION_BYTES, bytes);
        else
            CHECK_EQUAL(packet_length(packet), sizeof(frame));
        packet_free(packet);
    }
    list = NULL;
    CHECK_EQUAL(exhaust(pool, &list), mbufs);
    free_list(list);
    packet_pool_destroy(pool);
}
