/* The kinds of request that a server knows, and the checks that all of them share. */
#pragma once

#include "control/protocol/reply.h"

#define MAX_REQUEST_FIELDS 6

struct request_kind {
    const char *name;
    bool (*handle)(void *context, const struct message *request, struct reply *reply,
                   struct error *error);
    const char *fields[MAX_REQUEST_FIELDS]; /* each a string that must be there */
    bool takes_payload;
};

struct request_table {
    const struct request_kind
        *kinds; /* the last has no name; its `handle`, if any, takes all others */
    void *context;
    const struct request_table *more; /* with another context; may be NULL */
};

/* Checks the request against its kind and calls the handler. Every table answers "ping". */
bool request_dispatch(const struct request_table *table, const struct message *request,
                      struct reply *reply, struct error *error);

/* One of the fields of the request's kind. */
const char *request_field(const struct message *request, const char *name);
