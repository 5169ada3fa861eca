#include <stdlib.h>
#include <string.h>

#include "control/subnet/manager/state.h"

#define TRIES 4

/* The top half of a transaction's number tells the clients of one node apart. */
#define TRANSACTION_MARK UINT64_C(0x534c534d)

bool requests_add(struct manager *manager, const struct request *request, struct error *error)
{
    struct requests *requests = &manager->requests;

    if (requests_have_room(requests))
        requests->first_waiting = requests->end_waiting = 0;
    if (requests->end_waiting == requests->capacity) {
        size_t capacity = 2 * requests->capacity + 64;
        struct request *waiting = reallocarray(requests->waiting, capacity, sizeof(*waiting));

        if (!waiting)
            return FAIL_NO_MEMORY(error);
        requests->waiting = waiting;
        requests->capacity = capacity;
    }
    requests->waiting[requests->end_waiting++] = *request;
    return true;
}

bool requests_hear(struct requests *requests, const struct mad *mad)
{
    if (be64toh(mad->header.tid) >> 32 != TRANSACTION_MARK)
        return false;
    for (unsigned index = 0; index < requests->flight_count; index++) {
        struct flight *flight = &requests->flights[index];

        if (flight->mad.header.tid != mad->header.tid ||
            flight->request.attribute != mad_attribute(mad))
            continue;
        flight->mad = *mad;
        flight->is_answered = true;
    }
    return true;
}

static void try(struct manager *manager, struct flight *flight)
{
    struct mad mad = flight->mad; /* which an answer may overwrite during the call */

    flight->tries++;
    flight->deadline_ps =
        flight->request.is_poll ? MANAGER_NEVER : manager->now_ps + manager->params->timeout_ps;
    manager->link.send(manager->link.context, &mad);
}

static void launch(struct manager *manager)
{
    struct requests *requests = &manager->requests;
    struct flight *flight = &requests->flights[requests->flight_count++];
    const struct request *request = &flight->request;
    struct umad_smp *smp = &flight->mad.smp;

    *flight = (struct flight){.request = requests->waiting[requests->first_waiting++]};
    flight->mad.dlid = flight->mad.slid = PERMISSIVE_LID;
    smp->base_version = smp->class_version = 1;
    smp->mgmt_class = UMAD_CLASS_SUBN_DIRECTED_ROUTE;
    smp->method = request->is_set ? UMAD_METHOD_SET : UMAD_METHOD_GET;
    smp->tid = htobe64(TRANSACTION_MARK << 32 | ++requests->sent);
    smp->attr_id = htobe16(request->attribute);
    smp->attr_mod = htobe32(request->modifier);
    smp->dr_slid = smp->dr_dlid = htobe16(PERMISSIVE_LID);
    memcpy(smp->data, request->data, sizeof(smp->data));
    if (request->node != NO_ITEM) {
        const struct map_node *node = &manager->map.nodes[request->node];

        smp->hop_cnt = node->hops;
        memcpy(smp->initial_path, node->path, node->hops + 1U);
    }
    if (request->exit_port)
        smp->initial_path[++smp->hop_cnt] = request->exit_port;
    manager->sweep.reads += !request->is_set;
    manager->sweep.writes += request->is_set;
    try(manager, flight);
}

/* Deals with the first flight that is answered or overdue, and says whether there was one. */
static bool land(struct manager *manager, bool *has_landed, struct error *error)
{
    struct requests *requests = &manager->requests;
    struct flight *flight = requests->flights, *end = flight + requests->flight_count;

    while (flight < end && !flight->is_answered && flight->deadline_ps > manager->now_ps)
        flight++;
    *has_landed = flight < end;
    if (!*has_landed)
        return true;
    if (!flight->is_answered && flight->tries < TRIES) {
        try(manager, flight);
        return true;
    }

    struct flight landed = *flight;
    bool is_good = landed.is_answered && !mad_status(&landed.mad);

    memmove(flight, flight + 1, (size_t)(end - flight - 1) * sizeof(*flight));
    requests->flight_count--;
    manager->sweep.failures += !is_good;
    return landed.request.take(manager, &landed.request, is_good ? landed.mad.smp.data : NULL,
                               error);
}

bool requests_run(struct manager *manager, struct error *error)
{
    struct requests *requests = &manager->requests;

    for (;;) {
        bool has_landed;

        if (!land(manager, &has_landed, error))
            return false;
        if (has_landed)
            continue;
        if (requests_have_room(requests) || requests->flight_count >= manager->link.window)
            return true;
        launch(manager);
    }
}

uint64_t requests_next_ps(const struct requests *requests)
{
    uint64_t next_ps = MANAGER_NEVER;

    for (unsigned index = 0; index < requests->flight_count; index++) {
        const struct flight *flight = &requests->flights[index];

        if (flight->is_answered)
            return 0;
        if (flight->deadline_ps < next_ps)
            next_ps = flight->deadline_ps;
    }
    return next_ps;
}

void requests_cancel(struct requests *requests)
{
    requests->first_waiting = requests->end_waiting = requests->flight_count = 0;
}
