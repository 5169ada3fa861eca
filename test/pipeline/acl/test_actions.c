/* What a rule does to the frames that fit it, at each of the four places where a list can be. */
#include "test/pipeline/rig/outcome.h"

enum {
    IN,
    OUT,
    TAP,
    OTHER,
    PORT_COUNT
};

enum place {
    INGRESS_PORT,
    INGRESS_ROUTER,
    EGRESS_ROUTER,
    EGRESS_PORT,
    PLACE_COUNT
};

static void bind_list(struct switch_params *params, enum place place, const char *name)
{
    uint16_t *const places[] = {
        &params->ports[IN].acls.ingress, &params->ports[IN].router_acls.ingress,
        &params->ports[OUT].router_acls.egress, &params->ports[OUT].acls.egress};

    *places[place] = params_add_acl(params, name);
}

static struct switch_params *router_with(enum place place, struct acl_rule_params rule)
{
    struct switch_params *params = params_router(PORT_COUNT);

    bind_list(params, place, "list");
    params_add_rule(params, rule);
    return params;
}

TEST(a_drop_names_its_list_its_rule_and_its_place_and_spares_other_ports)
{
    for (enum place place = 0; place < PLACE_COUNT; place++) {
        struct rig *rig = rig_start(router_with(place, DENY(70)));
        bool at_egress = place >= EGRESS_ROUTER;

        rig_offer(rig, IN, FRAME(.to = OUT, .dscp = 40));
        REQUIRE(rig->driver.dropped_count == 1 && !sent_ports(rig));

        const struct drop_record *record = &rig->driver.dropped[0].record;

        CHECK_TEXT(rig->driver.dropped[0].acl_name, "list");
        CHECK_EQUAL(record->acl_rule, 70);
        CHECK_EQUAL(record->wjh_id, 601 + place);
        CHECK_EQUAL(record->out_port, at_egress ? OUT : NO_PORT);
        CHECK_EQUAL(record->priority, 5);
        CHECK_EQUAL(rig_look_at_port(rig, IN)->counters.rx_packets, 1);
        CHECK_EQUAL(rig_look_at_port(rig, IN)->counters.rx_dropped, !at_egress);
        CHECK_EQUAL(rig_look_at_port(rig, OUT)->counters.tx_dropped, at_egress);
        CHECK_EQUAL(port_taken(rig, OUT, FRAME(.from = OUT, .to = IN)), IN);
        rig_offer(rig, IN, FRAME(.to = OTHER));
        CHECK_EQUAL(sent_count(rig, OTHER), at_egress);
        rig_offer(rig, OTHER, FRAME(.from = OTHER, .to = OUT));
        CHECK_EQUAL(sent_count(rig, OUT), !at_egress);
        rig_finish(rig);
    }
}

TEST(the_places_come_in_order_and_each_sees_the_frame_as_it_was_received)
{
    for (enum place denying = 0; denying <= PLACE_COUNT; denying++) {
        struct switch_params *params = params_router(PORT_COUNT);

        for (enum place place = 0; place < PLACE_COUNT; place++) {
            bind_list(params, place, (const char[]){(char)('a' + place), '\0'});

            struct acl_match_params *match =
                params_add_rule(params, place < denying ? PERMIT(1) : DENY(1));

            match->value.ttl = 64;
            match->mask.ttl = 0xff;
        }

        struct rig *rig = rig_start(params);

        rig_offer(rig, IN, FRAME(.to = OUT, .ttl = 64));
        for (enum place place = 0; place < PLACE_COUNT; place++)
            CHECK_EQUAL(rig_look(rig)->acl_rules[place].packets, place <= denying);
        CHECK_EQUAL(sent_count(rig, OUT), denying == PLACE_COUNT);
        rig_finish(rig);
    }
}

TEST(the_lists_of_a_vlan_interface_see_only_what_is_routed)
{
    for (int egress = 0; egress <= 1; egress++) {
        struct switch_params *params = params_bridge(3);
        uint16_t list = params_add_acl(params, "vlan");

        params_add_rule(params, DENY(1));
        params_route_port(params, 2, 2);
        params_add_vlan_interface(params, 1);
        params_add_address(params, 1, "10.0.0.1/23");
        params_add_neighbor(params, 1, "10.0.0.2", HOST_MAC(0));
        params->vlan_interfaces[0].acls = (struct acl_pair){egress ? 0 : list, egress ? list : 0};

        struct rig *rig = rig_start(params);

        CHECK_EQUAL(port_taken(rig, 0, FRAME(.to = 1, .bridged = true)), 1);
        rig_offer(rig, 0, FRAME(.to = 2));
        CHECK_TEXT(drop_names(rig), egress ? "" : "ingress_flow_action_drop");
        rig_offer(rig, 2, FRAME(.from = 2, .to = 0));
        CHECK_TEXT(drop_names(rig), egress ? "egress_flow_action_drop" : "");
        rig_finish(rig);
    }
}

TEST(a_frame_that_waited_for_its_neighbor_meets_each_list_once)
{
    for (enum place place = 0; place < PLACE_COUNT; place++) {
        struct switch_params *params = params_router(PORT_COUNT);

        bind_list(params, place, "list");
        match_dscp(params_add_rule(params, PERMIT(1)), 9);

        struct rig *rig = rig_start(params);

        rig_offer(rig, IN, FRAME(.destination = "10.0.1.77", .dscp = 9));
        rig_offer(rig, OUT,
                  ARP(.operation = ARP_ANSWERS, .dmac = ROUTER_MAC, .sender_mac = HOST_MAC(77),
                      .sender = "10.0.1.77", .target = "10.0.1.1"));
        CHECK_EQUAL(sent_on(rig, OUT, 0)->serial, 1);
        CHECK_EQUAL(rig_look(rig)->acl_rules[0].packets, 1);
        rig_finish(rig);
    }
}

TEST(the_switchs_own_frames_pass_egress_lists)
{
    for (enum place place = EGRESS_ROUTER; place < PLACE_COUNT; place++) {
        struct rig *rig = rig_start(router_with(place, DENY(1)));
        struct frame_spec ping = {.from = OUT, .destination = "10.0.1.1"};

        CHECK_EQUAL(port_taken(rig, OUT, frame_echo_request(ping)), OUT);
        CHECK_EQUAL(port_taken(rig, OUT, FRAME(.from = OUT, .to = IN, .ttl = 1)), OUT);
        rig_finish(rig);
    }
}

TEST(a_new_class_chooses_the_group_and_the_queue_and_changes_no_byte)
{
    for (enum place place = 0; place <= INGRESS_ROUTER; place++)
        for (int mirrors = 0; mirrors <= 1; mirrors++) {
            struct switch_params *params = router_with(place, SET_CLASS(1, LOSSLESS));

            params->acl_rules[0].mirror_port = mirrors ? TAP : NO_PORT;
            params_make_lossless(params, LOSSLESS, ALPHA(0));

            struct rig *rig = rig_start(params);

            rig_offer(rig, IN, FRAME(.to = OUT, .dscp = 48));
            CHECK_SENT(rig, OUT, FRAME(.to = OUT, .dscp = 48, .forwarded = true));
            CHECK_EQUAL(rig_look_at_port(rig, IN)->groups[LOSSLESS].counters.admitted_packets, 1);
            CHECK_EQUAL(rig_look_at_port(rig, OUT)->queues[LOSSLESS].counters.tx_packets, 1);
            rig_finish(rig);
        }
}

TEST(an_egress_list_that_sets_a_class_is_refused)
{
    for (enum place place = EGRESS_ROUTER; place < PLACE_COUNT; place++) {
        struct error error;

        CHECK(!plan_build(router_with(place, SET_CLASS(1, 2)), &error));
    }
}

TEST(a_mirror_shows_the_frame_as_it_came_or_as_it_leaves_even_if_it_is_dropped)
{
    for (unsigned variant = 0; variant < 4 * PLACE_COUNT; variant++) {
        enum place place = variant / 4;
        struct switch_params *params = router_with(place, MIRROR(1, TAP));
        bool drops = variant & 1;

        params->acl_rules[0].drops = drops;

        struct rig *rig = rig_start_crew(params, true, (struct workers){.count = variant & 2});

        rig_offer(rig, IN, FRAME(.to = OUT, .length = 500));
        CHECK_SENT(rig, TAP, FRAME(.to = OUT, .length = 500, .forwarded = place >= EGRESS_ROUTER));
        CHECK_EQUAL(sent_on(rig, TAP, 0)->time_ps, (500 + 24) * PS_PER_BYTE_AT_100G + LATENCY_PS);
        CHECK_EQUAL(rig->driver.dropped_count, drops);
        if (!drops)
            CHECK_SENT(rig, OUT, FRAME(.to = OUT, .length = 500, .forwarded = true));
        CHECK_EQUAL(rig_look(rig)->totals.generated, 1);
        CHECK_EQUAL(rig_look(rig)->acl_rules[0].packets, 1);
        rig_require_empty(rig);
        rig_finish(rig);
    }
}

TEST(a_congested_mirror_port_marks_no_copy_and_costs_the_original_nothing)
{
    for (enum place place = 0; place < PLACE_COUNT; place++) {
        struct switch_params *params = router_with(place, MIRROR(1, TAP));

        params_make_lossless(params, LOSSLESS, LIMIT_CELLS(20));
        params->ports[TAP].queues[LOSSLESS].quota = LIMIT_CELLS(50);
        params->ports[TAP].queues[LOSSLESS].ecn = (struct ramp_params){.enabled = true};
        params->ports[TAP].queues[LOSSLESS].ecn_at_enqueue = place % 2;

        struct rig *rig = rig_start(params);

        rig_block(rig, TAP, OTHER);
        rig_receive_train(
            rig, IN, FRAME(.to = OUT, .dscp = LOSSLESS_DSCP, .ecn = ECT_0, .length = CELL * 5), 30);
        rig_unblock(rig, TAP);
        rig_drain(rig);
        CHECK_EQUAL(sent_count(rig, OUT), 30);
        CHECK_EQUAL(sent_count(rig, IN), 0);
        CHECK_EQUAL(dropped_count(rig, DROP_TAIL_DROP), 20);
        for (unsigned i = 0; i < 10; i++)
            CHECK_EQUAL(sent_ecn(sent_on(rig, TAP, i)), ECT_0);
        rig_finish(rig);
    }
}

TEST(a_mirror_to_its_own_port_makes_one_copy)
{
    struct rig *rig = rig_start(router_with(EGRESS_PORT, MIRROR(1, OUT)));

    rig_offer(rig, IN, FRAME(.to = OUT));
    CHECK_EQUAL(sent_count(rig, OUT), 2);
    rig_finish(rig);
}

TEST(each_copy_of_a_flood_meets_the_list_of_its_port)
{
    for (unsigned denied = 0; denied < 16; denied += 2) {
        struct switch_params *params = params_bridge(PORT_COUNT + 1);
        uint16_t list = params_add_acl(params, "list");

        params_make_lossless(params, LOSSLESS, LIMIT_CELLS(0));
        params_add_rule(params, (struct acl_rule_params){1, PORT_COUNT, true, ACL_KEEP_PRIORITY});
        params->ports[PORT_COUNT].untagged_vlan = 2;
        for (unsigned port = 0; port < PORT_COUNT; port++)
            params->ports[port].acls.egress = denied >> port & 1 ? list : 0;

        struct rig *rig = rig_start(params);

        /* The second is held in the headroom. */
        for (uint8_t dscp = 0; dscp <= LOSSLESS_DSCP; dscp += LOSSLESS_DSCP) {
            rig_offer(rig, IN, FRAME(.dmac = BROADCAST_MAC, .dscp = dscp));
            CHECK_EQUAL(sent_ports(rig) & 14, 14 & ~denied);
            CHECK_EQUAL(dropped_count(rig, DROP_EGRESS_FLOW_ACTION_DROP),
                        __builtin_popcount(denied));
            CHECK_EQUAL(sent_count(rig, PORT_COUNT), __builtin_popcount(denied));
            rig_require_empty(rig);
        }
        rig_finish(rig);
    }
}

/* Rule n of list "kept" fits DSCP n. */
static struct switch_params *with_rules(const char *other_name, unsigned numbers)
{
    struct switch_params *params = params_router(PORT_COUNT);

    if (other_name) {
        params_add_acl(params, other_name);
        params_add_rule(params, PERMIT(2));
    }
    bind_list(params, INGRESS_PORT, "kept");
    params->ports[OUT].acls.ingress = params->ports[IN].acls.ingress;
    for (uint8_t number = 0; number < 8; number++)
        if (numbers >> number & 1)
            match_dscp(params_add_rule(params, PERMIT(number)), number);
    return params;
}

TEST(counters_add_up_over_workers_and_follow_their_list_and_number_through_commits)
{
    for (unsigned workers = 0; workers <= 2; workers += 2) {
        struct rig *rig =
            rig_start_crew(with_rules(NULL, 0x2e), true, (struct workers){.count = workers});

        for (uint8_t dscp = 0; dscp < 8; dscp++)
            for (unsigned port = IN; port <= OUT; port++)
                rig_receive_train(rig, (uint16_t)port,
                                  FRAME(.from = port, .to = OTHER, .dscp = dscp, .length = 100),
                                  dscp);
        rig_commit(rig, with_rules("new", 0x75));

        const struct acl_counters after[] = {{0, 0}, {0, 0}, {4, 400}, {0, 0}, {10, 1000}, {0, 0}};

        CHECK(memcmp(rig_look(rig)->acl_rules, after, sizeof(after)) == 0);
        rig_commit(rig, with_rules(NULL, 0x06));
        CHECK_EQUAL(rig_look(rig)->acl_rules[0].packets, 0);
        CHECK_EQUAL(rig_look(rig)->acl_rules[1].packets, 4);
        rig_finish(rig);
    }
}
