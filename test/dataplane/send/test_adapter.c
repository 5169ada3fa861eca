/* Two hosts back to back, in virtual time. */
#include "pipeline/base/random.h"
#include "pipeline/infiniband/crc.h"
#include "test/support/unit.h"
#include "tools/send/adapter.h"

#define STEP_PS (10 * PS_PER_US)
#define LARGE_BYTES 4122 /* 65 blocks */

static struct end {
    struct send_options options;
    struct script script;
    struct adapter adapter;
} ends[2], *const sender = &ends[0], *const receiver = &ends[1];

static struct random noise;
static unsigned loss_percent;
static uint64_t now_ps;
static uint64_t lost_blocks;
static unsigned order_count;
static uint8_t order[16]; /* the lanes of the first packets */

static void begin(void)
{
    for (struct end *end = ends; end < ends + 2; end++) {
        script_free(&end->script);
        *end = (struct end){.options = {.rounds = 1,
                                        .obeys_credit = true,
                                        .lane_count = MAX_DATA_LANES,
                                        .lane_buffer_bytes = 32 << 10}};
        for (unsigned lane = 0; lane < MAX_DATA_LANES; lane++)
            end->options.drain_bps[lane] = DRAIN_AT_ONCE;
    }
    now_ps = lost_blocks = order_count = loss_percent = 0;
}

/* As a capture of headers only. */
static void add_packet(unsigned lane, uint32_t bytes, uint64_t time_ns)
{
    uint8_t lrh[LRH_BYTES] = {(uint8_t)(lane << 4), NEXT_BTH};
    struct error error;

    store_be16(lrh + LRH_WORDS_AT, (uint16_t)(bytes / 4));
    REQUIRE(script_add(&sender->script, &(struct capture_frame){time_ns, lrh, sizeof(lrh), bytes},
                       &error));
}

static void carry(struct adapter *from, struct adapter *to)
{
    static uint8_t buffer[PACKET_MIN_HEADROOM_BYTES + LARGE_BYTES];
    static struct packet packet;
    struct outgoing outgoing;

    while (adapter_next(from, &outgoing)) {
        bool is_update = outgoing.length == CREDIT_PACKET_BYTES;

        if (random_below(&noise, 100) < loss_percent) {
            lost_blocks += is_update ? 0 : blocks_for(outgoing.length);
            continue;
        }
        if (!is_update && order_count < sizeof(order))
            order[order_count++] = (uint8_t)lrh_lane(outgoing.data);
        memcpy(buffer + PACKET_MIN_HEADROOM_BYTES, outgoing.data, outgoing.length);
        packet_attach(&packet, buffer, (uint16_t)outgoing.length, outgoing.length);
        adapter_receive(to, &packet);
    }
}

static void run_for(uint64_t time_ps)
{
    for (struct end *end = ends; now_ps == 0 && end < ends + 2; end++)
        adapter_init(&end->adapter, &end->options, &end->script);
    for (uint64_t end_ps = now_ps + time_ps; now_ps < end_ps; now_ps += STEP_PS) {
        adapter_advance(&sender->adapter, now_ps);
        adapter_advance(&receiver->adapter, now_ps);
        carry(&sender->adapter, &receiver->adapter);
        carry(&receiver->adapter, &sender->adapter);
    }
}

static uint64_t error_count(void)
{
    uint64_t count = 0;

    for (unsigned reason = 0; reason < DROP_REASON_COUNT; reason++)
        count += sender->adapter.errors[reason] + receiver->adapter.errors[reason];
    return count;
}

TEST(packets_leave_at_the_speed_and_in_the_captures_order)
{
    static const uint8_t lanes[] = {3, 0, 0, 15, 7, 3};

    begin();
    for (size_t index = 0; index < sizeof(lanes); index++)
        add_packet(lanes[index], 1250, 0);
    sender->options.speed_bps = 1000000; /* so each takes 10 ms */
    sender->options.rounds = 2;
    run_for(200 * PS_PER_MS);
    CHECK_EQUAL(sender->adapter.sent.packets, 12);
    CHECK_EQUAL(sender->adapter.sent.last_ps - sender->adapter.sent.first_ps, 110 * PS_PER_MS);
    /* The first round may differ, as lane 3 comes up after lane 0. */
    CHECK(memcmp(order + sizeof(lanes), lanes, sizeof(lanes)) == 0);
    CHECK_EQUAL(error_count(), 0);
}

TEST(timestamps_are_kept_and_rounds_are_an_average_gap_apart)
{
    begin();
    add_packet(0, 26, 5000000);
    add_packet(0, 26, 4000000); /* which is earlier, and so goes at once */
    add_packet(0, 26, 11000000);
    sender->options.keeps_times = true;
    sender->options.rounds = 3;
    run_for(30 * PS_PER_MS);
    CHECK_EQUAL(sender->adapter.sent.packets, 9);
    CHECK_EQUAL(sender->adapter.sent.last_ps - sender->adapter.link_up_ps, (9 + 9 + 6) * PS_PER_MS);
    CHECK_EQUAL(sender->adapter.starved_ps, 0);
}

TEST(a_slow_receiver_sets_the_rate_of_its_lane_alone)
{
    begin();
    add_packet(0, LARGE_BYTES, 0);
    add_packet(1, LARGE_BYTES, 0);
    sender->options.rounds = 100;
    receiver->options.drain_bps[0] = 65 * 64 * 8 * 1000; /* a packet each millisecond */
    run_for(51 * PS_PER_MS / 2);
    CHECK_EQUAL(sender->adapter.lanes[0].sent.packets, (512 + 25 * 65 + 32) / 65);
    CHECK_EQUAL(sender->adapter.lanes[1].sent.packets, 100);
    CHECK_NEAR(sender->adapter.lanes[0].starved_ps, 25500 * PS_PER_US, 5 * STEP_PS);
    CHECK(sender->adapter.lanes[1].starved_ps < 2 * PS_PER_MS);
    CHECK(!adapter_has_all_credit(&sender->adapter));
    run_for(80 * PS_PER_MS);
    CHECK(adapter_has_all_credit(&sender->adapter));
    CHECK_EQUAL(receiver->adapter.received.packets, 200);
    CHECK_EQUAL(error_count(), 0);
}

TEST(an_idle_host_calls_on_lane_0_alone)
{
    begin();
    run_for(10 * PS_PER_MS);
    CHECK(adapter_link_has_been_up(&sender->adapter));
    CHECK_NEAR(sender->adapter.sent.updates, 10, 3);
    CHECK(!receiver->adapter.lanes[1].credit.heard_init);
}

static void check_lossy_link(uint64_t seed)
{
    uint64_t healed_blocks = 0;

    begin();
    noise = random_make(seed, 0);
    for (unsigned count = 0; count < 150; count++)
        add_packet(count % MAX_DATA_LANES, 26 + 4 * random_below(&noise, 1025), 0);
    for (unsigned lane = 0; lane < MAX_DATA_LANES; lane += 2)
        receiver->options.drain_bps[lane] = 100000000;
    sender->options.rounds = 15;
    loss_percent = 5 + random_below(&noise, 40);
    for (unsigned waited = 0; waited == 0 || sender->adapter.sending_lanes; waited++) {
        REQUIRE(waited < 100);
        run_for(10 * PS_PER_MS);
    }
    loss_percent = 0;
    run_for(10 * PS_PER_MS);
    for (unsigned lane = 0; lane < MAX_DATA_LANES; lane++) {
        CHECK_EQUAL(credit_available_blocks(&sender->adapter.lanes[lane].credit), 512);
        healed_blocks += receiver->adapter.lanes[lane].healed_blocks;
    }
    CHECK(lost_blocks > 0);
    CHECK_EQUAL(healed_blocks, lost_blocks);
    CHECK_EQUAL(error_count(), 0);
}

TEST(every_lane_gets_all_its_credit_back_over_a_lossy_link)
{
    for (uint64_t seed = 1; seed <= 20; seed++)
        check_lossy_link(seed);
}
