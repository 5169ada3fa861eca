#include "test/fuzz/traffic.h"

#include "control/config/text.h"
#include "control/events/event.h"
#include "control/view/view.h"
#include "pipeline/infiniband/crc.h"
#include "pipeline/packet/offloads.h"
#include "tools/sim/gate/difference.h"

#define ABSENT_BYTES 1000
#define MBUF_BYTES 2048

static void mend_icmp(uint8_t *ip, uint32_t room_bytes)
{
    bool is_ipv6 = ip[0] >> 4 == 6;
    uint32_t message_at = is_ipv6 ? IPV6_HEADER_BYTES : (ip[0] & 15U) * 4;
    uint32_t end = is_ipv6 ? message_at + load_be16(ip + 4) : load_be16(ip + 2);

    if (ip[is_ipv6 ? 6 : 9] != (is_ipv6 ? IPPROTO_ICMPV6 : IPPROTO_ICMP) ||
        (!is_ipv6 && ip[0] >> 4 != 4) || end > room_bytes || end < message_at + 4)
        return;
    store_be16(ip + message_at + 2, 0);
    store_be16(ip + message_at + 2, icmp_checksum(ip));
}

static void mend_ethernet(struct frame *frame)
{
    uint32_t ip_at = offloads_find_ip(frame->bytes, frame->length);
    uint8_t *ip = frame->bytes + ip_at;

    if (!ip_at || ip_at + IPV4_HEADER_BYTES > frame->length)
        return;
    mend_icmp(ip, frame->length - ip_at);
    if (ip[0] >> 4 == 4) {
        store_be16(ip + 10, 0);
        store_be16(ip + 10, ipv4_header_checksum(ip));
    }
}

static void mend_infiniband(struct frame *frame)
{
    uint32_t header_bytes = lrh_bth_offset(frame->bytes) + BTH_BYTES;

    if (frame->length == CREDIT_PACKET_BYTES) {
        uint16_t crc = htole16(crc16_of(frame->bytes, CREDIT_PACKET_BYTES - VCRC_BYTES));

        memcpy(frame->bytes + CREDIT_PACKET_BYTES - VCRC_BYTES, &crc, VCRC_BYTES);
    } else if (frame->length >= header_bytes + ICRC_BYTES + VCRC_BYTES) {
        store_be16(frame->bytes + LRH_WORDS_AT, (uint16_t)(frame->length / 4));
        infiniband_seal(frame->bytes, frame->length);
    }
}

static void describe(const struct switch_params *params, const struct packet *packet)
{
    const struct drop_record record = {.reason = DROP_TAIL_DROP, .out_port = NO_PORT};
    const struct capture_frame frame = {0, packet_data(packet), packet->mbuf.data_len,
                                        packet_length(packet)};
    bool infiniband = is_infiniband(&params->global);
    struct wjh_event event, read_back;
    char text[EVENT_TEXT_BYTES];

    event_of_drop(&event, params, packet, &record);
    REQUIRE(event_write_comment(&event, text) == strlen(text));

    json_t *json = event_json(&event);

    REQUIRE(json && event_from_json(&read_back, json, infiniband));
    json_decref(json);
    frame_describe(&frame, infiniband ? CAPTURE_INFINIBAND : CAPTURE_ETHERNET, nowhere());
}

static struct packet *make_packet(struct rig *rig, uint8_t flags, struct bytes content,
                                  uint64_t arrival_ps)
{
    static struct frame frame;

    frame.length = (uint32_t)RTE_MIN(content.length, (size_t)MAX_FRAME_BYTES - ABSENT_BYTES);
    memcpy(frame.bytes, content.data, frame.length);
    memset(frame.bytes + frame.length, 0, ABSENT_BYTES);
    rig->driver.snap_bytes = flags & TRAFFIC_HEADERS_ONLY ? frame.length : 0;
    rig->driver.segment_bytes = flags & TRAFFIC_CHAINED ? MBUF_BYTES : 0;
    frame.length += flags & TRAFFIC_HEADERS_ONLY ? ABSENT_BYTES : 0;
    if (flags & TRAFFIC_MENDED)
        (rig->driver.infiniband ? mend_infiniband : mend_ethernet)(&frame);
    return driver_make_packet(&rig->driver, &frame,
                              (flags & TRAFFIC_PORT_MASK) % rig->params->port_count, arrival_ps);
}

/* Those with no wait between them come as one burst. */
bool traffic_play(struct rig *rig, struct bytes input)
{
    struct packet *burst[BURST_PACKETS];
    unsigned count = 0;

    for (struct bytes part; take_part(&input, &part);) {
        uint8_t flags = take_byte(&part), wait = take_byte(&part);

        if (count && (wait || count == BURST_PACKETS)) {
            rig_receive_packets(rig, burst, count);
            count = 0;
        }
        if (!count)
            rig_wait(rig, (uint64_t)wait * wait * PS_PER_NS);
        if (part.length) {
            burst[count] = make_packet(rig, flags, part, rig->now_ps);
            describe(rig->params, burst[count++]);
        }
    }
    if (count)
        rig_receive_packets(rig, burst, count);
    rig_wait(rig, SETTLE_PS);
    return rig_look(rig)->totals.sent;
}

void look_at_everything(struct rig *rig)
{
    const struct view_source source = {.snapshot = rig_look(rig)};
    struct error error;
    json_t *report = view_report(source.snapshot, &error);
    const struct view *view;

    require_done(report, &error);
    json_decref(report);
    for (size_t index = 0; (view = view_at(index)); index++) {
        struct view_cursor *cursor =
            view->is_from_control ? NULL : view_open(view, &source, &error);

        while (cursor && !view_at_end(cursor)) {
            json_t *page = view_next_page(cursor, &error);

            require_done(page, &error);
            json_decref(page);
        }
        if (cursor)
            view_close(cursor);
    }
}

void seed_write_packet(uint8_t port, struct frame frame)
{
    seed_write((uint8_t[]){port | TRAFFIC_MENDED, 0}, 2);
    seed_write(frame.bytes, frame.length);
    seed_write_text(PART_END);
}

bool seed_write_ethernet(unsigned number)
{
    static const struct frame_spec specs[] = {
        {.from = 1, .to = 2, .dscp = 26, .ecn = ECT_0, .marked = true},
        {.from = 1, .to = 2, .ipv6 = true, .extensions = {{IPPROTO_HOPOPTS, 8}}},
        {.from = 1, .destination = "10.9.0.1", .opcode = 0xc0, .length = 200},
        {.from = 1, .destination = "10.0.2.9", .protocol = IPPROTO_TCP, .option_bytes = 4},
        {.from = 1, .destination = "fd00:2::9", .ttl = 1},
        {.from = 1, .to = 2, .length = 700, .may_fragment = true},
        {.from = 1, .to = 2, .bridged = true, .tags = {S_TAG(5), C_TAG(10)}},
        {.from = 1, .to = 2, .ethertype = 0x8847},
    };
    const struct frame others[] = {
        ARP(.operation = ARP_ASKS, .sender_mac = HOST_MAC(1), .sender = "10.0.1.9",
            .target = "10.0.1.1"),
        ND(.type = ND_ASKS, .smac = HOST_MAC(1), .source = "fd00:1::9",
           .destination = "ff02::1:ff00:1", .target = "fd00:1::1"),
        ND(.type = ND_ANSWERS, .smac = HOST_MAC(1), .source = "fd00:1::9",
           .destination = "fd00:1::1", .target = "fd00:1::9"),
        frame_echo_request((struct frame_spec){.from = 1, .destination = "10.0.1.1"}),
        frame_echo_request((struct frame_spec){.from = 1, .destination = "fd00:1::1"}),
        frame_pfc(8, 100),
        frame_pause(100),
    };

    if (number >= COUNT_OF(specs) + COUNT_OF(others))
        return false;
    seed_write_packet(0, number < COUNT_OF(specs) ? frame_build(specs[number])
                                                  : others[number - COUNT_OF(specs)]);
    return true;
}
