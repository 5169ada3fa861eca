/* What the NIC puts on a wire that loses nothing, against the RoCEv2 standard. */
#include "test/pipeline/nic/net.h"

#define RETH 16
#define AETH 4
#define IMMEDIATE 4

static struct net *start(enum transport transport)
{
    return net_start(net_params(transport, CONGESTION_NONE), 1);
}

struct shape {
    uint8_t opcode;
    uint32_t body_bytes;
};

/* Messages of 2 MTUs and 5 bytes, and of 8 bytes. */
static struct net *check_shapes(enum transport transport, enum operation operation,
                                const struct shape shapes[4])
{
    struct net *net = start(transport);
    struct flow *flow = net_flow(net, operation, 2 * MTU + 5);

    flow_post(flow, 8);
    net_run(net);
    CHECK(flow_is_done(flow));
    CHECK_EQUAL(net_count(net, OP_DATA), 4);
    for (unsigned index = 0; index < 4; index++) {
        const struct seen *frame = net_nth(net, OP_DATA, index);
        bool is_marked = transport == TRANSPORT_SELECTIVE && operation != OPERATION_SEND;

        CHECK_EQUAL(frame->opcode, shapes[index].opcode);
        CHECK_EQUAL(frame->length, BARE_BYTES + shapes[index].body_bytes);
        CHECK_EQUAL(frame->psn, index);
        CHECK_EQUAL(frame->bytes[AT_BTH + 1], index == 2 ? 0x30 : 0);
        CHECK_EQUAL(frame->bytes[AT_BTH + 8] & 0x7f, is_marked ? 0x40 : 0);
        CHECK_EQUAL(frame->asks, index >= 2 && operation != OPERATION_READ);
    }
    return net;
}

TEST(a_write_names_its_whole_length_first_and_ends_with_its_tag)
{
    struct net *net = check_shapes(
        TRANSPORT_GO_BACK_N, OPERATION_WRITE,
        (struct shape[]){
            {0x06, RETH + MTU}, {0x07, MTU}, {0x09, IMMEDIATE + 8}, {0x0b, RETH + IMMEDIATE + 8}});

    CHECK_EQUAL(seen_word(net_nth(net, 0x06, 0), AT_BODY + 12), 2 * MTU + 5);
    CHECK_EQUAL(seen_word(net_nth(net, 0x09, 0), AT_BODY), TAG_OF(0));
    CHECK_EQUAL(seen_word(net_nth(net, 0x0b, 0), AT_BODY + 12), 8);
    CHECK_EQUAL(seen_word(net_nth(net, 0x0b, 0), AT_BODY + RETH), TAG_OF(1));
    net_finish(net);
}

TEST(a_write_that_may_be_reordered_has_an_address_in_every_packet)
{
    struct net *net = check_shapes(TRANSPORT_SELECTIVE, OPERATION_WRITE,
                                   (struct shape[]){{0x0a, RETH + MTU},
                                                    {0x0a, RETH + MTU},
                                                    {0x0b, RETH + IMMEDIATE + 8},
                                                    {0x0b, RETH + IMMEDIATE + 8}});

    for (unsigned index = 0; index < 3; index++) {
        CHECK_EQUAL(seen_word(net_nth(net, OP_DATA, index), AT_BODY + 4), index * MTU);
        CHECK_EQUAL(seen_word(net_nth(net, OP_DATA, index), AT_BODY + 12), index < 2 ? MTU : 5);
    }
    net_finish(net);
}

TEST(a_send_has_no_address_and_is_never_marked)
{
    static const struct shape shapes[] = {
        {0x00, MTU}, {0x01, MTU}, {0x03, IMMEDIATE + 8}, {0x05, IMMEDIATE + 8}};

    net_finish(check_shapes(TRANSPORT_GO_BACK_N, OPERATION_SEND, shapes));
    net_finish(check_shapes(TRANSPORT_SELECTIVE, OPERATION_SEND, shapes));
}

TEST(a_read_takes_a_psn_for_each_response_and_is_not_acknowledged)
{
    struct net *net = check_shapes(
        TRANSPORT_GO_BACK_N, OPERATION_READ,
        (struct shape[]){{0x0d, AETH + MTU}, {0x0e, MTU}, {0x0f, AETH + 8}, {0x10, AETH + 8}});

    CHECK_EQUAL(net->seen_count, 6);
    for (unsigned index = 0; index < 2; index++) {
        const struct seen *request = net_nth(net, OP_READ_REQUEST, index);

        CHECK_EQUAL(request->host, 1);
        CHECK_EQUAL(request->length, 74);
        CHECK_EQUAL(request->psn, 3 * index);
        CHECK_EQUAL(seen_word(request, AT_BODY + 12), index ? 8 : 2 * MTU + 5);
    }
    CHECK_EQUAL(seen_word(net_nth(net, 0x10, 0), AT_BODY), 0x1f000002);
    net_finish(net);
    net_finish(check_shapes(
        TRANSPORT_SELECTIVE, OPERATION_READ,
        (struct shape[]){
            {0x10, AETH + MTU}, {0x10, AETH + MTU}, {0x10, AETH + 8}, {0x10, AETH + 8}}));
}

TEST(every_header_is_sound)
{
    struct net *net = start(TRANSPORT_GO_BACK_N);

    net_flow(net, OPERATION_WRITE, 3 * MTU + 2);
    net_run(net);
    CHECK_EQUAL(net->seen_count, 5);
    for (const struct seen *frame = net->seen; frame < net->seen + net->seen_count; frame++) {
        uint32_t sum = 0;

        for (unsigned at = AT_IP; at < AT_UDP; at += 2)
            sum += load_be16(frame->bytes + at);
        CHECK_EQUAL(sum % 0xffff, 0);
        CHECK_EQUAL(frame->bytes[5], 0xff);
        CHECK_EQUAL(frame->bytes[11], frame->host);
        CHECK_EQUAL(seen_word(frame, 12), 0x08004500 | DATA_DSCP << 2);
        CHECK_EQUAL(load_be16(frame->bytes + AT_IP + 2), frame->length - AT_IP);
        CHECK_EQUAL(seen_word(frame, AT_IP + 6), 0x40004011);
        CHECK_EQUAL(seen_word(frame, AT_IP + 12), NIC_ADDRESS(frame->host));
        CHECK_EQUAL(seen_word(frame, AT_IP + 16), NIC_ADDRESS(!frame->host));
        CHECK_EQUAL(seen_word(frame, AT_UDP), 50000U << 16 | 4791);
        CHECK_EQUAL(seen_word(frame, AT_UDP + 4), (frame->length - AT_UDP) << 16);
        CHECK_EQUAL(load_be16(frame->bytes + AT_BTH + 2), 0xffff);
        CHECK_EQUAL(seen_word(frame, AT_BTH + 4), 0x123450);
    }
    net_finish(net);
}

TEST(frames_leave_back_to_back_and_an_ack_follows_the_latency)
{
    struct net *net = start(TRANSPORT_GO_BACK_N);
    struct flow *flow = net_flow(net, OPERATION_SEND, UINT64_C(3) * MTU);
    uint64_t full_ps = UINT64_C(80) * (BARE_BYTES + MTU + 24);
    uint64_t last_bit_ps = 3 * full_ps + UINT64_C(80) * IMMEDIATE + CABLE_PS;

    net_run(net);
    CHECK_EQUAL(net_nth(net, OP_DATA, 2)->at_ps, 2 * full_ps);
    CHECK_EQUAL(flow->delivered_ps, last_bit_ps);
    CHECK_EQUAL(net_nth(net, OP_ACK, 0)->at_ps, last_bit_ps + NIC_LATENCY_PS);
    CHECK_EQUAL(nic_port_counters(net->hosts[0].nic, 0).tx_bytes,
                3 * (BARE_BYTES + MTU) + IMMEDIATE);
    CHECK_EQUAL(nic_port_counters(net->hosts[0].nic, 0).rx_bytes, 62);
    net_finish(net);
}

TEST(acks_are_cumulative_and_count_messages)
{
    static const uint32_t expected[][2] = {{15, 0}, {31, 0}, {39, 1}, {40, 2}};
    struct net *net = start(TRANSPORT_GO_BACK_N);

    flow_post(net_flow(net, OPERATION_WRITE, UINT64_C(40) * MTU), 1);
    net_run(net);
    CHECK_EQUAL(net_count(net, OP_ACK), RTE_DIM(expected));
    for (unsigned index = 0; index < RTE_DIM(expected); index++) {
        const struct seen *ack = net_nth(net, OP_ACK, index);

        CHECK_EQUAL(ack->psn, expected[index][0]);
        CHECK_EQUAL(seen_word(ack, AT_BODY), 0x1f000000 | expected[index][1]);
    }
    net_finish(net);
}

TEST(a_window_smaller_than_the_ack_period_still_moves)
{
    struct nic_params params = net_params(TRANSPORT_GO_BACK_N, CONGESTION_NONE);

    params.window_packets = 3;

    struct net *net = net_start(params, 1);
    struct flow *flow = net_flow(net, OPERATION_WRITE, UINT64_C(12) * MTU);

    net_run_until(net, 2 * CABLE_PS);
    CHECK_EQUAL(net_count(net, OP_DATA), 3);
    net_run(net);
    CHECK(flow_is_done(flow) && flow->delivered_ps < 4 * BASE_RTT_PS);
    CHECK_EQUAL(net_count(net, OP_DATA), 12);
    net_finish(net);
}

TEST(psns_wrap_at_24_bits_also_in_a_repair)
{
    for (unsigned each = 0; each < 6; each++) {
        struct net *net = start(each / 3);
        struct flow *flow = net_connect(
            net, 0, 1,
            (struct queue_pair_params){.operation = each % 3, .first_psn = PSN_COUNT - 2});

        NET_LOSE(net, {OP_DATA, PSN_COUNT - 1, 1}, {OP_DATA, 0, 1});
        flow_post(flow, UINT64_C(5) * MTU);
        net_run(net);
        for (unsigned index = 0; index < 5; index++)
            CHECK_EQUAL(net_nth(net, OP_DATA, index)->psn, (PSN_COUNT - 2 + index) % PSN_COUNT);
        CHECK_EQUAL(net_nth(net, OP_DATA, 5)->psn, PSN_COUNT - 1);
        CHECK(flow_is_done(flow) && flow->delivered_ps < MS);
        net_finish(net);
    }
}

TEST(a_message_over_two_gibibytes_goes_as_several)
{
    struct nic_params params = net_params(TRANSPORT_GO_BACK_N, CONGESTION_NONE);

    params.payload_bytes = 4096;

    struct net *net = net_start(params, 1);
    struct flow *flow = net_connect(net, 0, 1, (struct queue_pair_params){0});

    CHECK(nic_post(net->hosts[0].nic, flow->params.number, MAX_MESSAGE_BYTES, 0));
    net_run_until(net, 0);

    uint32_t bytes = seen_word(net_nth(net, 0x06, 0), AT_BODY + 12);

    CHECK(bytes >= 4096 && bytes <= UINT32_C(1) << 31 && bytes % 4096 == 0);
    net_finish(net);
}

static uint32_t crc32_by_bits(uint32_t crc, uint8_t byte)
{
    crc ^= byte;
    for (unsigned bit = 0; bit < 8; bit++)
        crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
    return crc;
}

static uint32_t icrc_of(const uint8_t *frame, uint32_t length)
{
    uint32_t crc = UINT32_MAX;

    for (unsigned at = AT_IP - 8; at < length - 4; at++) {
        bool is_masked = at < AT_IP || at == AT_IP + 1 || at == AT_IP + 8 || at == AT_IP + 10 ||
                         at == AT_IP + 11 || at == AT_UDP + 6 || at == AT_UDP + 7 ||
                         at == AT_BTH + 4;

        crc = crc32_by_bits(crc, is_masked ? 0xff : frame[at]);
    }
    return ~crc;
}

static struct fate mark_all(struct net *net, const struct seen *frame)
{
    (void)net, (void)frame;
    return (struct fate){.marks = true};
}

TEST(a_completed_frame_of_every_kind_has_zeros_and_a_right_icrc)
{
    struct net *net = net_start(net_params(TRANSPORT_SELECTIVE, CONGESTION_RTT_ECN), 1);

    net->script = mark_all;
    for (unsigned operation = 0; operation < 3; operation++)
        net_flow(net, operation, 40 * MTU + operation);
    net_run(net);
    CHECK(net_count(net, OP_CNP) && net_count(net, OP_PROBE) && net_count(net, OP_REPLY));
    for (const struct seen *frame = net->seen; frame < net->seen + net->seen_count; frame++) {
        uint8_t buffer[PACKET_MIN_HEADROOM_BYTES + KEPT_BYTES], whole[2 * MTU];
        struct packet packet = {.next = NULL};
        uint32_t icrc;

        memcpy(buffer + PACKET_MIN_HEADROOM_BYTES, frame->bytes, KEPT_BYTES);
        memset(whole, 0xee, sizeof(whole));
        packet_attach(&packet, buffer, (uint16_t)frame->stored, frame->length);
        nic_complete_frame(&packet, whole);
        memcpy(&icrc, whole + frame->length - 4, 4);
        REQUIRE(le32toh(icrc) == icrc_of(whole, frame->length));
        REQUIRE(memcmp(whole, frame->bytes, frame->stored) == 0 && whole[frame->length] == 0xee);
        for (unsigned at = frame->stored; at < frame->length - 4; at++)
            REQUIRE(whole[at] == 0);
    }
    net_finish(net);
}

TEST(only_the_right_end_of_an_open_queue_pair_can_post)
{
    struct net *net = start(TRANSPORT_GO_BACK_N);
    uint32_t write = net_flow(net, OPERATION_WRITE, 1)->params.number;
    uint32_t read = net_flow(net, OPERATION_READ, 1)->params.number;

    CHECK(!nic_post(net->hosts[1].nic, write, 1, 0));
    CHECK(!nic_post(net->hosts[0].nic, read, 1, 0));
    nic_close(net->hosts[0].nic, write);
    CHECK(!nic_post(net->hosts[0].nic, write, 1, 0));
    CHECK(!nic_queue_pair_counters(net->hosts[0].nic, write));
    net_run(net);
    CHECK_EQUAL(net->seen_count, 2);
    net_finish(net);
}
