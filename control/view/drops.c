#include "control/view/drops.h"

#include "control/events/cells.h"
#include "control/events/event.h"
#include "control/view/format.h"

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

        reasons = build_append(
            reasons,
            build_merge(BUILD_OBJECT(TEXT("reason", name), VALUE("packets", json_incref(packets))),
                        cause_json(reason != DROP_NONE ? reason : DROP_P4_DROP)));
    }
    return reasons;
}

static json_t *noticed_json(const struct snapshot *snapshot)
{
    json_t *notices = json_array();

    for (enum notice_kind kind = 0; kind < NOTICE_KIND_COUNT; kind++)
        if (snapshot->notices[kind])
            notices = build_append(
                notices, build_merge(BUILD_OBJECT(TEXT("reason", notice_info(kind)->name),
                                                  NUMBER("events", snapshot->notices[kind])),
                                     cause_json(CAUSE_OF_NOTICE(kind))));
    return notices;
}

static json_t *fields(const struct view_source *source)
{
    json_t *counts = drop_counts_json(source->snapshot);
    json_t *recent = json_array();

    for (size_t index = 0; index < source->drop_count; index++)
        recent = build_append(recent, event_json(&source->drops[index]));
    return BUILD_OBJECT(VALUE("drops", counts), VALUE("reasons", reasons_json(counts)),
                        VALUE("noticed", noticed_json(source->snapshot)),
                        COUNTER(source->snapshot, icmp_errors_suppressed), VALUE("recent", recent));
}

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

static const struct table_spec advice_table = {
    .rows = {"reasons", "*"},
    .columns = {{"REASON", "reason", &as_text, 0}, {"WHAT TO DO", "advice", &as_text, 0}},
};

static const struct table_spec noticed_table = {
    .rows = {"noticed", "*"},
    .columns =
        {
            {"NOTICE", "reason", &as_text, 0},
            {"EVENTS", "events", &as_count, 0},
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
    .tables = {&reasons_table, &advice_table, &noticed_table, &suppressed_table, &recent_table},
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
            {"SLID", "slid", &as_lid_number, 0},
            {"DLID", "dlid", &as_lid_number, 0},
            {"SL", "sl", &as_count, 0},
            {"VL", "vl", &as_count, 0},
            {"P_KEY", "pkey", &as_hex_word, 0},
            {"QP", "destination_qp", &as_count, 0},
            {"PSN", "psn", &as_count, 0},
            {"BYTES", "frame_bytes", &as_count, 0},
        },
};

const struct view_format infiniband_drops_format = {
    fields,
    .tables = {&reasons_table, &advice_table, &noticed_table, &infiniband_recent_table},
};
