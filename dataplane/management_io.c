#include "dataplane/management_io.h"

#include <sys/socket.h>

#include "control/protocol/management.h"

static bool send_record(const struct live_port *port, const struct management_record *record)
{
    return send(port->owner->management_fd, record, sizeof(*record), MSG_DONTWAIT | MSG_NOSIGNAL) >
           0;
}

bool management_io_punt(const struct live_port *port, const struct packet *packet)
{
    struct management_record record;

    if (!port->owner->is_managed || packet_length(packet) != sizeof(record.packet))
        return false;
    memset(&record, 0, sizeof(record));
    record.port = port->index;
    record.has_packet = true;
    return packet_read(packet, record.packet, sizeof(record.packet)) == sizeof(record.packet) &&
           send_record(port, &record);
}

void management_io_tell(struct live_port *port)
{
    if (!port->owner->is_managed || !port->is_infiniband)
        return;

    struct link_status status = pipeline_link_status(port->owner->pipeline, port->index);
    struct management_record record;

    if (status.is_trained == port->told.is_trained && status.restarts == port->told.restarts)
        return;
    memset(&record, 0, sizeof(record));
    record.port = port->index;
    record.is_trained = status.is_trained;
    record.restarts = status.restarts;
    if (send_record(port, &record))
        port->told = status;
}
