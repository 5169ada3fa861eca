/* What one `swctl wjh` asks for. */
#pragma once

#include "control/events/selection.h"
#include "tools/swctl/command.h"

struct wjh_query {
    const struct invocation *invocation;
    const char *what;   /* as the request's field */
    const char *rows;   /* the key of its array */
    const char *folder; /* of a replay; or NULL */
    uint64_t most_rows;
    struct selection selection;
};

/* A new reference. */
json_t *wjh_fetch(const struct switch_paths *paths, const char *what, const char *after,
                  struct error *error);

/* Prints the first page's events and then all that come, until it is interrupted. */
bool wjh_follow(const struct wjh_query *query, const json_t *first_page, struct error *error);
