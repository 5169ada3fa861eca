/* InfiniBand links: rates, virtual lanes and their buffers, SL-to-VL tables and P_Keys. */
#include "control/config/compiler.h"
#include "control/config/text.h"

#define MBPS UINT64_C(1000000)

/* What is left for data after the line code, on four wires. */
static const uint64_t named_speeds_4x_bps[NAMED_SPEED_END] = {
    [SPEED_SDR] = 8000 * MBPS,    [SPEED_DDR] = 16000 * MBPS,  [SPEED_QDR] = 32000 * MBPS,
    [SPEED_FDR10] = 40000 * MBPS, [SPEED_FDR] = 54545 * MBPS,  [SPEED_EDR] = 100000 * MBPS,
    [SPEED_HDR] = 200000 * MBPS,  [SPEED_NDR] = 400000 * MBPS, [SPEED_XDR] = 800000 * MBPS,
};

_Static_assert(NAMED_SPEED_END <= MIN_SPEED_BPS, "no rate is taken for a name");

bool infiniband_speed_parse(const char *text, uint64_t *bps, struct error *error)
{
    struct port_draft draft;

    if (!key_parse(schema_find_key(SECTION_PORT, "speed")->in_infiniband, text, &draft, error))
        return false;
    *bps = draft.port.speed_bps;
    if (*bps < NAMED_SPEED_END)
        *bps = named_speeds_4x_bps[*bps];
    return true;
}

static void apply_level_map(const struct level_map *map, uint8_t lanes[SERVICE_LEVEL_COUNT])
{
    FOR_EACH_BIT (level, map->named_levels)
        lanes[level] = map->lanes[level];
}

void settle_link(const struct section *section, bool is_live, struct port_draft *draft)
{
    struct port_params *port = &draft->port;
    struct link_params *link = &port->link;

    if (port->speed_bps < NAMED_SPEED_END)
        port->speed_bps = named_speeds_4x_bps[port->speed_bps] * draft->width / 4;
    if (link->state == LINK_DOWN) {
        link->state = LINK_ACTIVE;
        port->enabled = false;
    }
    if (is_live && !section_get(section, "flow_control"))
        link->needs_credit = device_kind_has_peer(draft->device.kind);
    for (unsigned level = 0; level < SERVICE_LEVEL_COUNT; level++)
        link->lane_of_level[level] = (uint8_t)(level % link->lane_count);
    for (unsigned lane = 0; lane < link->lane_count; lane++)
        link->lanes[lane].buffer_bytes = draft->lane_buffer_bytes;
    apply_level_map(&draft->level_map, link->lane_of_level);
    link->pkey_count = (uint8_t)draft->pkeys.count;
    memcpy(link->pkeys, draft->pkeys.items, link->pkey_count * sizeof(*link->pkeys));
    link->checks_pkeys_in = link->pkey_count && (draft->pkey_checks & PKEY_CHECK_IN);
    link->checks_pkeys_out = link->pkey_count && (draft->pkey_checks & PKEY_CHECK_OUT);
}

struct place place_of_lane_buffer(const struct compiler *compiler, uint16_t port, unsigned lane)
{
    struct place own = place_of_class_key(compiler, SECTION_LANE, port, lane, "buffer");

    if (own.entry && is_digit(own.entry->text[own.entry->text[0] == '.']))
        return own;
    return place_of_key(port_section(compiler, port), "vl_buffer");
}

/* Rounds down to whole blocks. The default holds any packet, so a short buffer has a place. */
static bool settle_buffer(struct compiler *compiler, uint16_t index, unsigned lane,
                          struct place place, uint32_t *bytes)
{
    const struct port_params *port = &compiler->params->ports[index];
    uint32_t packet_bytes = port->mtu_bytes + INFINIBAND_OVERHEAD_BYTES;
    uint32_t needed_blocks = blocks_for(packet_bytes);
    uint32_t blocks = *bytes / BLOCK_BYTES;

    *bytes = blocks * BLOCK_BYTES;
    if (blocks >= needed_blocks)
        return true;
    return REFUSE_AT(
        compiler, place_later(place, place_of_key(port_section(compiler, index), "mtu")),
        "%s = %s is %u blocks of %u B, too few for one packet on VL %u of %s, which "
        "could then never be sent: mtu %u + %u of headers and CRCs = %u B takes %u "
        "blocks. Use at least %uB%s",
        entry_key(place.section, place.entry)->name, EXCERPT(place.entry->text), blocks,
        BLOCK_BYTES, lane, port->name, port->mtu_bytes, INFINIBAND_OVERHEAD_BYTES, packet_bytes,
        needed_blocks, needed_blocks * BLOCK_BYTES,
        port->mtu_bytes > MIN_INFINIBAND_MTU_BYTES ? ", or a smaller mtu" : "");
}

static bool compile_lane(struct compiler *compiler, uint16_t port, unsigned number,
                         const struct lane_params *for_all_ports)
{
    struct lane_params *lane = &compiler->params->ports[port].link.lanes[number];
    struct lane_params draft = *for_all_ports;

    if (!draft_apply(compiler, find_port_override(compiler, SECTION_LANE, port, CLASS_NAME(number)),
                     &draft))
        return false;
    if (draft.buffer_bytes)
        lane->buffer_bytes = draft.buffer_bytes;
    if (!settle_buffer(compiler, port, number, place_of_lane_buffer(compiler, port, number),
                       &lane->buffer_bytes))
        return false;
    lane->far_buffer_bytes = draft.far_buffer_bytes ? draft.far_buffer_bytes : lane->buffer_bytes;
    lane->watch = draft.watch;
    lane->far_drain_bps = draft.far_drain_bps;
    return settle_buffer(
        compiler, port, number,
        place_of_class_key(compiler, SECTION_LANE, port, number, "receiver_buffer"),
        &lane->far_buffer_bytes);
}

/* Updates go before data, so too many of them would leave no room for it. */
static bool check_update_period(struct compiler *compiler, uint16_t index)
{
    const struct port_params *port = &compiler->params->ports[index];
    struct place place = place_of_key(port_section(compiler, index), "credit_update_period");
    uint64_t round_bit_ps = port->link.lane_count * PS_PER_S * CREDIT_PACKET_BYTES * 8;
    uint64_t least_ps = (2 * round_bit_ps + port->speed_bps - 1) / port->speed_bps;

    if (!port->link.update_period_ps || port->link.update_period_ps >= least_ps)
        return true;
    return REFUSE_AT(compiler, place,
                     "credit_update_period = %s would fill more than half of %s with updates: %u "
                     "lanes x %u B at %s. Use at least %s",
                     place.entry->text, port->name, port->link.lane_count, CREDIT_PACKET_BYTES,
                     rate_format(port->speed_bps, (char[UNIT_TEXT_BYTES]){""}),
                     duration_format(least_ps, (char[UNIT_TEXT_BYTES]){""}));
}

static bool check_lane_ports(struct compiler *compiler)
{
    const struct section_list *list = &compiler->config->lists[SECTION_LANE];
    char name[NAME_BYTES];
    uint16_t port;

    for (uint32_t index = 0; index < list->count; index++)
        if (section_port(list->items[index], name) &&
            !compiler_find_port(compiler, name, (struct place){list->items[index], NULL}, &port))
            return false;
    return true;
}

bool compile_lanes(struct compiler *compiler)
{
    const struct switch_params *params = compiler->params;
    struct lane_params draft;

    if (compiler->mode != MODE_INFINIBAND)
        return true;
    if (!check_lane_ports(compiler))
        return false;
    for (uint32_t port = 0; port < params->port_count; port++)
        if (!check_update_period(compiler, (uint16_t)port))
            return false;
    for (unsigned lane = 0; lane < MAX_DATA_LANES; lane++) {
        if (!draft_start(compiler, SECTION_LANE, &draft, sizeof(draft)) ||
            !draft_apply_named(compiler, SECTION_LANE, CLASS_NAME(lane), &draft))
            return false;
        for (uint32_t port = 0; port < params->port_count; port++)
            if (lane < params->ports[port].link.lane_count &&
                !compile_lane(compiler, (uint16_t)port, lane, &draft))
                return false;
    }
    return true;
}

static bool compile_lane_map(struct compiler *compiler, const struct section *section,
                             struct lane_map_params *map)
{
    struct place header = {section, NULL};
    struct level_map draft = {0};
    char in_port[NAME_BYTES];

    if (!section_port(section, in_port) ||
        !compiler_find_port(compiler, in_port, header, &map->in_port) ||
        !compiler_find_port(compiler, section_second_port(section), header, &map->out_port) ||
        !require_keys(compiler, section) || !draft_apply(compiler, section, &draft))
        return false;
    memcpy(map->lane_of_level, compiler->params->ports[map->out_port].link.lane_of_level,
           sizeof(map->lane_of_level));
    apply_level_map(&draft, map->lane_of_level);
    return true;
}

bool compile_lane_maps(struct compiler *compiler)
{
    const struct section_list *list = &compiler->config->lists[SECTION_LANE_MAP];
    struct switch_params *params = compiler->params;

    params->lane_maps = compiler_allocate(compiler, list->count, sizeof(*params->lane_maps));
    if (!params->lane_maps)
        return false;
    params->lane_map_count = list->count;
    for (uint32_t index = 0; index < list->count; index++)
        if (!compile_lane_map(compiler, list->items[index], &params->lane_maps[index]))
            return false;
    return true;
}
