/* The events that are enabled, in order of time. */
#include <stdlib.h>

#include "control/fabric/compiler.h"
#include "pipeline/base/random.h"

static const struct key_use uses[] = {
    {"speed", ONLY(EVENT_SPEED), ONLY(EVENT_SPEED)},
    {"bit_error_rate", ONLY(EVENT_ERRORS), ONLY(EVENT_ERRORS)},
    {0},
};

static bool names_host(const char *name)
{
    static const char stem[] = "host";
    size_t length = strlen(stem);

    return strncmp(name, stem, length) == 0 && name[length] &&
           !name[length + strspn(name + length, DIGITS)];
}

static bool choose_links(struct fabric_compiler *compiler, const struct section *section,
                         const struct event_draft *draft, struct link_choice *links)
{
    struct place plane = place_of_key(section, "plane");
    uint32_t planes = compiler->spec->topology.planes;

    memcpy(links->first, draft->node[0] ? draft->node : draft->link.first, NAME_BYTES);
    memcpy(links->second, draft->link.second, NAME_BYTES);
    if (!links->first[0] && !plane.entry && !draft->share_ppm)
        return REFUSE_AT(
            &compiler->base, ((struct place){section, NULL}),
            "[event %s] needs link, node, plane or share, to say which links it is for",
            section->name);
    links->plane = draft->plane;
    if (!plane.entry && (!links->first[0] || names_host(draft->node)))
        links->plane = ALL_PLANES;
    /* Even a share of 100% is only of the links between switches. */
    links->share_ppm = draft->share_ppm ? RTE_MIN(draft->share_ppm, PPM_CERTAIN - 1U) : PPM_CERTAIN;
    return !draft->enabled || links->plane == ALL_PLANES || links->plane < planes ||
           REFUSE_AT(&compiler->base, plane,
                     "plane = %u: the fabric has %u, numbered from 0; expected at most %u, or all",
                     links->plane, planes, planes - 1);
}

static bool compile_event(struct fabric_compiler *compiler, const struct section *section)
{
    struct compiler *base = &compiler->base;
    struct fabric_spec *spec = compiler->spec;
    struct event_draft draft;
    struct link_choice links;

    if (!require_keys(base, section) ||
        !draft_fill(base, SECTION_EVENT, section, &draft, sizeof(draft)) ||
        !selection_check_keys(base, section, &(struct selection){"action", draft.action, uses}) ||
        !choose_links(compiler, section, &draft, &links))
        return false;
    if (!draft.enabled)
        return true;

    struct event_spec *event = &spec->events[spec->event_count++];

    *event = (struct event_spec){.at_ps = draft.at_ps, .links = links, .action = draft.action};
    memcpy(event->name, section->name, strlen(section->name) + 1);
    if (draft.action == EVENT_SPEED) {
        event->speed_bps = draft.speed.bps;
        event->speed_ppm = draft.speed.ppm;
    }
    if (draft.action == EVENT_ERRORS)
        event->error_rate = draft.error_rate;
    event->place = compiler_keep_text(base, PLACE(base, ((struct place){section, NULL})));
    return event->place;
}

static int compare_events(const void *a, const void *b, void *config)
{
    const struct event_spec *first = a;
    const struct event_spec *second = b;

    if (first->at_ps != second->at_ps)
        return first->at_ps < second->at_ps ? -1 : 1;
    return (int)store_index_of(config, SECTION_EVENT, first->name) -
           (int)store_index_of(config, SECTION_EVENT, second->name);
}

bool compile_events(struct fabric_compiler *compiler)
{
    const struct config *config = compiler->base.config;
    const struct section_list *list = &config->lists[SECTION_EVENT];
    struct fabric_spec *spec = compiler->spec;

    spec->events = compiler_allocate(&compiler->base, list->count, sizeof(*spec->events));
    if (!spec->events)
        return false;
    for (uint32_t index = 0; index < list->count; index++)
        if (!compile_event(compiler, list->items[index]))
            return false;
    qsort_r(spec->events, spec->event_count, sizeof(*spec->events), compare_events, (void *)config);
    return true;
}
