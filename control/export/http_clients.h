/*
 * The HTTP server's connections, each good for one request. evhttp 2.1 bounds neither their number
 * nor their life, so that is done here. The server's thread owns them.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include <event2/http.h>

#include "control/export/http_routes.h"

#define MAX_HTTP_CLIENTS 32
#define MAX_HTTP_HEADER_BYTES 8192
#define HTTP_REQUEST_S 10 /* to send the request, or to take nothing of the answer */

struct http_client {
    struct bufferevent *stream; /* NULL in a free slot */
    uint64_t since_ms;          /* its connection, and then its answer */
    bool is_cut_off;

    /* The server sets these. */
    struct evhttp_request *request; /* while it waits for the switch */
    struct route route;
    bool is_asked_for; /* it came before the inquiry that is under way */
    bool is_answered;
};

struct http_clients {
    struct evconnlistener *listener;
    struct event *sweep_timer;
    struct http_client slots[MAX_HTTP_CLIENTS];
};

#define FOR_EACH_CLIENT(each, clients)                                                         \
    for (struct http_client *each = (clients)->slots; /* NOLINT(bugprone-macro-parentheses) */ \
         (each) < (clients)->slots + MAX_HTTP_CLIENTS; (each)++)

/* `clients` starts as zeros. False if memory runs out. */
bool http_clients_open(struct http_clients *clients, struct event_base *events, struct evhttp *http,
                       struct evconnlistener *listener);
/* After evhttp_free. */
void http_clients_close(struct http_clients *clients);

/* NULL only if there was no memory to keep track of it. */
struct http_client *http_client_of(struct http_clients *clients, struct evhttp_request *request);
