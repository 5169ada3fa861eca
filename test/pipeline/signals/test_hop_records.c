#include "test/pipeline/signals/scene.h"

#define RECORDS ((struct signal_params){.records_hops = true})
#define RECORD_AT(hop) (BODY_AT + 16 + 14 * (hop))

TEST(a_record_tells_of_the_moment_at_which_the_probe_leaves)
{
    struct rig *rig = rig_start(scene_params(RECORDS));

    scene_fill(rig, 1, 3);
    rig_receive(rig, 0, PROBE(0, 2, .to = 1, .dscp = 26));
    scene_fill(rig, 1, 17);
    rig_unblock(rig, 1);
    rig_drain(rig);

    const struct sent_frame *sent = sent_on(rig, 1, 3);
    const uint8_t *record = sent->bytes + RECORD_AT(0);

    CHECK_EQUAL(sent->bytes[BODY_AT + 14], 1);
    CHECK_EQUAL(read_number(record, 4), sent->time_ps / PS_PER_NS);
    CHECK_EQUAL(read_number(record + 4, 4), 4 * (60 + 24)); /* with the frame that held the port */
    CHECK_EQUAL(read_number(record + 8, 2), 17 * CELL / 512);
    CHECK_EQUAL(read_number(record + 10, 2), 8 << 12 | 1000);
    CHECK_EQUAL(read_number(sent->bytes + RECORD_AT(1), 8), 0);
    CHECK(icrc_is_right(sent->bytes + IP_AT));
    CHECK_EQUAL(ipv4_header_checksum(sent->bytes + IP_AT), 0);
    CHECK_EQUAL(scene_counters(rig, 1)->hop_records, 1);
    rig_finish(rig);
}

TEST(two_records_of_a_busy_port_give_its_speed)
{
    for (unsigned workers = 0; workers <= 2; workers += 2) {
        struct rig *rig =
            rig_start_crew(scene_params(RECORDS), false, (struct workers){.count = workers});

        scene_fill(rig, 1, 1);
        rig_receive_train(rig, 0, PROBE(0, 1, .to = 1, .dscp = 26), 1);
        rig_receive_train(rig, 0, FRAME(.to = 1, .dscp = 26, .length = 1000), 100);
        rig_receive_train(rig, 0, PROBE(0, 1, .to = 1, .dscp = 26), 1);
        rig_wait(rig, SETTLE_PS);
        rig_unblock(rig, 1);
        rig_drain(rig);

        const uint8_t *first = sent_on(rig, 1, 1)->bytes + RECORD_AT(0);
        const uint8_t *last = last_sent_on(rig, 1)->bytes + RECORD_AT(0);
        uint64_t bytes = 88 + 24 + 100 * 1024;

        CHECK_EQUAL(read_number(last + 4, 4) - read_number(first + 4, 4), bytes);
        CHECK_NEAR(read_number(last, 4) - read_number(first, 4), (double)bytes * 0.08, 1);
        CHECK_EQUAL(read_number(last + 12, 2), read_number(first + 12, 2));
        rig_finish(rig);
    }
}

static uint64_t tag_of(uint64_t mac, uint16_t port)
{
    struct switch_params *params = scene_params(RECORDS);

    params->global.mac = mac_of(mac);

    struct rig *rig = rig_start(params);

    rig_offer(rig, 0, PROBE(0, 1, .to = port, .dmac = mac));

    uint64_t tag = read_number(sent_on(rig, port, 0)->bytes + RECORD_AT(0) + 12, 2);

    rig_finish(rig);
    return tag;
}

TEST(ports_and_switches_have_tags_of_their_own)
{
    CHECK(tag_of(ROUTER_MAC, 1) != tag_of(ROUTER_MAC, 2));
    CHECK(tag_of(ROUTER_MAC, 1) != tag_of(ROUTER_MAC + 1, 1));
    CHECK(tag_of(ROUTER_MAC, 2) != tag_of(ROUTER_MAC + 1, 1));
}

TEST(a_later_hop_writes_behind_the_earlier_ones_and_leaves_no_stale_udp_checksum)
{
    struct rig *rig = rig_start(scene_params(RECORDS));
    struct frame probe = PROBE(0, 8, .to = 1, .ipv6 = true);

    probe.bytes[BODY_AT + 20 + 14] = 7;
    probe.bytes[IP_AT + 40 + 6] = 0x12;
    memset(probe.bytes + RECORD_AT(0) + 20, 0x77, 7 * (size_t)14);
    rig_offer(rig, 0, probe);

    const uint8_t *sent = sent_on(rig, 1, 0)->bytes;

    CHECK(!memcmp(sent + RECORD_AT(0) + 20, probe.bytes + RECORD_AT(0) + 20, 7 * (size_t)14));
    CHECK_EQUAL(read_number(sent + RECORD_AT(7) + 20 + 10, 2), 8 << 12 | 1000);
    CHECK_EQUAL(read_number(sent + IP_AT + 40 + 6, 2), 0);
    CHECK(icrc_is_right(sent + IP_AT));
    rig_finish(rig);
}

TEST(each_copy_of_a_flood_gets_its_own_record_whatever_its_tag)
{
    struct switch_params *params = params_bridge(3);

    params->global.signals = RECORDS;
    params->ports[2].untagged_vlan = 0;
    params_tag_vlan(params, 2, 1);

    struct rig *rig = rig_start(params);

    rig_offer(rig, 0, PROBE(0, 2, .to = 1, .bridged = true));
    for (uint16_t port = 1; port <= 2; port++) {
        const uint8_t *bytes = sent_on(rig, port, 0)->bytes + (port == 2 ? 4 : 0);

        CHECK(bytes[BODY_AT + 14] == 1 && icrc_is_right(bytes + IP_AT));
    }
    rig_finish(rig);
}

static bool is_untouched(struct rig *rig, struct frame probe)
{
    rig_offer(rig, 0, probe);

    const struct sent_frame *sent = sent_on(rig, 1, 0);

    return !memcmp(sent->bytes + IP_AT + 20, probe.bytes + IP_AT + 20,
                   sent->stored_bytes - IP_AT - 20);
}

TEST(a_probe_that_is_full_malformed_or_cut_short_goes_on_untouched)
{
    struct rig *rig = rig_start(scene_params(RECORDS));
    struct frame probe = PROBE(0, 2, .to = 1);

    CHECK(is_untouched(rig, PROBE(0, 0, .to = 1)));
    CHECK(is_untouched(rig, PROBE(0, 9, .to = 1)));
    CHECK(is_untouched(rig, PROBE(0, 2, .to = 1, .more_fragments = true, .may_fragment = true)));
    CHECK(is_untouched(rig, frame_with_byte(probe, BODY_AT + 14, 2)));
    CHECK(is_untouched(rig, frame_with_byte(probe, BODY_AT + 14, 255)));
    CHECK(is_untouched(rig, frame_with_byte(probe, BODY_AT + 13, 3)));
    CHECK(is_untouched(rig, frame_with_byte(probe, BODY_AT - 12, 0xc1)));
    for (uint32_t ip_bytes = 28; ip_bytes < probe.length - IP_AT; ip_bytes++)
        CHECK(is_untouched(rig,
                           frame_resummed(frame_with_byte(probe, IP_AT + 3, (uint8_t)ip_bytes))));
    for (uint32_t bytes = BODY_AT - 20; bytes <= probe.length; bytes++) {
        rig->driver.snap_bytes = bytes;
        CHECK_EQUAL(is_untouched(rig, probe), bytes < probe.length - 4);
    }
    CHECK_EQUAL(scene_counters(rig, 1)->hop_records, 5);
    rig_commit(rig, scene_params((struct signal_params){0}));
    CHECK(is_untouched(rig, probe));
    rig_finish(rig);
}
