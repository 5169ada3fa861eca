#include "control/export/http_server.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/listener.h>

#include "control/export/endpoint.h"
#include "control/export/http_clients.h"
#include "control/export/inquiry.h"
#include "control/export/side_loop.h"
#include "control/protocol/daemon.h"
#include "control/protocol/system_time.h"
#include "control/view/build.h"

#define HTTP_FORBIDDEN 403
#define JSON_TYPE "application/json"
#define METRICS_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* Each inquiry stops the workers for a moment, so we rest as long as it took, within these. */
#define LEAST_REST_MS 20
#define MOST_REST_MS 1000

struct http_server {
    /* Never changed. */
    struct http_params params;
    struct endpoint endpoint;
    const struct switch_paths *paths;
    int fd;

    struct side_loop loop;
    struct evhttp *http;
    struct http_clients clients;

    /* There is one inquiry at a time, whose reply all who wanted that route share. */
    struct inquiry inquiry;
    struct route asked;
    uint64_t asked_ms;
    struct event *rest_timer;
};

struct answer {
    int code;
    const char *type;
    struct evbuffer *body; /* NULL if memory ran out */
};

static struct answer refusal(int code, const char *message)
{
    json_t *json = BUILD_OBJECT(NUMBER("version", VIEW_JSON_VERSION), TEXT("error", message));
    char *text = json_dumps(json, 0);
    struct answer answer = {code, JSON_TYPE, text ? evbuffer_new() : NULL};

    if (answer.body)
        (void)evbuffer_add_printf(answer.body, "%s\n", text); /* the code will do alone */
    free(text);
    json_decref(json);
    return answer;
}

static void free_text(const void *text, size_t bytes, void *same_text)
{
    (void)text, (void)bytes;
    free(same_text);
}

static struct answer page(struct http_server *server, struct route route, struct payload reply)
{
    struct payload text = {0};
    FILE *out = open_memstream(&text.bytes, &text.length);
    struct error error = {.message = "out of memory"};
    bool written = out && route_write(route, reply, &server->loop.is_stopping, out, &error);

    written &= out && fclose(out) == 0;

    struct evbuffer *body = written ? evbuffer_new() : NULL;

    if (body && evbuffer_add_reference(body, text.bytes, text.length, free_text, text.bytes) == 0)
        return (struct answer){HTTP_OK, route.kind == ROUTE_METRICS ? METRICS_TYPE : JSON_TYPE,
                               body};
    if (body)
        evbuffer_free(body);
    free(text.bytes);
    return refusal(HTTP_INTERNAL, error.message);
}

static void answer_free(struct answer answer)
{
    if (answer.body)
        evbuffer_free(answer.body);
}

static bool add_headers(struct evhttp_request *request, struct answer answer)
{
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    char length[sizeof("18446744073709551615")];

    (void)snprintf(length, sizeof(length), "%zu", evbuffer_get_length(answer.body));
    return evhttp_add_header(headers, "Connection", "close") == 0 &&
           evhttp_add_header(headers, "Content-Type", answer.type) == 0 &&
           evhttp_add_header(headers, "X-Content-Type-Options", "nosniff") == 0 &&
           evhttp_add_header(headers, "Cache-Control", "no-store") == 0 &&
           evhttp_add_header(headers, "Allow", "GET, HEAD") == 0 &&
           evhttp_add_header(headers, "Content-Length", length) == 0;
}

static void send_answer(struct http_client *client, struct answer answer)
{
    struct evhttp_request *request = client->request;

    client->request = NULL;
    client->is_asked_for = false;
    client->is_answered = true;
    client->since_ms = monotonic_ms();
    if (answer.body && add_headers(request, answer) &&
        (evhttp_request_get_command(request) == EVHTTP_REQ_HEAD ||
         evbuffer_add_buffer_reference(evhttp_request_get_output_buffer(request), answer.body) ==
             0))
        evhttp_send_reply(request, answer.code, NULL, NULL);
    else
        evhttp_send_error(request, HTTP_INTERNAL, NULL);
}

/* A scrape succeeds without the dataplane, so that an alert can tell which process is gone. */
static struct answer outage(struct http_server *server, struct route route, const char *message)
{
    return route.kind == ROUTE_METRICS ? page(server, route, (struct payload){0})
                                       : refusal(HTTP_SERVUNAVAIL, message);
}

static const struct daemon_paths *source_of(const struct http_server *server, struct route route)
{
    bool is_from_control =
        route.kind == ROUTE_CONFIG || (route.view && route.view->is_from_control);

    return is_from_control ? &server->paths->control : &server->paths->dataplane;
}

/* All who wait for that process are told, or each would wait out the others' patience in turn. */
static void tell_of_failure(struct http_server *server, const struct error *failure)
{
    FOR_EACH_CLIENT(client, &server->clients)
    {
        if (!client->request ||
            source_of(server, client->route) != source_of(server, server->asked))
            continue;

        struct answer answer = outage(server, client->route, failure->message);

        send_answer(client, answer);
        answer_free(answer);
    }
}

static void on_reply(void *context, struct payload reply, const struct error *failure)
{
    struct http_server *server = context;
    uint64_t rest_ms = failure ? 0 : monotonic_ms() - server->asked_ms;

    if (failure) {
        tell_of_failure(server, failure);
    } else {
        struct answer answer = page(server, server->asked, reply);

        FOR_EACH_CLIENT(client, &server->clients)
        if (client->is_asked_for)
            send_answer(client, answer);
        answer_free(answer);
    }
    rest_ms = rest_ms < LEAST_REST_MS ? LEAST_REST_MS : rest_ms;
    timer_set_ms(server->rest_timer, rest_ms < MOST_REST_MS ? rest_ms : MOST_REST_MS);
}

static void ask_for_next(struct http_server *server)
{
    const struct http_client *first = NULL;

    if (inquiry_is_under_way(&server->inquiry) || evtimer_pending(server->rest_timer, NULL))
        return;
    FOR_EACH_CLIENT(client, &server->clients)
    if (client->request && (!first || client->since_ms < first->since_ms))
        first = client;
    if (!first)
        return;
    server->asked = first->route;
    server->asked_ms = monotonic_ms();
    FOR_EACH_CLIENT(client, &server->clients)
    client->is_asked_for = client->request && client->route.kind == server->asked.kind &&
                           client->route.view == server->asked.view;
    inquiry_start(&server->inquiry, source_of(server, server->asked), route_request(server->asked));
}

static void on_rested(evutil_socket_t fd, short what, void *server)
{
    (void)fd, (void)what;
    ask_for_next(server);
}

/* Its code is 0 if the switch must be asked. */
static struct answer answer_at_once(struct http_server *server, const struct http_client *client)
{
    if (!(evhttp_request_get_command(client->request) & (EVHTTP_REQ_GET | EVHTTP_REQ_HEAD)))
        return refusal(HTTP_BADMETHOD, "this server only reads; use GET or HEAD");
    if (!host_is_allowed(evhttp_request_get_host(client->request), server->params.hosts))
        return refusal(HTTP_FORBIDDEN, "the switch does not go by that name; use its address, or "
                                       "allow the name with `swctl set http hosts=NAME`");
    if (client->route.kind == ROUTE_NONE)
        return refusal(HTTP_NOTFOUND, "there is no such path; / lists them");
    if (client->route.kind == ROUTE_INDEX)
        return page(server, client->route, (struct payload){0});
    return (struct answer){0};
}

static void on_request(struct evhttp_request *request, void *context)
{
    struct http_server *server = context;
    struct http_client *client = http_client_of(&server->clients, request);
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));

    if (!client) {
        evhttp_send_error(request, HTTP_SERVUNAVAIL, NULL);
        return;
    }
    client->request = request;
    client->route = route_find(path ? path : "");

    struct answer answer = answer_at_once(server, client);

    if (answer.code)
        send_answer(client, answer);
    else
        ask_for_next(server);
    answer_free(answer);
}

/* A server that differs only in its hosts shares the socket, so no connection is refused. */
static bool take_socket(struct http_server *server, const struct http_server *predecessor,
                        struct error *error)
{
    bool has_same_port = predecessor && predecessor->params.port == server->params.port;

    if (!has_same_port || !ip_equal(&predecessor->params.address, &server->params.address)) {
        server->fd =
            endpoint_listen(&server->endpoint, has_same_port ? predecessor->fd : -1, error);
        return server->fd >= 0;
    }
    server->fd = fcntl(predecessor->fd, F_DUPFD_CLOEXEC, 0);
    return server->fd >= 0 || FAIL(error, STATUS_SYSTEM, "cannot listen on %s: %s",
                                   server->endpoint.text, strerror(errno));
}

static bool set_up(struct http_server *server, struct error *error)
{
    struct event_base *events = server->loop.events;

    server->inquiry = (struct inquiry){.events = events, .done = on_reply, .context = server};
    server->rest_timer = evtimer_new(events, on_rested, server);
    server->http = evhttp_new(events);
    if (!server->rest_timer || !server->http)
        return FAIL_NO_MEMORY(error);

    struct evconnlistener *listener =
        evconnlistener_new(events, NULL, NULL, LEV_OPT_CLOSE_ON_EXEC, 0, server->fd);

    if (listener && !evhttp_bind_listener(server->http, listener)) {
        evconnlistener_free(listener);
        listener = NULL;
    }
    evhttp_set_allowed_methods(server->http, UINT16_MAX); /* to refuse them in our own words */
    evhttp_set_gencb(server->http, on_request, server);
    return (listener && http_clients_open(&server->clients, events, server->http, listener)) ||
           FAIL_NO_MEMORY(error);
}

struct http_server *http_server_open(const struct http_params *params,
                                     const struct switch_paths *paths,
                                     const struct http_server *predecessor, struct error *error)
{
    struct http_server *server = calloc(1, sizeof(*server));

    if (!server) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    server->params = *params;
    server->endpoint = endpoint_make(&params->address, params->port);
    server->paths = paths;
    server->fd = -1;
    if (side_loop_open(&server->loop, "sluice-http", error) &&
        take_socket(server, predecessor, error) && set_up(server, error))
        return server;
    error_prepend(error, "[http]: ");
    http_server_close(server);
    return NULL;
}

void http_server_start(struct http_server *server)
{
    daemon_log("serving http://%s/", server->endpoint.text);
    side_loop_start(&server->loop);
}

void http_server_close(struct http_server *server)
{
    if (!server)
        return;
    side_loop_stop(&server->loop);
    inquiry_cancel(&server->inquiry);

    /* A request whose client has gone is freed only by an answer. */
    FOR_EACH_CLIENT(client, &server->clients)
    if (client->request)
        evhttp_send_reply(client->request, HTTP_SERVUNAVAIL, NULL, NULL);
    if (server->http)
        evhttp_free(server->http);
    http_clients_close(&server->clients);
    if (server->rest_timer)
        event_free(server->rest_timer);
    side_loop_close(&server->loop);
    if (server->fd >= 0)
        close(server->fd);
    free(server);
}
