#include "dataplane/management_io.h"

#include <sys/socket.h>

#include "control/protocol/management.h"

/* A veth keeps its carrier when the far end has gone. Only a long silence is taken for that. */
#define LEAST_SILENCE_PS (2 * PS_PER_S)
#define SILENT_PERIODS 4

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

static bool is_silent(struct live_port *port, uint64_t heard_packets)
{
    uint64_t now_ps = port->owner->now_ps;

    if (heard_packets != port->told.heard_packets)
        port->heard_ps = now_ps;
    port->told.heard_packets = heard_packets;
    if (now_ps - port->heard_ps < LEAST_SILENCE_PS)
        return false;

    const struct port_params *params = &plan_params(port->owner->plan)->ports[port->index];

    time_keep_near(&port->heard_ps, now_ps);
    return params->link.needs_credit &&
           now_ps - port->heard_ps > SILENT_PERIODS * link_update_period_ps(params, false);
}

void management_io_tell(struct live_port *port)
{
    struct link_status status = pipeline_link_status(port->owner->pipeline, port->index);
    struct management_record record;

    status.is_trained &= !is_silent(port, status.heard_packets);
    if (status.is_trained == port->told.is_trained && status.restarts == port->told.restarts)
        return;
    memset(&record, 0, sizeof(record));
    record.port = port->index;
    record.is_trained = status.is_trained;
    record.restarts = status.restarts;
    if (send_record(port, &record))
        port->told = status;
}
