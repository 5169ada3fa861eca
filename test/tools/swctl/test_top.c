#include <stdlib.h>
#include <string.h>

#include "test/support/unit.h"
#include "tools/swctl/top/frame.h"

/* JSON with apostrophes for quotes. */
static json_t *parse(const char *text)
{
    char *copy = strdup(text);

    REQUIRE(copy);
    for (char *quote = copy; (quote = strchr(quote, '\''));)
        *quote = '"';

    json_t *json = json_loads(copy, 0, NULL);

    free(copy);
    REQUIRE(json);
    return json;
}

static double quantile(const char *before, const char *after, double share)
{
    json_t *old = parse(before), *new = parse(after);
    double value = top_quantile(old, new, share);

    json_decref(old);
    json_decref(new);
    return value;
}

TEST(a_quantile_is_of_the_interval_alone)
{
    const char *before = "[[10, 1000], [30, 5]]";
    const char *after = "[[10, 1000], [20, 50], [30, 54], [40, 1]]";

    CHECK_EQUAL(quantile(before, after, 0.5), 20);
    CHECK_EQUAL(quantile(before, after, 0.99), 30);
    CHECK_EQUAL(quantile(before, after, 0.999), 40);
    CHECK_EQUAL(quantile(before, before, 0.5), -1);

    /* These were cleared meanwhile. */
    CHECK_EQUAL(quantile(before, "[[10, 3], [30, 6]]", 0.3), 10);
    CHECK_EQUAL(quantile(before, "[[10, 1000]]", 0.5), 10);
}

static const char *plain_frame(const char *before, const char *after)
{
    static char text[4096];
    json_t *old = parse(before), *new = parse(after);
    struct top_frame frame = {0};
    FILE *out = fmemopen(text, sizeof(text), "w");

    REQUIRE(out);
    CHECK(top_frame_build(&frame, old, new));
    top_frame_draw(&frame, &(struct top_screen){0}, out);
    REQUIRE(fclose(out) == 0);
    top_frame_clear(&frame);
    json_decref(old);
    json_decref(new);
    return text;
}

/* A 1G port carries 1,488,095 frames of 60 bytes a second. The clock passes 2^63 in 2 s. */
TEST(rates_are_over_the_time_between_the_reports)
{
    const char *text = plain_frame(
        "{'time_ps': 9223372036854775807,"
        " 'drops': {'tail_drop': 10}, 'ports': {'swp1': {"
        "  'rx_packets': 10, 'rx_bytes': 600, 'priorities': [{'paused_ns': 7}]}}}",
        "{'time_ps': -9223370036854775809,"
        " 'name': 'a\\u001b[2J', 'mode': 'ethernet', 'uptime_s': 3723,"
        " 'drops': {'tail_drop': 30, 'non_ip': 1}, 'ports': {'swp1': {"
        "  'link': 'up', 'speed_bps': 1000000000, 'rx_packets': 2976200, 'rx_bytes': 178572000,"
        "  'tx_packets': 2000, 'tx_bytes': 2452000, 'rx_dropped': 1, 'tx_dropped': 20,"
        "  'priorities': [{'priority': 3, 'paused_ns': 500000007}]}}}");

    CHECK_CONTAINS(text, "a?[2J (ethernet), up 1:02:03\n");
    CHECK_CONTAINS(text, "\nswp1  up        1G    714M  100.0%   1.49M   9.81M    1.0%      1k"
                         "    10.5       0   25.0%\n");
    CHECK_CONTAINS(text, "\ntail_drop        10      30\nnon_ip          0.5       1\n");
}
