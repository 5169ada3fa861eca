#include "control/view/headroom.h"

#include "control/config/units.h"
#include "control/view/design.h"
#include "control/view/members.h"
#include "pipeline/buffer/headroom.h"

static json_t *groups_json(const struct global_params *global, const struct port_params *port)
{
    json_t *groups = json_array();

    for (unsigned group = 0; group < GROUP_COUNT; group++) {
        struct headroom_layout headroom = buffer_layout_headroom(global, port, group);
        bool is_auto = port->groups[group].headroom_bytes == BYTES_AUTO;

        if (amount_any(headroom.size))
            groups = build_append(
                groups, build_merge(BUILD_OBJECT(NUMBER("group", group), FLAG("auto", is_auto)),
                                    headroom_json(global, &headroom)));
    }
    return groups;
}

static json_t *sum_json(const struct global_params *global, const struct port_params *port)
{
    struct headroom_sum sum = headroom_compute(global, port);
    uint64_t extra_bytes = global->chip.extra_headroom_bytes;

    return BUILD_OBJECT(
        NUMBER("speed_bps", port->design_speed_bps ? port->design_speed_bps : port->speed_bps),
        NUMBER("cable_mm", port->cable_mm / slowdown_of(global)), COUNTER(port, lanes),
        COUNTER(&sum, mtu_bytes), COUNTER(&sum, cable_bytes), COUNTER(&sum, mac_phy_bytes),
        COUNTER(&sum, peer_bytes), COUNTER(&sum, tile_bytes), COUNTER(&sum, host_bytes),
        COUNTER(&sum, delay_bytes), COUNTER(&sum, cell_factor),
        NUMBER("margin_bytes",
               sum.after_pause_bytes - extra_bytes - sum.delay_bytes * sum.cell_factor),
        NUMBER("chip_extra_bytes", extra_bytes), COUNTER(&sum, after_pause_bytes),
        COUNTER(&sum, before_pause_bytes),
        NUMBER("eight_lane_bytes",
               sum.total_bytes - sum.after_pause_bytes - sum.before_pause_bytes),
        COUNTER(&sum, total_bytes), VALUE("groups", groups_json(global, port)));
}

json_t *view_headroom(const struct switch_params *params, struct error *error)
{
    json_t *distinct = json_object();

    for (const struct port_params *port = params->ports; port < params->ports + params->port_count;
         port++)
        distinct = distinct_rows_add(distinct, sum_json(&params->global, port), port->name);

    json_t *page = BUILD_OBJECT(NUMBER("version", VIEW_JSON_VERSION), MODE(params),
                                SLOWDOWN(params), COUNTER(&params->global, cell_bytes),
                                VALUE("headroom", distinct_rows_list(distinct)));

    if (!page)
        FAIL_NO_MEMORY(error);
    return page;
}

static void print_terms(const json_t *sum, FILE *out)
{
    static const struct {
        char sign;
        bool is_optional;
        const char *key;
        const char *meaning;
    } terms[] = {
        {' ', false, "mtu_bytes", "a frame of ours that delays the pause"},
        {'+', false, "cable_bytes", "in the cable, there and back"},
        {'+', false, "mac_phy_bytes", "in the MAC and PHY"},
        {'+', false, "peer_bytes", "sent while the peer reacts, as 802.1Qbb allows"},
        {'+', true, "tile_bytes", "crossing the chip"},
        {'+', true, "host_bytes", "in this machine's rings and polling gaps"},
        {'=', false, "delay_bytes", "can still arrive once the switch has decided to pause"},
        {'x', false, "cell_factor", "as small frames leave most of their cells empty"},
        {'+', false, "margin_bytes", "for the peer's last frame, and to round up to a KiB"},
        {'+', true, "chip_extra_bytes", "that this chip adds"},
        {'=', false, "after_pause_bytes", "after the pause (SONiC's xoff)"},
        {'+', false, "before_pause_bytes", "before the pause, for the pipeline (SONiC's xon)"},
        {'+', true, "eight_lane_bytes", "for one more frame on a port of eight lanes"},
        {'=', false, "total_bytes", "bytes of headroom for each lossless group (SONiC's size)"},
    };

    for (size_t index = 0; index < sizeof(terms) / sizeof(*terms); index++)
        if (!terms[index].is_optional || member_number(sum, terms[index].key))
            fprintf(out, "  %c %9llu  %s\n", terms[index].sign,
                    (unsigned long long)member_number(sum, terms[index].key), terms[index].meaning);
}

static void print_sum(const json_t *page, const json_t *sum, FILE *out)
{
    const json_t *groups = json_object_get(sum, "groups");
    char ports[CELL_BYTES];
    char speed[UNIT_TEXT_BYTES];
    char cable[UNIT_TEXT_BYTES];
    unsigned lanes = (unsigned)member_number(sum, "lanes");

    as_list.write(json_object_get(sum, "ports"), ports);
    fprintf(out, "%s: %s on %u lane%s, %s of cable, cells of %u B\n", ports,
            rate_format(member_number(sum, "speed_bps"), speed), lanes, lanes == 1 ? "" : "s",
            length_format(member_number(sum, "cable_mm"), cable),
            (unsigned)member_number(page, "cell_bytes"));
    print_terms(sum, out);
    for (size_t index = 0; index < json_array_size(groups); index++) {
        const json_t *group = json_array_get(groups, index);

        fprintf(out, "  Group %u has %llu, %s, and pauses above %llu.\n",
                (unsigned)member_number(group, "group"),
                (unsigned long long)member_number(group, "headroom_bytes"),
                json_is_true(json_object_get(group, "auto")) ? "in whole cells" : "as configured",
                (unsigned long long)member_number(group, "xoff_threshold_bytes"));
    }
}

static void print(const json_t *page, bool all, FILE *out)
{
    const json_t *sums = json_object_get(page, "headroom");

    (void)all;
    for (size_t index = 0; index < json_array_size(sums); index++) {
        fputs(index ? "\n" : "", out);
        print_sum(page, json_array_get(sums, index), out);
    }
}

const struct view headroom_view = {
    .format = &(const struct view_format){.print = print,
                                          .if_slowed = "These figures are the design's."}};
