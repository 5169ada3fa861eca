#include "control/protocol/request.h"

#include <string.h>

static const struct request_kind ping = {.name = "ping"};

const char *request_field(const struct message *request, const char *name)
{
    return json_string_value(json_object_get(request->json, name));
}

/* Moves `*table` on to the one that has it. */
static const struct request_kind *find_kind(const struct request_table **table, const char *name,
                                            struct error *error)
{
    const struct request_table *first = *table;
    const struct request_kind *last = first->kinds;

    while (last->name)
        last++;
    if (name && strcmp(name, ping.name) == 0)
        return &ping;
    for (; *table; *table = (*table)->more)
        for (const struct request_kind *kind = (*table)->kinds; name && kind->name; kind++)
            if (strcmp(kind->name, name) == 0)
                return kind;

    *table = first;
    if (name && last->handle)
        return last;
    if (name)
        error_format(error, STATUS_BAD_INPUT, "unknown request '%.100s'", name);
    else
        error_format(error, STATUS_BAD_INPUT, "the string field 'request' is missing");
    error_append(error, "; the requests are %s", ping.name);
    for (; first; first = first->more)
        for (const struct request_kind *kind = first->kinds; kind->name; kind++)
            error_append(error, ", %s", kind->name);
    return NULL;
}

static bool has_field(const struct request_kind *kind, const char *name)
{
    for (unsigned i = 0; i < MAX_REQUEST_FIELDS && kind->fields[i]; i++)
        if (strcmp(kind->fields[i], name) == 0)
            return true;
    return strcmp(name, "request") == 0;
}

static bool check_request(const struct request_kind *kind, const struct message *request,
                          struct error *error)
{
    const char *name;
    json_t *value;

    for (unsigned i = 0; i < MAX_REQUEST_FIELDS && kind->fields[i]; i++)
        if (!request_field(request, kind->fields[i]))
            return FAIL(error, STATUS_BAD_INPUT, "the request '%s' needs the string field '%s'",
                        kind->name, kind->fields[i]);
    json_object_foreach (request->json, name, value)
        if (!has_field(kind, name))
            return FAIL(error, STATUS_BAD_INPUT, "the request '%s' has no field '%.100s'",
                        kind->name, name);
    if (request->payload.length && !kind->takes_payload)
        return FAIL(error, STATUS_BAD_INPUT, "the request '%s' takes no payload", kind->name);
    return true;
}

bool request_dispatch(const struct request_table *table, const struct message *request,
                      struct reply *reply, struct error *error)
{
    const struct request_kind *kind = find_kind(&table, request_field(request, "request"), error);

    return kind && (!kind->name || check_request(kind, request, error)) &&
           (!kind->handle || kind->handle(table->context, request, reply, error));
}
