#include "pipeline/fate.h"

#include "pipeline/buffer/refusal.h"
#include "pipeline/program/stage.h"
#include "pipeline/state.h"

static uint16_t wjh_id_of(const struct pipeline *pipeline, const struct packet *packet,
                          const struct drop_cause *cause)
{
    uint16_t port = cause->out_port != NO_PORT ? cause->out_port : packet->in_port;

    if (cause->reason == DROP_PORT_DOWN && port != NO_PORT && !pipeline->ports[port].link_up &&
        pipeline->ports[port].params->enabled)
        return notice_info(NOTICE_LINK_LOST)->wjh_id;
    return cause->wjh_id ? cause->wjh_id : drop_reason_info(cause->reason)->wjh_id;
}

NOT_INLINE void record_drop(struct pipeline *pipeline, struct packet *packet,
                            struct drop_cause cause, uint64_t skipped)
{
    const struct pipeline_driver *driver = &pipeline->driver;
    struct drop_record record = {
        .time_ps = pipeline->now_ps,
        .skipped = skipped,
        .refusal = refusal_explain(pipeline, packet, cause.reason, cause.out_port),
        .own_name = cause.own_name,
        .acl_name = cause.acl_name,
        .acl_rule = cause.acl_rule,
        .reason = cause.reason,
        .wjh_id = wjh_id_of(pipeline, packet, &cause),
        .in_port = packet->in_port,
        .out_port = cause.out_port,
        .priority = packet->priority,
    };

    const struct packet *shown = cause.stored ? cause.stored : packet;

    if (pipeline->program_stage)
        shown = program_undo(pipeline->program_stage, packet);
    driver->dropped(driver->context, shown, &record);
}

HOT_INLINE void discard(struct pipeline *pipeline, struct packet *packet,
                        const struct drop_cause *cause)
{
    const struct pipeline_driver *driver = &pipeline->driver;
    enum drop_reason reason = cause->reason;
    uint64_t skipped = 0;

    pipeline->totals.dropped++;
    if (cause->out_port != NO_PORT && reason != DROP_HEADROOM_OVERFLOW)
        pipeline->ports[cause->out_port].counters.tx_dropped++;
    else if (packet->in_port != NO_PORT)
        pipeline->ports[packet->in_port].counters.rx_dropped++;
    if (RARELY(pipeline->global->telemetry.flow_entries))
        flows_note_drop(pipeline, packet, reason);
    if (driver->samples_drops &&
        !sampler_admits(&pipeline->records.drops[reason], &pipeline->global->telemetry,
                        pipeline->now_ps, &skipped))
        pipeline->unrecorded_drops[reason]++;
    else if (driver->dropped)
        record_drop(pipeline, packet, *cause, skipped);
    if (USUALLY(!cause->stored))
        driver->release(driver->context, packet);
}

void drop_packet(struct pipeline *pipeline, struct packet *packet, enum drop_reason reason,
                 uint16_t out_port)
{
    pipeline->drops[reason]++;
    discard(pipeline, packet, &(struct drop_cause){.reason = reason, .out_port = out_port});
}

void drop_packet_for(struct pipeline *pipeline, struct packet *packet,
                     const struct drop_cause *cause)
{
    pipeline->drops[cause->reason]++;
    discard(pipeline, packet, cause);
}

void drop_packet_as(struct pipeline *pipeline, struct packet *packet, struct own_drop *reason)
{
    reason->packets++;
    discard(pipeline, packet,
            &(struct drop_cause){
                .reason = DROP_P4_DROP, .out_port = NO_PORT, .own_name = reason->name});
}

void consume_packet(struct pipeline *pipeline, struct packet *packet)
{
    pipeline->totals.consumed++;
    pipeline->driver.release(pipeline->driver.context, packet);
}

struct packet *book_generated(struct pipeline *pipeline, struct packet *packet)
{
    pipeline->totals.generated++;
    if (!packet) {
        pipeline->totals.dropped++;
        pipeline->drops[DROP_HOST_NO_MEMORY]++;
    }
    return packet;
}

struct packet *generate_bare_packet(struct pipeline *pipeline, uint32_t bytes, uint64_t ready_ps)
{
    struct packet *packet = pipeline->driver.allocate(pipeline->driver.context, bytes);

    if (!book_generated(pipeline, packet))
        return NULL;
    memset(&packet->arrival_ps, 0, PACKET_PRIVATE_BYTES);
    packet->arrival_ps = ready_ps;
    packet->in_port = NO_PORT;
    return packet;
}

struct packet *generate_packet(struct pipeline *pipeline, uint32_t bytes, uint8_t priority,
                               uint64_t ready_ps)
{
    if (bytes < ETHERNET_MIN_FRAME_BYTES)
        bytes = ETHERNET_MIN_FRAME_BYTES;

    struct packet *packet = generate_bare_packet(pipeline, bytes, ready_ps);

    if (!packet)
        return NULL;
    memset(packet_data(packet), 0, bytes);
    packet->priority = priority;
    packet->l3_offset = ETHERNET_HEADER_BYTES;
    return packet;
}

void reuse_packet(struct pipeline *pipeline, struct packet *packet)
{
    pipeline->totals.consumed++;
    pipeline->totals.generated++;
    packet->arrival_ps = packet_last_bit_ps(pipeline, packet);
    packet->in_port = NO_PORT;
}

struct packet *replicate_packet(struct pipeline *pipeline, const struct packet *packet)
{
    struct packet *copy = pipeline->driver.copy(pipeline->driver.context, packet);

    if (book_generated(pipeline, copy))
        memcpy(&copy->arrival_ps, &packet->arrival_ps, PACKET_PRIVATE_BYTES);
    return copy;
}
