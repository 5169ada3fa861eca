/* An event in words. Not by snprintf, which would be most of the cost of a replayed drop storm. */
#include "control/events/flow.h"
#include "control/view/units.h"

#define DEFAULT_RULE UINT32_MAX

struct text {
    char *bytes;
    size_t length;
};

static void add(struct text *text, const char *part)
{
    size_t count = strnlen(part, EVENT_TEXT_BYTES - 1 - text->length);

    memcpy(text->bytes + text->length, part, count);
    text->length += count;
}

static void add_name(struct text *text, const char *before, const char *name)
{
    add(text, before);
    add(text, name);
}

static void add_number(struct text *text, const char *before, uint64_t number)
{
    char digits[sizeof("18446744073709551615")];
    char *first = digits + sizeof(digits) - 1;

    *first = '\0';
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    add_name(text, before, first);
}

static void add_time(struct text *text, const char *before, uint64_t ps)
{
    char time[UNIT_TEXT_BYTES];

    add_name(text, before, units_time(ps / PS_PER_NS, time));
}

/* As "queue 3 of swp3 held 1920 of 2000 bytes". */
static void add_refusal(struct text *text, const struct wjh_event *event)
{
    static const char *const numbered[] = {
        [REFUSED_BY_QUEUE] = "queue ",
        [REFUSED_BY_GROUP] = "priority group ",
        [REFUSED_BY_HEADROOM] = "the headroom of priority group ",
        [REFUSED_BY_WRED] = "queue ",
        [REFUSED_BY_LANE] = "the buffer of VL ",
    };
    const struct refusal *refusal = &event->refusal;

    if (numbered[refusal->quota]) {
        add_number(text, numbered[refusal->quota], refusal->number);
        add_name(text, " of ", event->refusing_port);
    } else if (refusal->quota == REFUSED_BY_EGRESS_POOL ||
               refusal->quota == REFUSED_BY_INGRESS_POOL) {
        add_name(text, "pool ", event->refusing_pool);
    } else {
        add_name(text, "the share of ", event->refusing_port);
        add_name(text, " in pool ", event->refusing_pool);
    }
    add_number(text, " held ", refusal->used);
    add_number(text, refusal->quota == REFUSED_BY_WRED ? " bytes, and WRED starts at " : " of ",
               refusal->limit);
    if (refusal->quota != REFUSED_BY_WRED)
        add(text, refusal->counts_descriptors ? " packets" : " bytes");
}

static void add_rule(struct text *text, const struct wjh_event *event)
{
    if (event->acl_rule == DEFAULT_RULE)
        add(text, "the default");
    else
        add_number(text, "rule ", event->acl_rule);
    add_name(text, " of list ", event->acl);
}

static void add_queue_notice(struct text *text, const struct wjh_event *event)
{
    add_number(text, event->is_infiniband ? "VL " : "queue ", event->queue);
    switch (event->cause) {
    case CAUSE_OF_NOTICE(NOTICE_CONGESTION):
        add_number(text, " held ", event->occupancy_bytes);
        add_number(text, " bytes, past ", event->threshold);
        break;
    case CAUSE_OF_NOTICE(NOTICE_LATENCY):
        add_time(text, " took ", event->duration_ps);
        add_time(text, ", past ", event->threshold);
        break;
    case CAUSE_OF_NOTICE(NOTICE_STORM_DETECTED):
        add_time(text, " was held for ", event->duration_ps);
        add_number(text, " with ", event->occupancy_bytes);
        add(text, " bytes");
        break;
    default:
        add_time(text, " was in a storm for ", event->duration_ps);
    }
}

/* `lead` goes first, if there is any detail. */
static size_t finish_with_detail(struct text *text, const struct wjh_event *event, const char *lead)
{
    void (*add_cause)(struct text *, const struct wjh_event *) = NULL;
    struct event_headers headers;

    if (event->refusal.quota)
        add_cause = add_refusal;
    else if (event->acl[0])
        add_cause = add_rule;
    else if (event_is_about_queue(event))
        add_cause = add_queue_notice;
    if (add_cause) {
        add(text, lead);
        add_cause(text, event);
        lead = "; ";
    }
    event_read_headers(event, &headers);
    if (headers.flow.parts & PART_BTH) {
        add(text, lead);
        add_number(text, "QP ", headers.flow.destination_qp);
        add_number(text, ", PSN ", headers.psn);
    }
    text->bytes[text->length] = '\0';
    return text->length;
}

size_t event_write_detail(const struct wjh_event *event, char text[EVENT_TEXT_BYTES])
{
    return finish_with_detail(&(struct text){text, 0}, event, "");
}

/* As "tail_drop to swp3 at priority 0: The shared buffer refused a lossy packet; queue 0 of...". */
size_t event_write_comment(const struct wjh_event *event, char text[EVENT_TEXT_BYTES])
{
    struct text comment = {text, 0};

    add(&comment, event_name(event));
    if (event->out_port[0])
        add_name(&comment, cause_is_notice(event->cause) ? " on " : " to ", event->out_port);
    add_number(&comment, event->is_infiniband ? " at service level " : " at priority ",
               event->priority);
    add_name(&comment, ": ", cause_info(event->cause)->description);
    return finish_with_detail(&comment, event, "; ");
}
