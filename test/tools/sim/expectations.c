/* On a report that is not a replay's, since the language must serve any. */
#include "tools/sim/gate/expectations.h"

#include <stdlib.h>
#include <string.h>

#include "pipeline/base/random.h"
#include "test/support/unit.h"

#define LINKS                                                                                   \
    "'links': {'up1': {'state': 'up', 'sent_bytes': 3000, 'packets': 3, 'load_percent': 33.33," \
    "  'speed_bps': 400000000000, 'vls': [{'vl': 0, 'used_blocks': 16, 'starved': true},"       \
    "                                     {'vl': 15, 'used_blocks': 1}]},"                      \
    " 'up2': {'state': 'down', 'sent_bytes': 0, 'packets': 0, 'load_percent': 0.0,"             \
    "  'speed_bps': 100000000000, 'vls': [{'vl': 0, 'used_blocks': 0, 'starved': false}]}}"

static const char example_text[] =
    "{'big': 0, 'drops': {'tail_drop': 0, 'host_a': 0, 'host_b': 0, 'late_ns': 0}, " LINKS
    ", 'events': [{'count': 1}], 'jobs': {'all-reduce': {'completion_us': 0.0, 'flows': [{'src': "
    "0, "
    "'bytes': 0}]}}}";
static const char report_text[] =
    "{'big': 9007199254740993, 'drops': {'host_b': 7}, " LINKS
    ", 'events': [], 'jobs': {'all-reduce': {'completion_us': 2.5, 'flows': [{'src': 4, 'bytes': "
    "1000}, {'src': 5, 'bytes': 3000}]}}}";

static json_t *load(const char *quoted)
{
    char text[2048] = "";

    for (size_t at = 0; quoted[at]; at++)
        text[at] = (char)(quoted[at] == '\'' ? '"' : quoted[at]);
    return json_loads(text, 0, NULL);
}

/* "holds", "fails: DETAIL" or "refused: MESSAGE" */
static const char *outcome_of(const char *text)
{
    static const char *const open_lists[] = {"flows", "events", NULL};
    static char outcome[2 * ERROR_MESSAGE_BYTES];
    const struct report_shape shape = {load(example_text), load("{'state': ['up', 'down']}"),
                                       open_lists};
    json_t *report = load(report_text);
    struct expectations expectations = {0};
    struct verdict verdict = {0};
    struct error error;

    REQUIRE(shape.example && report);
    if (expectations_add(&expectations, text, &error) &&
        expectations_bind(&expectations, &shape, &error)) {
        REQUIRE(expectations_judge(&expectations, report, &shape, &verdict, &error));
        snprintf(outcome, sizeof(outcome), "%s%s",
                 verdict.outcome == OUTCOME_PASSED ? "holds" : "fails: ",
                 verdict.detail ? verdict.detail : "");
    } else {
        REQUIRE(error.status == STATUS_BAD_INPUT);
        snprintf(outcome, sizeof(outcome), "refused: %s", error.message);
    }
    free(verdict.detail);
    expectations_free(&expectations);
    json_decref(shape.example);
    json_decref(shape.words);
    json_decref(report);
    return outcome;
}

static const char *const truths[] = {
    "drops.tail_drop == 0",
    "sum(drops.*) == 7 and sum(drops.host_*) == 7 and count(drops.*) == 4",
    "drops.host_b*2+1 == 15 && 1+2*drops.host_b == 15 && (1+2)*drops.host_b == 21",
    "drops.host_b-1-2 == 4 and drops.host_b / 7 / 2 == 0.5 and abs(-drops.host_b) == 7",
    "drops.host_b == 0 and drops.host_b == 1 or drops.host_b == 7",
    "not drops.host_b == 0",
    "6 < drops.host_b <= 0x7",
    "big == 9007199254740993 and big != 9007199254740992",
    "links.up1.sent_bytes == 3KB and links.up1.sent_bytes < 3 KiB and links.up1.sent_bytes == 3e3",
    "links.up1.vls[0].used_blocks == 1KiB and links.up1.vls[15].used_blocks == 1",
    "links.up1.sent_bytes + 1KB == 4000",
    "links.up1.sent_bytes == links.up1.packets * 1KB",
    "jobs.all-reduce.completion_us == 2500ns and jobs['all-reduce'].completion_us == 2.5",
    "jobs.all-reduce.completion_us / 1ns == 2500",
    "links.up1.sent_bytes / jobs.all-reduce.completion_us == 9.6G",
    "links.up1.sent_bytes / jobs.all-reduce.completion_us / links.up1.speed_bps == 2.4%",
    "links.up1.speed_bps == 400Gbit/s and links.up1.speed_bps * 1us == 50KB",
    "links.up1.load_percent == 33.33 and links.up1.load_percent == 33.33%",
    "links.up1.packets / 9 > links.up1.load_percent and links.up1.packets / 30 == 10%",
    "links.up1.sent_bytes * 10% == 300",
    "links.*.state == \"down\" or links.*.sent_bytes / links.*.packets == 1000",
    "links.*.vls[*].used_blocks <= links.*.sent_bytes",
    "count(links.*.vls.*.starved) == 1 and count(links.*.vls.*) == 3",
    "any(links.*.packets > 0) and not all(links[up1, up2].packets > 0)",
    "mean(links.up1-2.packets) == 1.5 and min(links[up?].packets) == 0",
    "max(jobs.*.flows[*].bytes) == 3KB and jobs.*.flows[src=4].bytes == 1KB",
    "sum(events[*].count) == 0 and all(events[*].count > 5)",
    "count(events[*]) == 0 or events[*].count > 5",
    "a name: with < and colons: drops.host_a == 0",
};

TEST(what_arithmetic_says_holds_and_its_denial_fails)
{
    for (size_t index = 0; index < sizeof(truths) / sizeof(truths[0]); index++) {
        const char *name_end = strrchr(truths[index], ':');
        char denial[256];

        snprintf(denial, sizeof(denial), "not (%s)", name_end ? name_end + 1 : truths[index]);
        unit_check_text(outcome_of(truths[index]), "holds", true, truths[index], __FILE__,
                        __LINE__);
        unit_check_text(outcome_of(denial), "fails: ", false, denial, __FILE__, __LINE__);
    }
}

TEST(a_failure_shows_the_values_behind_it)
{
    CHECK_TEXT(outcome_of("links.*.packets > 0"), "fails: links.up2.packets is 0\n");
    CHECK_TEXT(outcome_of("drops.host_a == 0 and sum(drops.*) == 0"),
               "fails: sum(drops.*) is 7 [drops.host_b is 7]\n");
    CHECK_TEXT(outcome_of("jobs.*.flows[*].bytes < 2KB"),
               "fails: jobs[\"all-reduce\"].flows[1].bytes is 3000 (2.93 KiB)\n");
}

TEST(conditions_joined_by_and_may_have_wildcards_of_their_own)
{
    CHECK_TEXT(outcome_of("drops.* < 8 and links.*.packets < 4 and links.*.vls.*.used_blocks < 17"),
               "holds");
    CHECK_TEXT(outcome_of("drops.* < 7 and links.*.packets < 3"),
               "fails: drops.host_b is 7\nlinks.up1.packets is 3\n");
    CHECK_CONTAINS(outcome_of("any(links.*.vls.*.starved and links.*.vls.*.used_blocks == 1)"),
                   "fails: ");
}

TEST(what_cannot_be_told_never_holds)
{
    CHECK_TEXT(outcome_of("events[*].count > 5"),
               "fails: events[*].count has no value in this run\n");
    CHECK_CONTAINS(outcome_of("not events[*].count > 5"), "has no value");
    CHECK_CONTAINS(outcome_of("max(events[*].count) < 5"), "has no value");
    CHECK_CONTAINS(outcome_of("events[*].count > 5 and big > 0"), "has no value");
    CHECK_CONTAINS(outcome_of("links.*.sent_bytes / links.*.packets != 5"), "is undefined");
    CHECK_CONTAINS(outcome_of("max(links.*.sent_bytes / links.*.packets) < 5KB"), "is undefined");
    CHECK_CONTAINS(
        outcome_of(
            "links.up1.packets > 0 and links.*.vls[15].used_blocks == 1 and links.*.packets > 0"),
        "fails: ");
}

TEST(a_mistake_is_refused_at_its_place)
{
    static const char *const cases[][2] = {
        {"drops.tail_dorp == 0", "7: drops has no 'tail_dorp' (did you mean tail_drop?)"},
        {"big > 0 or drops.nothing_* == 0", "18: drops has no 'nothing_*'"},
        {"links.up1-3.packets > 0", "7: links has no 'up3'"},
        {"links[up1,up9].packets > 0", "7: links has no 'up9'"},
        {"links.*.vls[1].used_blocks > 0", "13: links.*.vls has no '1'"},
        {"sum(events[*].cuont) == 0", "15: events[*] has no 'cuont' (did you mean count?)"},
        {"count(jobs.*.flows[scr=1]) == 0", "20: jobs.*.flows has no 'scr' (did you mean src?)"},
        {"count(events[storm]) == 0", "14: events is a list"},
        {"count(events) == 0", "7: count needs a wildcard"},
        {"count(links[state=donw]) == 0", "'donw' (did you mean down?)"},
        {"links.*.state != 'dwon'", "18: state is never 'dwon'"},
        {"links.up1.packets < 1KB", "19: links.up1.packets is a plain number, but 1KB is a size"},
        {"drops.late_ns < 1us", "15: drops.late_ns is a plain number, but 1us is a time"},
        {"links.up1.sent_bytes < 1Mb", "is a size, but 1Mb is a rate"},
        {"links.up1.sent_bytes < 1KX", "24: '1KX': allowed are sizes"},
        {"links.up1.sent_bytes < jobs.*.completion_us", "is a size, but"},
        {"links.up1.state < 1", "1: links.up1.state is a text, where a number"},
        {"links.up1.* == 0", "things of different kinds"},
        {"links.*.packets == drops.*", "17: the wildcards on the two sides"},
        {"big", "1: big is a plain number, where a comparison"},
        {"1 == 1", "checks nothing"},
        {"big = 1", "5: expected an operator"},
        {"big < 1,000", "8: a comma in a number is ambiguous"},
        {"(big < 1", "9: it ends where ) should come"},
        {"name: big <", "12: it ends where a field or a number"},
        {"big \xe2\x89\xa4 1", "5: expected an operator or the end, not '\xe2\x89\xa4'"},
        {"summ(drops.*) == 0", "(did you mean sum?)"},
        {"", "1: it ends"},
    };
    char deep[200] = "";

    for (size_t index = 0; index < sizeof(cases) / sizeof(cases[0]); index++) {
        CHECK_CONTAINS(outcome_of(cases[index][0]), "refused: --expect, at character ");
        CHECK_CONTAINS(outcome_of(cases[index][0]), cases[index][1]);
    }
    memset(deep, '(', sizeof(deep) - 1);
    CHECK_CONTAINS(outcome_of(deep), "nested more than 64 deep");
}

TEST(any_slip_of_a_finger_is_judged_or_refused_with_a_place)
{
    static const char keys[] = "()[].*-,=<!\"' 01%eKxs/";
    struct random random = random_make(1, 0);
    unsigned refused = 0;

    for (unsigned round = 0; round < 4000; round++) {
        char text[256];
        size_t length = (size_t)snprintf(text, sizeof(text), "%s",
                                         truths[round % (sizeof(truths) / sizeof(truths[0]))]);

        text[random_below(&random, length)] = keys[random_below(&random, sizeof(keys))];

        const char *outcome = outcome_of(text);

        refused += outcome[0] == 'r';
        REQUIRE(outcome[0] != 'r' || strstr(outcome, "^"));
    }
    CHECK(refused > 2000 && refused < 4000);
}
