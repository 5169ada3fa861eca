/* Which rule of an access list a frame fits. */
#include <stddef.h>
#include <stdio.h>

#include "test/pipeline/rig/outcome.h"

#define FIELD(name) offsetof(struct acl_key, name)

static struct switch_params *guarded_bridge(void)
{
    struct switch_params *params = params_bridge(2);

    params_tag_vlan(params, 0, 20);
    params_tag_vlan(params, 1, 20);
    params->ports[0].acls.ingress = params_add_acl(params, "guard");
    return params;
}

/* The number of the rule that drops it, or 0. */
static unsigned rule_of(struct rig *rig, struct frame frame)
{
    rig_offer(rig, 0, frame);
    if (!dropped_count(rig, DROP_INGRESS_FLOW_ACTION_DROP))
        return 0;
    CHECK_TEXT(rig->driver.dropped[0].acl_name, "guard");
    return rig->driver.dropped[0].record.acl_rule;
}

/* Rule 1 differs from the frame in the field's last bit, and rule 2 does not. */
static void check_field(struct frame frame, size_t offset, const char *hex)
{
    struct switch_params *params = guarded_bridge();
    struct frame value = frame_from_hex(hex);

    for (unsigned number = 1; number <= 2; number++) {
        struct acl_match_params *match = params_add_rule(params, DENY(number));
        uint8_t *field = (uint8_t *)&match->value + offset;

        memcpy(field, value.bytes, value.length);
        field[value.length - 1] ^= number == 1;
        memset((uint8_t *)&match->mask + offset, 0xff, value.length);
    }

    struct rig *rig = rig_start(params);

    if (!CHECK_EQUAL(rule_of(rig, frame), 2))
        printf("for %s at %zu\n", hex, offset);
    rig_finish(rig);
}

TEST(every_field_is_read_behind_tags_options_and_extension_headers)
{
    for (unsigned shape = 0; shape < 8; shape++) {
        bool ipv6 = shape & 1, tagged = shape & 2, longer = shape & 4;
        struct frame_spec spec = {.from = 7,
                                  .to = 9,
                                  .ipv6 = ipv6,
                                  .dscp = 45,
                                  .ecn = ECT_0,
                                  .ttl = 77,
                                  .opcode = 0x0a,
                                  .queue_pair = 0xabcdef};

        spec.tags[0] = tagged ? C_TAG(TCI_PCP(5) | 20) : 0;
        spec.tags[1] = tagged && longer ? C_TAG(99) : 0;
        spec.option_bytes = longer && !ipv6 ? 8 : 0;
        if (longer && ipv6)
            spec.extensions[0] = (struct extension_header){IPPROTO_DSTOPTS, 16};

        struct frame frame = frame_build(spec);

        check_field(frame, FIELD(destination_mac), "020000000001");
        check_field(frame, FIELD(source_mac), "020000010007");
        check_field(frame, FIELD(ethertype), ipv6 ? "86dd" : "0800");
        check_field(frame, FIELD(tci), tagged ? "a014" : "0000");
        check_field(frame, FIELD(protocol), "11");
        check_field(frame, FIELD(tos), "b6");
        check_field(frame, FIELD(ttl), "4d");
        check_field(frame, FIELD(source),
                    ipv6 ? "fd000007000000000000000000000002" : "0a000702000000000000000000000000");
        check_field(frame, FIELD(destination),
                    ipv6 ? "fd000009000000000000000000000002" : "0a000902000000000000000000000000");
        check_field(frame, FIELD(opcode), "0a");
        check_field(frame, FIELD(queue_pair), "abcdef");
        check_field(frame, FIELD(tcp_flags), "00");
        spec.protocol = IPPROTO_TCP;
        check_field(frame_build(spec), FIELD(tcp_flags), "10");
        check_field(frame_build(spec), FIELD(opcode), "00000000");
    }
}

static void check_flags(struct frame frame, unsigned flags)
{
    char hex[3];

    (void)snprintf(hex, sizeof(hex), "%02x", flags & 0xff);
    check_field(frame, FIELD(flags), hex);
}

TEST(the_flags_say_which_headers_a_frame_has)
{
    unsigned v4 = ACL_IP | ACL_IPV4, v6 = ACL_IP | ACL_IPV6;

    check_flags(FRAME(.ethertype = 0x88b5), 0);
    check_flags(FRAME(.ethertype = 0x88b5, .tags = {S_TAG(20)}), ACL_TAGGED);
    check_flags(FRAME(.to = 1), v4 | ACL_PORTS | ACL_ROCE);
    check_flags(FRAME(.ipv6 = true, .tags = {C_TAG(0)}), ACL_TAGGED | v6 | ACL_PORTS | ACL_ROCE);
    check_flags(FRAME(.destination_port = 4790), v4 | ACL_PORTS);
    check_flags(FRAME(.protocol = IPPROTO_TCP, .destination_port = 4791), v4 | ACL_PORTS);
    check_flags(frame_echo_request((struct frame_spec){.ipv6 = true}), v6);
    check_flags(FRAME(.more_fragments = true, .destination_port = 53),
                v4 | ACL_FRAGMENT | ACL_PORTS);
    check_flags(FRAME(.fragment_offset_bytes = 8, .length = 100), v4 | ACL_FRAGMENT);
}

TEST(a_range_of_ports_includes_both_of_its_ends)
{
    struct switch_params *params = guarded_bridge();

    for (unsigned end = 0; end < 2; end++) {
        struct acl_match_params *match = params_add_rule(params, DENY(1 + end));

        match->first_ports[end] = 255;
        match->last_ports[end] = 513;
    }

    struct rig *rig = rig_start(params);

    for (uint16_t port = 250; port < 520; port++) {
        bool inside = port >= 255 && port <= 513;

        CHECK_EQUAL(rule_of(rig, FRAME(.source_port = port)), inside ? 1 : 0);
        CHECK_EQUAL(rule_of(rig, FRAME(.destination_port = port)), inside ? 2 : 0);
    }
    rig_finish(rig);
}

TEST(the_first_rule_that_fits_decides_and_alone_counts)
{
    struct switch_params *params = guarded_bridge();

    match_dscp(params_add_rule(params, PERMIT(10)), 1);
    match_dscp(params_add_rule(params, DENY(20)), 1);
    match_dscp(params_add_match(params), 2);
    match_dscp(params_add_match(params), 3);
    match_dscp(params_add_rule(params, DENY(30)), 3);
    match_dscp(params_add_match(params), 4);

    struct rig *rig = rig_start(params);
    const unsigned expected[] = {0, 0, 20, 20, 30, 0};

    for (uint8_t dscp = 0; dscp < 6; dscp++) {
        struct frame frame =
            FRAME(.to = 1, .bridged = true, .dscp = dscp, .ecn = dscp % 4, .length = 100 + dscp);

        CHECK_EQUAL(rule_of(rig, frame), expected[dscp]);
        CHECK_EQUAL(sent_count(rig, 1), !expected[dscp]);
    }

    const struct acl_counters counters[] = {{1, 101}, {2, 102 + 103}, {1, 104}};

    CHECK(memcmp(rig_look(rig)->acl_rules, counters, sizeof(counters)) == 0);
    rig_finish(rig);
}

TEST(a_list_that_drops_everything_sees_no_pause_or_runt_and_nothing_on_a_dead_link)
{
    struct switch_params *params = guarded_bridge();

    params_make_lossless(params, LOSSLESS, ALPHA(0));
    params_add_rule(params, DENY(1));

    struct rig *rig = rig_start(params);

    rig_offer(rig, 0, frame_pfc(1 << LOSSLESS, 0xffff));
    CHECK(rig_look_at_port(rig, 0)->priorities[LOSSLESS].paused);
    rig_offer(rig, 0, frame_cut(FRAME(.to = 1), 13));
    CHECK_ONLY_DROPPED(rig, "runt_frame");
    rig_set_link(rig, 0, false);
    rig_offer(rig, 0, FRAME(.to = 1));
    CHECK_ONLY_DROPPED(rig, "port_down");
    CHECK_EQUAL(rig_look(rig)->acl_rules[0].packets, 0);
    rig_finish(rig);
}

TEST(each_frame_of_a_burst_meets_the_list_of_its_own_port)
{
    struct switch_params *params = params_router(4);
    struct packet *burst[BURST_PACKETS];

    for (uint8_t port = 0; port < 2; port++) {
        params->ports[port].acls.ingress = params_add_acl(params, port ? "odd" : "even");
        match_dscp(params_add_rule(params, DENY(1)), port);
    }

    struct rig *rig = rig_start(params);
    unsigned passed = 0;

    for (unsigned i = 0; i < BURST_PACKETS; i++) {
        struct frame frame = FRAME(.from = i / 2 % 3, .to = 3, .dscp = i % 2);

        burst[i] = driver_make_packet(&rig->driver, &frame, i / 2 % 3, i * PS_PER_US);
    }
    rig_receive_packets(rig, burst, BURST_PACKETS);
    rig_drain(rig);
    for (unsigned i = 0; i < BURST_PACKETS; i++)
        if (i / 2 % 3 == i % 2)
            CHECK_EQUAL(rig->driver.dropped[i - passed].record.time_ps, i * PS_PER_US);
        else
            CHECK_EQUAL(sent_on(rig, 3, passed++)->serial, i + 1);
    CHECK_EQUAL(passed, 21);
    rig_finish(rig);
}

TEST(an_ack_a_cnp_and_a_send_of_one_size_are_told_apart_by_their_opcodes)
{
    const uint8_t opcodes[] = {0x11, 0x81, 0x04};
    struct switch_params *params = guarded_bridge();

    for (unsigned i = 0; i < 3; i++) {
        struct acl_match_params *match = params_add_rule(params, DENY(1 + i));

        match->value.flags = match->mask.flags = ACL_ROCE;
        match->value.opcode = opcodes[i];
        match->mask.opcode = 0xff;
    }

    struct rig *rig = rig_start(params);

    for (unsigned i = 0; i < 12; i++)
        CHECK_EQUAL(rule_of(rig, FRAME(.opcode = opcodes[i / 4], .ipv6 = i & 1,
                                       .tags = {i & 2 ? C_TAG(20) : 0}, .length = 98)),
                    1 + i / 4);
    rig_finish(rig);
}
