/* swctl's side of a fabric that is held open. */
#pragma once

#include "control/protocol/call.h"

#define FOR_EVER UINT64_MAX

enum awaited {
    AWAIT_IDLE,   /* no run is under way, or about to start */
    AWAIT_REPORT, /* nor is one waiting for a manager */
};

/* Fails unless a fabric is served at the socket, which may be NULL for the default. */
bool served_find(struct switch_paths *paths, const char *socket, struct error *error);
bool served_await(const struct switch_paths *paths, enum awaited awaited, uint64_t patience_ms,
                  struct error *error);

/* Takes the request, and returns the answer's line of JSON. */
json_t *served_ask(const struct switch_paths *paths, json_t *request, struct error *error);

/* Takes the request, and the caller frees the result, which may be NULL. */
bool served_call(const struct switch_paths *paths, json_t *request, struct payload *result,
                 struct error *error);
