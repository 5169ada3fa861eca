/*
 * Serves a socket from an event loop, one request at a time. It never waits for a client, and when
 * clients hold too much, the one that has been quiet for longest is disconnected.
 */
#pragma once

#include "control/protocol/request.h"

struct server_limits {
    unsigned connections;
    unsigned silence_ms;
    size_t buffered_bytes; /* of requests and replies under way, over all connections */
};

#define SERVER_LIMITS ((struct server_limits){64, 30000, 2 * MAX_MESSAGE_PAYLOAD_BYTES})

struct event_base;
struct server;

/* `path` must outlive the server. A reply that stops the server breaks the event loop. */
struct server *server_open(struct event_base *events, const char *path,
                           struct request_table requests, struct server_limits limits,
                           struct error *error);

/* Removes the socket too. Takes NULL. */
void server_close(struct server *server);
