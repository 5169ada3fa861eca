/* What `swctl check` says of a configuration that works. */
#include <stdlib.h>

#include "control/view/design.h"

static json_t *headroom_row(const struct switch_params *params, const struct port_params *port,
                            unsigned group, const struct headroom_layout *headroom)
{
    uint64_t speed_bps = port->design_speed_bps ? port->design_speed_bps : port->speed_bps;

    return build_merge(
        BUILD_OBJECT(NUMBER("group", group), NUMBER("speed_bps", speed_bps),
                     NUMBER("cable_mm", port->cable_mm / slowdown_of(&params->global)),
                     COUNTER(port, mtu_bytes)),
        headroom_json(&params->global, headroom));
}

json_t *distinct_rows_add(json_t *distinct, json_t *row, const char *port)
{
    char *key = json_dumps(row, JSON_COMPACT);
    json_t *equal = json_object_get(distinct, key);
    bool added = key && (equal || (json_object_set_new(row, "ports", json_array()) == 0 &&
                                   json_object_set(distinct, key, row) == 0));

    added = added && json_array_append_new(json_object_get(equal ? equal : row, "ports"),
                                           build_text(port)) == 0;
    free(key);
    json_decref(row);
    if (added)
        return distinct;
    json_decref(distinct);
    return NULL;
}

json_t *distinct_rows_list(json_t *distinct)
{
    json_t *rows = distinct ? json_array() : NULL;

    for (void *at = json_object_iter(distinct); at; at = json_object_iter_next(distinct, at))
        rows = build_append(rows, json_incref(json_object_iter_value(at)));
    json_decref(distinct);
    return rows;
}

/* One row for all the ports whose lossless group has the same figures. */
static json_t *headroom_rows(const struct switch_params *params)
{
    json_t *distinct = json_object();

    for (uint32_t index = 0; index < params->port_count * GROUP_COUNT; index++) {
        const struct port_params *port = &params->ports[index / GROUP_COUNT];
        unsigned group = index % GROUP_COUNT;
        struct headroom_layout headroom = buffer_layout_headroom(&params->global, port, group);

        if (amount_any(headroom.size))
            distinct = distinct_rows_add(distinct, headroom_row(params, port, group, &headroom),
                                         port->name);
    }
    return distinct_rows_list(distinct);
}

static json_t *ethernet_design_json(const struct switch_params *params,
                                    const struct buffer_layout *layout)
{
    uint32_t ecmp_group_count = 0;

    for (uint32_t index = 0; index < params->ecmp_count; index++)
        ecmp_group_count += params->ecmps[index].path_count > 1;
    return BUILD_OBJECT(COUNTER(params, route_count), NUMBER("ecmp_group_count", ecmp_group_count),
                        VALUE("buffer", buffer_json(&params->global, layout, NULL)),
                        VALUE("headroom", headroom_rows(params)),
                        VALUE("p4", program_design_json(params)));
}

json_t *view_design(const struct switch_params *params, struct error *error)
{
    bool is_ethernet = !is_infiniband(&params->global);
    struct buffer_layout layout;
    struct layout_fault fault;

    if (is_ethernet && !buffer_layout_compute(params, &layout, &fault, error))
        return NULL;

    json_t *design = build_merge(
        BUILD_OBJECT(NUMBER("version", VIEW_JSON_VERSION), TEXT("name", params->global.name),
                     MODE(params), SLOWDOWN(params), COUNTER(params, port_count)),
        is_ethernet ? ethernet_design_json(params, &layout) : infiniband_design_json(params));

    if (!design)
        FAIL_NO_MEMORY(error);
    return design;
}

static void write_metres(const json_t *value, char text[CELL_BYTES])
{
    snprintf(text, CELL_BYTES, "%.10g m", json_number_value(value) / 1000);
}

const struct cell_type as_metres = {write_metres, .align_right = true};

static const struct table_spec switch_table = {
    .columns =
        {
            {"SWITCH", "name", &as_text, 0},
            {"PORTS", "port_count", &as_count, 0},
            {"ROUTES", "route_count", &as_count, 0},
            {"ECMP GROUPS", "ecmp_group_count", &as_count, 0},
        },
};

static const struct table_spec pools_table = {
    .rows = {"buffer", "pools", "*"},
    .columns =
        {
            {"POOL", "pool", &as_text, 0},
            {"SIDE", "side", &as_text, 0},
            {"SIZE", "size_bytes", &as_bytes, 0},
            {"DESCRIPTORS", "descriptors", &as_count, 0},
        },
};

static const struct table_spec headroom_table = {
    .rows = {"headroom", "*"},
    .if_none = "No priority group has headroom.",
    .columns =
        {
            {"GROUP", "group", &as_count, 0},
            {"HEADROOM", "headroom_bytes", &as_bytes, 0},
            {"XOFF AT", "xoff_threshold_bytes", &as_bytes, 0},
            {"SPEED", "speed_bps", &as_speed, 0},
            {"CABLE", "cable_mm", &as_metres, 0},
            {"MTU", "mtu_bytes", &as_count, 0},
            {"ON EACH OF", "ports", &as_list, 0},
        },
};

const struct view_format design_format = {
    .tables = {&switch_table, &buffer_division_table, &pools_table, &headroom_table,
               &program_design_table, &program_objects_table, &program_reasons_table},
    .if_slowed = "These figures are the design's.",
};
