/* The expected words are those of sFlow version 5, and of its Dropped Packet Notifications. */
#include "control/export/sflow_datagram.h"
#include "test/support/unit.h"

#define HEAD_WORDS 7 /* with an IPv4 agent */
#define UNKNOWN 0xffffffff

static struct {
    uint8_t last[SFLOW_DATAGRAM_BYTES];
    size_t length;
    unsigned count;
} sent;

static const struct sflow_batch batch = {
    .sample_rate = 4096, .port_count = 3, .port_names = {"swp1", "swp2", "swp3"}};

static void keep(void *context, const uint8_t *bytes, size_t length)
{
    (void)context;
    REQUIRE(length <= sizeof(sent.last));
    memcpy(sent.last, bytes, length);
    sent.length = length;
    sent.count++;
}

static struct sflow_datagram begin(void)
{
    sent.count = 0;
    return (struct sflow_datagram){
        .send = keep, .agent = ip_from_bytes(IP_V4, (uint8_t[]){192, 0, 2, 1}), .uptime_ms = 1234};
}

static uint32_t word_at(size_t index)
{
    return (uint32_t)load_be16(sent.last + 4 * index) << 16 | load_be16(sent.last + 4 * index + 2);
}

static void check_rest(size_t first, const uint32_t *words, size_t bytes)
{
    CHECK_EQUAL(sent.length, 4 * first + bytes);
    for (size_t index = 0; index < bytes / 4; index++)
        CHECK_EQUAL(word_at(first + index), words[index]);
}

/* clang-format off */

TEST(a_flow_sample_has_its_header_queue_and_transit)
{
    static const uint32_t words[] = {
        5, 1, 0xc0000201, 0, 1, 1234, 1,  /* version, agent, sub-agent, sequence, uptime, samples */
        1, 88, 7, 3, 4096, 9000, 2, 1, 3, /* flow_sample: sequence, source, rate, pool, drops, in, out */
        3,
        1, 24, 1, 1004, 4, 5, 0x61626364, 0x65000000, /* sampled_header: Ethernet, with its FCS */
        1036, 4, 6,                                   /* extended_egress_queue */
        1039, 4, 650,                                 /* extended_transit */
    };
    const struct sflow_sample sample = {
        .pool = 9000, .drops = 2, .frame_bytes = 1000, .transit_ns = 650, .in_port = 0,
        .out_port = 2, .queue = 6, .stored_bytes = 5, .bytes = "abcdefgh"};
    struct sflow_datagram datagram = begin();

    sflow_add_packet(&datagram, 7, &batch, &sample);
    sflow_flush(&datagram);
    check_rest(0, words, sizeof(words));
}

TEST(a_counter_sample_has_the_generic_counters_and_the_name)
{
    static const uint32_t words[] = {
        2, 124, 9, 2, 2,                    /* counters_sample: sequence, source, records */
        1, 88, 2, 6, 0x5d, 0x21dba000, 1, 1, /* if_counters: 400G, full duplex, enabled but down */
        5, 20, 5, UNKNOWN, UNKNOWN, 2, 1, UNKNOWN,
        0, 780, 20, UNKNOWN, UNKNOWN, 4, 0,
        0,
        1005, 8, 4, 0x73777032,             /* port_name */
    };
    /* Packet counts wrap at 32 bits, and octets gain four for each packet. */
    json_t *port = json_loads(
        "{\"link\": \"down\", \"speed_bps\": 400000000000, \"rx_packets\": 4294967301,"
        " \"rx_bytes\": 4294967296, \"rx_dropped\": 3, \"crc_errors\": 1, \"tx_packets\": 20,"
        " \"tx_bytes\": 700, \"tx_dropped\": 4}", 0, NULL);
    struct sflow_datagram datagram = begin();

    sflow_add_counters(&datagram, 9, 1, "swp2", port);
    sflow_flush(&datagram);
    check_rest(HEAD_WORDS, words, sizeof(words));
    json_decref(port);
}

TEST(a_drop_notification_has_the_reason_and_the_access_list)
{
    static const uint32_t words[] = {
        5, 132, 4, 0, 0, 11, 0, 3, 258, /* discarded_packet: sequence, source, drops, in, out, acl */
        3,
        1, 20, 1, 64, 4, 4, 0x61626364,
        1041, 36, 3, 0x61636c00,        /* extended_hw_trap: "acl", "egress_flow_action_drop" */
        23, 0x65677265, 0x73735f66, 0x6c6f775f, 0x61637469, 0x6f6e5f64, 0x726f7000,
        1037, 20, 30, 5, 0x67756172, 0x64000000, 2, /* extended_acl: 30, "guard", egress */
    };
    const struct wjh_event drop = {
        .cause = DROP_EGRESS_FLOW_ACTION_DROP, .in_port = "gone", .out_port = "swp3",
        .acl = "guard", .acl_rule = 30, .frame_bytes = 60, .stored_bytes = 4, .bytes = "abcd"};
    struct sflow_datagram datagram = begin();

    sflow_add_drop(&datagram, 4, 11, &batch, &drop);
    sflow_flush(&datagram);
    check_rest(HEAD_WORDS, words, sizeof(words));
}

/* clang-format on */

TEST(reasons_have_sflows_codes)
{
    CHECK_EQUAL(sflow_reason_code(DROP_IPV4_LPM_MISS), 6);
    CHECK_EQUAL(sflow_reason_code(DROP_TTL_VALUE_IS_TOO_SMALL), 257);
    CHECK_EQUAL(sflow_reason_code(DROP_TAIL_DROP), 259);
    CHECK_EQUAL(sflow_reason_code(DROP_EARLY_DROP), 260);
    CHECK_EQUAL(sflow_reason_code(DROP_MTU_VALUE_IS_TOO_SMALL), 262);
    CHECK_EQUAL(sflow_reason_code(DROP_P4_DROP), 256);

    /* 0 is net_unreachable, and so would be a wrong answer for one that was forgotten. */
    for (enum drop_reason reason = DROP_NONE + 1; reason < DROP_REASON_COUNT; reason++)
        CHECK(sflow_reason_code(reason) != 0);
}

TEST(a_datagram_is_sent_when_the_next_sample_would_not_fit)
{
    /* Each takes 216 bytes, so six fit behind a head of 40. */
    const struct sflow_sample sample = {.frame_bytes = 9000, .stored_bytes = SFLOW_HEADER_BYTES};
    struct sflow_datagram datagram = begin();

    datagram.agent = ip_from_bytes(IP_V6, (uint8_t[16]){0xfd, [15] = 1});
    for (uint32_t sequence = 1; sequence <= 13; sequence++)
        sflow_add_packet(&datagram, sequence, &batch, &sample);
    CHECK_EQUAL(sent.count, 2);
    CHECK_EQUAL(sent.length, 40 + 6 * 216);
    CHECK(word_at(1) == 2 && word_at(2) == 0xfd000000 && word_at(5) == 1);
    CHECK(word_at(7) == 2 && word_at(9) == 6 && word_at(12) == 7);
    sflow_flush(&datagram);
    sflow_flush(&datagram);
    CHECK_EQUAL(sent.count, 3);
    CHECK_EQUAL(sent.length, 40 + 216);
}
