#include "control/protocol/params_codec.h"

#include <inttypes.h>
#include <stdlib.h>

#define BUILD_BYTES 64

/* The build computes the digest from the headers that define the structures. */
static const char this_build[BUILD_BYTES] = SLUICE_VERSION "+" PARAMS_DIGEST;
_Static_assert(sizeof(SLUICE_VERSION "+" PARAMS_DIGEST) <= BUILD_BYTES, "the name fits whole");

/* Each array's elements follow it, in the order of the counts. */
struct preamble {
    char build[BUILD_BYTES];
#define X(type, array, count) uint32_t count;
    SWITCH_PARAMS_ARRAYS(X)
#undef X
    struct global_params global;
    struct live_params live;
};

static uint64_t encoded_bytes(const struct preamble *preamble)
{
    uint64_t bytes = sizeof(*preamble);

#define X(type, array, count) bytes += (uint64_t)preamble->count * sizeof(type);
    SWITCH_PARAMS_ARRAYS(X)
#undef X
    return bytes;
}

static char *put(char *next, const void *array, size_t bytes)
{
    return bytes ? mempcpy(next, array, bytes) : next;
}

bool params_encode(const struct switch_params *params, const struct live_params *live,
                   struct payload *encoded, struct error *error)
{
    struct preamble preamble = {.global = params->global, .live = *live};

    memcpy(preamble.build, this_build, BUILD_BYTES);
#define X(type, array, count) preamble.count = params->count;
    SWITCH_PARAMS_ARRAYS(X)
#undef X

    uint64_t bytes = encoded_bytes(&preamble);

    if (bytes > MAX_MESSAGE_PAYLOAD_BYTES)
        return FAIL(error, STATUS_BAD_INPUT,
                    "the configuration compiles to %" PRIu64 " bytes; the limit is %zu", bytes,
                    MAX_MESSAGE_PAYLOAD_BYTES);
    *encoded = (struct payload){malloc(bytes), bytes};
    if (!encoded->bytes)
        return FAIL_NO_MEMORY(error);

    char *next = put(encoded->bytes, &preamble, sizeof(preamble));

#define X(type, array, count) next = put(next, params->array, params->count * sizeof(type));
    SWITCH_PARAMS_ARRAYS(X)
#undef X
    (void)next;
    return true;
}

static bool check_live(const struct live_params *live, uint32_t port_count, struct error *error)
{
    if (port_count > MAX_LIVE_PORTS)
        return FAIL(error, STATUS_BAD_INPUT, "the change has %u ports; the limit is %d", port_count,
                    MAX_LIVE_PORTS);
    if (live->cpu_count > MAX_WORKERS)
        return FAIL(error, STATUS_BAD_INPUT, "the change has %u CPUs; the limit is %d",
                    live->cpu_count, MAX_WORKERS);
    for (unsigned port = 0; port < MAX_LIVE_PORTS; port++)
        if (!memchr(live->devices[port].target, '\0', DEVICE_TARGET_BYTES))
            return FAIL(error, STATUS_BAD_INPUT, "the name of the change's device %u has no end",
                        port);
    return true;
}

static bool read_preamble(struct payload encoded, struct preamble *preamble, struct error *error)
{
    if (encoded.length >= BUILD_BYTES && memcmp(encoded.bytes, this_build, BUILD_BYTES) != 0)
        return FAIL(error, STATUS_SYSTEM,
                    "the dataplane is build %s, and the change comes from build %.*s; "
                    "`swctl down` and `swctl up` start both processes from one build",
                    this_build, BUILD_BYTES, encoded.bytes);
    if (encoded.length < sizeof(*preamble))
        return FAIL(error, STATUS_BAD_INPUT, "the change has %zu bytes, and needs at least %zu",
                    encoded.length, sizeof(*preamble));
    memcpy(preamble, encoded.bytes, sizeof(*preamble));
    if (encoded.length != encoded_bytes(preamble))
        return FAIL(error, STATUS_BAD_INPUT,
                    "the change has %zu bytes, and its counts add up to %" PRIu64, encoded.length,
                    encoded_bytes(preamble));
    return check_live(&preamble->live, preamble->port_count, error);
}

/* Never NULL for an empty array, so that NULL means that memory ran out. */
static void *take(const char **next, size_t bytes)
{
    void *array = malloc(bytes ? bytes : 1);

    if (array)
        memcpy(array, *next, bytes);
    *next += bytes;
    return array;
}

struct switch_params *params_decode(struct payload encoded, struct live_params *live,
                                    struct error *error)
{
    struct preamble preamble;

    if (!read_preamble(encoded, &preamble, error))
        return NULL;

    struct switch_params *params = calloc(1, sizeof(*params));
    const char *next = encoded.bytes + sizeof(preamble);
    bool is_whole = params != NULL;

#define X(type, array, count)                                      \
    if (is_whole) {                                                \
        params->count = preamble.count;                            \
        params->array = take(&next, params->count * sizeof(type)); \
        is_whole = params->array != NULL;                          \
    }
    SWITCH_PARAMS_ARRAYS(X)
#undef X
    if (!is_whole) {
        switch_params_free(params);
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    params->global = preamble.global;
    *live = preamble.live;
    return params;
}
