#include "test/pipeline/infiniband/links.h"

#include <stdio.h>
#include <stdlib.h>

#define APPEND(params, array, count, value)                                             \
    do {                                                                                \
        void *larger = realloc((params)->array, ((params)->count + 1) * sizeof(value)); \
                                                                                        \
        REQUIRE(larger);                                                                \
        (params)->array = larger;                                                       \
        (params)->array[(params)->count++] = (value);                                   \
    } while (0)

void params_set_lanes(struct switch_params *params, uint16_t port, unsigned count, uint32_t blocks)
{
    struct link_params *link = &params->ports[port].link;

    link->lane_count = (uint8_t)count;
    for (unsigned lane = 0; lane < MAX_DATA_LANES; lane++)
        link->lanes[lane] = (struct lane_params){.buffer_bytes = 64 * blocks,
                                                 .far_buffer_bytes = 64 * BUFFER_BLOCKS,
                                                 .far_drain_bps = DRAIN_AT_ONCE};
    for (unsigned level = 0; level < SERVICE_LEVEL_COUNT; level++)
        link->lane_of_level[level] = (uint8_t)(level % count);
}

void params_need_credit(struct switch_params *params, uint16_t port, uint32_t blocks)
{
    params->ports[port].link.needs_credit = true;
    for (unsigned lane = 0; lane < MAX_DATA_LANES; lane++)
        params->ports[port].link.lanes[lane].far_buffer_bytes = 64 * blocks;
}

struct port_set_params *params_add_lid(struct switch_params *params, uint16_t lid, uint64_t ports)
{
    struct lid_params run = {lid, lid, (uint16_t)params->port_set_count};
    struct port_set_params set = {params->set_member_count, (uint16_t)__builtin_popcountll(ports),
                                  BALANCE_ADAPTIVE, ELIGIBLE_ALL};

    APPEND(params, lids, lid_count, run);
    APPEND(params, port_sets, port_set_count, set);
    for (uint16_t port = 0; port < 64; port++)
        if (ports & PORT_BIT(port))
            APPEND(params, set_members, set_member_count, port);
    return &params->port_sets[run.port_set];
}

void params_add_lane_map(struct switch_params *params, struct lane_map_params map)
{
    APPEND(params, lane_maps, lane_map_count, map);
}

struct switch_params *params_infiniband_for(const uint16_t *hosts, unsigned port_count)
{
    struct switch_params *params = calloc(1, sizeof(*params));

    REQUIRE(params);
    params->global = (struct global_params){
        .name = "test",
        .mode = MODE_INFINIBAND,
        .mac = mac_of(ROUTER_MAC),
        .seed = 1,
        .hash_seed = 1,
        .latency_ps = HOP_PS,
        .cell_bytes = 64,
        .mark_bth_byte = 8,
        .mark_mask = 0x40,
        .telemetry = EVERY_RECORD,
    };
    for (unsigned index = 0; index < port_count; index++) {
        struct port_params port = {.speed_bps = 100 * GBPS,
                                   .cable_mm = 5000,
                                   .mtu_bytes = 4096,
                                   .enabled = true,
                                   .link = {.state = LINK_ACTIVE, .management_packets = 4}};

        (void)snprintf(port.name, sizeof(port.name), "swp%u", hosts[index]);
        APPEND(params, ports, port_count, port);
        params_set_lanes(params, (uint16_t)index, LANES, BUFFER_BLOCKS);
    }
    for (uint16_t host = 0; host < 64; host++)
        for (unsigned port = 0; port < port_count; port++)
            if (hosts[port] == host)
                params_add_lid(params, LID_OF(host), PORT_BIT(port));
    return params;
}

struct switch_params *params_infiniband(unsigned port_count)
{
    uint16_t hosts[64];

    for (uint16_t host = 0; host < 64; host++)
        hosts[host] = host;
    return params_infiniband_for(hosts, port_count);
}

struct rig *start_sound(struct switch_params *params)
{
    struct rig *rig =
        rig_start_with(params, (struct rig_options){.cut_through = true, .sound_links = true});

    rig_wait(rig, SETTLE_PS);
    driver_forget(&rig->driver);
    return rig;
}

struct rig *start_unsound(struct switch_params *params)
{
    return rig_start(params);
}

void finish_empty(struct rig *rig)
{
    rig_drain(rig);
    rig_wait(rig, SETTLE_PS);
    rig_require_empty(rig);
    rig_finish(rig);
}

void receive_many(struct rig *rig, uint16_t port, struct frame frame, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        struct packet *packet = driver_make_packet(&rig->driver, &frame, port, rig->now_ps);

        rig_receive_packets(rig, &packet, 1);
    }
}

void grant(struct rig *rig, uint16_t port, unsigned lane, uint32_t blocks)
{
    const struct lane_snapshot *now = look_at_lane(rig, port, lane);

    rig_receive(rig, port,
                UPDATE(.lane = (uint8_t)lane, .fctbs = now->abr, .fccl = now->fctbs + blocks));
}

#define ANY_LANE LANE_COUNT

static bool matches(const struct sent_frame *sent, uint16_t port, bool update, unsigned lane)
{
    return sent->port == port && is_update(sent) == update &&
           (lane == ANY_LANE || sent_lane(sent) == lane);
}

static unsigned count_of(const struct rig *rig, uint16_t port, bool update, unsigned lane)
{
    unsigned count = 0;

    for (size_t i = 0; i < rig->driver.sent_count; i++)
        count += matches(&rig->driver.sent[i], port, update, lane);
    return count;
}

static const struct sent_frame *find(const struct rig *rig, uint16_t port, bool update,
                                     unsigned lane, unsigned index)
{
    for (size_t i = 0; i < rig->driver.sent_count; i++)
        if (matches(&rig->driver.sent[i], port, update, lane) && index-- == 0)
            return &rig->driver.sent[i];
    printf("\nport %u sent only %u %s; drops: %s\n", port, count_of(rig, port, update, lane),
           update ? "updates" : "packets", drop_names(rig));
    unit_abandon("the packet was sent", __FILE__, __LINE__);
}

uint64_t data_ports(const struct rig *rig)
{
    uint64_t ports = 0;

    for (size_t i = 0; i < rig->driver.sent_count; i++)
        if (!is_update(&rig->driver.sent[i]))
            ports |= PORT_BIT(rig->driver.sent[i].port);
    return ports;
}

unsigned data_count(const struct rig *rig, uint16_t port)
{
    return count_of(rig, port, false, ANY_LANE);
}

unsigned lane_data_count(const struct rig *rig, uint16_t port, unsigned lane)
{
    return count_of(rig, port, false, lane);
}

const struct sent_frame *data_on(const struct rig *rig, uint16_t port, unsigned index)
{
    return find(rig, port, false, ANY_LANE, index);
}

const char *lane_order(const struct rig *rig, uint16_t port, unsigned count)
{
    static char digits[128];

    REQUIRE(count < sizeof(digits));
    for (unsigned i = 0; i < count; i++)
        digits[i] = "0123456789abcdef"[sent_lane(data_on(rig, port, i))];
    digits[count] = '\0';
    return digits;
}

unsigned update_count(const struct rig *rig, uint16_t port, unsigned lane)
{
    return count_of(rig, port, true, lane);
}

const struct sent_frame *update_on(const struct rig *rig, uint16_t port, unsigned lane,
                                   unsigned index)
{
    return find(rig, port, true, lane, index);
}

struct update last_update(const struct rig *rig, uint16_t port, unsigned lane)
{
    return sent_update(update_on(rig, port, lane, update_count(rig, port, lane) - 1));
}

const struct link_snapshot *look_at_link(struct rig *rig, uint16_t port)
{
    const struct snapshot *snapshot = rig_look(rig);

    REQUIRE(snapshot->links);
    return &snapshot->links[port];
}

const struct lane_snapshot *look_at_lane(struct rig *rig, uint16_t port, unsigned lane)
{
    return &look_at_link(rig, port)->lanes[lane];
}

const char *fate_of(struct rig *rig, uint16_t port, struct frame frame)
{
    static char fate[512];

    rig_offer(rig, port, frame);

    size_t used = (size_t)snprintf(fate, sizeof(fate), "%s", drop_names(rig));

    for (uint16_t out = 0; out < rig->params->port_count; out++)
        for (unsigned copies = data_count(rig, out); copies && used < sizeof(fate); copies--)
            used +=
                (size_t)snprintf(fate + used, sizeof(fate) - used, "%s%u", used ? " " : "", out);
    return fate;
}
