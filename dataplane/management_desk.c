#include "dataplane/management_desk.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include <event2/event.h>

#include "control/protocol/files.h"
#include "control/protocol/management.h"
#include "dataplane/service.h"
#include "dataplane/team.h"

#define BATCH_RECORDS 32

struct batch {
    struct dataplane *dataplane;
    unsigned count;
    struct management_record records[BATCH_RECORDS];
};

static void send_batch(void *context)
{
    const struct batch *batch = context;
    const struct switch_params *params = dataplane_params(batch->dataplane);

    for (const struct management_record *record = batch->records;
         record < batch->records + batch->count; record++)
        if (record->has_packet && record->port < params->port_count)
            pipeline_send_management(
                team_pipeline_of(dataplane_team(batch->dataplane), record->port), record->port,
                record->packet, sizeof(record->packet));
}

void management_desk_clear(struct management_desk *desk)
{
    if (!desk->reader)
        return;

    int fd = event_get_fd(desk->reader);

    team_set_management_socket(dataplane_team(desk->dataplane), -1);
    event_free(desk->reader);
    desk->reader = NULL;
    close(fd);
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    struct management_desk *desk = context;
    struct batch batch = {.dataplane = desk->dataplane};
    ssize_t bytes = 0;

    (void)what;
    for (; batch.count < BATCH_RECORDS; batch.count++) {
        bytes = recv(fd, &batch.records[batch.count], sizeof(*batch.records), 0);
        if (bytes != sizeof(*batch.records))
            break;
    }

    bool has_ended = bytes == 0 || (bytes < 0 && errno != EAGAIN && errno != EINTR);

    if (batch.count)
        dataplane_while_still(desk->dataplane, send_batch, &batch);
    if (has_ended)
        management_desk_clear(desk);
}

static bool handle_manage(void *context, const struct message *request, struct reply *reply,
                          struct error *error)
{
    struct management_desk *desk = context;

    (void)request, (void)reply;
    if (!service_need_running(desk->dataplane, error))
        return false;
    if (!is_infiniband(&dataplane_params(desk->dataplane)->global))
        return FAIL(error, STATUS_BAD_INPUT, "only an InfiniBand switch can be managed");
    management_desk_clear(desk);

    int fd = record_socket_connect(desk->socket_path);

    if (fd < 0)
        return FAIL(error, STATUS_SYSTEM, "cannot connect to %s: %s", desk->socket_path,
                    strerror(errno));
    desk->reader = event_new(desk->events, fd, EV_READ | EV_PERSIST, on_readable, desk);
    if (!desk->reader) {
        close(fd);
        return FAIL_NO_MEMORY(error);
    }
    if (event_add(desk->reader, NULL) != 0) {
        management_desk_clear(desk);
        return FAIL_NO_MEMORY(error);
    }
    team_set_management_socket(dataplane_team(desk->dataplane), fd);
    return true;
}

struct request_table management_desk_requests(struct management_desk *desk,
                                              const struct request_table *next)
{
    static const struct request_kind kinds[] = {{.name = "manage", .handle = handle_manage}, {0}};

    return (struct request_table){kinds, desk, next};
}
