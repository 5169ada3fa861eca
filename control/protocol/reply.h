/* The answer to a request: an exit status, its explanation, warnings, and a payload. */
#pragma once

#include "control/config/config.h"
#include "control/protocol/message.h"

#define MAX_WARNINGS 64 /* so that a reply fits MAX_JSON_BYTES, whatever they hold */

/* What a request's handler adds to the answer. Starts as zeros. */
struct reply {
    struct payload payload;
    json_t *warnings;
    size_t warning_count; /* with those that were left out */
    bool stops_server;    /* once it has been sent */
};

struct warning_sink reply_warning_sink(struct reply *reply);

/* Adds `value` to the payload as a line of JSON, and releases it. NULL means no memory. */
bool reply_add_line(struct reply *reply, json_t *value, struct error *error);

bool reply_add_bytes(struct reply *reply, struct payload more, struct error *error);

/* Empties `reply` into `message`. `failure` is NULL for success. False if memory runs out. */
bool reply_pack(struct reply *reply, const struct error *failure, struct message *message);

/* Passes on a received reply's warnings, and fails as it says. `warnings` may be NULL. */
bool reply_unpack(const struct message *message, const struct warning_sink *warnings,
                  struct error *error);

/* `warnings` may be NULL. */
__attribute__((format(printf, 2, 3))) void warn_to(const struct warning_sink *warnings,
                                                   const char *format, ...);
