/* The linear and multicast tables, SL-to-VL and partitions. */
#include "test/pipeline/infiniband/links.h"

#define ALL_FIVE 0x1f

TEST(a_packet_that_keeps_its_lane_leaves_byte_for_byte_however_it_is_stored)
{
    struct switch_params *params = params_infiniband(2);

    params->global.infiniband.checks_icrc = true;

    struct rig *rig = start_sound(params);
    const struct frame packets[] = {
        PACKET(.to = 1, .length = FULL_BYTES),
        PACKET(.to = 1, ON_LANE(3), .global = true, .fecn = true, .length = 258),
        PACKET(.to = 1, .raw = true),

        /* A switch does not look inside a GRH. */
        sealed_with_byte(PACKET(.to = 1, .global = true), 8, 0x40),
    };

    for (size_t i = 0; i < sizeof(packets) / sizeof(packets[0]); i++) {
        for (uint32_t segment_bytes = 0; segment_bytes <= 257;
             segment_bytes += segment_bytes ? 1 : 64) {
            rig->driver.segment_bytes = segment_bytes;
            REQUIRE(CHECK_TEXT(fate_of(rig, 0, packets[i]), "1"));
            CHECK_BYTES(data_on(rig, 1, 0), packets[i]);
        }
    }
    finish_empty(rig);
}

TEST(a_wrong_icrc_passes_unchanged_unless_the_switch_checks)
{
    struct rig *rig = start_sound(params_infiniband(2));
    struct frame damaged = relayed_with_byte(PACKET(.to = 1, .level = 2), 30, 0);

    CHECK_TEXT(fate_of(rig, 0, damaged), "1");
    CHECK_BYTES(data_on(rig, 1, 0), relayed_with_byte(damaged, 0, 0x20));
    finish_empty(rig);
}

TEST(a_run_of_lids_holds_both_its_ends_and_no_more)
{
    struct switch_params *params = params_infiniband(3);

    params_add_lid(params, 0x100, PORT_BIT(1));
    params->lids[params->lid_count - 1].last_lid = 0x1ff;
    params_add_lid(params, 0xbfff, PORT_BIT(2));
    params_add_lid(params, 0xc000, PORT_BIT(1));
    params_add_lid(params, 0xfff0, PORT_BIT(1) | PORT_BIT(2));
    params->lids[params->lid_count - 1].last_lid = 0xfffe;

    struct rig *rig = start_sound(params);

    CHECK_TEXT(fate_of(rig, 0, PACKET(.dlid = 0xff)), "dlid_unmapped");
    CHECK_TEXT(fate_of(rig, 0, PACKET(.dlid = 0x100)), "1");
    CHECK_TEXT(fate_of(rig, 0, PACKET(.dlid = 0x1ff)), "1");
    CHECK_TEXT(fate_of(rig, 0, PACKET(.dlid = 0x200)), "dlid_unmapped");
    CHECK_TEXT(fate_of(rig, 0, PACKET(.dlid = 0xbfff)), "2");
    CHECK_TEXT(fate_of(rig, 0, PACKET(.dlid = 0xc000)), "1");
    CHECK_TEXT(fate_of(rig, 0, PACKET(.dlid = 0xc001)), "dlid_unmapped");
    CHECK_TEXT(fate_of(rig, 0, PACKET(.dlid = 0xfffe)), "1 2");
    CHECK_TEXT(fate_of(rig, 0, PACKET(.dlid = 0xffff)), "dlid_unmapped");
    finish_empty(rig);
}

TEST(the_switch_consumes_its_own_lid_and_on_vl15_the_permissive_one)
{
    struct switch_params *params = params_infiniband(2);

    params->global.infiniband.lid = 7;

    struct rig *rig = start_sound(params);

    CHECK_TEXT(fate_of(rig, 0, PACKET(.dlid = 7, .lane = 2, .length = 290)), "");
    CHECK_EQUAL(last_update(rig, 0, 2).fccl, BUFFER_BLOCKS + 5);
    for (unsigned i = 0; i < 10; i++) {
        CHECK_TEXT(fate_of(rig, 0, PACKET(.dlid = 7, .lane = 15)), "");
        CHECK_TEXT(fate_of(rig, 0, PACKET(.dlid = 0xffff, .lane = 15)), "");
        CHECK_TEXT(fate_of(rig, 0, PACKET(.dlid = 8, .lane = 15)), "dlid_unmapped");
    }
    CHECK_EQUAL(rig_look(rig)->totals.consumed, 21);
    finish_empty(rig);
}

TEST(the_service_level_picks_the_egress_lane_and_only_the_vcrc_changes_with_it)
{
    struct switch_params *params = params_infiniband(3);
    struct lane_map_params from_2 = {.in_port = 2, .out_port = 1};

    params_set_lanes(params, 1, 15, BUFFER_BLOCKS);
    for (unsigned level = 0; level < 16; level++) {
        params->ports[1].link.lane_of_level[level] = (uint8_t)((level * 7 + 3) % 15);
        from_2.lane_of_level[level] = (uint8_t)(15 - level);
    }
    params_add_lane_map(params, from_2);

    struct rig *rig = start_sound(params);

    for (uint8_t level = 0; level < 16; level++) {
        struct frame packet = PACKET(.to = 1, .lane = 1, .level = level, .global = level % 2);

        rig->driver.segment_bytes = level % 3 ? 0 : packet.length - 1;
        CHECK_TEXT(fate_of(rig, 0, packet), "1");
        CHECK_BYTES(data_on(rig, 1, 0), relayed_with_byte(packet, 0, (level * 7 + 3) % 15 << 4));
        CHECK_EQUAL(last_update(rig, 0, 1).fccl, look_at_lane(rig, 0, 1)->abr + BUFFER_BLOCKS);
        if (CHECK_TEXT(fate_of(rig, 2, packet), level ? "1" : "sl_unmapped") && level)
            CHECK_BYTES(data_on(rig, 1, 0), relayed_with_byte(packet, 0, (15 - level) << 4));
    }
    CHECK_TEXT(fate_of(rig, 2, PACKET(.to = 0)), "0");
    CHECK_TEXT(fate_of(rig, 2, PACKET(.to = 1, .lane = 15)), "1");
    CHECK_EQUAL(sent_lane(data_on(rig, 1, 0)), 15);
    finish_empty(rig);
}

static const char *fate_in_partition(enum side side, uint16_t entry, struct packet_spec spec)
{
    struct switch_params *params = params_infiniband(2);
    struct link_params *link = &params->ports[side == SIDE_EGRESS].link;

    *(side == SIDE_EGRESS ? &link->checks_pkeys_out : &link->checks_pkeys_in) = true;
    for (link->pkey_count = 0; link->pkey_count < MAX_PORT_PKEYS - 1; link->pkey_count++)
        link->pkeys[link->pkey_count] = 0x8100 + link->pkey_count;
    link->pkeys[link->pkey_count++] = entry;
    spec.to = 1;

    struct rig *rig = start_sound(params);

    /* Neither check applies to the other direction. */
    CHECK_TEXT(fate_of(rig, 1, PACKET(.to = 0, .pkey = 0x0123)), "0");

    const char *fate = fate_of(rig, 0, packet_build(spec));

    finish_empty(rig);
    return fate;
}

TEST(keys_match_in_one_partition_with_at_least_one_full_member)
{
    const struct {
        uint16_t entry;
        uint32_t key;
        bool may_send;
        bool may_receive;
    } cases[] = {
        {0x8005, 0x8005, true, true},      {0x8005, 0x0005, true, true},
        {0x0005, 0x8005, false, true},     {0x0005, 0x0005, true, false},
        {0xffff, 0xffff, true, true},      {0x7fff, 0x7fff, true, false},
        {0xffff, 0x8005, false, false},    {0x8005, 0xffff, false, false},
        {0x8005, 0xc005, false, false},    {0x8005, 0x8000, false, false},
        {0x8005, REAL_ZERO, false, false},
    };

    for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
        for (int global = 0; global <= 1; global++) {
            struct packet_spec spec = {.pkey = cases[i].key, .global = global};

            CHECK_TEXT(fate_in_partition(SIDE_INGRESS, cases[i].entry, spec),
                       cases[i].may_send ? "1" : "ingress_pkey_violation");
            CHECK_TEXT(fate_in_partition(SIDE_EGRESS, cases[i].entry, spec),
                       cases[i].may_receive ? "1" : "egress_pkey_violation");
        }
    }
}

TEST(a_node_that_is_both_a_limited_and_a_full_member_is_a_full_one)
{
    struct packet_spec full = {.pkey = 0x8100}, limited = {.pkey = 0x0100};

    CHECK_TEXT(fate_in_partition(SIDE_INGRESS, 0x0100, full), "1");
    CHECK_TEXT(fate_in_partition(SIDE_EGRESS, 0x0100, limited), "1");
}

TEST(management_packets_are_in_every_partition)
{
    struct packet_spec spec = {.pkey = 0x0009, .lane = 15};

    CHECK_TEXT(fate_in_partition(SIDE_INGRESS, 0x8005, spec), "1");
    CHECK_TEXT(fate_in_partition(SIDE_EGRESS, 0x8005, spec), "1");
}

static struct switch_params *with_group(uint64_t ports)
{
    struct switch_params *params = params_infiniband(5);

    params_add_lid(params, GROUP_LID, ports);
    return params;
}

TEST(a_multicast_goes_to_every_member_but_its_sender_each_on_its_own_lane)
{
    struct switch_params *params = with_group(ALL_FIVE & ~PORT_BIT(2));

    for (uint8_t port = 0; port < 5; port++)
        params->ports[port].link.lane_of_level[9] = port % LANES;

    struct rig *rig = start_sound(params);
    struct frame packet = PACKET(.dlid = GROUP_LID, .lane = 1, .level = 9, .global = true);

    CHECK_TEXT(fate_of(rig, 3, packet), "0 1 4");
    CHECK_TEXT(fate_of(rig, 2, packet), "0 1 3 4");
    for (uint16_t port = 0; port < 5; port++)
        if (port != 2)
            CHECK_BYTES(data_on(rig, port, 0), relayed_with_byte(packet, 0, port % LANES << 4));
    CHECK_EQUAL(last_update(rig, 2, 1).fccl, BUFFER_BLOCKS + 2);
    finish_empty(rig);
}

TEST(a_multicast_holds_its_blocks_once_until_its_last_copy_has_left)
{
    for (uint16_t slow = 1; slow < 5; slow++) {
        struct switch_params *params = with_group(ALL_FIVE);

        params_need_credit(params, slow, 100);

        struct rig *rig = start_sound(params);

        grant(rig, slow, 0, 0);
        rig_offer(rig, 0, PACKET(.dlid = GROUP_LID, .length = FULL_BYTES));
        CHECK_EQUAL(data_ports(rig), ALL_FIVE & ~PORT_BIT(0) & ~PORT_BIT(slow));
        CHECK_EQUAL(look_at_lane(rig, 0, 0)->peak_used_blocks, 65);
        CHECK_EQUAL(look_at_lane(rig, 0, 0)->used_blocks, 65);
        rig_offer(rig, slow, UPDATE(.fccl = 65));
        CHECK_EQUAL(update_on(rig, 0, 0, 0)->time_ps,
                    data_on(rig, slow, 0)->time_ps + WIRE_PS(FULL_BYTES) + TELL_PS);
        CHECK_EQUAL(last_update(rig, 0, 0).fccl, BUFFER_BLOCKS + 65);
        finish_empty(rig);
    }
}

TEST(a_member_that_refuses_a_multicast_costs_the_others_nothing)
{
    for (uint16_t narrow = 1; narrow < 5; narrow++) {
        struct switch_params *params = with_group(ALL_FIVE);

        params->ports[narrow].mtu_bytes = 256;
        for (unsigned port = 0; port < 5; port++)
            params->ports[port].link.lane_of_level[1] = 15;

        struct rig *rig = start_sound(params);

        rig_offer(rig, 0, PACKET(.dlid = GROUP_LID, .level = 2, .length = FULL_BYTES));
        CHECK_TEXT(drop_names(rig), "neighbor_mtu");
        CHECK_EQUAL(data_ports(rig), ALL_FIVE & ~PORT_BIT(0) & ~PORT_BIT(narrow));
        CHECK_TEXT(fate_of(rig, 0, PACKET(.dlid = GROUP_LID, .level = 1)),
                   "sl_unmapped sl_unmapped sl_unmapped sl_unmapped");
        CHECK_EQUAL(last_update(rig, 0, 0).fccl, BUFFER_BLOCKS + 66);
        finish_empty(rig);
    }
}

TEST(a_multicast_passes_over_members_that_are_down)
{
    struct rig *rig = start_sound(with_group(PORT_BIT(0) | PORT_BIT(1) | PORT_BIT(2)));

    rig_set_link(rig, 1, false);
    CHECK_TEXT(fate_of(rig, 0, PACKET(.dlid = GROUP_LID)), "2");
    rig_set_link(rig, 2, false);
    CHECK_TEXT(fate_of(rig, 0, PACKET(.dlid = GROUP_LID)), "port_list_is_empty");
    CHECK_EQUAL(last_update(rig, 0, 0).fccl, BUFFER_BLOCKS + 2);
    finish_empty(rig);
}

TEST(copies_that_find_no_memory_are_counted_and_cost_no_credit)
{
    struct rig *rig = start_sound(with_group(ALL_FIVE));

    rig->driver.out_of_memory = true;
    rig_receive(rig, 0, PACKET(.dlid = GROUP_LID));
    rig_wait(rig, SETTLE_PS);
    rig->driver.out_of_memory = false;
    rig_wait(rig, SETTLE_PS + 10 * PS_PER_US);
    CHECK_EQUAL(data_ports(rig), 0);
    for (unsigned port = 1; port < 5; port++)
        CHECK_EQUAL(rig_look(rig)->ports[port].counters.tx_dropped, 1);
    CHECK_EQUAL(last_update(rig, 0, 0).fccl, BUFFER_BLOCKS + 1);
    finish_empty(rig);
}
