/* What the stage makes of each thing that a program can decide. */
#include "test/pipeline/program/bench.h"

#define PLAIN FRAME(.to = 1, .dscp = 16, .length = 100)
#define KEEP .priority = PROGRAM_KEEP_PRIORITY

static struct bench *deciding(struct switch_params *params, struct program_decision decision)
{
    struct bench *bench = bench_start(params, 1);

    bench_load(bench, as_wanted, false, NULL);
    bench->wanted = decision;
    return bench;
}

TEST(the_port_and_the_class_are_the_programs_and_the_frame_is_not_routed)
{
    struct bench *bench = deciding(params_router(3), (struct program_decision){.port = 2, KEEP});
    const struct logged *logged = bench_offer(bench, 0, PLAIN);

    CHECK(logged->fate == FATE_SENT && logged->port == 2 && logged_is(logged, PLAIN));
    CHECK_EQUAL(logged->time_ps, LATENCY_PS);
    bench->wanted = (struct program_decision){.port = 0, .priority = 5};
    CHECK_EQUAL(bench_offer(bench, 0, PLAIN)->port, 0);

    const struct port_snapshot *ports = bench_look(bench)->ports;

    CHECK_EQUAL(ports[2].queues[2].counters.tx_packets, 1);
    CHECK_EQUAL(ports[0].queues[5].counters.tx_packets, 1);
    CHECK_EQUAL(ports[0].counters.rx_packets, 2);
    CHECK_EQUAL(ports[0].counters.rx_bytes, 200);
    bench_finish(bench);
}

TEST(a_program_sees_what_the_fixed_stages_would_refuse_but_not_what_the_port_does)
{
    struct switch_params *params = params_router(3);

    params->ports[0].mtu_bytes = 1500;
    params->ports[2].enabled = false;
    params_make_lossless(params, LOSSLESS, ALPHA(0));

    struct bench *bench = deciding(params, (struct program_decision){.port = 1, KEEP});

    CHECK_EQUAL(bench_offer(bench, 0, FRAME(.smac = BROADCAST_MAC))->fate, FATE_SENT);
    CHECK_EQUAL(bench_offer(bench, 0, FRAME(.dmac = PAUSE_MAC + 1))->fate, FATE_SENT);
    CHECK_EQUAL(bench_offer(bench, 0, frame_cut(FRAME(.tags = {C_TAG(9)}), 15))->fate, FATE_SENT);
    CHECK_EQUAL(bench_offer(bench, 0, FRAME(.length = 1514))->fate, FATE_SENT);
    CHECK_EQUAL(bench->seen, 4);
    CHECK_TEXT(bench_offer(bench, 0, FRAME(.length = 1515))->reason, "exceeds_l2_mtu");
    CHECK_TEXT(bench_offer(bench, 0, frame_cut(PLAIN, 13))->reason, "runt_frame");
    CHECK_TEXT(bench_offer(bench, 2, PLAIN)->reason, "port_down");
    bench_receive(bench, 1, frame_pfc(1 << LOSSLESS, 65535));
    bench_wait(bench, PS_PER_US);
    CHECK(bench_look(bench)->ports[1].priorities[LOSSLESS].paused);
    CHECK_EQUAL(bench->seen, 4);
    bench_finish(bench);
}

TEST(every_trap_has_a_name_of_its_own_and_shows_the_frame_as_received)
{
    static const uint8_t head[MAX_PROGRAM_HEAD_BYTES + 1] = {0};
    static const struct {
        struct program_decision decision;
        enum drop_reason reason;
    } cases[] = {
        {{.port = 2, KEEP}, DROP_P4_BAD_PORT},
        {{.port = 65537, KEEP}, DROP_P4_BAD_PORT},
        {{.action = PROGRAM_TO_HOST, KEEP}, DROP_P4_BAD_PORT},
        {{.port = 1, .priority = 8}, DROP_P4_BAD_CLASS},
        {{.action = PROGRAM_HAND_ON, .priority = 256}, DROP_P4_BAD_CLASS},
        {{.port = 1, KEEP, .rewrite = {head, 13, 100}}, DROP_P4_BAD_LENGTH},
        {{.port = 1, KEEP, .rewrite = {head, 60, 101}}, DROP_P4_BAD_LENGTH},
        {{.port = 1, KEEP, .rewrite = {head, sizeof(head), 0}}, DROP_P4_BAD_LENGTH},
        {{PROGRAM_DROP, 9, DROP_P4_DROP, .priority = 99}, DROP_P4_DROP},
        {{PROGRAM_DROP, 0, DROP_P4_SHORT_PACKET, KEEP}, DROP_P4_SHORT_PACKET},
        {{PROGRAM_DROP, 0, DROP_P4_LOOP, KEEP}, DROP_P4_LOOP},
        {{PROGRAM_DROP, 0, DROP_REASON_COUNT, KEEP}, DROP_P4_DROP},
        {{PROGRAM_DROP_OWN, 0, 0, KEEP}, DROP_P4_DROP},
    };
    struct bench *bench = deciding(params_router(2), cases[0].decision);

    for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
        bench->wanted = cases[i].decision;

        const struct logged *logged = bench_offer(bench, 0, PLAIN);

        CHECK_TEXT(logged->reason, drop_reason_info(cases[i].reason)->name);
        CHECK(logged_is(logged, PLAIN) && logged->priority == 2);
        bench->wanted = (struct program_decision){.port = 1, KEEP};
        CHECK_EQUAL(bench_offer(bench, 0, PLAIN)->fate, FATE_SENT);
    }

    const struct snapshot *snapshot = bench_look(bench);

    for (enum drop_reason reason = DROP_NONE + 1; reason < DROP_REASON_COUNT; reason++)
        CHECK_EQUAL(snapshot->drops[reason] != 0, drop_reason_info(reason)->group == DROP_GROUP_P4);
    CHECK_EQUAL(snapshot->ports[0].counters.rx_dropped, sizeof(cases) / sizeof(*cases));
    bench_finish(bench);
}

static const char *drop_own(struct bench *bench, uint16_t port, uint32_t reason)
{
    bench->wanted = (struct program_decision){PROGRAM_DROP_OWN, 0, reason, KEEP};
    return bench_offer(bench, port, PLAIN)->reason;
}

TEST(own_reasons_are_counted_by_name_over_workers_and_programs)
{
    struct bench *bench = bench_start(params_router(2), 2);

    bench_load(bench, as_wanted, false, (const char *[]){"no_label", "ipv4_lpm_miss", "old", NULL});
    CHECK_TEXT(drop_own(bench, 0, 0), "no_label");
    CHECK_TEXT(drop_own(bench, 1, 0), "no_label");
    CHECK_TEXT(drop_own(bench, 1, 1), "ipv4_lpm_miss");
    CHECK_TEXT(drop_own(bench, 1, 2), "old");
    bench_load(bench, as_wanted, false, (const char *[]){"new", "no_label", NULL});
    CHECK_EQUAL(bench->releases, 2);
    CHECK_TEXT(drop_own(bench, 0, 1), "no_label");
    CHECK_TEXT(drop_own(bench, 0, 0), "new");
    bench_load(bench, NULL, false, NULL);
    CHECK(logged_is(bench_offer(bench, 0, PLAIN),
                    FRAME(.to = 1, .dscp = 16, .length = 100, .forwarded = true)));
    CHECK_EQUAL(bench_own_drops(bench, "no_label"), 3);
    CHECK_EQUAL(bench_own_drops(bench, "old"), 1);
    CHECK_EQUAL(bench_own_drops(bench, "new"), 1);
    CHECK_EQUAL(bench_look(bench)->drops[DROP_IPV4_LPM_MISS], 1);
    CHECK_EQUAL(bench_look(bench)->drops[DROP_P4_DROP], 0);
    bench_finish(bench);
}

TEST(a_reason_may_not_pass_for_loss_in_the_machine_or_outgrow_its_field)
{
    char longest[DROP_NAME_BYTES + 1] = {0};
    struct program program = {.reasons = (const char *[]){"fine", "host_busy"}, .reason_count = 2};
    struct error error;

    CHECK(!program_stage_create(&program, &error));
    CHECK_CONTAINS(error.message, "'host_busy' begins with host_");
    CHECK(program_check_reason(memset(longest, 'a', DROP_NAME_BYTES - 1), &error));
    CHECK(!program_check_reason(memset(longest, 'a', DROP_NAME_BYTES), &error));
    CHECK_CONTAINS(error.message, "has 64 bytes, and may have 1 to 63");
}

TEST(a_frame_that_is_handed_on_is_routed_as_it_was_emitted_and_keeps_its_priority)
{
    struct frame inner = FRAME(.to = 2, .dscp = 56, .length = 100);
    struct frame wrapped = frame_spliced(inner, 0, PLAIN.bytes, 50);
    struct bench *bench =
        deciding(params_router(3),
                 (struct program_decision){PROGRAM_HAND_ON, KEEP, .rewrite = {NULL, 0, 50}});
    const struct logged *logged = bench_offer(bench, 0, wrapped);

    CHECK(logged->port == 2 && logged->priority == 2);
    CHECK(logged_is(logged, FRAME(.to = 2, .dscp = 56, .length = 100, .forwarded = true)));
    bench->wanted.priority = 4;
    CHECK_EQUAL(bench_offer(bench, 0, wrapped)->priority, 4);

    wrapped = frame_spliced(FRAME(.destination = "192.0.2.1"), 0, PLAIN.bytes, 50);
    logged = bench_offer(bench, 0, wrapped);
    CHECK_TEXT(logged->reason, "ipv4_lpm_miss");
    CHECK(logged_is(logged, wrapped));
    CHECK_EQUAL(bench_look(bench)->ports[0].counters.rx_packets, 3);
    bench_finish(bench);
}

TEST(a_frame_that_is_handed_on_is_learned_and_flooded)
{
    struct bench *bench =
        deciding(params_bridge(4), (struct program_decision){PROGRAM_HAND_ON, KEEP});

    bench_receive(bench, 0, FRAME(.from = 0, .to = 1, .bridged = true));
    bench_wait(bench, SETTLE_PS);
    CHECK_EQUAL(bench->log_count, 3);
    CHECK_EQUAL(bench_offer(bench, 1, FRAME(.from = 1, .to = 0, .bridged = true))->port, 0);
    bench_finish(bench);
}

TEST(the_host_gets_the_frame_as_it_was_emitted)
{
    static const uint8_t note[] = "sixteen bytes: a";
    struct switch_params *params = params_router(2);

    params->ports[0].host_interface = true;

    struct bench *bench = deciding(
        params, (struct program_decision){PROGRAM_TO_HOST, KEEP, .rewrite = {note, 16, 0}});
    const struct logged *logged = bench_offer(bench, 0, PLAIN);

    CHECK(logged->fate == FATE_PUNTED && logged_is(logged, frame_spliced(PLAIN, 0, note, 16)));
    CHECK_EQUAL(bench_look(bench)->totals.consumed, 1);
    bench_finish(bench);
}

TEST(copies_are_generated_and_charge_no_ingress_account)
{
    static const uint8_t head[20] = {1, 2, 3};
    const struct program_copy copies[] = {{2, {head, 20, 4}}, {7, {0}}, {2, {head, 1, 100}}};
    struct bench *bench =
        deciding(params_router(3),
                 (struct program_decision){PROGRAM_DROP, 0, DROP_P4_DROP, 3, {0}, copies, 3});

    bench_receive(bench, 0, PLAIN);

    const struct snapshot *snapshot = bench_look(bench);

    CHECK(snapshot->totals.generated == 3 && snapshot->totals.queued == 1);
    CHECK_EQUAL(snapshot->ports[0].groups[0].quota.used[CELLS], 0);
    CHECK_EQUAL(snapshot->ports[2].queues[3].quota.used[CELLS], 1);
    bench_wait(bench, SETTLE_PS);
    REQUIRE(bench->log_count == 4);
    CHECK_TEXT(bench->log[0].reason, "p4_bad_port");
    CHECK_TEXT(bench->log[1].reason, "p4_bad_length");
    CHECK_TEXT(bench->log[2].reason, "p4_drop");
    CHECK(bench->log[3].port == 2 && logged_is(&bench->log[3], frame_spliced(PLAIN, 4, head, 20)));
    bench_finish(bench);
}

TEST(without_memory_a_grown_frame_and_a_copy_are_lost_in_the_host)
{
    static const uint8_t head[100] = {0};
    struct bench *bench = deciding(
        params_router(2),
        (struct program_decision){
            .port = 1, KEEP, .rewrite = {head, 100, 0}, &(struct program_copy){1, {0}}, 1});

    bench->driver.out_of_memory = true;

    const struct logged *logged = bench_offer(bench, 0, PLAIN);

    CHECK_TEXT(logged->reason, "host_no_memory");
    CHECK(logged_is(logged, PLAIN));
    CHECK_EQUAL(bench_look(bench)->drops[DROP_HOST_NO_MEMORY], 2);
    bench_finish(bench);
}
