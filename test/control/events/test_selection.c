#include "control/events/selection.h"
#include "test/control/events/samples.h"
#include "test/support/unit.h"

static bool accepts(const char *text, const char *packet, uint32_t bytes)
{
    struct error error;
    struct frame_filter *filter = frame_filter_compile(text, true, &error);

    REQUIRE(filter);

    bool accepted = frame_filter_accepts(filter, (const uint8_t *)packet, bytes, bytes);

    frame_filter_free(filter);
    return accepted;
}

TEST(the_words_of_an_infiniband_filter_test_the_lrh_and_never_a_credit)
{
    static const char lrh[] = "\x20\xc2\xc0\x01\x00\x07\x00\x09";
    struct error error;

    CHECK(accepts("vl 2 and sl 12 and dlid 0xc001 and slid 9", lrh, 8));
    CHECK(!accepts("vl 3 or sl 2 or dlid 9 or slid 7 or credit", lrh, 8));
    CHECK(accepts("not(dlid 9) && link[5] == 7", lrh, 8));
    CHECK(!accepts("vl 2", lrh, 6));
    CHECK(accepts("credit and not slid 9", lrh, 6));
    CHECK(!frame_filter_compile("dlid 9 or sl 16", true, &error));
    CHECK_CONTAINS(error.message, "at character 14");
    CHECK_CONTAINS(error.message, "from 0 to 15");
}

TEST(a_filter_passes_over_events_that_have_no_frame)
{
    const struct wjh_event drop = roce_event(DROP_TAIL_DROP, 1);
    const struct wjh_event notice = {.cause = CAUSE_OF_NOTICE(NOTICE_LINK_LOST)};
    json_t *events = json_pack("[o, o]", event_json(&notice), event_json(&drop));
    struct error error;
    struct frame_filter *filter = frame_filter_compile("len < 1000", false, &error);

    REQUIRE(filter);

    json_t *selected = select_events(&(struct selection){.filter = filter}, events);

    CHECK_EQUAL(json_array_size(selected), 1);
    CHECK_EQUAL(number_of(json_array_get(selected, 0), "wjh_id"), 503);
    json_decref(selected);
    json_decref(events);
    frame_filter_free(filter);
}

TEST(a_total_comes_with_the_events_that_it_counts_under_another_name)
{
    const struct wjh_event own = {.cause = DROP_P4_DROP, .own_name = "label_unknown"};
    const struct wjh_event drop = {.cause = DROP_P4_DROP}, other = {.cause = DROP_P4_LOOP};
    json_t *events = json_pack("[o]", event_json(&own));
    json_t *totals = json_pack("[o, o]", event_json(&other), event_json(&drop));
    json_t *kept = select_totals(&(struct selection){.reasons = "label_unknown"}, totals, events);

    CHECK_EQUAL(json_array_size(kept), 1);
    CHECK(json_array_get(kept, 0) == json_array_get(totals, 1));
    json_decref(kept);
    json_decref(totals);
    json_decref(events);
}

TEST(a_programs_reason_may_be_asked_for)
{
    json_t *own = json_pack("[s]", "label_unknown");
    struct error error;

    CHECK(selection_check_reasons(&(struct selection){.reasons = "label_unknown,503,link_lost"},
                                  own, &error));
    CHECK(!selection_check_reasons(&(struct selection){.reasons = "label_unknwon"}, own, &error));
    CHECK_CONTAINS(error.message, "did you mean label_unknown?");
    json_decref(own);
}
