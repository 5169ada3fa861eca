#include "control/events/flow.h"
#include "control/view/build.h"
#include "control/view/members.h"

#define HEX "0123456789abcdef"
#define NAME(key, name) TEXT(key, (name)[0] ? (name) : NULL)
#define DEFAULT_RULE UINT32_MAX

static json_t *id_json(uint16_t wjh_id)
{
    return wjh_id ? json_integer(wjh_id) : json_null();
}

json_t *cause_json(unsigned cause)
{
    const struct drop_reason_info *info = cause_info(cause);

    return BUILD_OBJECT(TEXT("kind", cause_is_notice(cause) ? "notice" : "drop"),
                        VALUE("wjh_id", id_json(info->wjh_id)),
                        TEXT("group", drop_group_name(info->group)),
                        TEXT("severity", drop_severity_name(info->severity)),
                        TEXT("description", info->description), TEXT("advice", info->advice));
}

static json_t *with_ethernet(json_t *json, const struct event_flow *flow)
{
    char from[IP_TEXT_BYTES], to[IP_TEXT_BYTES];

    if (flow->parts & PART_MACS)
        json = build_merge(
            json, BUILD_OBJECT(TEXT("source_mac", mac_format(&flow->source_mac, from)),
                               TEXT("destination_mac", mac_format(&flow->destination_mac, to))));
    if (flow->parts & PART_VLAN)
        json = build_set(json, "vlan", json_integer(flow->vlan));
    if (flow->parts & PART_ETHERTYPE)
        json = build_set(json, "ethertype", json_integer(flow->ethertype));
    if (flow->parts & PART_IP)
        json = build_merge(
            json, BUILD_OBJECT(TEXT("source_ip", ip_format(&flow->source_ip, from)),
                               TEXT("destination_ip", ip_format(&flow->destination_ip, to)),
                               NUMBER("ip_protocol", flow->protocol)));
    if (flow->parts & PART_PORTS)
        json = build_merge(json, BUILD_OBJECT(NUMBER("source_port", flow->source),
                                              NUMBER("destination_port", flow->destination)));
    return json;
}

static json_t *with_headers(json_t *json, const struct wjh_event *event)
{
    struct event_headers headers;
    const struct event_flow *flow = &headers.flow;

    event_read_headers(event, &headers);
    json = with_ethernet(json, flow);
    if (flow->parts & PART_CREDIT)
        json =
            build_merge(json, BUILD_OBJECT(FLAG("flow_control", true), NUMBER("vl", flow->lane)));
    if (flow->parts & PART_LRH)
        json = build_merge(
            json, BUILD_OBJECT(NUMBER("slid", flow->source), NUMBER("dlid", flow->destination),
                               NUMBER("sl", flow->service_level), NUMBER("vl", flow->lane)));
    if (flow->parts & PART_BTH)
        json =
            build_merge(json, BUILD_OBJECT(COUNTER(&headers, opcode), COUNTER(flow, pkey),
                                           COUNTER(flow, destination_qp), COUNTER(&headers, psn)));
    return json;
}

static json_t *hex_json(const uint8_t *bytes, size_t count)
{
    static const char digits[] = HEX;
    char text[2 * EVENT_FRAME_BYTES];

    for (size_t index = 0; index < count; index++) {
        text[2 * index] = digits[bytes[index] >> 4];
        text[2 * index + 1] = digits[bytes[index] & 0xf];
    }
    return json_stringn_nocheck(count ? text : "", 2 * count);
}

static json_t *refusal_json(const struct wjh_event *event)
{
    const struct refusal *refusal = &event->refusal;

    return BUILD_OBJECT(TEXT("kind", refuser_name(refusal->quota)),
                        NAME("port", event->refusing_port), COUNTER(refusal, number),
                        NAME("pool", event->refusing_pool),
                        TEXT("unit", refusal->counts_descriptors ? "packets" : "bytes"),
                        COUNTER(refusal, used), COUNTER(refusal, limit));
}

static json_t *queue_notice_json(const struct wjh_event *event)
{
    json_t *json = BUILD_OBJECT(COUNTER(event, queue), COUNTER(event, occupancy_bytes));

    if (event->cause == CAUSE_OF_NOTICE(NOTICE_CONGESTION))
        return build_merge(json, BUILD_OBJECT(NUMBER("threshold_bytes", event->threshold)));
    return build_merge(json, BUILD_OBJECT(NUMBER("duration_ns", event->duration_ps / PS_PER_NS),
                                          NUMBER("threshold_ns", event->threshold / PS_PER_NS)));
}

json_t *event_json(const struct wjh_event *event)
{
    char detail[EVENT_TEXT_BYTES];
    json_t *json = BUILD_OBJECT(COUNTER(event, unix_time_ns), TEXT("reason", event_name(event)),
                                NAME("in_port", event->in_port), NAME("out_port", event->out_port),
                                COUNTER(event, priority), COUNTER(event, frame_bytes));

    json = with_headers(json, event);
    json = build_set(json, "frame_hex", hex_json(event->bytes, event->stored_bytes));
    json = build_set(build_merge(json, cause_json(event->cause)), "wjh_id", id_json(event->wjh_id));
    if (event->refusal.quota)
        json = build_set(json, "quota", refusal_json(event));
    if (event->acl[0])
        json =
            build_merge(json, BUILD_OBJECT(TEXT("acl", event->acl),
                                           VALUE("acl_rule", event->acl_rule == DEFAULT_RULE
                                                                 ? json_null()
                                                                 : json_integer(event->acl_rule))));
    if (event_is_about_queue(event))
        json = build_merge(json, queue_notice_json(event));
    event_write_detail(event, detail);
    return build_merge(json, BUILD_OBJECT(TEXT("detail", detail), COUNTER(event, sequence),
                                          COUNTER(event, skipped)));
}

static bool read_name(char *name, size_t bytes, const json_t *json, const char *key)
{
    const char *text = member_text(json, key);

    memcpy(name, text, strnlen(text, bytes - 1));
    return strlen(text) < bytes;
}

static uint8_t hex_value(char digit)
{
    return (uint8_t)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
}

static bool read_frame(struct wjh_event *event, const char *hex)
{
    size_t length = strlen(hex);

    if (length % 2 || length > 2 * sizeof(event->bytes) || hex[strspn(hex, HEX)])
        return false;
    for (; *hex; hex += 2)
        event->bytes[event->stored_bytes++] = (uint8_t)(hex_value(hex[0]) << 4 | hex_value(hex[1]));
    return event->stored_bytes <= event->frame_bytes;
}

static bool read_refusal(struct wjh_event *event, const json_t *json)
{
    struct refusal *refusal = &event->refusal;

    for (refusal->quota = REFUSED_BY_LANE; refusal->quota != REFUSED_BY_NONE; refusal->quota--)
        if (strcmp(refuser_name(refusal->quota), member_text(json, "kind")) == 0)
            break;
    refusal->number = (uint8_t)member_number(json, "number");
    refusal->counts_descriptors = strcmp(member_text(json, "unit"), "packets") == 0;
    refusal->used = member_number(json, "used");
    refusal->limit = member_number(json, "limit");
    return read_name(event->refusing_port, NAME_BYTES, json, "port") &&
           read_name(event->refusing_pool, NAME_BYTES, json, "pool");
}

/* A name that the switch does not have in the event's group is a program's. */
static bool read_cause(struct wjh_event *event, const json_t *json)
{
    event->cause = (uint16_t)cause_named(member_text(json, "reason"));
    if (event->cause != DROP_NONE &&
        strcmp(drop_group_name(cause_info(event->cause)->group), member_text(json, "group")) == 0)
        return true;
    event->cause = DROP_P4_DROP;
    return read_name(event->own_name, sizeof(event->own_name), json, "reason") &&
           event->own_name[0];
}

bool event_from_json(struct wjh_event *event, const json_t *json, bool is_infiniband)
{
    *event = (struct wjh_event){
        .sequence = member_number(json, "sequence"),
        .unix_time_ns = member_number(json, "unix_time_ns"),
        .skipped = member_number(json, "skipped"),
        .wjh_id = (uint16_t)member_number(json, "wjh_id"),
        .priority = (uint8_t)member_number(json, "priority"),
        .is_infiniband = is_infiniband,
        .acl_rule = json_is_null(json_object_get(json, "acl_rule"))
                        ? DEFAULT_RULE
                        : (uint32_t)member_number(json, "acl_rule"),
        .queue = (uint8_t)member_number(json, "queue"),
        .occupancy_bytes = member_number(json, "occupancy_bytes"),
        .duration_ps = member_number(json, "duration_ns") * PS_PER_NS,
        .threshold = member_number(json, "threshold_bytes") +
                     member_number(json, "threshold_ns") * PS_PER_NS,
        .frame_bytes = (uint32_t)member_number(json, "frame_bytes"),
    };
    return read_cause(event, json) && read_frame(event, member_text(json, "frame_hex")) &&
           read_name(event->in_port, NAME_BYTES, json, "in_port") &&
           read_name(event->out_port, NAME_BYTES, json, "out_port") &&
           read_name(event->acl, NAME_BYTES, json, "acl") &&
           read_refusal(event, json_object_get(json, "quota"));
}
