/* The forwarding tables of an InfiniBand switch, a row for each run of LIDs. */
#include "control/view/format.h"

static json_t *fields(const struct view_source *source)
{
    uint16_t lid = source->snapshot->params->global.infiniband.lid;

    return BUILD_OBJECT(VALUE("switch_lid", lid ? json_integer(lid) : json_null()));
}

static bool list(struct view_cursor *cursor)
{
    cursor->item_count = cursor->source.snapshot->params->lid_count;
    return true;
}

static json_t *take(struct view_cursor *cursor)
{
    const struct snapshot *snapshot = cursor->source.snapshot;
    const struct switch_params *params = snapshot->params;
    const struct lid_params *run = &params->lids[cursor->next++];
    const struct port_set_params *set = &params->port_sets[run->port_set];
    bool is_multicast = lid_is_multicast(run->first_lid);
    bool chooses = !is_multicast && set->member_count > 1;
    json_t *via = json_array();
    unsigned active_count = 0;

    for (unsigned index = 0; index < set->member_count; index++) {
        uint16_t port = params->set_members[set->first_member + index];

        via = build_append(via, build_text(port_name(params, port)));
        active_count += snapshot->links[port].state == LINK_ACTIVE;
    }
    cursor->extra_weight += set->member_count;
    return BUILD_OBJECT(COUNTER(run, first_lid), COUNTER(run, last_lid),
                        TEXT("type", is_multicast ? "multicast" : "unicast"),
                        TEXT("balance", chooses ? balance_name(set->balance) : NULL),
                        TEXT("eligible", !chooses                        ? NULL
                                         : set->eligible == ELIGIBLE_ALL ? "all"
                                                                         : "marked"),
                        NUMBER("active_ports", active_count), VALUE("via", via));
}

/* As the configuration is written: multicast LIDs in hexadecimal. */
static void write_lids(const json_t *row, char text[CELL_BYTES])
{
    uint16_t first = (uint16_t)json_integer_value(json_object_get(row, "first_lid"));
    uint16_t last = (uint16_t)json_integer_value(json_object_get(row, "last_lid"));

    snprintf(text, CELL_BYTES, lid_is_multicast(first) ? "0x%x-0x%x" : "%u-%u", first, last);
    if (first == last)
        text[strcspn(text, "-")] = '\0';
}

static void write_active(const json_t *row, char text[CELL_BYTES])
{
    snprintf(text, CELL_BYTES, "%" JSON_INTEGER_FORMAT "/%zu",
             json_integer_value(json_object_get(row, "active_ports")),
             json_array_size(json_object_get(row, "via")));
}

static const struct cell_type as_lids = {.write = write_lids};
static const struct cell_type as_active = {write_active, .align_right = true};

static const struct table_spec lids_table = {
    .rows = {"lids", "*"},
    .if_none = "The forwarding tables are empty.",
    .columns =
        {
            {"LID", FIELD_ROW, &as_lids, 0},
            {"TYPE", "type", &as_text, 0},
            {"BALANCE", "balance", &as_text, COLUMN_OPTIONAL},
            {"ELIGIBLE", "eligible", &as_text, COLUMN_OPTIONAL},
            {"ACTIVE", FIELD_ROW, &as_active, 0},
            {"VIA", "via", &as_list, 0},
        },
};

static const struct table_spec own_lid_table = {
    .columns = {{"THE SWITCH'S OWN LID", "switch_lid", &as_count, COLUMN_ACTIVITY}},
};

const struct view_format lids_format = {fields, .rows = {"lids", list, take},
                                        .tables = {&lids_table, &own_lid_table}};
