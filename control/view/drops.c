#include <time.h>

#include "control/view/drops.h"
#include "control/view/format.h"
#include "pipeline/packet/parser.h"

#define NS_PER_MS 1000000
#define NS_PER_S 1000000000

#define CREDIT_LANE_AT 2
#define BTH_QP_WORD_AT 4
#define BTH_PSN_WORD_AT 8
#define LOW_24_BITS 0xffffff

enum drop_reason drop_reason_named(const char *name)
{
    for (enum drop_reason reason = DROP_NONE + 1; name && reason < DROP_REASON_COUNT; reason++)
        if (strcmp(drop_reason_info(reason)->name, name) == 0)
            return reason;
    return DROP_NONE;
}

json_t *drop_counts_json(const struct snapshot *snapshot)
{
    json_t *counts = json_object();

    for (enum drop_reason reason = DROP_NONE + 1; reason < DROP_REASON_COUNT; reason++)
        if (snapshot->drops[reason])
            counts = build_set(counts, drop_reason_info(reason)->name,
                               json_integer((json_int_t)snapshot->drops[reason]));
    for (uint32_t index = 0; index < snapshot->own_drop_count; index++)
        if (snapshot->own_drops[index].packets)
            counts = build_set(counts, snapshot->own_drops[index].name,
                               json_integer((json_int_t)snapshot->own_drops[index].packets));
    return counts;
}

/* A name that the switch does not have is a program's. */
static json_t *reasons_json(const json_t *counts)
{
    json_t *reasons = json_array();
    const char *name;
    json_t *packets;

    json_object_foreach ((json_t *)counts, name, packets) {
        enum drop_reason reason = drop_reason_named(name);
        const struct drop_reason_info *info =
            drop_reason_info(reason != DROP_NONE ? reason : DROP_P4_DROP);

        reasons = build_append(
            reasons, BUILD_OBJECT(TEXT("reason", name), VALUE("packets", json_incref(packets)),
                                  TEXT("group", drop_group_name(info->group)),
                                  TEXT("severity", drop_severity_name(info->severity)),
                                  TEXT("description", info->description)));
    }
    return reasons;
}

static json_t *mac_json(const uint8_t *bytes)
{
    struct mac mac;
    char text[MAC_TEXT_BYTES];

    memcpy(mac.bytes, bytes, MAC_BYTES);
    return build_text(mac_format(&mac, text));
}

static json_t *ip_json(struct ip_address address)
{
    char text[IP_TEXT_BYTES];

    return build_text(ip_format(&address, text));
}

/* As much as the frame has. */
static json_t *addresses_json(const uint8_t *frame, uint32_t stored_bytes, uint32_t frame_bytes)
{
    struct headers headers;

    if (stored_bytes < 2 * MAC_BYTES)
        return json_object();
    parse_frame(frame, stored_bytes, frame_bytes, &headers);

    json_t *json = BUILD_OBJECT(VALUE("source_mac", mac_json(frame + MAC_BYTES)),
                                VALUE("destination_mac", mac_json(frame)));

    if (headers.outer_tpid)
        json = build_set(json, "vlan", json_integer(headers.outer_tci & TAG_VLAN_MASK));
    if (!headers_broken_at_l2(&headers))
        json = build_set(json, "ethertype", json_integer(headers.ethertype));
    if (headers.ip_family)
        json = build_merge(
            json,
            BUILD_OBJECT(VALUE("source_ip", ip_json(headers_source(frame, &headers))),
                         VALUE("destination_ip", ip_json(headers_destination(frame, &headers))),
                         NUMBER("ip_protocol", headers.protocol)));
    if (headers.flags & HEADER_PORTS)
        json = build_merge(
            json,
            BUILD_OBJECT(NUMBER("source_port", load_be16(frame + headers.l4_offset)),
                         NUMBER("destination_port", load_be16(frame + headers.l4_offset + 2))));
    return json;
}

/* As much as the packet has. */
static json_t *infiniband_json(const uint8_t *packet, uint32_t stored_bytes, uint32_t packet_bytes)
{
    if (packet_bytes == CREDIT_PACKET_BYTES && stored_bytes == packet_bytes)
        return BUILD_OBJECT(FLAG("flow_control", true), NUMBER("vl", packet[CREDIT_LANE_AT] >> 4));
    if (stored_bytes < LRH_BYTES)
        return json_object();

    unsigned bth_offset = lrh_bth_offset(packet);
    const uint8_t *bth = packet + bth_offset;
    json_t *json = BUILD_OBJECT(
        NUMBER("slid", load_be16(packet + LRH_SLID_AT)), NUMBER("dlid", lrh_dlid(packet)),
        NUMBER("sl", lrh_service_level(packet)), NUMBER("vl", lrh_lane(packet)));

    if (!bth_offset || stored_bytes < bth_offset + BTH_BYTES)
        return json;
    return build_merge(
        json, BUILD_OBJECT(NUMBER("opcode", bth[0]), NUMBER("pkey", load_be16(bth + BTH_PKEY_AT)),
                           NUMBER("destination_qp", load_be32(bth + BTH_QP_WORD_AT) & LOW_24_BITS),
                           NUMBER("psn", load_be32(bth + BTH_PSN_WORD_AT) & LOW_24_BITS)));
}

static json_t *hex_json(const uint8_t *bytes, size_t count)
{
    static const char digits[] = "0123456789abcdef";
    char text[2 * DROP_SAMPLE_BYTES];

    for (size_t index = 0; index < count; index++) {
        text[2 * index] = digits[bytes[index] >> 4];
        text[2 * index + 1] = digits[bytes[index] & 0xf];
    }
    return json_stringn(count ? text : "", 2 * count);
}

static json_t *sample_json(const struct drop_sample *sample, bool in_infiniband)
{
    bool is_ethernet = !in_infiniband || sample->reason == DROP_NOT_INFINIBAND;
    const char *reason =
        sample->own_name[0] ? sample->own_name : drop_reason_info(sample->reason)->name;
    json_t *json = BUILD_OBJECT(COUNTER(sample, unix_time_ns), TEXT("reason", reason),
                                TEXT("in_port", sample->in_port[0] ? sample->in_port : NULL),
                                TEXT("out_port", sample->out_port[0] ? sample->out_port : NULL),
                                COUNTER(sample, priority), COUNTER(sample, frame_bytes));

    json = build_merge(json, (is_ethernet ? addresses_json : infiniband_json)(
                                 sample->bytes, sample->stored_bytes, sample->frame_bytes));
    return build_set(json, "frame_hex", hex_json(sample->bytes, sample->stored_bytes));
}

static json_t *fields(const struct view_source *source)
{
    json_t *counts = drop_counts_json(source->snapshot);
    json_t *recent = json_array();

    for (size_t index = 0; index < source->drop_count; index++)
        recent =
            build_append(recent, sample_json(&source->drops[index],
                                             is_infiniband(&source->snapshot->params->global)));
    return BUILD_OBJECT(VALUE("drops", counts), VALUE("reasons", reasons_json(counts)),
                        COUNTER(source->snapshot, icmp_errors_suppressed), VALUE("recent", recent));
}

static void write_time_of_day(const json_t *unix_time_ns, char text[CELL_BYTES])
{
    json_int_t ns = json_integer_value(unix_time_ns);
    time_t seconds = ns / NS_PER_S;
    struct tm local;

    if (localtime_r(&seconds, &local))
        snprintf(text, CELL_BYTES, "%02d:%02d:%02d.%03d", local.tm_hour, local.tm_min, local.tm_sec,
                 (int)(ns % NS_PER_S / NS_PER_MS));
}

/* The IP address and port, or else the MAC. */
static void write_endpoint(const json_t *ip, const json_t *port, const json_t *mac,
                           char text[CELL_BYTES])
{
    const char *address = json_string_value(ip ? ip : mac);

    if (address && port)
        snprintf(text, CELL_BYTES, strchr(address, ':') ? "[%s]:%d" : "%s:%d", address,
                 (int)json_integer_value(port));
    else if (address)
        snprintf(text, CELL_BYTES, "%s", address);
}

static void write_source(const json_t *row, char text[CELL_BYTES])
{
    write_endpoint(json_object_get(row, "source_ip"), json_object_get(row, "source_port"),
                   json_object_get(row, "source_mac"), text);
}

static void write_destination(const json_t *row, char text[CELL_BYTES])
{
    write_endpoint(json_object_get(row, "destination_ip"), json_object_get(row, "destination_port"),
                   json_object_get(row, "destination_mac"), text);
}

static void write_hex(const json_t *value, char text[CELL_BYTES])
{
    snprintf(text, CELL_BYTES, "0x%04x", (unsigned)json_integer_value(value));
}

static void write_lid(const json_t *value, char text[CELL_BYTES])
{
    (json_integer_value(value) < FIRST_MULTICAST_LID ? as_count.write : write_hex)(value, text);
}

static const struct cell_type as_hex = {write_hex, .align_right = true};
static const struct cell_type as_lid = {write_lid, .align_right = true};
static const struct cell_type as_time_of_day = {.write = write_time_of_day};
static const struct cell_type as_source = {.write = write_source};
static const struct cell_type as_destination = {.write = write_destination};

static const struct table_spec reasons_table = {
    .rows = {"reasons", "*"},
    .if_none = "Nothing has been dropped.",
    .columns =
        {
            {"REASON", "reason", &as_text, 0},
            {"PACKETS", "packets", &as_count, 0},
            {"GROUP", "group", &as_text, 0},
            {"SEVERITY", "severity", &as_text, 0},
            {"DESCRIPTION", "description", &as_text, 0},
        },
};

static const struct table_spec suppressed_table = {
    .rows = {"icmp_errors_suppressed"},
    .columns = {{"ICMP ERRORS NOT SENT: RATE LIMIT", FIELD_ROW, &as_count, COLUMN_ACTIVITY}},
};

static const struct table_spec recent_table = {
    .title = "Latest drops",
    .rows = {"recent", "*"},
    .latest_rows = 10,
    .columns =
        {
            {"TIME", "unix_time_ns", &as_time_of_day, 0},
            {"IN", "in_port", &as_text, 0},
            {"OUT", "out_port", &as_text, 0},
            {"REASON", "reason", &as_text, 0},
            {"VLAN", "vlan", &as_count, COLUMN_OPTIONAL},
            {"SOURCE", FIELD_ROW, &as_source, 0},
            {"DESTINATION", FIELD_ROW, &as_destination, 0},
            {"BYTES", "frame_bytes", &as_count, 0},
        },
};

const struct view_format drops_format = {
    fields,
    .tables = {&reasons_table, &suppressed_table, &recent_table},
};

static const struct table_spec infiniband_recent_table = {
    .title = "Latest drops",
    .rows = {"recent", "*"},
    .latest_rows = 10,
    .columns =
        {
            {"TIME", "unix_time_ns", &as_time_of_day, 0},
            {"IN", "in_port", &as_text, 0},
            {"OUT", "out_port", &as_text, 0},
            {"REASON", "reason", &as_text, 0},
            {"SLID", "slid", &as_lid, 0},
            {"DLID", "dlid", &as_lid, 0},
            {"SL", "sl", &as_count, 0},
            {"VL", "vl", &as_count, 0},
            {"P_KEY", "pkey", &as_hex, 0},
            {"QP", "destination_qp", &as_count, 0},
            {"PSN", "psn", &as_count, 0},
            {"BYTES", "frame_bytes", &as_count, 0},
        },
};

const struct view_format infiniband_drops_format = {
    fields,
    .tables = {&reasons_table, &infiniband_recent_table},
};
