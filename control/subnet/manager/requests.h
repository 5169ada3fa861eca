/* A manager's requests by directed route: their order, their window and their retries. */
#pragma once

#include "control/subnet/manager/manager.h"
#include "control/subnet/manager/map.h"

struct request;

/* `data` is NULL if the request was refused, or never answered. False is for want of memory. */
typedef bool answer_taker(struct manager *manager, const struct request *request,
                          const uint8_t *data, struct error *error);

struct request {
    answer_taker *take;
    uint32_t node;     /* in the map; NO_ITEM for the manager's own, before it is there */
    uint8_t port;      /* an index into the node's ports, for `take` */
    uint8_t exit_port; /* if not 0, it is for the node beyond this port */
    bool is_set;
    bool is_poll; /* which is tried once, and waited for until it is cancelled */
    uint16_t attribute;
    uint32_t modifier;
    digest_t *digest; /* for `take` */
    uint8_t data[SMP_DATA_BYTES];
};

struct flight {
    struct request request;
    struct mad mad; /* and then its answer */
    uint64_t deadline_ps;
    uint8_t tries;
    bool is_answered;
};

struct requests {
    struct request *waiting; /* those from `first_waiting` on */
    size_t first_waiting;
    size_t end_waiting;
    size_t capacity;
    struct flight flights[MAX_MANAGER_WINDOW]; /* in order of sending */
    unsigned flight_count;
    uint32_t sent;
};

bool requests_add(struct manager *manager, const struct request *request, struct error *error);

/* Whether it answers a request of this manager's, even one that is no longer waited for. */
bool requests_hear(struct requests *requests, const struct mad *mad);

/* Sends, retries, and hands over answers, until it has to wait or none is left. */
bool requests_run(struct manager *manager, struct error *error);

/* When requests_run next has something to do, or MANAGER_NEVER. */
uint64_t requests_next_ps(const struct requests *requests);

void requests_cancel(struct requests *requests);

static inline bool requests_have_room(const struct requests *requests)
{
    return requests->first_waiting == requests->end_waiting;
}

static inline bool requests_are_done(const struct requests *requests)
{
    return requests_have_room(requests) && !requests->flight_count;
}
