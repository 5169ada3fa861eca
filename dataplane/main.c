#include "control/protocol/daemon.h"
#include "dataplane/clock.h"
#include "dataplane/management_desk.h"
#include "dataplane/service.h"
#include "dataplane/trace_desk.h"

#define NS_PER_US 1000

static bool run(struct daemon *daemon, struct error *error)
{
    struct event_base *events = daemon_events(daemon);
    struct service service = {.dataplane = dataplane_create(events, error),
                              .instance = system_time_ns(CLOCK_REALTIME) / NS_PER_US};

    if (!service.dataplane)
        return false;
    service.injector = injector_create(service.dataplane, events);
    service.captures = capture_desk_create(service.dataplane, events);

    struct trace_desk traces = {.dataplane = service.dataplane};
    struct management_desk management = {service.dataplane, events,
                                         .socket_path = daemon_switch(daemon)->management};
    struct request_table served_requests = service_requests(&service);
    struct request_table requests = management_desk_requests(&management, &served_requests);
    bool served = service.injector && service.captures
                      ? daemon_serve(daemon, trace_desk_requests(&traces, &requests), error)
                      : FAIL_NO_MEMORY(error);

    trace_desk_clear(&traces);
    management_desk_clear(&management);
    capture_desk_free(service.captures);
    injector_free(service.injector);
    dataplane_destroy(service.dataplane);
    return served;
}

int main(int argc, char **argv)
{
    static const struct daemon_program program = {
        .role = DAEMON_DATAPLANE,
        .about = "Forwards the packets of one switch. It opens no device until sluice-control has\n"
                 "given it a configuration, and from then on forwards without it.\n",
        .run = run,
    };

    return daemon_main(&program, argc, argv);
}
