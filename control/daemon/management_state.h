/* What the parts of a switch's management share. */
#pragma once

#include "control/daemon/management.h"
#include "control/daemon/running.h"
#include "control/protocol/management.h"
#include "control/subnet/manager/manager.h"
#include "control/subnet/node.h"

#define OUTBOX_RECORDS 128

struct management {
    struct running *running;
    struct event *timer;
    bool needs_review;
    struct error last_failure; /* which is logged only once */

    bool has_node;
    struct managed_node node;
    uint64_t node_digest; /* of the params that it was opened with */
    char port_names[MAX_LIVE_PORTS][NAME_BYTES];
    uint32_t restarts[MAX_LIVE_PORTS];

    struct manager *manager; /* or NULL */
    struct subnet_params subnet;
    uint64_t subnet_digest;
    uint64_t epoch_ns; /* the manager's time 0, on the monotonic clock */

    struct event *reader; /* of the socket to the dataplane; NULL while there is none */
    unsigned outbox_count;
    struct management_record outbox[OUTBOX_RECORDS];
};

/* management_config.c. Brings the node and the manager in line with the running configuration. */
bool management_review(struct management *management, struct error *error);
void management_close_node(struct management *management);

/* management.c */
void management_disconnect(struct management *management);
struct manager_link management_link(struct management *management);
