/*
 * One InfiniBand NIC, with the test at the far end of its link. At 8G a byte takes a nanosecond.
 * Packets are read and written by the standard's offsets.
 */
#include <stdlib.h>

#include "pipeline/infiniband/credit.h"
#include "pipeline/nic/nic.h"
#include "test/pipeline/rig/rig.h"

#define NS PS_PER_NS
#define US PS_PER_US
#define OWN_LID 0x11
#define PEER_LID 0x22
#define MAX_SENT 1024

/* Payloads of 1,024 bytes: a middle packet is 1,050 bytes, and any takes 17 blocks. */
#define MIDDLE_BYTES 1050
#define FIRST_BYTES (MIDDLE_BYTES + 16)
#define BLOCKS 17
#define BUFFER_BLOCKS 64
#define PERIOD_PS (65536 * 4 * NS)

struct sent {
    uint64_t at_ps;
    uint32_t length;
    uint8_t bytes[64];
};

struct bench {
    struct nic_params params;
    struct link_params link;
    struct lid_book book;
    uint16_t lids[2];
    struct nic *nic;
    uint64_t now_ps;
    unsigned delivered;
    unsigned data_count, update_count;
    struct sent data[MAX_SENT], updates[MAX_SENT];
};

static struct packet *allocate(void *context, uint32_t stored_bytes, uint32_t frame_bytes)
{
    struct packet *packet = calloc(1, sizeof(*packet) + PACKET_MIN_HEADROOM_BYTES + stored_bytes);

    (void)context;
    REQUIRE(packet);
    packet_attach(packet, packet + 1, (uint16_t)stored_bytes, frame_bytes);
    return packet;
}

static void release(void *context, struct packet *packet)
{
    (void)context;
    free(packet);
}

static void transmit(void *context, unsigned plane, struct packet *packet)
{
    struct bench *bench = context;
    bool is_update = packet_length(packet) == 6;
    struct sent *sent =
        is_update ? &bench->updates[bench->update_count++] : &bench->data[bench->data_count++];

    REQUIRE(plane == 0 && bench->update_count < MAX_SENT && bench->data_count < MAX_SENT);
    *sent = (struct sent){.at_ps = packet->departure_ps, .length = packet_length(packet)};
    packet_read(packet, sent->bytes, sizeof(sent->bytes));
    free(packet);
}

static void delivered(void *context, void *owner, uint32_t tag, uint64_t now_ps)
{
    (void)owner, (void)tag, (void)now_ps;
    ((struct bench *)context)->delivered++;
}

static void configure(struct bench *bench)
{
    nic_configure_link(bench->nic, 0, &bench->link, &bench->book);
}

/* Two lanes, which even and odd service levels take. */
static struct bench *start(uint32_t far_blocks)
{
    struct bench *bench = calloc(1, sizeof(*bench));

    REQUIRE(bench);
    bench->params = (struct nic_params){.mode = MODE_INFINIBAND,
                                        .payload_bytes = 1024,
                                        .signal_dscp = SIGNALS_WITH_DATA,
                                        .latency_ps = 600 * NS,
                                        .ack_packets = 16,
                                        .window_packets = 1024,
                                        .ack_timeout_ps = PS_PER_S,
                                        .retries = 7};
    bench->link = (struct link_params){.lane_count = 2, .state = LINK_ACTIVE, .needs_credit = true};
    for (uint8_t level = 0; level < SERVICE_LEVEL_COUNT; level++) {
        bench->params.priority_of_dscp[level] = level;
        bench->link.lane_of_level[level] = level % 2;
        bench->link.lanes[level % 2] = (struct lane_params){.buffer_bytes = BUFFER_BLOCKS * 64,
                                                            .far_buffer_bytes = far_blocks * 64};
    }
    memset(bench->book.address_of_lid, 0xff, sizeof(bench->book.address_of_lid));
    bench->book.lid_of_address = bench->lids;
    bench->book.address_of_lid[bench->lids[0] = OWN_LID] = 0;
    bench->book.address_of_lid[bench->lids[1] = PEER_LID] = 1;
    bench->nic = nic_create(&bench->params, 0, &(struct nic_port_params){.speed_bps = 8 * GBPS}, 1,
                            &(struct nic_driver){.context = bench,
                                                 .allocate = allocate,
                                                 .release = release,
                                                 .transmit = transmit,
                                                 .delivered = delivered});
    REQUIRE(bench->nic);
    configure(bench);
    return bench;
}

static void finish(struct bench *bench)
{
    nic_destroy(bench->nic);
    free(bench);
}

static void run_until(struct bench *bench, uint64_t until_ps)
{
    nic_advance(bench->nic, bench->now_ps = until_ps);
}

static void open_pair(struct bench *bench, uint32_t number, uint8_t level, uint16_t partition,
                      unsigned packets_to_send)
{
    REQUIRE(nic_open(bench->nic, &(struct queue_pair_params){.number = number,
                                                             .peer_address = 1,
                                                             .is_source = packets_to_send,
                                                             .dscp = level,
                                                             .partition = partition}));
    REQUIRE(!packets_to_send || nic_post(bench->nic, number, packets_to_send * UINT64_C(1024), 0));
}

static void inject(struct bench *bench, const uint8_t *bytes, uint32_t stored, uint32_t length)
{
    struct packet *packet = allocate(NULL, stored, length);

    memcpy(packet_data(packet), bytes, stored);
    packet->arrival_ps = bench->now_ps;
    nic_receive(bench->nic, packet);
}

static void tell(struct bench *bench, struct credit_update update)
{
    uint8_t bytes[6];

    credit_update_encode(&update, bytes);
    inject(bench, bytes, 6, 6);
}

struct write {
    uint16_t dlid, pkey;
    uint8_t psn;
    bool has_fecn;
};

/* A whole message for queue pair 7, on SL 3 and VL 1: 1,070 bytes, with a RETH and an immediate. */
static void receive_write(struct bench *bench, struct write write)
{
    uint8_t bytes[40] = {0x10, 0x32, [4] = 0x01, 0x0b, 0, PEER_LID, 0x0b, [15] = 7};

    store_be16(bytes + 2, write.dlid);
    store_be16(bytes + 10, write.pkey);
    bytes[12] = write.has_fecn ? 0x80 : 0;
    bytes[19] = write.psn;
    inject(bench, bytes, sizeof(bytes), 1070);
}

#define WORD(sent, at) load_be16((sent).bytes + (at))

static unsigned count_on_lane(const struct bench *bench, unsigned lane)
{
    unsigned count = 0;

    for (unsigned index = 0; index < bench->data_count; index++)
        count += bench->data[index].bytes[0] >> 4 == lane;
    return count;
}

TEST(packets_have_a_route_header_and_hold_the_wire_for_their_length)
{
    struct bench *bench = start(2048);

    open_pair(bench, 7, 5, 0x12, 3);
    run_until(bench, 10 * US);
    REQUIRE(bench->data_count == 3);
    CHECK_EQUAL(WORD(bench->data[1], 0), 0x1052); /* VL 1, SL 5, a BTH next */
    CHECK_EQUAL(WORD(bench->data[1], 2), PEER_LID);
    CHECK_EQUAL(WORD(bench->data[1], 4), (MIDDLE_BYTES - 2) / 4);
    CHECK_EQUAL(WORD(bench->data[1], 6), OWN_LID);
    CHECK_EQUAL(bench->data[1].bytes[8], 0x07);
    CHECK_EQUAL(WORD(bench->data[1], 10), 0x8012);
    CHECK_EQUAL(bench->data[1].at_ps, FIRST_BYTES * NS);
    CHECK_EQUAL(bench->data[2].at_ps, (FIRST_BYTES + MIDDLE_BYTES) * NS);
    CHECK_EQUAL(nic_link_counters(bench->nic, 0).xmit_words, 266 + 262 + 263);
    finish(bench);
}

TEST(a_lane_sends_what_its_credit_covers_and_counts_its_wait)
{
    struct bench *bench = start(4 * BLOCKS - 1);
    uint64_t idle_from_ns = FIRST_BYTES + 2 * MIDDLE_BYTES;

    open_pair(bench, 7, 0, 1, 100);
    run_until(bench, 20 * US);
    CHECK_EQUAL(bench->data_count, 3);
    CHECK_EQUAL(nic_port_counters(bench->nic, 0).credit_wait_ns, 20000 - idle_from_ns);
    tell(bench, (struct credit_update){.lane = 1, .fccl = 1000});
    run_until(bench, 30 * US);
    CHECK_EQUAL(bench->data_count, 3);
    tell(bench, (struct credit_update){.fccl = 4 * BLOCKS});
    run_until(bench, 40 * US);
    CHECK_EQUAL(bench->data_count, 4);
    CHECK_EQUAL(bench->data[3].at_ps, 30 * US);
    CHECK_EQUAL(nic_link_counters(bench->nic, 0).xmit_wait_ticks,
                (40000 - idle_from_ns - MIDDLE_BYTES) / 4);
    finish(bench);
}

TEST(a_starved_lane_holds_up_no_other)
{
    struct bench *bench = start(2 * BLOCKS);

    tell(bench, (struct credit_update){.lane = 1, .fccl = 2000});
    open_pair(bench, 7, 0, 1, 100);
    open_pair(bench, 8, 15, 1, 20);
    run_until(bench, 100 * US);
    CHECK_EQUAL(count_on_lane(bench, 0), 2);
    CHECK_EQUAL(count_on_lane(bench, 1), 20);
    CHECK_EQUAL(bench->data[21].at_ps, (2 * FIRST_BYTES + 19 * MIDDLE_BYTES) * NS);
    finish(bench);
}

TEST(lanes_share_the_wire_equally_or_as_the_table_says)
{
    for (int has_table = 0; has_table < 2; has_table++) {
        struct bench *bench = start(2048);

        if (has_table)
            bench->link.low = (struct arbitration_params){2, {{0, BLOCKS}, {1, 3 * BLOCKS}}};
        configure(bench);
        open_pair(bench, 7, 0, 1, 100);
        open_pair(bench, 8, 2, 1, 100);
        open_pair(bench, 9, 1, 1, 100);
        run_until(bench, 80 * MIDDLE_BYTES * NS);
        CHECK_EQUAL(bench->data_count, 80);
        CHECK_EQUAL(count_on_lane(bench, 1), has_table ? 60 : 40);
        finish(bench);
    }
}

TEST(credit_goes_back_at_once_and_an_ack_after_the_latency)
{
    struct bench *bench = start(2048);

    open_pair(bench, 7, 3, 1, 0);
    run_until(bench, 5 * US);
    receive_write(bench, (struct write){OWN_LID, 0x8001, 0, false});
    run_until(bench, 10 * US);
    CHECK_EQUAL(bench->delivered, 1);
    REQUIRE(bench->update_count == 1 && bench->data_count == 1);
    CHECK_EQUAL(bench->updates[0].at_ps, 5 * US);
    CHECK_EQUAL(WORD(bench->updates[0], 2), 0x1000 + BLOCKS + BUFFER_BLOCKS);
    CHECK_EQUAL(bench->data[0].at_ps, 5600 * NS);
    CHECK_EQUAL(bench->data[0].length, 30);
    CHECK_EQUAL(bench->data[0].bytes[8], 0x11);

    /* The far end has sent 40 blocks more, which never came. */
    tell(bench, (struct credit_update){.lane = 1, .fctbs = BLOCKS + 40, .fccl = 2048});
    run_until(bench, PS_PER_S);
    REQUIRE(bench->update_count == 2);
    CHECK_EQUAL(WORD(bench->updates[1], 0), 1);
    CHECK_EQUAL(WORD(bench->updates[1], 2), 0x1000 + BLOCKS + 40 + BUFFER_BLOCKS);
    finish(bench);
}

TEST(each_fecn_gets_a_becn_on_the_level_of_signals)
{
    for (int is_apart = 0; is_apart < 2; is_apart++) {
        struct bench *bench = start(2048);

        bench->params.signal_dscp = is_apart ? 6 : SIGNALS_WITH_DATA;
        open_pair(bench, 7, 3, 1, 0);
        receive_write(bench, (struct write){OWN_LID, 0x8001, 0, true});
        run_until(bench, 10 * US);
        REQUIRE(bench->data_count == 2);

        const struct sent *becn = &bench->data[bench->data[0].bytes[8] == 0x11];

        CHECK_EQUAL(WORD(*becn, 0), is_apart ? 0x0062 : 0x1032);
        CHECK_EQUAL(becn->bytes[8], 0x80);
        CHECK_EQUAL(load_be32(becn->bytes + 12), 0x40000007);
        CHECK_EQUAL(becn->length, 8 + 12 + 16 + 6);
        finish(bench);
    }
}

TEST(a_packet_needs_the_right_lid_and_key_but_its_credit_goes_back)
{
    struct bench *bench = start(2048);

    bench->link.pkey_count = 2;
    bench->link.pkeys[0] = 0xffff;
    bench->link.pkeys[1] = 0x0001;
    configure(bench);
    open_pair(bench, 7, 3, 1, 0);
    receive_write(bench, (struct write){OWN_LID + 1, 0x8001, 0, false});
    receive_write(bench, (struct write){OWN_LID, 0x0001, 0, false}); /* both are limited */
    receive_write(bench, (struct write){OWN_LID, 0x8002, 0, false});
    receive_write(bench, (struct write){OWN_LID, 0xffff, 0, false}); /* not the queue pair's */
    CHECK_EQUAL(bench->delivered, 0);
    CHECK_EQUAL(nic_port_counters(bench->nic, 0).rx_ignored, 4);
    CHECK_EQUAL(nic_link_counters(bench->nic, 0).rcv_constraint_errors, 2);
    receive_write(bench, (struct write){OWN_LID, 0x8001, 0, false});
    run_until(bench, 10 * US);
    CHECK_EQUAL(bench->delivered, 1);
    CHECK_EQUAL(WORD(bench->data[0], 10), 0x0001);
    CHECK_EQUAL(WORD(bench->updates[bench->update_count - 1], 2),
                0x1000 + 5 * BLOCKS + BUFFER_BLOCKS);
    finish(bench);
}

TEST(a_link_that_returns_needs_both_credit_and_a_manager)
{
    struct bench *bench = start(2048);

    nic_set_link(bench->nic, 0, false);
    open_pair(bench, 7, 0, 1, 100);
    run_until(bench, 10 * US);
    nic_set_link(bench->nic, 0, true);
    run_until(bench, 11 * US + PERIOD_PS);
    REQUIRE(bench->update_count == 4); /* each lane has called twice */
    CHECK_EQUAL(WORD(bench->updates[3], 0), 0x1000);
    tell(bench, (struct credit_update){.is_init = true});
    tell(bench, (struct credit_update){.fccl = 2 * BLOCKS});
    run_until(bench, 20 * US + PERIOD_PS);
    CHECK_EQUAL(WORD(bench->updates[bench->update_count - 1], 0), 0);
    CHECK_EQUAL(WORD(bench->updates[bench->update_count - 1], 2), BUFFER_BLOCKS);
    CHECK_EQUAL(bench->data_count, 0);
    configure(bench);
    run_until(bench, 30 * US + PERIOD_PS);
    CHECK_EQUAL(bench->data_count, 2);
    CHECK_EQUAL(nic_link_counters(bench->nic, 0).link_downs, 1);
    finish(bench);
}

TEST(a_noisy_link_repeats_its_updates_and_then_falls_silent)
{
    struct bench *bench = start(2048);

    bench->link.error_rate = 1;
    configure(bench);
    open_pair(bench, 7, 0, 1, 1);
    run_until(bench, 100 * PERIOD_PS);
    CHECK_EQUAL(bench->update_count, 32 * 2);
    CHECK_EQUAL(bench->updates[0].at_ps, PERIOD_PS);
    CHECK_EQUAL(WORD(bench->updates[0], 0), BLOCKS);
    finish(bench);
}
