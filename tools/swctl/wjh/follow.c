#include <errno.h>
#include <unistd.h>

#include "control/config/units.h"
#include "control/protocol/reply.h"
#include "control/view/build.h"
#include "control/view/members.h"
#include "tools/swctl/interrupt.h"
#include "tools/swctl/wjh/print.h"
#include "tools/swctl/wjh/query.h"

#define POLL_MS 100

struct follower {
    const struct wjh_query *query;
    bool as_json;
    bool has_told_of_sampling;
    uint64_t rows_left;
    json_int_t instance;
    json_int_t sequence;
};

/* A write that fails is found when the output is flushed. */
static void print_json_line(const json_t *json)
{
    (void)json_dumpf(json, stdout, JSON_COMPACT);
    putchar('\n');
}

static bool print_gap(const struct follower *follower, json_int_t count, struct error *error)
{
    if (!follower->as_json) {
        printf("... %lld overwritten or cleared before they could be read\n", count);
        return true;
    }

    json_t *gap = BUILD_OBJECT(TEXT("kind", "gap"), NUMBER("overwritten", count));

    if (!gap)
        return FAIL_NO_MEMORY(error);
    print_json_line(gap);
    json_decref(gap);
    return true;
}

/* Each event says how many were left out before it, but a port or a filter may hide that one. */
static void tell_of_sampling(struct follower *follower, const json_t *events)
{
    const struct selection *selection = &follower->query->selection;

    if (follower->has_told_of_sampling || (!selection->ports && !selection->filter))
        return;

    json_t *alike = select_by_reason(selection, events), *event;
    size_t index;

    json_array_foreach (alike, index, event) {
        if (!member_number(event, "skipped"))
            continue;
        warn_to(&printed_warnings,
                "%s comes too fast to record each, so some that match may not be shown",
                json_string_value(json_object_get(event, "reason")));
        follower->has_told_of_sampling = true;
        break;
    }
    json_decref(alike);
}

static bool print_events(struct follower *follower, const json_t *page, struct error *error)
{
    json_int_t lost = member_number(page, "overwritten");

    if (lost && !print_gap(follower, lost, error))
        return false;

    json_t *events = select_events(&follower->query->selection, json_object_get(page, "events"));

    if (!events)
        return FAIL_NO_MEMORY(error);
    for (size_t index = 0; index < json_array_size(events) && follower->rows_left; index++) {
        (follower->as_json ? print_json_line : wjh_print_line)(json_array_get(events, index));
        follower->rows_left--;
    }
    json_decref(events);
    tell_of_sampling(follower, json_object_get(page, "events"));
    follower->sequence = member_number(page, "sequence");
    return true;
}

static bool take_news(struct follower *follower, struct error *error)
{
    char after[UNIT_TEXT_BYTES];
    json_t *page = wjh_fetch(&follower->query->invocation->paths, "since",
                             integer_format((uint64_t)follower->sequence, after), error);
    bool taken = page != NULL;

    if (page && member_number(page, "instance") != follower->instance) {
        warn_to(&printed_warnings, "the dataplane was started again, and its last events are lost");
        follower->instance = member_number(page, "instance");
        follower->sequence = 0;
    } else if (page) {
        taken = print_events(follower, page, error);
    }
    json_decref(page);
    return taken;
}

bool wjh_follow(const struct wjh_query *query, const json_t *first_page, struct error *error)
{
    struct follower follower = {
        .query = query,
        .as_json = query->invocation->options[OPTION_JSON],
        .rows_left = query->most_rows,
        .instance = member_number(first_page, "instance"),
    };

    interrupts_hold();
    if (!follower.as_json)
        wjh_print_heading();
    if (!print_events(&follower, first_page, error))
        return false;
    while (follower.rows_left && fflush(stdout) == 0 && !interrupted_within(POLL_MS, STDOUT_FILENO))
        if (!take_news(&follower, error))
            return false;
    if (ferror(stdout) && errno == EPIPE) /* as under `| head` */
        clearerr(stdout);
    return true;
}
