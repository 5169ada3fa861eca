/* For the functions that check params. Each needs an `error` in scope. */
#pragma once

#include <inttypes.h>

#include "pipeline/params.h"

static inline bool in_range(uint64_t value, uint64_t least, uint64_t most, const char *name,
                            struct error *error)
{
    return (value >= least && value <= most) ||
           FAIL(error, STATUS_BAD_INPUT,
                "%s is %" PRIu64 ", and must be from %" PRIu64 " to %" PRIu64, name, value, least,
                most);
}

static inline bool holds(bool condition, const char *rule, struct error *error)
{
    return condition || FAIL(error, STATUS_BAD_INPUT, "it must hold that %s", rule);
}

/* Such a name becomes a key in JSON, which must be sound text. */
static inline bool is_plain_name(const char *name, size_t room_bytes)
{
    size_t length = 0;

    while (length < room_bytes && name[length] >= ' ' && name[length] <= '~')
        length++;
    return length && length < room_bytes && !name[length];
}

#define RANGE(value, least, most) in_range(value, least, most, #value, error)
#define AT_MOST(value, most) in_range(value, 0, most, #value, error)
#define HOLDS(condition) holds(condition, #condition, error)

static inline bool check_watch(const struct watch_params *watch, struct error *error)
{
    return AT_MOST(watch->congestion_bytes, MAX_BUFFER_BYTES) &&
           AT_MOST(watch->latency_ps, MAX_DURATION_PS);
}
