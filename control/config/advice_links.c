/* Warnings about InfiniBand settings that work, but not as their author probably expects. */
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "control/config/advice.h"
#include "control/config/credit_loop.h"
#include "control/config/text.h"
#include "pipeline/infiniband/credit.h"

#define UNIT_TEXT ((char[UNIT_TEXT_BYTES]){""})
#define MAX_CREDIT_BYTES (MAX_CREDIT_BLOCKS * BLOCK_BYTES)

static struct place port_key(const struct subject *subject, const char *key)
{
    return place_of_key(port_section(subject->compiler, subject->port_index), key);
}

/* As "1, 4-7". */
static void append_numbers(unsigned bits, struct error *warning)
{
    for (const char *separator = ""; bits; separator = ", ") {
        unsigned first = (unsigned)__builtin_ctz(bits);
        unsigned count = (unsigned)__builtin_ctz(~(bits >> first));

        error_append(warning, "%s%u", separator, first);
        if (count > 1)
            error_append(warning, "-%u", first + count - 1);
        bits &= UINT_MAX << (first + count);
    }
}

static unsigned lanes_served(const struct arbitration_params *table)
{
    unsigned lanes = 0;

    for (unsigned index = 0; index < table->count; index++)
        lanes |= (unsigned)(table->entries[index].weight_blocks > 0) << table->entries[index].lane;
    return lanes;
}

static unsigned lanes_reached(const uint8_t lane_of_level[SERVICE_LEVEL_COUNT])
{
    unsigned lanes = 0;

    for (unsigned level = 0; level < SERVICE_LEVEL_COUNT; level++)
        lanes |= 1U << lane_of_level[level];
    return lanes;
}

static bool lane_is_never_served(const struct subject *subject, struct place *place,
                                 struct error *warning)
{
    const struct switch_params *params = subject->compiler->params;
    const struct link_params *link = &subject->port->link;
    unsigned lanes = lanes_reached(link->lane_of_level);

    if (!link->high.count && !link->low.count)
        return false;
    for (uint32_t index = 0; index < params->lane_map_count; index++)
        if (params->lane_maps[index].out_port == subject->port_index)
            lanes |= lanes_reached(params->lane_maps[index].lane_of_level);
    lanes &=
        ((1U << link->lane_count) - 1) & ~lanes_served(&link->high) & ~lanes_served(&link->low);
    if (!lanes)
        return false;
    *place = place_later(port_key(subject, "vlarb_high"), port_key(subject, "vlarb_low"));
    error_format(warning, STATUS_OK, "neither arbitration table gives weight to VL ");
    append_numbers(lanes, warning);
    error_append(warning, ", so what sl2vl puts there is never sent; add weights, or lower vls");
    return true;
}

/* Of the `levels`, those that are not discarded on purpose. */
static bool maps_to_no_lane(const uint8_t lane_of_level[SERVICE_LEVEL_COUNT], unsigned levels,
                            const struct port_params *port, struct error *warning)
{
    FOR_EACH_BIT (level, levels)
        if (lane_of_level[level] < port->link.lane_count || lane_of_level[level] == MANAGEMENT_LANE)
            levels &= ~(1U << level);
    if (!levels)
        return false;
    error_format(warning, STATUS_OK, "packets of SL ");
    append_numbers(levels, warning);
    error_append(warning, " are dropped: they map to VL %u, and vls = %u ends at VL %u",
                 lane_of_level[__builtin_ctz(levels)], port->link.lane_count,
                 port->link.lane_count - 1);
    return true;
}

static bool level_has_no_lane(const struct subject *subject, struct place *place,
                              struct error *warning)
{
    *place = place_later(port_key(subject, "sl2vl"), port_key(subject, "vls"));
    return maps_to_no_lane(subject->port->link.lane_of_level, UINT16_MAX, subject->port, warning);
}

static bool level_of_a_pair_has_no_lane(const struct subject *subject, struct place *place,
                                        struct error *warning)
{
    const struct switch_params *params = subject->compiler->params;

    for (uint32_t index = 0; index < params->lane_map_count; index++) {
        const struct lane_map_params *map = &params->lane_maps[index];
        unsigned own_levels = 0;

        if (map->out_port != subject->port_index)
            continue;
        for (unsigned level = 0; level < SERVICE_LEVEL_COUNT; level++)
            if (map->lane_of_level[level] != subject->port->link.lane_of_level[level])
                own_levels |= 1U << level;
        if (maps_to_no_lane(map->lane_of_level, own_levels, subject->port, warning)) {
            *place = place_of_key(subject->compiler->config->lists[SECTION_LANE_MAP].items[index],
                                  "map");
            return true;
        }
    }
    return false;
}

static bool credit_is_short(const struct subject *subject, struct place *place,
                            struct error *warning)
{
    const struct port_params *port = subject->port;
    const struct lane_params *lanes = port->link.lanes;
    uint64_t speed_bps = port->design_speed_bps ? port->design_speed_bps : port->speed_bps;
    unsigned least = 0;

    for (unsigned lane = 1; lane < port->link.lane_count; lane++)
        if (lanes[lane].buffer_bytes < lanes[least].buffer_bytes)
            least = lane;

    struct credit_loop loop = credit_loop_compute(subject->global, port, lanes[least].buffer_bytes);

    if (loop.most_bps == speed_bps)
        return false;
    *place = place_or(
        place_later(place_of_lane_buffer(subject->compiler, subject->port_index, least),
                    port_key(subject, "cable")),
        place_later(port_key(subject, "speed"), place_of_switch_key(subject->compiler, "latency")));
    error_format(
        warning, STATUS_OK,
        "VL %u can receive about %s of the link's %s: its buffer of %s gives credit for %u "
        "packet%s of %u B, and credit takes %s to come back over %s of cable. ",
        least, rate_format_rounded(loop.most_bps, UNIT_TEXT),
        rate_format_rounded(speed_bps, UNIT_TEXT), SIZE(lanes[least].buffer_bytes),
        loop.packet_count, loop.packet_count == 1 ? "" : "s", loop.packet_bytes,
        duration_format_rounded(loop.round_trip_ps, UNIT_TEXT),
        length_format(port->cable_mm / slowdown_of(subject->global), UNIT_TEXT));
    error_append(warning, "The full rate needs %" PRIu64 "B", loop.needed_bytes);
    if (loop.needed_bytes > MAX_CREDIT_BYTES)
        error_append(warning,
                     ", but no lane can grant more than %s, whatever its buffer; use more lanes",
                     SIZE(MAX_CREDIT_BYTES));
    return true;
}

/* Someone may have meant the chance for each packet. */
static bool errors_hit_most_packets(const struct subject *subject, struct place *place,
                                    struct error *warning)
{
    double rate = (double)subject->port->link.error_rate / (double)ERROR_RATE_BITS;
    double lost = -expm1(log1p(-rate) * subject->port->mtu_bytes * 8);

    if (lost <= 0.5)
        return false;
    *place = port_key(subject, "bit_error_rate");
    error_format(warning, STATUS_OK,
                 "bit_error_rate = %s is for each bit, and so loses %.0f%% of packets of the MTU",
                 place->entry->text, 100 * lost);
    return true;
}

static bool has_no_effect(const struct subject *subject, const char *key, const char *cause,
                          struct place *place, struct error *warning)
{
    *place = port_key(subject, key);
    if (!place->entry || value_is_off(place->entry->text))
        return false;
    error_format(warning, STATUS_OK, "%s has no effect, as %s", key, cause);
    return true;
}

static bool width_is_idle(const struct subject *subject, struct place *place, struct error *warning)
{
    const struct entry *speed = port_key(subject, "speed").entry;

    return speed && !strchr(LETTERS, speed->text[0]) &&
           has_no_effect(subject, "width", "speed is given as a rate", place, warning);
}

static bool enforcement_is_idle(const struct subject *subject, struct place *place,
                                struct error *warning)
{
    return !subject->port->link.pkey_count &&
           has_no_effect(subject, "pkey_enforcement", "the port has no pkeys", place, warning);
}

static bool high_limit_is_idle(const struct subject *subject, struct place *place,
                               struct error *warning)
{
    return !subject->port->link.high.count &&
           has_no_effect(subject, "high_limit", "the port has no vlarb_high", place, warning);
}

static bool victim_is_idle(const struct subject *subject, struct place *place,
                           struct error *warning)
{
    return !subject->global->infiniband.fecn_threshold &&
           has_no_effect(subject, "fecn_victim", "[switch] has no fecn_threshold", place, warning);
}

static void advise_on_fecn(struct compiler *compiler)
{
    struct place place = place_later(place_of_switch_key(compiler, "fecn_packet_size"),
                                     place_of_switch_key(compiler, "fecn_marking_rate"));

    if (place.entry && !place_of_switch_key(compiler, "fecn_threshold").entry)
        warn_at(compiler, place, "%s has no effect without fecn_threshold",
                entry_key(place.section, place.entry)->name);
}

static bool has_a_lane(const struct compiler *compiler, const struct section *section)
{
    const struct switch_params *params = compiler->params;
    unsigned long lane = strtoul(section->name, NULL, 10);
    char name[NAME_BYTES];

    if (section_port(section, name))
        return strtoul(strchr(section->name, ' '), NULL, 10) <
               params->ports[store_index_of(compiler->config, SECTION_PORT, name)].link.lane_count;
    for (uint32_t port = 0; port < params->port_count; port++)
        if (lane < params->ports[port].link.lane_count)
            return true;
    return false;
}

/* A header such as [vl 0-14] means whichever lanes there are, so one of them is enough. */
static void advise_on_lane_sections(struct compiler *compiler)
{
    const struct section_list *list = &compiler->config->lists[SECTION_LANE];

    for (uint32_t first = 0, next = 0; first < list->count; first = next) {
        const struct section *section = list->items[first];
        bool has_effect = false;

        for (; next < list->count && list->items[next]->origin.block == section->origin.block;
             next++)
            has_effect = has_effect || has_a_lane(compiler, list->items[next]);
        if (!has_effect)
            warn_at(compiler, (struct place){section, NULL},
                    "[vl %s] has no effect, as there is no such lane; a port's vls says how many "
                    "it has",
                    section->name);
    }
}

void advise_on_links(struct compiler *compiler)
{
    static advisor *const advisors[] = {
        credit_is_short,         lane_is_never_served,
        level_has_no_lane,       level_of_a_pair_has_no_lane,
        errors_hit_most_packets, width_is_idle,
        enforcement_is_idle,     high_limit_is_idle,
        victim_is_idle,
    };

    for (size_t index = 0; index < COUNT_OF(advisors); index++)
        advise(compiler, advisors[index], 0);
    advise_on_fecn(compiler);
    advise_on_lane_sections(compiler);
}
