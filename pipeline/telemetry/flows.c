#include "pipeline/telemetry/flows.h"

#include "pipeline/packet/parser.h"
#include "pipeline/state.h"

#define PSN_MASK 0xffffff
#define BTH_QUEUE_PAIR_AT 4
#define BTH_PSN_AT 8
#define PURGE_GAP_NS (PS_PER_S / PS_PER_NS)

/* Of the reliable and unreliable transports; a CNP's and the like have no sequence. */
#define OPCODE_TRANSPORT_SHIFT 5
#define TRANSPORT_UNRELIABLE_CONNECTED 1
#define OPCODE_OPERATION_MASK 0x1f
#define FIRST_RESPONSE 0x0d
#define LAST_RESPONSE 0x12

struct flow {
    struct flow_record record;
    uint64_t latest_arrival_ps; /* of those that have left */
    uint32_t highest_psn;
    uint8_t latest_ordinal;
    bool has_psn;
};

/* Returns where the BTH is, or NULL. */
static const uint8_t *read_ethernet_key(const struct packet *packet, struct flow_key *key)
{
    const uint8_t *frame = packet_data(packet);
    struct headers headers;

    parse_frame(frame, packet->mbuf.data_len, packet_length(packet), &headers);
    if (headers_broken_at_l2(&headers))
        return NULL;
    if (!headers.ip_family) {
        key->kind = FLOW_ETHERNET;
        key->protocol = headers.ethertype;
        memcpy(key->source, frame + ETHERNET_SOURCE_AT, MAC_BYTES);
        memcpy(key->destination, frame + ETHERNET_DESTINATION_AT, MAC_BYTES);
        return NULL;
    }
    key->kind = headers.ip_family == IP_V4 ? FLOW_IPV4 : FLOW_IPV6;
    key->protocol = headers.protocol;
    memcpy(key->source, headers_source(frame, &headers).bytes, sizeof(key->source));
    memcpy(key->destination, headers_destination(frame, &headers).bytes, sizeof(key->destination));
    if (headers.flags & HEADER_PORTS) {
        key->source_port = load_be16(frame + headers.l4_offset);
        key->destination_port = load_be16(frame + headers.l4_offset + 2);
    }
    return headers.flags & HEADER_BTH ? frame + headers.l4_offset + UDP_HEADER_BYTES : NULL;
}

static const uint8_t *read_infiniband_key(const struct packet *packet, struct flow_key *key)
{
    const uint8_t *lrh = packet_data(packet);

    if (packet->mbuf.data_len < LRH_BYTES)
        return NULL;

    unsigned bth_offset = lrh_bth_offset(lrh);

    key->kind = FLOW_INFINIBAND;
    key->source_port = load_be16(lrh + LRH_SLID_AT);
    key->destination_port = lrh_dlid(lrh);
    return bth_offset && packet->mbuf.data_len >= bth_offset + BTH_BYTES ? lrh + bth_offset : NULL;
}

static bool is_idle(void *entry, void *since_ns)
{
    return ((struct flow *)entry)->record.last_ns < *(uint64_t *)since_ns;
}

static struct flow *add_flow(struct flows *flows, const struct telemetry_params *params,
                             const struct flow_key *key, uint64_t now_ns)
{
    uint64_t idle_ns = params->flow_idle_ps / PS_PER_NS;

    if (!flows->table.key_words)
        flows->table = table_make(sizeof(*key), sizeof(struct flow));
    if (flows->table.count >= params->flow_entries && now_ns >= flows->purge_ns &&
        now_ns > idle_ns) {
        uint64_t since_ns = now_ns - idle_ns;

        flows->purge_ns = now_ns + PURGE_GAP_NS;
        table_remove_if(&flows->table, is_idle, &since_ns);
    }
    if (flows->table.count >= params->flow_entries)
        return NULL;
    return table_add(&flows->table, &(struct flow){.record = {.key = *key, .first_ns = now_ns}});
}

/* NULL for the switch's own frames, those too broken to have a flow, and any with no room. */
static struct flow *find_flow(struct pipeline *pipeline, const struct packet *packet,
                              const uint8_t **bth)
{
    struct flows *flows = &pipeline->flows;
    struct flow_key key = {0};
    uint64_t now_ns = pipeline_now_ns(pipeline);

    if (packet->in_port == NO_PORT)
        return NULL;
    *bth = is_infiniband(pipeline->global) ? read_infiniband_key(packet, &key)
                                           : read_ethernet_key(packet, &key);
    if (!key.kind)
        return NULL;
    key.has_queue_pair = *bth != NULL;
    key.queue_pair = *bth ? load_be32(*bth + BTH_QUEUE_PAIR_AT) & PSN_MASK : 0;

    struct flow *flow = table_find(&flows->table, &key, sizeof(key));

    if (!flow)
        flow = add_flow(flows, &pipeline->global->telemetry, &key, now_ns);
    if (!flow) {
        flows->unrecorded_packets++;
        return NULL;
    }
    flow->record.last_ns = now_ns;
    flow->record.in_port = packet->in_port;
    flow->record.priority = packet->priority;
    return flow;
}

static void add_to_path(struct flow_record *record, uint16_t port, uint64_t packets)
{
    unsigned index = 0;

    while (index < record->path_count && record->path_ports[index] != port)
        index++;
    if (index == FLOW_PATH_PORTS)
        return;
    record->path_count += index == record->path_count;
    record->path_ports[index] = port;
    record->path_packets[index] += packets;
}

/* Responses count in the other direction's sequence, and datagrams in none that is checked. */
static void note_psn(struct flow *flow, const uint8_t *bth)
{
    unsigned operation = bth[0] & OPCODE_OPERATION_MASK;
    uint32_t psn = load_be32(bth + BTH_PSN_AT) & PSN_MASK;

    if (bth[0] >> OPCODE_TRANSPORT_SHIFT > TRANSPORT_UNRELIABLE_CONNECTED ||
        (operation >= FIRST_RESPONSE && operation <= LAST_RESPONSE))
        return;
    if (flow->has_psn && ((flow->highest_psn - psn) & PSN_MASK) <= PSN_MASK / 2) {
        flow->record.late_psn_packets++;
        return;
    }
    flow->has_psn = true;
    flow->highest_psn = psn;
}

/* A live burst arrives at one instant, and only the ordinal says which came first. */
static bool was_overtaken(const struct flow *flow, const struct packet *packet, uint64_t now_ps)
{
    if (!flow->record.sent_packets)
        return false;
    if (packet->arrival_ps == flow->latest_arrival_ps)
        return (int8_t)(packet->ordinal - flow->latest_ordinal) < 0;
    return flow->latest_arrival_ps - packet->arrival_ps <= now_ps - packet->arrival_ps;
}

void flows_note_departure(struct pipeline *pipeline, const struct packet *packet, uint16_t out_port,
                          bool is_marked)
{
    const uint8_t *bth = NULL;
    struct flow *flow = find_flow(pipeline, packet, &bth);
    uint64_t latency_ps = pipeline->now_ps - packet->arrival_ps;

    if (!flow)
        return;

    struct flow_record *record = &flow->record;

    /* The copies of a flood are in order only port by port. */
    if (!packet->flood && was_overtaken(flow, packet, pipeline->now_ps)) {
        record->reordered_packets++;
    } else {
        flow->latest_arrival_ps = packet->arrival_ps;
        flow->latest_ordinal = packet->ordinal;
    }
    if (bth && !packet->flood)
        note_psn(flow, bth);
    record->sent_packets++;
    record->sent_bytes += packet_length(packet);
    record->marked_packets += is_marked;
    record->latency_sum_ns += (latency_ps + PS_PER_NS / 2) / PS_PER_NS;
    record->latency_max_ps =
        latency_ps > record->latency_max_ps ? latency_ps : record->latency_max_ps;
    add_to_path(record, out_port, 1);
}

void flows_note_drop(struct pipeline *pipeline, const struct packet *packet,
                     enum drop_reason reason)
{
    const uint8_t *bth = NULL;
    /* Damaged headers would name flows that nobody sent. */
    bool is_unreadable =
        reason == DROP_NOT_INFINIBAND || reason == DROP_FCS_ERROR || reason == DROP_VCRC_ERROR;
    struct flow *flow = is_unreadable ? NULL : find_flow(pipeline, packet, &bth);

    if (!flow)
        return;
    flow->record.dropped_packets++;
    flow->record.last_reason = (uint8_t)reason;
}

void flows_renumber(struct flows *flows, const uint16_t *new_ports)
{
    for (uint32_t slot = 0; slot < flows->table.slot_count; slot++) {
        struct flow_record *record = table_at(&flows->table, slot);

        if (!record)
            continue;
        port_renumber(&record->in_port, new_ports);
        for (unsigned index = 0; index < record->path_count; index++)
            port_renumber(&record->path_ports[index], new_ports);
    }
}

void flows_clear(struct flows *flows)
{
    table_free(&flows->table);
    *flows = (struct flows){0};
}

static int compare_keys(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(struct flow_key));
}

bool flows_copy(const struct flows *flows, struct snapshot *snapshot)
{
    snapshot->flows = calloc(flows->table.count + 1, sizeof(*snapshot->flows));
    if (!snapshot->flows)
        return false;
    for (uint32_t slot = 0; slot < flows->table.slot_count; slot++) {
        const struct flow_record *record = table_at(&flows->table, slot);

        if (record)
            snapshot->flows[snapshot->flow_count++] = *record;
    }
    return true;
}

static void merge_record(struct flow_record *whole, const struct flow_record *part)
{
    if (part->last_ns > whole->last_ns) {
        whole->last_ns = part->last_ns;
        whole->in_port = part->in_port;
        whole->priority = part->priority;
    }
    whole->first_ns = part->first_ns < whole->first_ns ? part->first_ns : whole->first_ns;
    whole->sent_packets += part->sent_packets;
    whole->sent_bytes += part->sent_bytes;
    whole->dropped_packets += part->dropped_packets;
    whole->marked_packets += part->marked_packets;
    whole->reordered_packets += part->reordered_packets;
    whole->late_psn_packets += part->late_psn_packets;
    whole->latency_sum_ns += part->latency_sum_ns;
    if (part->latency_max_ps > whole->latency_max_ps)
        whole->latency_max_ps = part->latency_max_ps;
    whole->last_reason = part->last_reason ? part->last_reason : whole->last_reason;
    for (unsigned index = 0; index < part->path_count; index++)
        add_to_path(whole, part->path_ports[index], part->path_packets[index]);
}

bool flows_merge(struct snapshot *whole, const struct snapshot *part)
{
    size_t total = (size_t)whole->flow_count + part->flow_count;
    struct flow_record *records = reallocarray(whole->flows, total + 1, sizeof(*records));

    if (!records)
        return false;
    memcpy(records + whole->flow_count, part->flows, part->flow_count * sizeof(*records));
    qsort(records, total, sizeof(*records), compare_keys);
    whole->flows = records;
    whole->flow_count = 0;
    for (size_t index = 0; index < total; index++) {
        if (index && compare_keys(&records[whole->flow_count - 1], &records[index]) == 0)
            merge_record(&records[whole->flow_count - 1], &records[index]);
        else
            records[whole->flow_count++] = records[index];
    }
    return true;
}
