#include "control/events/fault.h"
#include "pipeline/base/time.h"
#include "test/support/unit.h"

static struct port_params ports[] = {{.name = "swp1"}, {.name = "swp2"}, {.name = "swp10"}};
static const struct switch_params params = {.ports = ports, .port_count = 3};

static struct fault parsed(const char *text)
{
    struct fault fault;
    struct error error = {0};

    CHECK(fault_parse(&fault, text, &error));
    CHECK_TEXT(error.message, "");
    return fault;
}

TEST(a_fault_has_the_values_of_its_words)
{
    struct fault storm = parsed(" pause-storm  swp1-2 priority=1,3-4 at=5us for=2ms ");

    CHECK_TEXT(storm.ports, "swp1-2");
    CHECK_EQUAL(storm.priorities, 0x1a);
    CHECK_EQUAL(storm.at_ps, 5 * PS_PER_US);
    CHECK_EQUAL(storm.for_ps, 2 * PS_PER_MS);
    CHECK_EQUAL(parsed("bit-errors all rate=2.5e-9").error_rate, 2500000000);
    CHECK_EQUAL(parsed("link-flap swp1").for_ps, PS_PER_S);
    CHECK_EQUAL(parsed("link-down swp1").for_ps, 0);
}

TEST(a_bad_fault_is_refused_with_its_cause)
{
    static const char *const cases[][2] = {
        {"", "unknown fault ''; use pause-storm, bit-errors, link-down, link-flap or link-up"},
        {"link-down", "link-down needs a port"},
        {"link-down for=1s", "link-down needs a port"},
        {"link-down swp1 swp2", "does not take 'swp2'"},
        {"link-up swp1 for=1s", "link-up does not take 'for'; after its ports it takes at="},
        {"link-down swp1 at=1s at=2s", "at is given twice"},
        {"link-down swp1 for=0", "for=0: "},
        {"link-down swp1 for=", "missing"},
        {"pause-storm swp1 priority=8", "priority=8: "},
        {"bit-errors swp1", "needs a rate"},
        {"bit-errors swp1 rate=0.5", "too large"},
        {"link-flap swp1 every=2s", "go together"},
        {"link-flap swp1 every=1s count=2", "a for= that is shorter"},
        {"link-down swp1 every=1s count=2", "a for= that is shorter"},
        {"link-flap swp1 every=24h count=31", "at most 30 days"},
    };
    struct fault fault;
    struct error error;

    for (unsigned index = 0; index < sizeof(cases) / sizeof(*cases); index++) {
        CHECK(!fault_parse(&fault, cases[index][0], &error));
        CHECK_CONTAINS(error.message, cases[index][1]);
    }
}

TEST(a_list_of_ports_matches_whole_names)
{
    struct error error;

    CHECK(port_list_has("swp1-9", "swp2") && !port_list_has("swp1-9", "swp10"));
    CHECK(!port_list_has("swp1-9", "swp02") && port_list_has("p01-12", "p02"));
    CHECK(!port_list_has("swp1-9", "swp2b") && !port_list_has("swp1-9", "ib2"));
    CHECK(port_list_has("a, leaf1-2", "leaf1-2") && !port_list_has("swp1", ""));
    CHECK(port_list_check_in("swp1-2,swp10,all", &params, &error));
    CHECK(!port_list_check_in("swp1-999999", &params, &error));
    CHECK_CONTAINS(error.message, "there is no port 'swp3'");
    CHECK(!port_list_check_in("swp2-1", &params, &error));
    CHECK(!port_list_check_in("swp1,", &params, &error));
}

TEST(faults_of_one_port_add_up_and_a_link_up_ends_only_what_came_before)
{
    const struct fault faults[] = {
        parsed("pause-storm swp1 priority=1"),   parsed("pause-storm all priority=2 for=3ns"),
        parsed("bit-errors swp1 rate=1e-17"),    parsed("bit-errors swp1 rate=1e-18"),
        parsed("link-down swp1-2 at=1ns"),       parsed("link-up swp1 at=2ns"),
        parsed("link-flap swp1 at=4ns for=1ns"),
    };
    static const bool down[] = {false, true, false, false, true, false};

    for (unsigned ns = 0; ns < 6; ns++) {
        struct port_faults sum = faults_of_port(faults, 7, &params, 0, ns * PS_PER_NS);

        CHECK_EQUAL(sum.link_down, down[ns]);
        CHECK_EQUAL(sum.storm_priorities, ns < 3 ? 6 : 2);
        CHECK_EQUAL(sum.error_rate, 10);
        CHECK_EQUAL(faults_of_port(faults, 7, &params, 1, ns * PS_PER_NS).link_down, ns >= 1);
    }
}

TEST(the_changes_of_a_repeated_fault_are_its_edges_also_across_the_wrap_of_the_clock)
{
    struct fault flap = parsed("link-flap swp1 for=2ns every=5ns count=3");
    static const unsigned edges_ns[] = {0, 2, 5, 7, 10, 12};

    flap.at_ps = -6 * PS_PER_NS;

    uint64_t now_ps = flap.at_ps - 1;

    for (unsigned edge = 0; edge < 6; edge++) {
        CHECK(!fault_is_over(&flap, now_ps));
        REQUIRE(faults_next_change(&flap, 1, now_ps, &now_ps));
        CHECK_EQUAL(now_ps - flap.at_ps, edges_ns[edge] * PS_PER_NS);
        CHECK_EQUAL(fault_is_active(&flap, now_ps), edge % 2 == 0);
        CHECK_EQUAL(fault_is_active(&flap, now_ps - 1), edge % 2 == 1);
    }
    CHECK(fault_is_over(&flap, now_ps));
    CHECK(!faults_next_change(&flap, 1, now_ps, &now_ps));
}
