/* The requests of `swctl wjh`, `inject` and `capture`. */
#include "control/config/text.h"
#include "control/config/units.h"
#include "control/view/build.h"
#include "dataplane/service.h"
#include "dataplane/team.h"

static bool is(const char *word, const char *expected)
{
    return strcmp(word, expected) == 0;
}

/* Without a snapshot, so that a follower never stops a worker. */
static json_t *light_head(struct dataplane *dataplane)
{
    team_collect_events(dataplane_team(dataplane));
    return BUILD_OBJECT(NUMBER("version", VIEW_JSON_VERSION),
                        TEXT("mode", mode_name(dataplane_params(dataplane)->global.mode)));
}

static json_t *full_head(struct dataplane *dataplane, struct error *error)
{
    struct snapshot *snapshot = dataplane_snapshot(dataplane, 0, error);

    if (!snapshot)
        return NULL;

    json_t *head = wjh_head_json(team_log(dataplane_team(dataplane)), snapshot);

    snapshot_free(snapshot);
    return head;
}

bool handle_wjh(void *context, const struct message *request, struct reply *reply,
                struct error *error)
{
    const struct service *service = context;
    const char *what = request_field(request, "what"), *after = request_field(request, "after");
    uint64_t sequence = is(after, "now") ? UINT64_MAX : 0;

    if (!is(what, "raw") && !is(what, "since") && !is(what, "aggregate") && !is(what, "l1"))
        return REFUSE(error, "'%s' is not raw, since, aggregate or l1", EXCERPT(what));
    if (after[0] && !sequence && !integer_parse(after, &sequence, error))
        return REFUSE(error, "after is '%s', and must be a sequence number, now, or empty",
                      EXCERPT(after));
    if (!service_need_running(service->dataplane, error))
        return false;

    const struct wjh_log *log = team_log(dataplane_team(service->dataplane));

    if (!after[0])
        sequence = wjh_log_cleared_sequence(log);

    json_t *page =
        is(what, "since") ? light_head(service->dataplane) : full_head(service->dataplane, error);

    page = build_set(page, "instance", json_integer((json_int_t)service->instance));
    if (is(what, "aggregate"))
        page = build_set(page, "aggregates", wjh_aggregates_json(log));
    else if (!is(what, "l1"))
        page = build_merge(page, wjh_events_json(log, sequence));
    return reply_add_line(reply, page, error);
}

bool handle_inject(void *context, const struct message *request, struct reply *reply,
                   struct error *error)
{
    const struct service *service = context;
    const char *action = request_field(request, "action"), *words = request_field(request, "words");

    if (!is(action, "add") && !is(action, "clear") && !is(action, "list"))
        return REFUSE(error, "the action is '%s', and must be add, clear or list", EXCERPT(action));
    if (!service_need_running(service->dataplane, error) ||
        (is(action, "add") && !injector_add(service->injector, words, error)) ||
        (is(action, "clear") && !injector_clear(service->injector, words, error)))
        return false;
    return reply_add_line(reply,
                          BUILD_OBJECT(NUMBER("version", VIEW_JSON_VERSION),
                                       VALUE("faults", injector_json(service->injector))),
                          error);
}

bool handle_capture_start(void *context, const struct message *request, struct reply *reply,
                          struct error *error)
{
    const struct service *service = context;

    return service_need_running(service->dataplane, error) &&
           capture_desk_start(service->captures, request, reply, error);
}

bool handle_capture_read(void *context, const struct message *request, struct reply *reply,
                         struct error *error)
{
    return capture_desk_read(((const struct service *)context)->captures, request, reply, error);
}
