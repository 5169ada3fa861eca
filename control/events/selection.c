#include "control/events/selection.h"

#include "control/config/suggest.h"
#include "control/config/text.h"
#include "control/config/units.h"
#include "control/events/event.h"
#include "control/events/port_list.h"
#include "control/view/build.h"
#include "control/view/members.h"

#define GROUP_NAME_COUNT (DROP_GROUP_HOST + 1)
#define SEVERITY_COUNT (DROP_SEVERITY_ERROR + 1)

/* SEVERITY_COUNT if there is none of that name. */
static unsigned severity_named(const char *name)
{
    unsigned severity = 0;

    while (severity < SEVERITY_COUNT && strcmp(drop_severity_name(severity), name) != 0)
        severity++;
    return severity;
}

static bool check_group(const char *name, struct error *error)
{
    for (unsigned group = 0; group < GROUP_NAME_COUNT; group++)
        if (strcmp(drop_group_name(group), name) == 0)
            return true;
    error_format(error, STATUS_BAD_INPUT, "unknown group '%s'; use ", EXCERPT(name));
    for (unsigned group = 0; group < GROUP_NAME_COUNT; group++)
        error_append(error, "%s%s", group ? list_separator(group, GROUP_NAME_COUNT) : "",
                     drop_group_name(group));
    return false;
}

bool selection_check(const struct selection *selection, struct error *error)
{
    char item[LIST_ITEM_BYTES];

    for (const char *rest = selection->groups; rest;)
        if (!list_take(&rest, item, error) || !check_group(item, error))
            return false;
    return !selection->least_severity ||
           severity_named(selection->least_severity) < SEVERITY_COUNT ||
           REFUSE(error, "unknown severity '%s'; use notice, warning or error",
                  EXCERPT(selection->least_severity));
}

static bool check_reason(const char *name, const json_t *program_reasons, struct error *error)
{
    struct guess guess = {.typed = name};
    json_t *own;
    size_t index;

    if (!name[strspn(name, DIGITS)] || cause_named(name) != DROP_NONE)
        return true;
    json_array_foreach (program_reasons, index, own) {
        if (!json_is_string(own))
            continue;
        if (strcmp(json_string_value(own), name) == 0)
            return true;
        guess_consider(&guess, json_string_value(own));
    }
    for (unsigned cause = DROP_NONE + 1; cause < EVENT_CAUSE_COUNT; cause++)
        guess_consider(&guess, cause_info(cause)->name);
    error_format(error, STATUS_BAD_INPUT, "unknown reason '%s'", EXCERPT(name));
    guess_append(&guess, error);
    error_append(error, "; `swctl help drops` lists them");
    return false;
}

bool selection_check_reasons(const struct selection *selection, const json_t *program_reasons,
                             struct error *error)
{
    char item[LIST_ITEM_BYTES];

    for (const char *rest = selection->reasons; rest;)
        if (!list_take(&rest, item, error) || !check_reason(item, program_reasons, error))
            return false;
    return true;
}

static bool list_has(const char *list, const char *word)
{
    char item[LIST_ITEM_BYTES];
    struct error ignored;

    while (list && list_take(&list, item, &ignored))
        if (strcmp(item, word) == 0)
            return true;
    return false;
}

static bool has_reason(const char *reasons, const json_t *json)
{
    char id[UNIT_TEXT_BYTES];

    integer_format((uint64_t)json_integer_value(json_object_get(json, "wjh_id")), id);
    return list_has(reasons, member_text(json, "reason")) || list_has(reasons, id);
}

static bool wants_reason(const struct selection *selection, const json_t *json)
{
    return (!selection->groups || list_has(selection->groups, member_text(json, "group"))) &&
           (!selection->reasons || has_reason(selection->reasons, json)) &&
           (!selection->least_severity || severity_named(member_text(json, "severity")) >=
                                              severity_named(selection->least_severity));
}

static bool passes_filter(const struct selection *selection, const json_t *json)
{
    struct wjh_event event;

    return event_from_json(&event, json, selection->is_infiniband) && event.frame_bytes &&
           frame_filter_accepts(selection->filter, event.bytes, event.stored_bytes,
                                event.frame_bytes);
}

static bool wants_event(const struct selection *selection, const json_t *json)
{
    return wants_reason(selection, json) &&
           (uint64_t)json_integer_value(json_object_get(json, "unix_time_ns")) >=
               selection->since_unix_ns &&
           (!selection->ports || port_list_has(selection->ports, member_text(json, "in_port")) ||
            port_list_has(selection->ports, member_text(json, "out_port"))) &&
           (!selection->filter || passes_filter(selection, json));
}

static bool wants_link(const struct selection *selection, const json_t *json)
{
    return !selection->ports || port_list_has(selection->ports, member_text(json, "port"));
}

static json_t *select_by(typeof(wants_event) *wants, const struct selection *selection,
                         const json_t *all)
{
    json_t *selected = json_array(), *each;
    size_t index;

    json_array_foreach (all, index, each)
        if (wants(selection, each))
            selected = build_append(selected, json_incref(each));
    return selected;
}

json_t *select_events(const struct selection *selection, const json_t *events)
{
    return select_by(wants_event, selection, events);
}

json_t *select_by_reason(const struct selection *selection, const json_t *events)
{
    return select_by(wants_reason, selection, events);
}

/* An event may have a more exact ID than its total, or a program's name for p4_drop. */
static bool counts_any(const json_t *total, const json_t *events)
{
    bool is_programs = cause_named(member_text(total, "reason")) == DROP_P4_DROP;
    const char *key = is_programs ? "description" : "reason";
    json_t *event;
    size_t index;

    json_array_foreach (events, index, event)
        if (json_equal(json_object_get(event, key), json_object_get(total, key)))
            return true;
    return false;
}

json_t *select_totals(const struct selection *selection, const json_t *totals,
                      const json_t *selected)
{
    json_t *kept = json_array(), *total;
    size_t index;

    json_array_foreach (totals, index, total)
        if (wants_reason(selection, total) || counts_any(total, selected))
            kept = build_append(kept, json_incref(total));
    return kept;
}

json_t *select_links(const struct selection *selection, const json_t *links)
{
    return select_by(wants_link, selection, links);
}
