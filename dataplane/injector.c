#include "dataplane/injector.h"

#include <stdlib.h>

#include <event2/event.h>

#include "control/config/text.h"
#include "control/config/units.h"
#include "control/view/build.h"
#include "dataplane/team.h"

/* What a timer of the main thread can keep to. */
#define SHORTEST_PHASE_PS PS_PER_MS
#define US_PER_S 1000000

struct injector {
    struct dataplane *dataplane;
    struct event *timer;

    /*
     * The moment whose faults are in force. It goes from one change to the next, so that a timer
     * that is late skips none.
     */
    uint64_t time_ps;
    uint64_t last_id;
    size_t count;
    struct fault faults[MAX_LIVE_FAULTS]; /* each of one port */
    uint64_t ids[MAX_LIVE_FAULTS];
};

static void remove_at(struct injector *injector, size_t index)
{
    size_t after = --injector->count - index;

    memmove(&injector->faults[index], &injector->faults[index + 1], after * sizeof(struct fault));
    memmove(&injector->ids[index], &injector->ids[index + 1], after * sizeof(uint64_t));
}

static bool is_link_down(const struct fault *fault)
{
    return fault->kind == FAULT_LINK_DOWN || fault->kind == FAULT_LINK_FLAP;
}

static void remove_what_link_up_ends(struct injector *injector, size_t up_index)
{
    const struct fault up = injector->faults[up_index];

    for (size_t index = injector->count; index-- > 0;) {
        const struct fault *down = &injector->faults[index];

        if (is_link_down(down) && time_before(down->at_ps, up.at_ps) &&
            strcmp(down->ports, up.ports) == 0)
            remove_at(injector, index);
    }
}

static void remove_finished(struct injector *injector)
{
    for (size_t index = 0; index < injector->count;) {
        struct fault *fault = &injector->faults[index];
        size_t count_before = injector->count;

        if (!fault_is_over(fault, injector->time_ps)) {
            if (!fault->for_ps) /* or its beginning would in time wrap into the future */
                time_keep_near(&fault->at_ps, injector->time_ps);
            index++;
            continue;
        }
        if (fault->kind == FAULT_LINK_UP)
            remove_what_link_up_ends(injector, index);
        if (injector->count == count_before)
            remove_at(injector, index);
        index = 0;
    }
}

static void put_in_force(struct injector *injector)
{
    uint64_t now_ps = dataplane_now_ps(injector->dataplane), next_ps = now_ps + PS_PER_DAY;
    uint64_t change_ps;

    remove_finished(injector);
    dataplane_set_faults(injector->dataplane,
                         (struct fault_list){injector->faults, injector->count, injector->time_ps});
    if (faults_next_change(injector->faults, injector->count, injector->time_ps, &change_ps))
        next_ps = time_earlier(next_ps, change_ps);

    uint64_t wait_us = (time_later(next_ps, now_ps) - now_ps + PS_PER_US - 1) / PS_PER_US;

    /* It fails only for want of memory the first time, which injector_create has been through. */
    (void)event_add(injector->timer,
                    &(struct timeval){(time_t)(wait_us / US_PER_S), (long)(wait_us % US_PER_S)});
}

static void step(struct injector *injector)
{
    uint64_t now_ps = dataplane_now_ps(injector->dataplane), change_ps;

    if (faults_next_change(injector->faults, injector->count, injector->time_ps, &change_ps))
        now_ps = time_earlier(now_ps, change_ps);
    injector->time_ps = now_ps;
    put_in_force(injector);
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
    struct injector *injector = context;

    (void)fd;
    (void)what;
    if (injector->count)
        step(injector);
}

struct injector *injector_create(struct dataplane *dataplane, struct event_base *events)
{
    struct injector *injector = calloc(1, sizeof(*injector));

    if (!injector)
        return NULL;
    injector->dataplane = dataplane;
    injector->timer = evtimer_new(events, on_timer, injector);
    if (injector->timer && event_add(injector->timer, &(struct timeval){.tv_sec = 1}) == 0)
        return injector;
    injector_free(injector);
    return NULL;
}

void injector_free(struct injector *injector)
{
    if (injector && injector->timer)
        event_free(injector->timer);
    free(injector);
}

size_t injector_count(const struct injector *injector)
{
    return injector->count;
}

static bool check_phases(const struct fault *fault, struct error *error)
{
    if ((fault->for_ps && fault->for_ps < SHORTEST_PHASE_PS) ||
        (fault->every_ps && fault->every_ps - fault->for_ps < SHORTEST_PHASE_PS))
        return REFUSE(error, "on a live switch, a fault and the gap before it comes again each "
                             "last at least 1ms; a replay can time them more finely");
    return true;
}

bool injector_add(struct injector *injector, const char *text, struct error *error)
{
    const struct switch_params *params = dataplane_params(injector->dataplane);
    uint64_t now_ps = dataplane_now_ps(injector->dataplane);
    size_t count = injector->count;
    struct fault fault;

    if (!fault_parse(&fault, text, error) || !fault_check(&fault, params, error) ||
        !check_phases(&fault, error))
        return false;
    fault.at_ps += now_ps;
    for (uint32_t port = 0; port < params->port_count; port++) {
        if (!port_list_has(fault.ports, params->ports[port].name))
            continue;
        if (count == MAX_LIVE_FAULTS)
            return REFUSE(error,
                          "a switch takes %d faults, counted for each port; `swctl inject clear` "
                          "ends them",
                          MAX_LIVE_FAULTS);
        injector->faults[count] = fault;
        memcpy(injector->faults[count].ports, params->ports[port].name, NAME_BYTES);
        injector->ids[count++] = injector->last_id + 1;
    }
    if (!injector->count)
        injector->time_ps = now_ps;
    injector->last_id++;
    injector->count = count;
    step(injector);
    return true;
}

bool injector_clear(struct injector *injector, const char *which, struct error *error)
{
    size_t count_before = injector->count;
    bool by_id = is_digit(which[0]);
    uint64_t id = 0;

    if (by_id && !integer_parse(which, &id, error))
        return REFUSE(error, "'%s' is neither a fault's number nor a port", EXCERPT(which));
    for (size_t index = injector->count; index-- > 0;)
        if (by_id ? injector->ids[index] == id
                  : port_list_has(which, injector->faults[index].ports))
            remove_at(injector, index);
    if (injector->count != count_before) {
        put_in_force(injector);
        return true;
    }
    if (by_id)
        return REFUSE(error, "there is no fault %s; `swctl inject` lists them", EXCERPT(which));
    return port_list_check_in(which, dataplane_params(injector->dataplane), error);
}

static json_t *ns_until(uint64_t moment_ps, uint64_t now_ps)
{
    return json_integer((json_int_t)((time_later(moment_ps, now_ps) - now_ps) / PS_PER_NS));
}

json_t *injector_json(const struct injector *injector)
{
    uint64_t now_ps = dataplane_now_ps(injector->dataplane);
    json_t *faults = json_array();

    for (size_t index = 0; index < injector->count; index++) {
        const struct fault *fault = &injector->faults[index];
        uint64_t end_ps = fault->at_ps + fault_span_ps(fault);

        faults = build_append(
            faults, BUILD_OBJECT(
                        NUMBER("id", injector->ids[index]),
                        TEXT("kind", fault_kind_name(fault->kind)), TEXT("port", fault->ports),
                        FLAG("active", fault_is_active(fault, injector->time_ps)),
                        VALUE("starts_in_ns", ns_until(fault->at_ps, now_ps)),
                        VALUE("ends_in_ns", fault->for_ps ? ns_until(end_ps, now_ps) : json_null()),
                        TEXT("text", fault->text)));
    }
    return faults;
}
