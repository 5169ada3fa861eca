#include "control/export/http_clients.h"

#include <sys/socket.h>

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/listener.h>

#include "control/export/side_loop.h"
#include "control/protocol/system_time.h"

#define SWEEP_MS 50
#define ANSWER_MS 120000
#define GRACE_MS 250 /* before a client must give way to others */
#define MAX_UNSENT_BYTES ((size_t)256 << 20)

/* evhttp takes its callbacks back as it lets go; our reference keeps the rest. */
static bool is_closed(const struct http_client *client)
{
    bufferevent_event_cb on_event = NULL;

    bufferevent_getcb(client->stream, NULL, NULL, &on_event, NULL);
    return !on_event;
}

/* evhttp then finds the end of the stream, and clears up as it would for any. */
static void cut_off(struct http_client *client)
{
    (void)shutdown(bufferevent_getfd(client->stream), SHUT_RDWR); /* fails if it has gone */
    client->is_cut_off = true;
}

static bool holds_us_up(const struct http_client *client)
{
    return client->stream && !client->request && !client->is_cut_off;
}

/* Returns how many slots are free. */
static unsigned release_closed(struct http_clients *clients)
{
    unsigned free_count = 0;

    FOR_EACH_CLIENT(client, clients)
    {
        if (client->stream && !client->request && is_closed(client)) {
            bufferevent_decref(client->stream);
            *client = (struct http_client){0};
        }
        free_count += !client->stream;
    }
    return free_count;
}

/* When there is no room, those that have yet to ask go first, and then the slowest reader. */
static void cut_off_laggards(struct http_clients *clients, bool is_full)
{
    uint64_t now_ms = monotonic_ms();
    struct http_client *slowest = NULL;
    unsigned reader_count = 0;
    size_t unsent_bytes = 0;
    bool needs_room = is_full;

    FOR_EACH_CLIENT(client, clients)
    {
        if (!holds_us_up(client))
            continue;

        uint64_t asking_ms = is_full ? GRACE_MS : HTTP_REQUEST_S * 1000;

        if (now_ms - client->since_ms > (client->is_answered ? ANSWER_MS : asking_ms)) {
            cut_off(client);
            needs_room = false;
        } else if (client->is_answered) {
            unsent_bytes += evbuffer_get_length(bufferevent_get_output(client->stream));
            reader_count++;
            if (!slowest || client->since_ms < slowest->since_ms)
                slowest = client;
        }
    }
    if (slowest && now_ms - slowest->since_ms > GRACE_MS &&
        (needs_room || (reader_count > 1 && unsent_bytes > MAX_UNSENT_BYTES)))
        cut_off(slowest);
}

static void on_sweep(evutil_socket_t fd, short what, void *context)
{
    struct http_clients *clients = context;
    unsigned free_count = release_closed(clients);

    (void)fd, (void)what;
    cut_off_laggards(clients, free_count == 0);
    if ((free_count && evconnlistener_enable(clients->listener) != 0) ||
        free_count < MAX_HTTP_CLIENTS)
        timer_set_ms(clients->sweep_timer, SWEEP_MS);
}

static struct bufferevent *on_connection(struct event_base *events, void *context)
{
    struct http_clients *clients = context;
    struct bufferevent *stream = bufferevent_socket_new(events, -1, BEV_OPT_CLOSE_ON_FREE);

    /* Further ones wait in the kernel. */
    if (release_closed(clients) <= 1)
        (void)evconnlistener_disable(clients->listener);
    if (!evtimer_pending(clients->sweep_timer, NULL))
        timer_set_ms(clients->sweep_timer, SWEEP_MS);
    if (!stream)
        return NULL;
    bufferevent_setwatermark(stream, EV_READ, 0, (size_t)2 * MAX_HTTP_HEADER_BYTES);
    FOR_EACH_CLIENT(client, clients)
    {
        if (client->stream)
            continue;
        bufferevent_incref(stream);
        *client = (struct http_client){.stream = stream, .since_ms = monotonic_ms()};
        break;
    }
    return stream;
}

bool http_clients_open(struct http_clients *clients, struct event_base *events, struct evhttp *http,
                       struct evconnlistener *listener)
{
    clients->listener = listener;
    clients->sweep_timer = evtimer_new(events, on_sweep, clients);
    evhttp_set_bevcb(http, on_connection, clients);
    evhttp_set_max_headers_size(http, MAX_HTTP_HEADER_BYTES);
    evhttp_set_max_body_size(http, MAX_HTTP_HEADER_BYTES);
    evhttp_set_timeout(http, HTTP_REQUEST_S);
    return clients->sweep_timer != NULL;
}

void http_clients_close(struct http_clients *clients)
{
    FOR_EACH_CLIENT(client, clients)
    if (client->stream)
        bufferevent_decref(client->stream);
    if (clients->sweep_timer)
        event_free(clients->sweep_timer);
}

struct http_client *http_client_of(struct http_clients *clients, struct evhttp_request *request)
{
    struct bufferevent *stream =
        evhttp_connection_get_bufferevent(evhttp_request_get_connection(request));

    FOR_EACH_CLIENT(client, clients)
    if (client->stream == stream)
        return client;
    return NULL;
}
