/* Asks the running switch for a trace. */
#include <stdlib.h>
#include <time.h>

#include "control/config/values.h"
#include "control/protocol/client.h"
#include "tools/sim/gen/builder.h"
#include "tools/sim/interrupt.h"
#include "tools/sim/trace/request.h"

#define POLL_GAP_PS (20 * PS_PER_MS)
#define NUMBER_TEXT(number) integer_format(number, (char[UNIT_TEXT_BYTES]){""})

static bool keep_page(void *kept, const json_t *page, struct error *error)
{
    json_decref(*(json_t **)kept);
    *(json_t **)kept = json_deep_copy(page);
    return *(json_t **)kept || FAIL_NO_MEMORY(error);
}

/* Takes the request, and returns the answer. */
static json_t *ask(const struct switch_paths *paths, json_t *request, struct payload payload,
                   struct error *error)
{
    json_t *answer = NULL;

    if (client_ask(paths, request, payload, NULL, &(struct page_sink){keep_page, &answer}, error) &&
        (answer || FAIL(error, STATUS_SYSTEM, "the switch gave no trace")))
        return answer;
    json_decref(answer);
    return NULL;
}

static json_t *trace_described(const struct trace_request *request,
                               const struct switch_paths *paths, struct error *error)
{
    json_t *about =
        ask(paths, json_pack("{s:s}", "request", "trace_switch"), (struct payload){0}, error);
    const char *mode, *mac_text;
    struct built *built = NULL;
    json_t *trace = NULL;
    struct mac mac;

    if (about &&
        (json_unpack(about, "{s:s, s:s}", "mode", &mode, "mac", &mac_text) == 0 ||
         FAIL(error, STATUS_SYSTEM, "the switch did not give its mode and MAC")) &&
        mac_parse_any(mac_text, &mac, error))
        built = trace_build(request, &mac, strcmp(mode, "infiniband") == 0, error);
    if (built)
        trace = ask(
            paths,
            json_pack("{s:s, s:o}", "request", "trace_frame", "port", message_text(request->port)),
            (struct payload){(char *)built->frame, built->bytes}, error);
    free(built);
    json_decref(about);
    return trace;
}

static json_t *trace_real(const struct trace_request *request, const struct switch_paths *paths,
                          struct error *error)
{
    json_t *answer = ask(
        paths,
        json_pack("{s:s, s:o, s:o, s:s, s:s}", "request", "trace_start", "port",
                  message_text(request->port), "filter", message_text(request->filter), "packet",
                  NUMBER_TEXT(request->packet), "timeout_ps", NUMBER_TEXT(request->timeout_ps)),
        (struct payload){0}, error);
    uint64_t number = (uint64_t)json_integer_value(json_object_get(answer, "trace"));

    for (uint64_t waited_ps = POLL_GAP_PS; answer && !json_is_true(json_object_get(answer, "over"));
         waited_ps += POLL_GAP_PS) {
        struct error interruption;

        nanosleep(&(struct timespec){.tv_nsec = POLL_GAP_PS / PS_PER_NS}, NULL);

        bool stops = waited_ps >= request->timeout_ps || !interrupt_check(&interruption);

        json_decref(answer);
        answer = ask(paths,
                     json_pack("{s:s, s:s, s:s}", "request", "trace_read", "trace",
                               NUMBER_TEXT(number), "action", stops ? "stop" : "read"),
                     (struct payload){0}, error);
    }
    return answer;
}

json_t *trace_in_running_switch(const struct trace_request *request, struct error *error)
{
    struct switch_paths paths;

    if (!switch_paths_resolve(&paths, request->socket, error) || !interrupt_catch(error))
        return NULL;
    return request->words ? trace_described(request, &paths, error)
                          : trace_real(request, &paths, error);
}
