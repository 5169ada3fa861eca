/* The PortInfo attribute. A Set is checked whole before any of it is applied. */
#include "control/subnet/agents.h"
#include "control/subnet/link_rate.h"

#define EXTENDED_SPEEDS_MODIFIER (UINT32_C(1) << 31) /* the manager says that it knows them */
#define RESPONSE_TIME_CODE 16
#define MAX_STALL_COUNT 7
#define LAST_LANES_CODE 5
#define SECOND_SPEEDS_AT 56 /* active in two bits, supported in two, enabled in three */
#define SECOND_SPEEDS_XDR (2 << 5 | 2 << 3 | 2)
#define SECOND_SPEEDS_XDR_UNUSED (2 << 3 | 2)

/* In CapabilityMask2. */
enum {
    CAPABLE_WIDTH_2X = 1 << 4,
    CAPABLE_HDR = 1 << 5,
    CAPABLE_NDR = 1 << 10,
    CAPABLE_SECOND_SPEEDS = 1 << 11,
    CAPABLE_XDR = 1 << 12,
};

static unsigned lanes_of_code(unsigned code)
{
    return code == LAST_LANES_CODE ? MAX_DATA_LANES : 1U << (code - 1);
}

/* There are codes for 1, 2, 4, 8 and 15 lanes. */
static unsigned code_of_lanes(unsigned lanes)
{
    return lanes == MAX_DATA_LANES ? LAST_LANES_CODE : 32 - (unsigned)__builtin_clz(lanes);
}

static unsigned width_bit(unsigned width)
{
    static const uint8_t bits[] = {[1] = 1, [4] = 2, [8] = 4, [12] = 8, [2] = 16};

    return bits[width];
}

static unsigned basic_speed_bit(unsigned speed)
{
    return 1U << (speed < WIRE_QDR ? speed : WIRE_QDR);
}

/* XDR has a field of its own, so a tool that is older than it sees NDR. */
static unsigned extended_speed_bit(unsigned speed)
{
    return speed < WIRE_FDR ? 0 : 1U << ((speed < WIRE_NDR ? speed : WIRE_NDR) - WIRE_FDR);
}

static unsigned with_all_below(unsigned bit)
{
    return bit ? 2 * bit - 1 : 0;
}

/* The speed is the cable's, so whatever is supported stays enabled. */
static void write_rate(const struct managed_port *port, uint8_t *data)
{
    struct link_rate top =
        port->top_rate.width ? port->top_rate : link_rate_nearest(port->top_speed_bps);
    struct link_rate rate =
        port->top_speed_bps == port->speed_bps ? top : link_rate_nearest(port->speed_bps);
    unsigned top_speed = top.speed > rate.speed ? top.speed : rate.speed;
    unsigned widths = width_bit(1) | width_bit(rate.width) | width_bit(top.width);
    unsigned speeds = with_all_below(basic_speed_bit(top_speed));
    unsigned extended_speeds = with_all_below(extended_speed_bit(top_speed));

    mad_set_field(data, 0, IB_PORT_LINK_WIDTH_SUPPORTED_F, widths);
    mad_set_field(data, 0, IB_PORT_LINK_WIDTH_ENABLED_F, widths);
    mad_set_field(data, 0, IB_PORT_LINK_WIDTH_ACTIVE_F, width_bit(rate.width));
    mad_set_field(data, 0, IB_PORT_LINK_SPEED_SUPPORTED_F, speeds);
    mad_set_field(data, 0, IB_PORT_LINK_SPEED_ENABLED_F, speeds);
    mad_set_field(data, 0, IB_PORT_LINK_SPEED_ACTIVE_F, basic_speed_bit(rate.speed));
    mad_set_field(data, 0, IB_PORT_LINK_SPEED_EXT_SUPPORTED_F, extended_speeds);
    mad_set_field(data, 0, IB_PORT_LINK_SPEED_EXT_ENABLED_F, extended_speeds);
    mad_set_field(data, 0, IB_PORT_LINK_SPEED_EXT_ACTIVE_F, extended_speed_bit(rate.speed));
    if (top_speed == WIRE_XDR)
        data[SECOND_SPEEDS_AT] =
            rate.speed == WIRE_XDR ? SECOND_SPEEDS_XDR : SECOND_SPEEDS_XDR_UNUSED;
}

static void write_address(const struct request *request)
{
    const struct node_address *address = &request->node->address;
    uint8_t *data = request->data;

    mad_set_field64(data, 0, IB_PORT_MKEY_F, request->has_m_key ? address->m_key : 0);
    mad_set_field64(data, 0, IB_PORT_GID_PREFIX_F, address->gid_prefix);
    mad_set_field(data, 0, IB_PORT_LID_F, address->lid);
    mad_set_field(data, 0, IB_PORT_LMC_F, address->lmc);
    mad_set_field(data, 0, IB_PORT_SMLID_F, address->manager_lid);
    mad_set_field(data, 0, IB_PORT_SMSL_F, address->manager_level);
    mad_set_field(data, 0, IB_PORT_CAPMASK_F, node_capabilities(request->node));
    mad_set_field(data, 0, IB_PORT_CAPMASK2_F,
                  CAPABLE_WIDTH_2X | CAPABLE_HDR | CAPABLE_NDR | CAPABLE_SECOND_SPEEDS |
                      CAPABLE_XDR);
    mad_set_field(data, 0, IB_PORT_MKEY_LEASE_F, address->m_key_lease_s);
    mad_set_field(data, 0, IB_PORT_MKEY_PROT_BITS_F, address->m_key_protection);
    mad_set_field(data, 0, IB_PORT_MKEY_VIOL_F, address->m_key_violations);
    mad_set_field(data, 0, IB_PORT_GUID_CAP_F, 1);
    mad_set_field(data, 0, IB_PORT_SUBN_TIMEOUT_F, address->subnet_timeout);
    mad_set_field(data, 0, IB_PORT_RESP_TIME_VAL_F, RESPONSE_TIME_CODE);
}

static void write_link(const struct managed_port *port, uint8_t *data)
{
    unsigned physical = port->state == LINK_DOWN ? PHYSICAL_POLLING : PHYSICAL_LINK_UP;

    mad_set_field(data, 0, IB_PORT_STATE_F, port->state);
    mad_set_field(data, 0, IB_PORT_PHYS_STATE_F, port->disabled ? PHYSICAL_DISABLED : physical);
    mad_set_field(data, 0, IB_PORT_LINK_DOWN_DEF_F, PHYSICAL_POLLING);
    mad_set_field(data, 0, IB_PORT_MTU_CAP_F, mtu_code(port->mtu_capacity_bytes));
    mad_set_field(data, 0, IB_PORT_NEIGHBOR_MTU_F, mtu_code(port->mtu_bytes));
    mad_set_field(data, 0, IB_PORT_VL_CAP_F, code_of_lanes(port->lane_capacity));
    mad_set_field(data, 0, IB_PORT_OPER_VLS_F, code_of_lanes(port->lane_count));
    mad_set_field(data, 0, IB_PORT_VL_HIGH_LIMIT_F, port->high_limit);
    mad_set_field(data, 0, IB_PORT_VL_ARBITRATION_HIGH_CAP_F, MAX_ARBITRATION_ENTRIES);
    mad_set_field(data, 0, IB_PORT_VL_ARBITRATION_LOW_CAP_F, MAX_ARBITRATION_ENTRIES);
    mad_set_field(data, 0, IB_PORT_VL_STALL_COUNT_F,
                  port->stall_drops < MAX_STALL_COUNT ? port->stall_drops : MAX_STALL_COUNT);
    mad_set_field(data, 0, IB_PORT_HOQ_LIFE_F, lifetime_code(port->head_lifetime_ps));
    mad_set_field(data, 0, IB_PORT_PART_EN_INB_F, port->checks_pkeys_in);
    mad_set_field(data, 0, IB_PORT_PART_EN_OUTB_F, port->checks_pkeys_out);
    mad_set_field(data, 0, IB_PORT_LOCAL_PHYS_ERR_F, port->error_thresholds >> 4);
    mad_set_field(data, 0, IB_PORT_OVERRUN_ERR_F, port->error_thresholds & 0xf);
}

static bool is_sound_address(const uint8_t *data)
{
    return mad_field(data, IB_PORT_LID_F) < FIRST_MULTICAST_LID &&
           mad_field(data, IB_PORT_SMLID_F) < FIRST_MULTICAST_LID;
}

/* A field that is 0 is left as it is. A port is armed before it is made active. */
static bool is_sound_link(const struct managed_port *port, const uint8_t *data)
{
    unsigned state = mad_field(data, IB_PORT_STATE_F);
    bool may_change = state <= LINK_DOWN || state == port->state ||
                      (state == port->state + 1U && state >= LINK_ARMED && state <= LINK_ACTIVE);

    return may_change && mad_field(data, IB_PORT_PHYS_STATE_F) <= PHYSICAL_DISABLED &&
           mad_field(data, IB_PORT_NEIGHBOR_MTU_F) <= mtu_code(port->mtu_capacity_bytes) &&
           mad_field(data, IB_PORT_OPER_VLS_F) <= code_of_lanes(port->lane_capacity);
}

static void set_address(struct managed_node *node, uint8_t *data)
{
    struct node_address *address = &node->address;

    address->m_key = mad_get_field64(data, 0, IB_PORT_MKEY_F);
    address->gid_prefix = mad_get_field64(data, 0, IB_PORT_GID_PREFIX_F);
    address->lid = (uint16_t)mad_field(data, IB_PORT_LID_F);
    address->lmc = node->is_switch ? 0 : (uint8_t)mad_field(data, IB_PORT_LMC_F);
    address->manager_lid = (uint16_t)mad_field(data, IB_PORT_SMLID_F);
    address->manager_level = (uint8_t)mad_field(data, IB_PORT_SMSL_F);
    address->m_key_lease_s = (uint16_t)mad_field(data, IB_PORT_MKEY_LEASE_F);
    address->m_key_protection = (uint8_t)mad_field(data, IB_PORT_MKEY_PROT_BITS_F);
    address->subnet_timeout = (uint8_t)mad_field(data, IB_PORT_SUBN_TIMEOUT_F);
    if (!mad_field(data, IB_PORT_MKEY_VIOL_F))
        address->m_key_violations = 0;
}

/* A link that is taken down trains again at once. */
static void set_state(struct managed_node *node, struct managed_port *port, const uint8_t *data)
{
    unsigned state = mad_field(data, IB_PORT_STATE_F);
    unsigned physical = mad_field(data, IB_PORT_PHYS_STATE_F);

    if (physical)
        port->disabled = physical == PHYSICAL_DISABLED;
    if (physical || state == LINK_DOWN) {
        port->state = port->has_carrier && !port->disabled ? LINK_INIT : LINK_DOWN;
        port->was_reset = node->has_reset_port = true;
    } else if (state) {
        port->state = (uint8_t)state;
    }
}

static void set_link(struct managed_node *node, struct managed_port *port, const uint8_t *data)
{
    unsigned mtu = mad_field(data, IB_PORT_NEIGHBOR_MTU_F);
    unsigned lanes = mad_field(data, IB_PORT_OPER_VLS_F);
    unsigned stall_drops = mad_field(data, IB_PORT_VL_STALL_COUNT_F);

    set_state(node, port, data);
    if (mtu)
        port->mtu_bytes = (uint16_t)(MIN_INFINIBAND_MTU_BYTES << (mtu - 1));
    if (lanes && lanes != code_of_lanes(port->lane_count))
        port->lane_count = (uint8_t)lanes_of_code(lanes);
    port->high_limit = (uint8_t)mad_field(data, IB_PORT_VL_HIGH_LIMIT_F);
    port->error_thresholds = (uint8_t)(mad_field(data, IB_PORT_LOCAL_PHYS_ERR_F) << 4 |
                                       mad_field(data, IB_PORT_OVERRUN_ERR_F));
    if (!node->is_switch)
        return;
    if (stall_drops < MAX_STALL_COUNT || port->stall_drops < MAX_STALL_COUNT)
        port->stall_drops = (uint8_t)stall_drops;
    lifetime_set_code(&port->head_lifetime_ps, mad_field(data, IB_PORT_HOQ_LIFE_F));
    port->checks_pkeys_in = mad_field(data, IB_PORT_PART_EN_INB_F);
    port->checks_pkeys_out = mad_field(data, IB_PORT_PART_EN_OUTB_F);
}

uint16_t serve_port_info(const struct request *request)
{
    struct managed_node *node = request->node;
    struct managed_port *port = node_find_port(node, request->modifier & ~EXTENDED_SPEEDS_MODIFIER);
    uint8_t *data = request->data;

    if (!port)
        return BAD_VALUE;

    /* A switch has a base port 0, which has the address and no link. */
    bool has_link = port != node->ports, has_address = !has_link || !node->is_switch;
    bool is_refused = request->is_set && ((has_address && !is_sound_address(data)) ||
                                          (has_link && !is_sound_link(port, data)));

    if (request->is_set && !is_refused && has_address)
        set_address(node, data);
    if (request->is_set && !is_refused && has_link)
        set_link(node, port, data);
    memset(data, 0, UMAD_LEN_SMP_DATA);
    mad_set_field(data, 0, IB_PORT_LOCAL_PORT_F, node_local_port(node, request->in_port));
    if (has_address)
        write_address(request);
    write_link(port, data);
    write_rate(port, data);
    return is_refused ? BAD_VALUE : 0;
}
