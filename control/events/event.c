#include "control/events/event.h"

_Static_assert(ACL_NAME_BYTES <= NAME_BYTES, "an event holds a list's whole name");

const struct drop_reason_info *cause_info(unsigned cause)
{
    return cause_is_notice(cause) ? notice_info(cause - DROP_REASON_COUNT)
                                  : drop_reason_info(cause);
}

unsigned cause_named(const char *name)
{
    for (unsigned cause = DROP_NONE + 1; name && cause < EVENT_CAUSE_COUNT; cause++)
        if (strcmp(cause_info(cause)->name, name) == 0)
            return cause;
    return DROP_NONE;
}

const char *event_name(const struct wjh_event *event)
{
    return event->own_name[0] ? event->own_name : cause_info(event->cause)->name;
}

/* These two fill zeros. */
static void copy_name(char *name, const char *from, size_t bytes)
{
    if (from)
        memcpy(name, from, strnlen(from, bytes - 1));
}

static void name_port(char name[NAME_BYTES], const struct switch_params *params, uint16_t port)
{
    if (port < params->port_count)
        copy_name(name, params->ports[port].name, NAME_BYTES);
}

static void start_event(struct wjh_event *event, const struct switch_params *params,
                        const struct packet *packet)
{
    memset(event, 0, sizeof(*event));
    event->is_infiniband = is_infiniband(&params->global);
    if (!packet)
        return;
    event->frame_bytes = packet_length(packet);
    event->stored_bytes = packet_read(packet, event->bytes, EVENT_FRAME_BYTES);
}

void event_of_drop(struct wjh_event *event, const struct switch_params *params,
                   const struct packet *packet, const struct drop_record *record)
{
    const struct refusal *refusal = &record->refusal;

    start_event(event, params, packet);
    event->cause = (uint16_t)record->reason;
    event->wjh_id = record->wjh_id;
    event->skipped = record->skipped;
    event->priority = record->priority;
    event->acl_rule = record->acl_rule;
    copy_name(event->own_name, record->own_name, sizeof(event->own_name));
    copy_name(event->acl, record->acl_name, sizeof(event->acl));
    name_port(event->in_port, params, record->in_port);
    name_port(event->out_port, params, record->out_port);
    if (refusal->quota == REFUSED_BY_NONE)
        return;
    event->refusal = *refusal;
    name_port(event->refusing_port, params, refusal->port);
    if (refusal->quota <= REFUSED_BY_INGRESS_POOL)
        copy_name(event->refusing_pool, params->global.pools[refusal->pool].name, NAME_BYTES);
}

void event_of_notice(struct wjh_event *event, const struct switch_params *params,
                     const struct packet *packet, const struct notice *notice)
{
    start_event(event, params, packet);
    event->cause = CAUSE_OF_NOTICE(notice->kind);
    event->wjh_id = notice_info(notice->kind)->wjh_id;
    event->skipped = notice->skipped;
    event->priority = packet ? packet->priority : 0;
    event->queue = notice->queue;
    event->occupancy_bytes = notice->occupancy_bytes;
    event->duration_ps = notice->duration_ps;
    event->threshold = notice->threshold;
    name_port(event->in_port, params, notice->in_port);
    name_port(event->out_port, params, notice->port);
}
