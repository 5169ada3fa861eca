#include "pipeline/signals/reports.h"

#include "pipeline/ethernet/martians.h"
#include "pipeline/signals/frames.h"
#include "pipeline/signals/signals.h"

bool report_is_wanted(const struct pipeline *pipeline, const struct frame *frame)
{
    const uint8_t *probe =
        pipeline->global->signals.sends_reports ? probe_find(frame->packet, &frame->headers) : NULL;

    return probe && probe[PROBE_FLAGS_AT] & PROBE_WANTS_REPORTS;
}

int32_t report_quiet_cells(const struct pipeline *pipeline, const struct queue *queue)
{
    uint64_t threshold_bytes = pipeline->global->signals.report_threshold_bytes;

    return threshold_bytes == BYTES_AUTO
               ? queue_ecn_ramp(queue)->quiet_cells
               : (int32_t)(threshold_bytes / pipeline->global->cell_bytes);
}

/* A bucket, kept as the moment at which it is full. It owes no more than it holds at this gap. */
static bool take_token(uint64_t *full_ps, uint64_t now_ps, uint64_t gap_ps)
{
    *full_ps = time_earlier(time_later(*full_ps, now_ps), now_ps + REPORT_BURST * gap_ps);
    if (*full_ps - now_ps > (REPORT_BURST - 1) * gap_ps)
        return false;
    *full_ps += gap_ps;
    return true;
}

void report_send(struct pipeline *pipeline, const struct frame *frame, const struct port *port,
                 int32_t waiting_cells, unsigned load_permille)
{
    struct port_signals *in = &pipeline->ports[frame->packet->in_port].signals;
    struct ip_address source = frame_source_ip(frame), destination = frame_destination_ip(frame);

    /* A bridge has not checked the addresses. */
    if (martian_source(&source) || ip_is_unspecified(&source) || ip_is_multicast(&destination))
        return;
    if (!take_token(&in->reports_full_ps, pipeline->now_ps,
                    pipeline->global->signals.report_gap_ps)) {
        in->counters.reports_suppressed++;
        return;
    }

    const struct ip_address *own = signal_own_address(pipeline->plan, frame, &source);
    const uint8_t *udp = packet_data(frame->packet) + frame->headers.l4_offset;
    const uint8_t *bth = udp + UDP_HEADER_BYTES;
    uint64_t waiting_bytes = (uint64_t)waiting_cells * pipeline->global->cell_bytes;
    uint8_t body[REPORT_BYTES];

    memcpy(body, bth + BTH_BYTES, PROBE_FIXED_BYTES);
    store_be32(body + REPORT_QUEUE_AT,
               waiting_bytes < UINT32_MAX ? (uint32_t)waiting_bytes : UINT32_MAX);
    store_be16(body + REPORT_SPEED_AT, port->signals.speed_code);
    store_be16(body + REPORT_LOAD_AT, (uint16_t)load_permille);
    in->counters.reports_sent++;
    signal_send_back(pipeline, frame,
                     &(struct signal){
                         .envelope = {own ? *own : destination, source, .ttl = DEFAULT_TTL},
                         .source_port = load_be16(udp),
                         .opcode = ROCE_QUEUE_REPORT,
                         .queue_pair = load_be32(bth + ROCE_QP_AT) & ROCE_NUMBER_MASK,
                         .body = body,
                         .body_bytes = sizeof(body),
                     });
}

void report_on_port(struct pipeline *pipeline, const struct frame *frame, uint16_t port)
{
    if (port == NO_PORT)
        return;

    struct port *out = &pipeline->ports[port];
    struct queue *queue = &out->queues[pipeline->global->priorities[frame->packet->priority].queue];
    int32_t waiting_cells = queue_waiting_cells(out, queue, pipeline->now_ps);

    if (waiting_cells > report_quiet_cells(pipeline, queue))
        report_send(pipeline, frame, out, waiting_cells, load_share(pipeline, out));
}
