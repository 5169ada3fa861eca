#include "pipeline/reduction/window.h"
#include "test/support/unit.h"

static struct window start(uint64_t count)
{
    const struct window_params params = {4, .latency_ps = 5, .first_ask_ps = 100,
                                         .last_ask_ps = 300, .patience_ps = 1000};
    struct window window;

    REQUIRE(window_init(&window, &params));
    window_post(&window, count, 0);
    return window;
}

/* The segments that it sends at that moment, a digit each. */
static const char *sent_at(struct window *window, uint64_t now_ps)
{
    static char digits[16];
    size_t count = 0;

    while (window_ready_ps(window) <= now_ps && count + 1 < sizeof(digits))
        digits[count++] = (char)('0' + window_take(window, now_ps));
    digits[count] = '\0';
    return digits;
}

TEST(a_slot_is_used_again_only_after_its_result_and_the_latency)
{
    struct window window = start(6);

    CHECK_TEXT(sent_at(&window, 0), "0123");
    CHECK(!window_hear_result(&window, 4, 10));
    CHECK(window_hear_result(&window, 0, 10));
    CHECK(!window_hear_result(&window, 0, 10));
    CHECK_TEXT(sent_at(&window, 14), "");
    CHECK_TEXT(sent_at(&window, 15), "4");
    window_free(&window);
}

TEST(a_gap_is_asked_for_once_and_holds_the_window)
{
    struct window window = start(9);

    sent_at(&window, 0);
    window_hear_result(&window, 2, 10);
    CHECK_TEXT(sent_at(&window, 20), "01");
    window_hear_result(&window, 3, 20);
    window_hear_result(&window, 1, 20);
    CHECK_TEXT(sent_at(&window, 30), "");
    window_hear_result(&window, 0, 30);
    CHECK_TEXT(sent_at(&window, 40), "4567");
    window_free(&window);
}

TEST(silence_is_asked_about_ever_more_slowly_and_only_a_wait_prolongs_it)
{
    static const uint64_t alarms_ps[] = {100, 300, 600, 900, 1200};
    struct window window = start(9);

    sent_at(&window, 0);
    for (unsigned alarm = 0; alarm < 5; alarm++) {
        CHECK_EQUAL(window_alarm_ps(&window), alarms_ps[alarm]);
        CHECK(window_ring(&window, alarms_ps[alarm]));
        CHECK_TEXT(sent_at(&window, alarms_ps[alarm]), "03");
        if (alarm == 1)
            window_hear_wait(&window, 310);
    }
    CHECK_EQUAL(window_alarm_ps(&window), 1310);
    CHECK(!window_ring(&window, 1310));
    window_free(&window);
}
