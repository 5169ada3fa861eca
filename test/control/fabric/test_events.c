#include "test/control/fabric/fixture.h"

/* Four lines. */
#define EVENT FABRIC "planes = 4\n[event e]\naction = down\n"

static const char *chosen(const char *setting)
{
    static char text[200];
    const struct link_choice *links = &SPEC(EVENT, setting)->events->links;

    snprintf(text, sizeof(text), "%s|%s|%d|%u", links->first, links->second, (int)links->plane,
             links->share_ppm);
    return text;
}

TEST(an_event_names_a_link_a_node_a_plane_or_a_share)
{
    CHECK_TEXT(chosen("event e link=leaf0 spine3"), "leaf0|spine3|0|1000000");
    CHECK_TEXT(chosen("event e link=leaf0, spine3 plane=all"), "leaf0|spine3|-1|1000000");
    CHECK_TEXT(chosen("event e node=spine3"), "spine3||0|1000000");
    CHECK_TEXT(chosen("event e node=host3"), "host3||-1|1000000");
    CHECK_TEXT(chosen("event e node=host3 plane=2"), "host3||2|1000000");
    CHECK_TEXT(chosen("event e plane=3"), "||3|1000000");
    CHECK_TEXT(chosen("event e share=10%"), "||-1|100000");
    CHECK_TEXT(chosen("event e share=100% plane=1"), "||1|999999");
    CHECK_TEXT(SPEC(EVENT "link = a b\n", "event e node=c")->events->links.second, "");
}

TEST(events_are_in_order_of_time_and_then_of_the_file)
{
    const struct fabric_spec *spec =
        SPEC((EVENT "plane = 0\nat = 2us\n"), "event z action=up plane=0 at=1us",
             "event off action=up plane=9 enabled=off", "event a action=up plane=0 at=1us");

    REQUIRE(spec->event_count == 3);
    CHECK_TEXT(spec->events[0].name, "z");
    CHECK_TEXT(spec->events[1].name, "a");
    CHECK_TEXT(spec->events[2].place, "f.ini:3");
}

TEST(a_new_speed_is_a_rate_or_a_share)
{
    const struct event_spec *event = SPEC(EVENT, "event e plane=1 action=speed speed=80%")->events;

    CHECK(event->action == EVENT_SPEED && !event->speed_bps && event->speed_ppm == 800000);
    CHECK_EQUAL(SPEC(EVENT, "event e plane=1 action=speed speed=100G")->events->speed_bps,
                100 * GBPS);
    CHECK(SPEC(EVENT, "event e plane=1 action=errors bit_error_rate=1e-9")->events->error_rate);
    CHECK_CONTAINS(REFUSAL(EVENT "speed = 101%\n"), "too large");
    CHECK_CONTAINS(REFUSAL(EVENT "speed = 0\n"), "too small");
}

TEST(an_event_that_is_unclear_is_refused)
{
    CHECK_CONTAINS(REFUSAL(EVENT), "f.ini:3: [event e] needs link, node, plane or share");
    CHECK_CONTAINS(REFUSAL(EVENT "plane = 4\n"), "f.ini:5: plane = 4: the fabric has 4");
    CHECK_CONTAINS(REFUSAL(EVENT "link = leaf0\n"), "a link has two ends");
    CHECK_CONTAINS(REFUSAL(EVENT "link = a b c\n"), "a link has two ends");
    CHECK_CONTAINS(REFUSAL(EVENT "link = a a\n"), "its two ends are the same");
    CHECK_CONTAINS(REFUSAL(EVENT "node = a2345678901234567890123456789012345\n"), "at most 31");
    CHECK_CONTAINS(REFUSAL(EVENT "link = a b\nnode = c\n"), "keep one of the two");
    CHECK_CONTAINS(REFUSAL(EVENT "node = a\nspeed = 1G\n"),
                   "speed has no meaning with action = down");
    CHECK_CONTAINS(REFUSAL(EVENT, "event e node=a action=speed"), "action = speed needs speed");
    CHECK_CONTAINS(REFUSAL(FABRIC "[event e]\nnode = a\n"), "[event e] needs action");
}
