#include "tools/sim/serve/client.h"

#include <stdlib.h>
#include <string.h>

#include "control/config/text.h"
#include "control/protocol/process_lock.h"
#include "control/protocol/system_time.h"

#define HINT_AFTER_MS 2000
#define MAX_PAUSES 10 /* between two questions, which come less often as the wait goes on */

bool served_call(const struct switch_paths *paths, json_t *request, struct payload *result,
                 struct error *error)
{
    struct call call = {&paths->control, CONTROL_PATIENCE(paths), .request = request};

    return call_make(&call, result, error);
}

json_t *served_ask(const struct switch_paths *paths, json_t *request, struct error *error)
{
    struct payload text;

    if (!served_call(paths, request, &text, error))
        return NULL;

    json_t *answer = json_loadb(text.bytes, text.length, 0, NULL);

    free(text.bytes);
    if (!answer)
        error_format(error, STATUS_SYSTEM, "the fabric's answer is not JSON");
    return answer;
}

static bool read_jobs_state(const struct switch_paths *paths, char state[16], struct error *error)
{
    json_t *status = served_ask(paths, json_pack("{s:s}", "request", "status"), error);

    if (!status)
        return false;

    const char *jobs =
        json_string_value(json_object_get(json_object_get(status, "fabric"), "jobs"));

    (void)snprintf(state, 16, "%s", jobs ? jobs : "");
    json_decref(status);
    return *state || REFUSE(error,
                            "%s has a live switch, not a fabric; `swctl fabric serve FILE` with "
                            "another --socket holds one open",
                            paths->control.socket);
}

bool served_find(struct switch_paths *paths, const char *socket, struct error *error)
{
    if (!switch_paths_resolve(paths, socket, error))
        return false;

    enum process_state state = process_find(&paths->control).state;

    if (state == PROCESS_ABSENT || state == PROCESS_DEAD)
        return FAIL(error, STATUS_SYSTEM,
                    "no fabric is served at %s; `swctl fabric serve FILE` holds one open",
                    paths->control.socket);
    return read_jobs_state(paths, (char[16]){""}, error);
}

bool served_await(const struct switch_paths *paths, enum awaited awaited, uint64_t patience_ms,
                  struct error *error)
{
    static const char hint[] = "the jobs are waiting for a subnet manager to bring every plane "
                               "up, as `swctl ib exec -- opensm -o` does one";
    uint64_t start_ms = monotonic_ms();
    bool has_hinted = false;
    char state[16];

    for (unsigned asked = 0; read_jobs_state(paths, state, error); asked++) {
        bool needs_manager = strcmp(state, "waiting") == 0;
        uint64_t waited_ms = monotonic_ms() - start_ms;

        if (needs_manager ? awaited == AWAIT_IDLE
                          : strcmp(state, "starting") != 0 && strcmp(state, "running") != 0)
            return true;
        if (waited_ms >= patience_ms)
            return FAIL(error, STATUS_SYSTEM, "the time is up, and %s",
                        needs_manager ? hint : "the jobs have not ended");
        if (needs_manager && !has_hinted && waited_ms >= HINT_AFTER_MS) {
            fprintf(stderr, "swctl: %s\n", hint);
            has_hinted = true;
        }
        for (unsigned pause = 0; pause <= asked / MAX_PAUSES && pause < MAX_PAUSES; pause++)
            (void)pause_briefly();
    }
    return false;
}
