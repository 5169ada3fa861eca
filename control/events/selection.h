/* Which events someone wants to see, judged on their JSON. */
#pragma once

#include <jansson.h>

#include "control/events/frame_filter.h"

/* NULL or 0 selects everything. The texts are borrowed. */
struct selection {
    const char *groups;  /* with commas between them */
    const char *reasons; /* names or IDs, likewise */
    const char *least_severity;
    const char *ports; /* as in port_list.h */
    const struct frame_filter *filter;
    uint64_t since_unix_ns;
    bool is_infiniband;
};

/* Refuses a group or severity that there is not. */
bool selection_check(const struct selection *selection, struct error *error);

/* Refuses a reason that is neither the switch's nor in this array of a P4 program's names. */
bool selection_check_reasons(const struct selection *selection, const json_t *program_reasons,
                             struct error *error);

/* New arrays, or NULL if memory runs out. */
json_t *select_events(const struct selection *selection, const json_t *events);
/* By group, reason and severity alone. */
json_t *select_by_reason(const struct selection *selection, const json_t *events);
/* Likewise, and also the totals that count any of the `selected` events. */
json_t *select_totals(const struct selection *selection, const json_t *totals,
                      const json_t *selected);
json_t *select_links(const struct selection *selection, const json_t *links);
