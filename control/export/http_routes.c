#include "control/export/http_routes.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "control/export/metrics.h"
#include "control/view/build.h"
#include "control/view/print.h"

#define SHOW "/show/"

static const char *const paths[] = {[ROUTE_INDEX] = "/",
                                    [ROUTE_METRICS] = "/metrics",
                                    [ROUTE_STATUS] = "/status",
                                    [ROUTE_CONFIG] = "/show/config"};

struct route route_find(const char *path)
{
    for (enum route_kind kind = ROUTE_INDEX; kind < ROUTE_VIEW; kind++)
        if (strcmp(path, paths[kind]) == 0)
            return (struct route){kind, NULL};

    const struct view *view =
        strncmp(path, SHOW, strlen(SHOW)) == 0 ? view_find(path + strlen(SHOW)) : NULL;

    return (struct route){view ? ROUTE_VIEW : ROUTE_NONE, view};
}

json_t *route_request(struct route route)
{
    if (route.kind == ROUTE_METRICS || route.kind == ROUTE_STATUS)
        return json_pack("{s:s}", "request", route.kind == ROUTE_METRICS ? "metrics" : "status");
    return json_pack("{s:s, s:s}", "request", "show", "what",
                     route.view ? route.view->name : "config");
}

/* Takes `fields`. */
static bool write_object(json_t *fields, FILE *out, struct error *error)
{
    json_t *object = build_merge(BUILD_OBJECT(NUMBER("version", VIEW_JSON_VERSION)), fields);
    bool written = object ? view_print_json(object, out, error) : FAIL_NO_MEMORY(error);

    json_decref(object);
    return written;
}

static json_t *index_json(void)
{
    json_t *list = json_array();

    for (enum route_kind kind = ROUTE_METRICS; kind < ROUTE_VIEW; kind++)
        list = build_append(list, json_string(paths[kind]));
    for (size_t index = 0; view_at(index); index++)
        list = build_append(list, json_sprintf(SHOW "%s", view_at(index)->name));
    return BUILD_OBJECT(VALUE("paths", list));
}

static json_t *config_json(struct payload reply)
{
    char *text = strndup(reply.bytes, reply.length);
    json_t *json = text ? BUILD_OBJECT(TEXT("config", text)) : NULL;

    free(text);
    return json;
}

static bool write_view(const struct view *view, struct payload lines,
                       const atomic_bool *is_stopping, FILE *out, struct error *error)
{
    struct view_printer *printer = view_printer_create(view, VIEW_JSON, out, error);
    bool written = printer != NULL;

    while (written && lines.length) {
        const char *newline = memchr(lines.bytes, '\n', lines.length);
        size_t length = newline ? (size_t)(newline - lines.bytes) + 1 : lines.length;
        json_t *page = json_loadb(lines.bytes, length, 0, NULL);

        if (atomic_load(is_stopping))
            written = FAIL(error, STATUS_SYSTEM, "the server is stopping");
        else if (!page)
            written = FAIL(error, STATUS_SYSTEM, "the dataplane sent bad JSON");
        else
            written = view_printer_add(printer, page, error);
        json_decref(page);
        lines = (struct payload){lines.bytes + length, lines.length - length};
    }
    written = written && view_printer_finish(printer, error);
    view_printer_free(printer);
    return written;
}

bool route_write(struct route route, struct payload reply, const atomic_bool *is_stopping,
                 FILE *out, struct error *error)
{
    switch (route.kind) {
    case ROUTE_METRICS:
        metrics_write_health(reply.length != 0, out);
        return !reply.length || fwrite(reply.bytes, reply.length, 1, out) == 1 ||
               FAIL_NO_MEMORY(error);
    case ROUTE_STATUS:
        return write_object(build_merge(BUILD_OBJECT(NUMBER("control_pid", getpid())),
                                        json_loadb(reply.bytes, reply.length, 0, NULL)),
                            out, error);
    case ROUTE_CONFIG:
        return write_object(config_json(reply), out, error);
    case ROUTE_VIEW:
        return write_view(route.view, reply, is_stopping, out, error);
    default:
        return write_object(index_json(), out, error);
    }
}

static bool is_address(const char *host)
{
    size_t length = strlen(host);
    char inner[INET6_ADDRSTRLEN] = "";
    struct in6_addr ignored;

    if (length < 2 || host[0] != '[' || host[length - 1] != ']')
        return inet_pton(AF_INET, host, &ignored) == 1;
    if (length - 2 < sizeof(inner))
        memcpy(inner, host + 1, length - 2);
    return inet_pton(AF_INET6, inner, &ignored) == 1;
}

static size_t without_last_dot(const char *name, size_t length)
{
    return length - (length && name[length - 1] == '.');
}

static bool is_listed(const char *host, const char *list)
{
    static const char separators[] = ", \t";
    size_t host_length = without_last_dot(host, strlen(host));

    while (*(list += strspn(list, separators))) {
        size_t length = strcspn(list, separators);

        if (without_last_dot(list, length) == host_length &&
            strncasecmp(list, host, host_length) == 0)
            return true;
        list += length;
    }
    return false;
}

bool host_is_allowed(const char *host, const char *allowed)
{
    return !host || is_address(host) || is_listed(host, "localhost") || is_listed(host, allowed);
}
