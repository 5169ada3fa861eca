/* What sluice-dataplane answers on its socket, from its main thread. */
#pragma once

#include "control/protocol/request.h"
#include "dataplane/capture_desk.h"
#include "dataplane/injector.h"

struct service {
    struct dataplane *dataplane;
    struct injector *injector;
    struct capture_desk *captures;
    uint64_t instance;             /* tells this process's sequence numbers from another's */
    struct request_table requests; /* whose handlers need only the dataplane */
};

/* `service` must outlive the table. */
struct request_table service_requests(struct service *service);

bool service_need_running(const struct dataplane *dataplane, struct error *error);

/* The requests of service_watch.c. Each takes the service as its context. */
bool handle_wjh(void *context, const struct message *request, struct reply *reply,
                struct error *error);
bool handle_inject(void *context, const struct message *request, struct reply *reply,
                   struct error *error);
bool handle_capture_start(void *context, const struct message *request, struct reply *reply,
                          struct error *error);
bool handle_capture_read(void *context, const struct message *request, struct reply *reply,
                         struct error *error);
