#include "control/export/exporters.h"

#include <stdlib.h>

#include <event2/event.h>

#include "control/export/http_server.h"
#include "control/export/sflow_agent.h"
#include "control/export/side_loop.h"
#include "control/protocol/daemon.h"

#define RETRY_MS 1000

/* Each is NULL while it is off, or has yet to be resumed. */
struct pair {
    struct http_params http;
    struct http_server *server;
    struct sflow_params sflow;
    struct sflow_agent *agent;
};

struct exporters {
    const struct switch_paths *paths;
    struct pair now;
    struct pair next; /* has only those that are new */
    struct event *retry_timer;
    struct error last_failure; /* which is logged only once */
};

static bool http_equal(const struct http_params *a, const struct http_params *b)
{
    return a->port == b->port && ip_equal(&a->address, &b->address) &&
           strcmp(a->hosts, b->hosts) == 0;
}

static bool sflow_equal(const struct sflow_params *a, const struct sflow_params *b)
{
    return a->port == b->port && ip_equal(&a->collector, &b->collector) &&
           ip_equal(&a->agent, &b->agent) && a->sends_drops == b->sends_drops &&
           a->sample_rate == b->sample_rate && a->counter_interval_s == b->counter_interval_s;
}

static void start_missing(struct exporters *exporters)
{
    struct pair *now = &exporters->now;
    struct error error = {0};

    if (now->http.port && !now->server) {
        now->server = http_server_open(&now->http, exporters->paths, NULL, &error);
        if (now->server)
            http_server_start(now->server);
    }
    if (now->sflow.port && !now->agent) {
        now->agent = sflow_agent_open(&now->sflow, exporters->paths, &error);
        if (now->agent)
            sflow_agent_start(now->agent);
    }
    if (error.status != STATUS_OK) {
        if (strcmp(error.message, exporters->last_failure.message) != 0)
            daemon_log("%s; trying again each second", error.message);
        timer_set_ms(exporters->retry_timer, RETRY_MS);
    }
    exporters->last_failure = error;
}

static void on_retry(evutil_socket_t fd, short what, void *exporters)
{
    (void)fd, (void)what;
    start_missing(exporters);
}

struct exporters *exporters_open(const struct switch_paths *paths, struct event_base *events,
                                 struct error *error)
{
    struct exporters *exporters = calloc(1, sizeof(*exporters));

    if (exporters) {
        exporters->paths = paths;
        exporters->retry_timer = evtimer_new(events, on_retry, exporters);
        if (exporters->retry_timer)
            return exporters;
    }
    free(exporters);
    (void)FAIL_NO_MEMORY(error);
    return NULL;
}

static void close_pair(struct pair *pair)
{
    http_server_close(pair->server);
    sflow_agent_close(pair->agent);
    *pair = (struct pair){0};
}

void exporters_close(struct exporters *exporters)
{
    if (!exporters)
        return;
    close_pair(&exporters->next);
    close_pair(&exporters->now);
    event_free(exporters->retry_timer);
    free(exporters);
}

bool exporters_prepare(struct exporters *exporters, const struct http_params *http,
                       const struct sflow_params *sflow, struct error *error)
{
    const struct pair *now = &exporters->now;
    struct pair *next = &exporters->next;

    *next = (struct pair){.http = *http, .sflow = *sflow};
    if (http->port && !http_equal(http, &now->http)) {
        next->server = http_server_open(http, exporters->paths, now->server, error);
        if (!next->server)
            return false;
    }
    if (!sflow->port || sflow_equal(sflow, &now->sflow))
        return true;
    next->agent = sflow_agent_open(sflow, exporters->paths, error);
    return next->agent != NULL;
}

void exporters_commit(struct exporters *exporters)
{
    struct pair *now = &exporters->now;
    struct pair *next = &exporters->next;

    if (!http_equal(&next->http, &now->http)) {
        http_server_close(now->server);
        now->http = next->http;
        now->server = next->server;
        if (now->server)
            http_server_start(now->server);
    }
    if (!sflow_equal(&next->sflow, &now->sflow)) {
        sflow_agent_close(now->agent);
        now->sflow = next->sflow;
        now->agent = next->agent;
        if (now->agent)
            sflow_agent_start(now->agent);
    }
    *next = (struct pair){0};
}

void exporters_abandon(struct exporters *exporters)
{
    close_pair(&exporters->next);
}

void exporters_resume(struct exporters *exporters, const struct http_params *http,
                      const struct sflow_params *sflow)
{
    close_pair(&exporters->now);
    exporters->now = (struct pair){.http = *http, .sflow = *sflow};
    start_missing(exporters);
}
