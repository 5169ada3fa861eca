/* Gives each port its P_Keys, lanes and address, and takes it through Armed to Active. */
#include <string.h>

#include "control/config/node_list.h"
#include "control/subnet/manager/state.h"

#define LINK_LOCAL_PREFIX UINT64_C(0xfe80000000000000)
#define ALL_IN_PORTS (1U << 17) /* in the modifier of an SL-to-VL table */
#define FIRST_LOW_BLOCK 1
#define FIRST_HIGH_BLOCK 3
#define ALL_LANES_CODE 5

/* Fills in an adapter's P_Keys, which are followed by zeros, and returns how many it has. */
static unsigned partitions_of(const struct manager *manager, uint32_t index,
                              uint16_t pkeys[MAX_PARTITIONS])
{
    const struct subnet_params *subnet = manager->subnet;
    const struct map_node *node = &manager->map.nodes[index];
    unsigned count = 1;

    memset(pkeys, 0, MAX_PARTITIONS * sizeof(*pkeys));
    pkeys[0] = DEFAULT_PARTITION;
    if (!subnet->partition_count || index == manager->own_node ||
        node_list_has(subnet->partitions[0].full, node->description, node->guid))
        pkeys[0] |= PKEY_FULL_MEMBER;
    for (uint32_t at = 1; at < subnet->partition_count; at++) {
        const struct partition_params *partition = &subnet->partitions[at];

        if (node_list_has(partition->full, node->description, node->guid))
            pkeys[count++] = partition->number | PKEY_FULL_MEMBER;
        else if (node_list_has(partition->limited, node->description, node->guid))
            pkeys[count++] = partition->number;
    }
    return count;
}

static bool is_linked(const struct manager *manager, const struct map_port *port)
{
    return port->is_read && port->peer != NO_ITEM &&
           manager->map.nodes[port->peer].ports[port->peer_port].is_read;
}

static unsigned pkey_room(const struct map_node *node)
{
    unsigned room = node->is_switch ? mad_field(node->switch_info, IB_SW_PARTITION_ENFORCE_CAP_F)
                                    : node->pkey_capacity;

    return room < MAX_PARTITIONS ? room : MAX_PARTITIONS;
}

/* A switch's port holds the keys of the adapter that it faces. */
static bool write_pkeys(struct manager *manager, uint32_t index, unsigned number,
                        struct error *error)
{
    const struct map_node *node = &manager->map.nodes[index];
    struct map_port *port = &node->ports[number];
    uint32_t adapter = node->is_switch ? port->peer : index;
    uint16_t pkeys[MAX_PARTITIONS];
    bool ok = true;

    if (manager->map.nodes[adapter].is_switch)
        return true;

    unsigned count = partitions_of(manager, adapter, pkeys);

    if (!digest_renew(&port->pkeys, pkeys, count * sizeof(*pkeys)))
        return true;
    for (unsigned first = 0; ok && first < pkey_room(node); first += PKEYS_PER_BLOCK) {
        struct request request = {.node = index,
                                  .attribute = UMAD_SM_ATTR_PKEY_TABLE,
                                  .modifier = number << 16 | first / PKEYS_PER_BLOCK,
                                  .digest = &port->pkeys};

        for (size_t at = 0; at < PKEYS_PER_BLOCK; at++)
            store_be16(request.data + 2 * at, pkeys[first + at]);
        ok = write_block(manager, &request, error);
    }
    return ok;
}

/* What both ends can do, for a field whose codes rise with it. */
static uint32_t common(const struct manager *manager, const struct map_port *port,
                       enum MAD_FIELDS field)
{
    uint32_t own = port_field(port, field);
    uint32_t far = port_field(&manager->map.nodes[port->peer].ports[port->peer_port], field);

    return own < far ? own : far;
}

static bool write_level_map(struct manager *manager, struct request request, unsigned lanes,
                            struct error *error)
{
    const struct map_node *node = &manager->map.nodes[request.node];
    const struct level_map *map = &manager->params->level_map;
    bool ok = true;

    request.attribute = UMAD_SM_ATTR_SLVL_TABLE;
    for (unsigned level = 0; level < SERVICE_LEVEL_COUNT; level++) {
        unsigned lane = map->named_levels >> level & 1 ? map->lanes[level] : level % lanes;

        request.data[level / 2] |= (uint8_t)(level % 2 ? lane : lane << 4);
    }
    if (node->is_switch && mad_field(node->switch_info, IB_SW_OPT_SLTOVL_MAPPING_F)) {
        request.modifier = ALL_IN_PORTS | request.port;
        return write_block(manager, &request, error);
    }
    for (unsigned in_port = 0; ok && in_port <= node->last_port; in_port++) {
        request.modifier = in_port << 8 | request.port;
        ok = write_block(manager, &request, error);
    }
    return ok;
}

static bool write_arbitration(struct manager *manager, struct request request, bool is_high,
                              struct error *error)
{
    const struct map_node *node = &manager->map.nodes[request.node];
    const struct arbitration_params *table =
        is_high ? &manager->params->high : &manager->params->low;
    unsigned room =
        port_field(&node->ports[request.port],
                   is_high ? IB_PORT_VL_ARBITRATION_HIGH_CAP_F : IB_PORT_VL_ARBITRATION_LOW_CAP_F);
    uint32_t block = is_high ? FIRST_HIGH_BLOCK : FIRST_LOW_BLOCK;
    bool ok = true;

    request.attribute = UMAD_SM_ATTR_VL_ARB_TABLE;
    for (unsigned first = 0; ok && first < room && first < MAX_ARBITRATION_ENTRIES;
         first += ARBITRATION_ENTRIES_PER_BLOCK) {
        memset(request.data, 0, sizeof(request.data));
        for (size_t at = 0; at < ARBITRATION_ENTRIES_PER_BLOCK && first + at < table->count; at++) {
            request.data[2 * at] = table->entries[first + at].lane;
            request.data[2 * at + 1] = table->entries[first + at].weight_blocks;
        }
        request.modifier = block++ << 16 | port_number(node, request.port);
        ok = write_block(manager, &request, error);
    }
    return ok;
}

static bool has_arbitration(const struct manager_params *params)
{
    return params->high.count || params->low.count;
}

/* New params clear every digest, so that of the lanes need only follow their number. */
static bool write_lanes(struct manager *manager, uint32_t index, unsigned number,
                        struct error *error)
{
    struct map_port *port = &manager->map.nodes[index].ports[number];
    struct request request = {.node = index, .port = (uint8_t)number, .digest = &port->lanes};
    uint32_t code = common(manager, port, IB_PORT_VL_CAP_F);
    unsigned lanes = code >= ALL_LANES_CODE ? MAX_DATA_LANES : 1U << (code ? code - 1 : 0);

    if (!digest_renew(&port->lanes, &lanes, sizeof(lanes)))
        return true;
    return (!manager->params->level_map.named_levels ||
            write_level_map(manager, request, lanes, error)) &&
           (!has_arbitration(manager->params) ||
            (write_arbitration(manager, request, false, error) &&
             write_arbitration(manager, request, true, error)));
}

bool write_port_tables(struct manager *manager, uint32_t index, struct error *error)
{
    const struct map_node *node = &manager->map.nodes[index];

    for (unsigned port = 0; port <= node->last_port; port++)
        if (is_linked(manager, &node->ports[port]) &&
            !(write_pkeys(manager, index, port, error) && write_lanes(manager, index, port, error)))
            return false;
    return true;
}

static bool take_port_answer(struct manager *manager, const struct request *request,
                             const uint8_t *data, struct error *error)
{
    struct map_port *port = &manager->map.nodes[request->node].ports[request->port];

    (void)error;
    port->is_read = data;
    /* Its link has fallen since it was read, which the recheck could no longer tell. */
    if (data && mad_field(data, IB_PORT_STATE_F) < port_field(port, IB_PORT_STATE_F))
        manager_notice_link(manager);
    if (data)
        memcpy(port->info, data, sizeof(port->info));
    return true;
}

/* Writes `info` if it differs from what the port has. */
static bool write_port_info(struct manager *manager, uint32_t index, unsigned number,
                            const uint8_t *info, struct error *error)
{
    /* In a Set, 0 leaves each of these as it is. */
    static const enum MAD_FIELDS orders[] = {
        IB_PORT_STATE_F,
        IB_PORT_PHYS_STATE_F,
        IB_PORT_LINK_DOWN_DEF_F,
        IB_PORT_OPER_VLS_F,
        IB_PORT_LINK_WIDTH_ENABLED_F,
        IB_PORT_LINK_SPEED_ENABLED_F,
        IB_PORT_LINK_SPEED_EXT_ENABLED_F,
    };
    const struct map_node *node = &manager->map.nodes[index];
    const struct map_port *port = &node->ports[number];
    struct request request = {.take = take_port_answer,
                              .node = index,
                              .port = (uint8_t)number,
                              .is_set = true,
                              .attribute = UMAD_SM_ATTR_PORT_INFO,
                              .modifier = port_number(node, number)};

    if (memcmp(info, port->info, sizeof(port->info)) == 0)
        return true;
    memcpy(request.data, info, sizeof(request.data));
    mad_set_field64(request.data, 0, IB_PORT_MKEY_F, 0); /* or it could lock itself out */
    for (size_t at = 0; at < sizeof(orders) / sizeof(*orders); at++)
        if (mad_field(info, orders[at]) == port_field(port, orders[at]))
            mad_set_field(request.data, 0, orders[at], 0);
    return requests_add(manager, &request, error);
}

static void set_link(const struct manager *manager, const struct map_node *node,
                     const struct map_port *port, uint8_t *info)
{
    uint16_t pkeys[MAX_PARTITIONS];

    mad_set_field(info, 0, IB_PORT_NEIGHBOR_MTU_F, common(manager, port, IB_PORT_MTU_CAP_F));
    mad_set_field(info, 0, IB_PORT_OPER_VLS_F, common(manager, port, IB_PORT_VL_CAP_F));
    if (has_arbitration(manager->params))
        mad_set_field(info, 0, IB_PORT_VL_HIGH_LIMIT_F, manager->params->high_limit);
    if (!node->is_switch)
        return;

    bool enforces = manager->subnet->partition_count && !manager->map.nodes[port->peer].is_switch &&
                    partitions_of(manager, port->peer, pkeys) <= pkey_room(node);

    mad_set_field(info, 0, IB_PORT_PART_EN_INB_F, enforces);
    mad_set_field(info, 0, IB_PORT_PART_EN_OUTB_F, enforces);
}

bool arm_ports(struct manager *manager, uint32_t index, struct error *error)
{
    const struct map_node *node = &manager->map.nodes[index];

    for (unsigned number = 0; node->lid && number <= node->last_port; number++) {
        const struct map_port *port = &node->ports[number];
        bool has_link = is_linked(manager, port);
        uint8_t info[SMP_DATA_BYTES];

        if (!port->is_read || (number && !has_link))
            continue;
        memcpy(info, port->info, sizeof(info));
        if (!number) {
            mad_set_field64(info, 0, IB_PORT_GID_PREFIX_F, LINK_LOCAL_PREFIX);
            mad_set_field(info, 0, IB_PORT_LID_F, node->lid);
            if (!manager->given.fill)
                mad_set_field(info, 0, IB_PORT_LMC_F, 0);
            mad_set_field(info, 0, IB_PORT_SMLID_F, manager->map.nodes[manager->own_node].lid);
        }
        if (has_link)
            set_link(manager, node, port, info);
        if (port_field(port, IB_PORT_STATE_F) == LINK_INIT && !node->has_failed &&
            (has_link || node->is_switch))
            mad_set_field(info, 0, IB_PORT_STATE_F, LINK_ARMED);
        if (!write_port_info(manager, index, number, info, error))
            return false;
    }
    return true;
}

static bool far_end_is_ready(const struct manager *manager, const struct map_port *port)
{
    return is_linked(manager, port) &&
           port_field(&manager->map.nodes[port->peer].ports[port->peer_port], IB_PORT_STATE_F) >=
               LINK_ARMED;
}

bool activate_ports(struct manager *manager, uint32_t index, struct error *error)
{
    const struct map_node *node = &manager->map.nodes[index];

    for (unsigned number = 0; number <= node->last_port; number++) {
        const struct map_port *port = &node->ports[number];
        uint8_t info[SMP_DATA_BYTES];

        if (!port->is_read || port_field(port, IB_PORT_STATE_F) != LINK_ARMED ||
            ((number || !node->is_switch) && !far_end_is_ready(manager, port)))
            continue;
        memcpy(info, port->info, sizeof(info));
        mad_set_field(info, 0, IB_PORT_STATE_F, LINK_ACTIVE);
        if (!write_port_info(manager, index, number, info, error))
            return false;
    }
    return true;
}
