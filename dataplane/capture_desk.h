/* The captures that are running, and their requests. Only the main thread uses it. */
#pragma once

#include "control/protocol/request.h"
#include "dataplane/dataplane.h"

/* A capture that nobody has asked about for so long has lost its client, and ends. */
#define CAPTURE_LEASE_S 5

struct capture_desk;

struct capture_desk *capture_desk_create(struct dataplane *dataplane, struct event_base *events);
/* Before the dataplane is destroyed. Takes NULL. */
void capture_desk_free(struct capture_desk *desk);

/* These two need a dataplane that is running. docs/protocol.md describes them. */
bool capture_desk_start(struct capture_desk *desk, const struct message *request,
                        struct reply *reply, struct error *error);
bool capture_desk_read(struct capture_desk *desk, const struct message *request,
                       struct reply *reply, struct error *error);

unsigned capture_desk_count(const struct capture_desk *desk);
