/* The dataplane's end of the management socket, on its main thread. */
#pragma once

#include "control/protocol/request.h"
#include "dataplane/dataplane.h"

/* Starts as zeros, but for the first three fields. */
struct management_desk {
    struct dataplane *dataplane;
    struct event_base *events;
    const char *socket_path;
    struct event *reader; /* NULL while the control process is not connected */
};

/* Adds the request "manage", which makes it connect. Both arguments must outlive the table. */
struct request_table management_desk_requests(struct management_desk *desk,
                                              const struct request_table *next);
void management_desk_clear(struct management_desk *desk);
