#include "test/pipeline/rig/outcome.h"

#include <stdio.h>

uint64_t sent_ports(const struct rig *rig)
{
    uint64_t ports = 0;

    for (size_t i = 0; i < rig->driver.sent_count; i++) {
        REQUIRE(rig->driver.sent[i].port < 64);
        ports |= PORT_BIT(rig->driver.sent[i].port);
    }
    return ports;
}

unsigned sent_count(const struct rig *rig, uint16_t port)
{
    unsigned count = 0;

    for (size_t i = 0; i < rig->driver.sent_count; i++)
        count += rig->driver.sent[i].port == port;
    return count;
}

const struct sent_frame *sent_on(const struct rig *rig, uint16_t port, unsigned index)
{
    for (size_t i = 0; i < rig->driver.sent_count; i++)
        if (rig->driver.sent[i].port == port && index-- == 0)
            return &rig->driver.sent[i];
    printf("\nport %u sent only %u frames; drops: %s\n", port, sent_count(rig, port),
           drop_names(rig));
    unit_abandon("the frame was sent", __FILE__, __LINE__);
}

const struct sent_frame *last_sent_on(const struct rig *rig, uint16_t port)
{
    return sent_on(rig, port, sent_count(rig, port) - 1);
}

uint16_t port_taken(struct rig *rig, uint16_t in_port, struct frame frame)
{
    rig_offer(rig, in_port, frame);
    REQUIRE(rig->driver.sent_count == 1);
    return rig->driver.sent[0].port;
}

static uint8_t traffic_class(const struct sent_frame *sent)
{
    const uint8_t *ip = sent->bytes + IP_AT;

    return (uint8_t)(ip[0] >> 4 == 4 ? ip[1] : read_number(ip, 2) >> 4);
}

uint8_t sent_dscp(const struct sent_frame *sent)
{
    return traffic_class(sent) >> 2;
}

uint8_t sent_ecn(const struct sent_frame *sent)
{
    return traffic_class(sent) & 3;
}

int sent_pause_quanta(const struct sent_frame *sent, unsigned priority)
{
    if (sent->serial || read_number(sent->bytes + 12, 2) != 0x8808)
        return NO_PAUSE;
    if (read_number(sent->bytes + 14, 2) == 0x0001)
        return (int)read_number(sent->bytes + 16, 2);
    if (!(sent->bytes[17] >> priority & 1))
        return NO_PAUSE;
    return (int)read_number(&sent->bytes[18 + 2 * priority], 2);
}

unsigned dropped_count(const struct rig *rig, enum drop_reason reason)
{
    unsigned count = 0;

    for (size_t i = 0; i < rig->driver.dropped_count; i++)
        count += rig->driver.dropped[i].record.reason == reason;
    return count;
}

const char *drop_names(const struct rig *rig)
{
    static char names[256];
    size_t used = 0;

    names[0] = '\0';
    for (size_t i = 0; i < rig->driver.dropped_count && used < sizeof(names); i++)
        used += (size_t)snprintf(names + used, sizeof(names) - used, "%s%s", i ? " " : "",
                                 drop_reason_info(rig->driver.dropped[i].record.reason)->name);
    return names;
}

unsigned notice_count(const struct rig *rig, enum notice_kind kind)
{
    unsigned count = 0;

    for (size_t i = 0; i < rig->driver.noticed_count; i++)
        count += rig->driver.noticed[i].notice.kind == kind;
    return count;
}

const struct noticed *noticed_of(const struct rig *rig, enum notice_kind kind, unsigned index)
{
    for (size_t i = 0; i < rig->driver.noticed_count; i++)
        if (rig->driver.noticed[i].notice.kind == kind && index-- == 0)
            return &rig->driver.noticed[i];
    printf("\nonly %u of %s\n", notice_count(rig, kind), notice_info(kind)->name);
    unit_abandon("the notice was given", __FILE__, __LINE__);
}

#define DIGEST(...) \
    digest_bytes(0, (const uint64_t[]){__VA_ARGS__}, sizeof((const uint64_t[]){__VA_ARGS__}))

uint64_t digest_drop(const struct dropped_frame *drop, uint64_t start_ps)
{
    const struct drop_record *record = &drop->record;
    const struct refusal *refusal = &record->refusal;

    return DIGEST(drop->serial, record->time_ps - start_ps, record->reason, record->skipped,
                  record->wjh_id, record->in_port, record->out_port, record->priority,
                  record->acl_rule, refusal->quota, refusal->used, refusal->limit, refusal->port,
                  refusal->number, refusal->pool, refusal->counts_descriptors);
}

uint64_t digest_notice(const struct noticed *noticed, uint64_t start_ps)
{
    const struct notice *notice = &noticed->notice;

    return DIGEST(noticed->serial, notice->time_ps - start_ps, notice->kind, notice->skipped,
                  notice->port, notice->in_port, notice->queue, notice->occupancy_bytes,
                  notice->duration_ps, notice->threshold);
}

static uint64_t digest_flow(const struct flow_record *flow)
{
    return digest_bytes(DIGEST(flow->sent_packets, flow->sent_bytes, flow->dropped_packets,
                               flow->marked_packets, flow->reordered_packets,
                               flow->late_psn_packets, flow->latency_sum_ns, flow->latency_max_ps,
                               flow->last_reason, flow->path_ports[0], flow->path_packets[0]),
                        &flow->key, sizeof(flow->key));
}

uint64_t digest_telemetry(const struct snapshot *snapshot)
{
    uint64_t digest = snapshot->unrecorded_flow_packets;

    digest = digest_bytes(digest, snapshot->notices, sizeof(snapshot->notices));
    digest = digest_bytes(digest, snapshot->unrecorded_drops, sizeof(snapshot->unrecorded_drops));
    digest = digest_bytes(digest, snapshot->acl_rules,
                          snapshot->params->acl_rule_count * sizeof(*snapshot->acl_rules));
    for (uint32_t i = 0; i < snapshot->histogram_count; i++) {
        const struct queue_histograms *both = &snapshot->histograms[i].histograms;

        digest = digest_bytes(digest, both->latency_ps.buckets, sizeof(both->latency_ps.buckets));
        digest = digest_bytes(digest, both->occupancy_bytes.buckets,
                              sizeof(both->occupancy_bytes.buckets));
        digest = hash_mix(digest,
                          DIGEST(both->latency_ps.max, (uint64_t)both->latency_ps.sum,
                                 both->occupancy_bytes.max, (uint64_t)both->occupancy_bytes.sum));
    }
    for (uint32_t i = 0; i < snapshot->flow_count; i++)
        digest += digest_flow(&snapshot->flows[i]);
    return digest;
}

static void print_start(const char *label, const uint8_t *bytes, uint32_t count)
{
    printf("\n%s ", label);
    for (uint32_t i = 0; i < count && i < 128; i++)
        printf("%02x", bytes[i]);
}

bool check_bytes(const struct sent_frame *sent, struct frame expected, const char *file,
                 unsigned line)
{
    uint32_t same = 0;

    while (same < sent->stored_bytes && same < expected.length &&
           sent->bytes[same] == expected.bytes[same])
        same++;
    if (same != sent->stored_bytes || sent->length != expected.length) {
        print_start("sent    ", sent->bytes, sent->stored_bytes);
        print_start("expected", expected.bytes, expected.length);
    }
    return unit_check_equal(sent->length, expected.length, "the length", file, line) &&
           unit_check_equal(same, sent->stored_bytes, "the count of equal bytes", file, line);
}
