/* What the HTTP server offers, and how each body is made from a reply of the switch. */
#pragma once

#include <stdatomic.h>

#include "control/protocol/message.h"
#include "control/view/view.h"

enum route_kind {
    ROUTE_NONE,
    ROUTE_INDEX,
    ROUTE_METRICS,
    ROUTE_STATUS,
    ROUTE_CONFIG,
    ROUTE_VIEW,
};

struct route {
    enum route_kind kind;
    const struct view *view; /* for ROUTE_VIEW; else NULL */
};

struct route route_find(const char *path);

/* What to ask the dataplane, or the control process. Not for ROUTE_INDEX. */
json_t *route_request(struct route route);

/* `reply` is the payload that answers route_request. It gives up once `is_stopping` is set. */
bool route_write(struct route route, struct payload reply, const atomic_bool *is_stopping,
                 FILE *out, struct error *error);

/*
 * Whether to answer a request for this host, which has no port; NULL if it named none. Any web page
 * can have its own name resolve to us, so of names only localhost and those in `allowed` will do.
 */
bool host_is_allowed(const char *host, const char *allowed);
