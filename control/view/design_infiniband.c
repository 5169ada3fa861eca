/* What `swctl check` says of an InfiniBand configuration that works. */
#include "control/config/credit_loop.h"
#include "control/config/units.h"
#include "control/view/design.h"

static json_t *lanes_row(const struct switch_params *params, const struct port_params *port,
                         unsigned first, unsigned last)
{
    uint32_t slowdown = slowdown_of(&params->global);
    uint32_t buffer_bytes = port->link.lanes[first].buffer_bytes;
    uint64_t speed_bps = port->design_speed_bps ? port->design_speed_bps : port->speed_bps;
    struct credit_loop loop = credit_loop_compute(&params->global, port, buffer_bytes);

    return BUILD_OBJECT(NUMBER("first_vl", first), NUMBER("last_vl", last),
                        NUMBER("buffer_bytes", buffer_bytes), COUNTER(&loop, most_bps),
                        NUMBER("speed_bps", speed_bps),
                        NUMBER("cable_mm", port->cable_mm / slowdown), COUNTER(port, mtu_bytes));
}

/* One row for all the ports whose run of lanes has the same figures. */
static json_t *lane_rows(const struct switch_params *params)
{
    json_t *distinct = json_object();

    for (const struct port_params *port = params->ports; port < params->ports + params->port_count;
         port++) {
        const struct lane_params *lanes = port->link.lanes;

        for (unsigned first = 0, last = 0; first < port->link.lane_count; first = ++last) {
            while (last + 1 < port->link.lane_count &&
                   lanes[last + 1].buffer_bytes == lanes[first].buffer_bytes)
                last++;
            distinct =
                distinct_rows_add(distinct, lanes_row(params, port, first, last), port->name);
        }
    }
    return distinct_rows_list(distinct);
}

json_t *infiniband_design_json(const struct switch_params *params)
{
    uint32_t lid_counts[2] = {0};
    uint64_t buffer_bytes = 0;

    for (const struct lid_params *run = params->lids; run < params->lids + params->lid_count; run++)
        lid_counts[lid_is_multicast(run->first_lid)] += run->last_lid - run->first_lid + 1U;
    for (uint32_t port = 0; port < params->port_count; port++)
        for (unsigned lane = 0; lane < params->ports[port].link.lane_count; lane++)
            buffer_bytes += params->ports[port].link.lanes[lane].buffer_bytes;
    return BUILD_OBJECT(NUMBER("unicast_lid_count", lid_counts[false]),
                        NUMBER("multicast_lid_count", lid_counts[true]),
                        NUMBER("buffer_bytes", buffer_bytes), VALUE("vls", lane_rows(params)));
}

static void write_lanes(const json_t *row, char text[CELL_BYTES])
{
    int first = (int)json_integer_value(json_object_get(row, "first_vl"));
    int last = (int)json_integer_value(json_object_get(row, "last_vl"));

    snprintf(text, CELL_BYTES, "%d-%d", first, last);
    if (first == last)
        text[strcspn(text, "-")] = '\0';
}

static void write_most(const json_t *row, char text[CELL_BYTES])
{
    json_int_t most_bps = json_integer_value(json_object_get(row, "most_bps"));

    if (most_bps == json_integer_value(json_object_get(row, "speed_bps")))
        snprintf(text, CELL_BYTES, "full rate");
    else
        rate_format_rounded((uint64_t)most_bps, text);
}

static const struct cell_type as_lanes = {.write = write_lanes};
static const struct cell_type as_most = {write_most, .align_right = true};

static const struct table_spec switch_table = {
    .columns =
        {
            {"SWITCH", "name", &as_text, 0},
            {"PORTS", "port_count", &as_count, 0},
            {"UNICAST LIDS", "unicast_lid_count", &as_count, 0},
            {"MULTICAST LIDS", "multicast_lid_count", &as_count, 0},
            {"ALL BUFFERS", "buffer_bytes", &as_bytes, 0},
        },
};

static const struct table_spec lanes_table = {
    .rows = {"vls", "*"},
    .columns =
        {
            {"VL", FIELD_ROW, &as_lanes, 0},
            {"BUFFER", "buffer_bytes", &as_bytes, 0},
            {"ALLOWS", FIELD_ROW, &as_most, 0},
            {"SPEED", "speed_bps", &as_speed, 0},
            {"CABLE", "cable_mm", &as_metres, 0},
            {"MTU", "mtu_bytes", &as_count, 0},
            {"ON EACH OF", "ports", &as_list, 0},
        },
};

const struct view_format infiniband_design_format = {
    .tables = {&switch_table, &lanes_table},
    .if_slowed = "These figures are the design's.",
};
