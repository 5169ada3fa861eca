/* InfiniBand's ports and lanes. */
#include "control/config/values_infiniband.h"
#include "test/control/config/fixture.h"

#define KIB 1024

static const struct port_params *first_port(const char *text)
{
    return &compiled(text)->ports[0];
}

#define PORT_WITH(keys) first_port(INFINIBAND_PORTS keys "\n")
#define LINK_WITH(keys) (&PORT_WITH(keys)->link)
#define REFUSAL_OF(keys) refusal(INFINIBAND_PORTS keys "\n")

TEST(the_defaults_are_an_ndr_switch_of_eight_lanes)
{
    const struct switch_params *params = compiled(INFINIBAND_PORTS);
    const struct port_params *port = &params->ports[3];
    const struct link_params *link = &port->link;
    const uint64_t lifetime_ps = 4096 * PS_PER_NS << 18;

    CHECK_EQUAL(params->global.latency_ps, 130 * PS_PER_NS);
    CHECK_EQUAL(params->global.infiniband.lifetime_ps, lifetime_ps);
    CHECK(!params->global.infiniband.fecn_threshold && !params->global.infiniband.checks_icrc);
    CHECK(!params->global.buffer_bytes && !params->global.pool_count && !port->untagged_vlan);
    CHECK_EQUAL(port->speed_bps, 400 * GBPS);
    CHECK_EQUAL(port->mtu_bytes, 4096);
    CHECK_EQUAL(link->lane_count, 8);
    CHECK_EQUAL(link->state, LINK_ACTIVE);
    CHECK_EQUAL(link->management_packets, 16);
    CHECK_EQUAL(link->head_lifetime_ps, lifetime_ps);
    CHECK_EQUAL(link->stall_drops, 7);
    CHECK(link->needs_credit && !link->error_rate && !link->update_period_ps);
    CHECK(!link->high.count && !link->low.count && !link->checks_pkeys_in);
    for (unsigned level = 0; level < SERVICE_LEVEL_COUNT; level++)
        CHECK_EQUAL(link->lane_of_level[level], level % 8);
    CHECK_EQUAL(link->lanes[7].buffer_bytes, 32 * KIB);
    CHECK_EQUAL(link->lanes[7].far_buffer_bytes, 32 * KIB);
    CHECK(link->lanes[7].far_drain_bps == DRAIN_AT_ONCE);
    CHECK_EQUAL(link->lanes[8].buffer_bytes, 0);
}

TEST(a_named_speed_is_scaled_by_the_width)
{
    static const struct {
        const char *name;
        uint64_t mbps;
    } speeds[] = {{"SDR", 8000},   {"ddr", 16000},  {"QDR", 32000},  {"FDR10", 40000},
                  {"FDR", 54545},  {"EDR", 100000}, {"HDR", 200000}, {"NDR", 400000},
                  {"XDR", 800000}, {"2.5G", 2500}};
    struct error error;
    uint64_t bps;

    for (size_t index = 0; index < sizeof(speeds) / sizeof(*speeds); index++) {
        CHECK(infiniband_speed_parse(speeds[index].name, &bps, &error));
        CHECK_EQUAL(bps, speeds[index].mbps * 1000000);
    }
    CHECK_EQUAL(PORT_WITH("speed = SDR\nwidth = 1x")->speed_bps, 2 * GBPS);
    CHECK_EQUAL(PORT_WITH("width = 2X")->speed_bps, 200 * GBPS);
    CHECK_EQUAL(PORT_WITH("width = 12x\nspeed = XDR")->speed_bps, 2400 * GBPS);
    CHECK_EQUAL(PORT_WITH("width = 2x\nspeed = 10G")->speed_bps, 10 * GBPS);
    CHECK_CONTAINS(REFUSAL_OF("speed = NRD"), "t.ini:4: speed = NRD: it is not a number");
    CHECK_CONTAINS(REFUSAL_OF("speed = 8bps"), "too small");
    CHECK_CONTAINS(REFUSAL_OF("width = 3x"), "expected 1x, 2x, 4x, 8x or 12x");
}

TEST(the_most_particular_section_sizes_a_lane)
{
    const struct switch_params *params =
        compiled("[vl ib2 1]\nbuffer = 16KiB\nreceiver_rate = 0\n[vl 1-2]\nbuffer = 8KiB\n"
                 "[vl 2]\nreceiver_buffer = 5000B\n[vl ib3 1]\nbuffer = auto\n" INFINIBAND_PORTS
                 "vl_buffer = 100KB\n");
    const struct lane_params *lanes = params->ports[0].link.lanes;

    CHECK_EQUAL(lanes[0].buffer_bytes, 1562 * 64);
    CHECK_EQUAL(lanes[1].buffer_bytes, 8 * KIB);
    CHECK_EQUAL(lanes[1].far_buffer_bytes, 8 * KIB);
    CHECK_EQUAL(lanes[2].far_buffer_bytes, 78 * 64);
    CHECK_EQUAL(params->ports[1].link.lanes[1].buffer_bytes, 16 * KIB);
    CHECK_EQUAL(params->ports[1].link.lanes[1].far_drain_bps, 0);
    CHECK_EQUAL(params->ports[2].link.lanes[1].buffer_bytes, 1562 * 64);
    CHECK_EQUAL(LINK_WITH("vls = 15\n[vl ib1 14]\nbuffer = 8KiB")->lanes[14].buffer_bytes, 8 * KIB);
    CHECK_CONTAINS(REFUSAL_OF("[vl ib5 0]\nbuffer = 8KiB"), "t.ini:4: there is no port ib5");
    CHECK_CONTAINS(REFUSAL_OF("[vl 15]"), "its buffer is a port's vl15_buffer");
}

TEST(a_lane_buffer_must_hold_a_packet)
{
    CHECK_TEXT(REFUSAL_OF("vl_buffer = 4KiB"),
               "t.ini:4: vl_buffer = 4KiB is 64 blocks of 64 B, too few for one packet on VL 0 of "
               "ib1, which could then never be sent: mtu 4096 + 126 of headers and CRCs = 4222 B "
               "takes 66 blocks. Use at least 4224B, or a smaller mtu");
    CHECK_CONTAINS(REFUSAL_OF("vl_buffer = 4223B"), "65 blocks of 64 B, too few");
    CHECK_CONTAINS(REFUSAL_OF("vl_buffer = 32B"), "too few for one packet");
    CHECK_TEXT(REFUSAL_OF("vl_buffer = 4224B"), "accepted");
    CHECK_TEXT(REFUSAL_OF("vl_buffer = 384B\nmtu = 256"), "accepted");
    CHECK_CONTAINS(REFUSAL_OF("[vl ib3 5]\nbuffer = 2KiB"), "t.ini:5: buffer = 2KiB is 32 blocks");
    CHECK_CONTAINS(REFUSAL_OF("[vl 5]\nreceiver_buffer = 1KiB"), "t.ini:5: receiver_buffer = 1KiB");
    CHECK_CONTAINS(REFUSAL_OF("vl_buffer = 1KiB\n[vl 0]\nbuffer = auto"), "t.ini:4: vl_buffer");
    CHECK_CONTAINS(
        refusal_of_set(INFINIBAND_PORTS "mtu = 1KiB\nvl_buffer = 2KiB\n", "port ib2 mtu=2048"),
        "setting 'port ib2 mtu=2048': vl_buffer = 2KiB is 32 blocks");
    CHECK_CONTAINS(REFUSAL_OF("mtu = 67"), "expected 256, 512, 1024, 2048 or 4096");
}

static const char *lanes_text(const uint8_t lane_of_level[SERVICE_LEVEL_COUNT])
{
    static char text[SERVICE_LEVEL_COUNT + 1];

    for (unsigned level = 0; level < SERVICE_LEVEL_COUNT; level++)
        text[level] = "0123456789abcdef"[lane_of_level[level]];
    return text;
}

TEST(service_levels_map_to_lanes)
{
    CHECK_TEXT(lanes_text(LINK_WITH("vls = 3")->lane_of_level), "0120120120120120");
    CHECK_TEXT(lanes_text(LINK_WITH("vls = 15")->lane_of_level), "0123456789abcde0");
    CHECK_TEXT(lanes_text(LINK_WITH("sl2vl = 7,6,5,4,3,2,1,0,0,0,0,0,1,1,15,drop")->lane_of_level),
               "76543210000011ff");
    CHECK_TEXT(lanes_text(LINK_WITH("sl2vl = 1-3:0, 15 : drop")->lane_of_level),
               "000045670123456f");
    CHECK_CONTAINS(REFUSAL_OF("sl2vl = 0,1,2"), "the list has 3 items; expected 16 lanes");
    CHECK_CONTAINS(REFUSAL_OF("sl2vl = 0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0"), "has 17 items");
    CHECK_CONTAINS(REFUSAL_OF("sl2vl = 0-3:0, 3:1"), "it names SL 3 twice");
    CHECK_CONTAINS(REFUSAL_OF("sl2vl = 0:16"), "'16' is not a lane");
    CHECK_CONTAINS(REFUSAL_OF("sl2vl = 16:0"), "16 is not within 0 to 15");
    CHECK_CONTAINS(REFUSAL_OF("sl2vl = 0, 1:1"), "0 is not SL:VL");
}

TEST(a_pair_of_ports_starts_from_the_egress_ports_map)
{
    const struct switch_params *params =
        compiled(INFINIBAND_PORTS "[port ib4]\nvls = 2\n[sl2vl ib1-2 ib4,3]\nmap = 0:1\n");

    REQUIRE(params->lane_map_count == 4);
    CHECK(params->lane_maps[1].in_port == 1 && params->lane_maps[1].out_port == 3);
    CHECK_TEXT(lanes_text(params->lane_maps[1].lane_of_level), "1101010101010101");
    CHECK(params->lane_maps[2].in_port == 0 && params->lane_maps[2].out_port == 2);
    CHECK_TEXT(lanes_text(params->lane_maps[2].lane_of_level), "1123456701234567");
    CHECK_CONTAINS(written(), "[sl2vl ib1-2 ib4]\nmap = 0:1\n");
    unset("port ib4");
    unset("port ib1");
    CHECK(now_means(INFINIBAND "[port ib2-3]\n[sl2vl ib2 ib3]\nmap = 0:1\n"));
    CHECK_CONTAINS(REFUSAL_OF("[sl2vl ib1 ib9]\nmap = 0:1"), "t.ini:4: there is no port ib9");
    CHECK_CONTAINS(REFUSAL_OF("[sl2vl ib1 ib2]"), "[sl2vl ib1 ib2] needs map");
}

TEST(arbitration_tables_keep_their_order)
{
    const struct link_params *link = LINK_WITH(
        "vlarb_high = 3:255\nvlarb_low = 1:64,0:0, 4-5 : 0x10, 1:2\nhigh_limit = unlimited");

    CHECK(link->high.count == 1 && memcmp(link->high.entries, "\x03\xff", 2) == 0);
    CHECK(link->low.count == 5 &&
          memcmp(link->low.entries, "\x01\x40\x00\x00\x04\x10\x05\x10\x01\x02", 10) == 0);
    CHECK_EQUAL(link->high_limit, 255);
    CHECK_EQUAL(LINK_WITH("vlarb_low = 0-14:1,0-14:1,0-14:1,0-14:1,0-3:1")->low.count, 64);
    CHECK_CONTAINS(REFUSAL_OF("vlarb_low = 0-14:1,0-14:1,0-14:1,0-14:1,0-4:1"), "too long");
    CHECK_CONTAINS(REFUSAL_OF("vlarb_low = 0:256"), "'256' is not a weight");
    CHECK_CONTAINS(REFUSAL_OF("vlarb_low = 15:1"), "15 is not within 0 to 14");
    CHECK_CONTAINS(REFUSAL_OF("vlarb_low = 0, 1"), "0 has no weight");
    CHECK(means(INFINIBAND_PORTS "vlarb_low = 0:1\n[port ib1-4]\nvlarb_low = none\n",
                INFINIBAND_PORTS));
}

TEST(pkeys_are_enforced_once_a_port_has_them)
{
    static const uint16_t expected[] = {0x0003, 0x0004, 0x7fff, 0x8001, 0x8002, 0x8004, 0x8010};
    const struct link_params *link =
        LINK_WITH("pkeys = 0x8001, 2:full, 0x3=limited, 4 BOTH, 0x7FFF, 0x8010:full");

    CHECK(link->pkey_count == 7 && memcmp(link->pkeys, expected, sizeof(expected)) == 0);
    CHECK(link->checks_pkeys_in && link->checks_pkeys_out);
    link = LINK_WITH("pkeys = 0x1\npkey_enforcement = out");
    CHECK(!link->checks_pkeys_in && link->checks_pkeys_out);
    CHECK_CONTAINS(REFUSAL_OF("pkeys = 8001"), "8001 could be decimal or not");
    CHECK_CONTAINS(REFUSAL_OF("pkeys = 0x8000"), "partition 0");
    CHECK_CONTAINS(REFUSAL_OF("pkeys = 0x10000"), "is not a P_Key");
    CHECK_CONTAINS(REFUSAL_OF("pkeys = 0x8001:limited"), "write 0x0001:limited");
    CHECK_CONTAINS(REFUSAL_OF("pkeys = 0x8001, 1:full"), "it has 0x8001 twice");
    CHECK_CONTAINS(REFUSAL_OF("pkeys = 0x8001 0x8002"), "lists take commas");
}

TEST(a_port_holds_128_pkeys)
{
    char text[2048] = INFINIBAND_PORTS "pkeys = 0x1";

    for (unsigned pkey = 2; pkey <= 129; pkey++) {
        CHECK_EQUAL(first_port(text)->link.pkey_count, pkey - 1);
        snprintf(text + strlen(text), sizeof(text) - strlen(text), ",0x%x", pkey);
    }
    CHECK_CONTAINS(refusal(text), "the list is too long");
}

TEST(a_lifetime_is_a_time_or_a_code)
{
    CHECK_EQUAL(LINK_WITH("hoq_lifetime = 0x0")->head_lifetime_ps, 4096000);
    CHECK_EQUAL(LINK_WITH("hoq_lifetime = 0x10")->head_lifetime_ps, 268435456000);
    CHECK_EQUAL(LINK_WITH("hoq_lifetime = 0x14")->head_lifetime_ps, 0);
    CHECK_EQUAL(LINK_WITH("hoq_lifetime = off")->head_lifetime_ps, 0);
    CHECK_EQUAL(LINK_WITH("hoq_lifetime = 1.5ms")->head_lifetime_ps, 1500000000);
    CHECK_CONTAINS(REFUSAL_OF("hoq_lifetime = 18"), "it needs a unit");
    CHECK_CONTAINS(REFUSAL_OF("hoq_lifetime = 0"), "too small");
    CHECK_CONTAINS(REFUSAL_OF("hoq_lifetime = 0x20"), "the last code is 0x1f");
}

TEST(a_bit_error_rate_is_exact)
{
    CHECK_EQUAL(LINK_WITH("bit_error_rate = 1e-9")->error_rate, 1000000000);
    CHECK_EQUAL(LINK_WITH("bit_error_rate = 2.5E-012")->error_rate, 2500000);
    CHECK_EQUAL(LINK_WITH("bit_error_rate = 0.000001")->error_rate, 1000000000000);
    CHECK_EQUAL(LINK_WITH("bit_error_rate = 1e-18")->error_rate, 1);
    CHECK_EQUAL(LINK_WITH("bit_error_rate = 1e-2")->error_rate, MAX_ERROR_RATE);
    CHECK_CONTAINS(REFUSAL_OF("bit_error_rate = 1e-19"), "too small");
    CHECK_CONTAINS(REFUSAL_OF("bit_error_rate = 1e-99999999999999"), "too small");
    CHECK_CONTAINS(REFUSAL_OF("bit_error_rate = 0.011"), "too large");
    CHECK_CONTAINS(REFUSAL_OF("bit_error_rate = 1e9"), "must be a negative whole number");
    CHECK_CONTAINS(REFUSAL_OF("bit_error_rate = 1e"), "must be a negative whole number");
    CHECK_CONTAINS(REFUSAL_OF("bit_error_rate = 1,5e-9"), "comma in a number");
}

TEST(the_other_keys_reach_their_fields)
{
    const struct switch_params *params =
        compiled(INFINIBAND_PORTS
                 "state = armed\nvl15_buffer = 3\nvl_stall_count = off\nfecn_victim = on\n"
                 "credit_update_period = 2ms\nflow_control = off\n[port ib2]\nstate = down\n"
                 "[switch]\nlid = 0x10\nicrc_check = on\nswitch_lifetime = 5us\n"
                 "fecn_threshold = 15\nfecn_packet_size = 256\nfecn_marking_rate = 9\n");
    const struct link_params *link = &params->ports[0].link;
    const struct infiniband_params *own = &params->global.infiniband;

    CHECK(link->state == LINK_ARMED && link->management_packets == 3 && !link->stall_drops);
    CHECK(link->marks_when_victim && link->update_period_ps == 2 * PS_PER_MS &&
          !link->needs_credit);
    CHECK(params->ports[0].enabled && !params->ports[1].enabled);
    CHECK(own->lid == 16 && own->checks_icrc && own->lifetime_ps == 5 * PS_PER_US);
    CHECK(own->fecn_threshold == 15 && own->fecn_min_packet_bytes == 256);
    CHECK_EQUAL(own->fecn_gap_packets, 9);
}

/* Eight updates of 48 bits take 384 us at 1M. */
TEST(updates_may_not_fill_the_link)
{
    CHECK_TEXT(REFUSAL_OF("speed = 1M\ncredit_update_period = 768us"), "accepted");
    CHECK_TEXT(REFUSAL_OF("speed = 1M\ncredit_update_period = 767us"),
               "t.ini:5: credit_update_period = 767us would fill more than half of ib1 with "
               "updates: 8 lanes x 6 B at 1M. Use at least 768us");
}

TEST(a_device_that_cannot_answer_is_not_waited_for_unless_in_replay)
{
    static struct live_params live;
    struct error error;
    const struct config *config =
        loaded(INFINIBAND_PORTS "device = null:\n[port ib2]\ndevice = pcap-loop:x\n[port ib3]\n"
                                "device = memif:s\n[port ib4]\nflow_control = credit\n");
    struct switch_params *params = config_compile(config, &live, NULL, &error);

    REQUIRE(params);
    for (unsigned port = 0; port < 4; port++)
        CHECK_EQUAL(params->ports[port].link.needs_credit, port >= 2);
    switch_params_free(params);
    CHECK(now_means(INFINIBAND_PORTS));
}

TEST(a_slowdown_stretches_every_time_and_rate)
{
    const struct switch_params *params =
        compiled(INFINIBAND_PORTS "hoq_lifetime = 3us\ncredit_update_period = 7us\n"
                                  "[vl 0]\nreceiver_rate = 50G\n[vl 1]\nreceiver_rate = 0\n"
                                  "[switch]\nslowdown = 1000\nswitch_lifetime = 5us\n");
    const struct port_params *port = &params->ports[0];

    CHECK(port->speed_bps == 400000000 && port->design_speed_bps == 400 * GBPS);
    CHECK(port->cable_mm == 5000000 && params->global.latency_ps == 130 * PS_PER_US);
    CHECK_EQUAL(port->link.head_lifetime_ps, 3 * PS_PER_MS);
    CHECK_EQUAL(port->link.update_period_ps, 7 * PS_PER_MS);
    CHECK_EQUAL(params->global.infiniband.lifetime_ps, 5 * PS_PER_MS);
    CHECK(port->link.lanes[0].far_drain_bps == 50000000 && !port->link.lanes[1].far_drain_bps);
    CHECK(port->link.lanes[2].far_drain_bps == DRAIN_AT_ONCE);
    CHECK_EQUAL(port->link.lanes[0].buffer_bytes, 32 * KIB);
}
