/* A port's access lists stay in force round a program. */
#include "test/pipeline/program/bench.h"

#define PLAIN FRAME(.to = 1, .dscp = 16, .length = 100)

static struct bench *start(bool at_egress, struct acl_rule_params rule, bool reads_switch)
{
    struct switch_params *params = params_router(3);
    uint16_t list = params_add_acl(params, "list");

    match_dscp(params_add_rule(params, rule), 16);
    *(at_egress ? &params->ports[1].acls.egress : &params->ports[0].acls.ingress) = list;

    struct bench *bench = bench_start(params, 1);

    bench_load(bench, as_wanted, reads_switch, NULL);
    bench->wanted = (struct program_decision){.port = 1, .priority = PROGRAM_KEEP_PRIORITY};
    return bench;
}

TEST(a_program_never_sees_what_an_ingress_list_drops)
{
    struct bench *bench = start(false, DENY(1), false);

    CHECK_TEXT(bench_offer(bench, 0, PLAIN)->reason, "ingress_flow_action_drop");
    CHECK_EQUAL(bench->seen, 0);
    CHECK_EQUAL(bench_offer(bench, 0, FRAME(.to = 1))->fate, FATE_SENT);
    CHECK_EQUAL(bench_look(bench)->ports[0].counters.rx_packets, 2);
    bench_finish(bench);
}

TEST(the_class_of_an_ingress_list_holds_unless_the_program_sets_another)
{
    for (int reads_switch = 0; reads_switch <= 1; reads_switch++) {
        struct bench *bench = start(false, SET_CLASS(1, 6), reads_switch);

        bench_offer(bench, 0, PLAIN);
        CHECK_EQUAL(bench_look(bench)->ports[1].queues[6].counters.tx_packets, 1);
        bench->wanted.priority = 4;
        bench_offer(bench, 0, PLAIN);
        CHECK_EQUAL(bench_look(bench)->ports[1].queues[4].counters.tx_packets, 1);
        bench_finish(bench);
    }
}

TEST(an_egress_list_judges_and_mirrors_the_programs_frame_and_shows_the_received_one)
{
    struct bench *bench =
        start(true, (struct acl_rule_params){1, 2, true, ACL_KEEP_PRIORITY}, false);
    struct frame received = FRAME(.to = 1, .length = 100), rewritten = PLAIN;

    bench->wanted.rewrite =
        (struct program_rewrite){.head = rewritten.bytes, .head_bytes = 34, .cut_bytes = 34};
    bench_receive(bench, 0, received);
    bench_wait(bench, SETTLE_PS);
    REQUIRE(bench->log_count == 2);
    CHECK_TEXT(bench->log[0].reason, "egress_flow_action_drop");
    CHECK(logged_is(&bench->log[0], received));
    CHECK(bench->log[1].port == 2 && logged_is(&bench->log[1], rewritten));
    bench_finish(bench);
}
