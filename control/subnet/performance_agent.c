/* The performance management agent (PMA), which shows a port's counters and resets them. */
#include <stddef.h>

#include "control/subnet/agents.h"

#define ALL_PORTS 0xff
#define RESPONSE_TIME_CODE 18
#define SECOND_SELECT_SHIFT 16

/* In ClassPortInfo. */
enum {
    CAPABLE_ALL_PORTS = 1 << 8,
    CAPABLE_EXTENDED_WIDTH = 1 << 9,
    CAPABLE_XMIT_WAIT = 1 << 12,
    CAPABLE_EXTENDED_ERRORS = 1 << 1, /* in the second mask */
};

struct counter {
    enum MAD_FIELDS field;
    uint16_t offset; /* in struct link_counters */
    uint8_t bits;
    uint8_t select_bit; /* from SECOND_SELECT_SHIFT on, in CounterSelect2 */
};

#define AT(name) offsetof(struct link_counters, name)

static const struct counter basic[] = {
    {IB_PC_ERR_SYM_F, AT(symbol_errors), 16, 0},
    {IB_PC_LINK_RECOVERS_F, AT(link_error_recoveries), 8, 1},
    {IB_PC_LINK_DOWNED_F, AT(link_downs), 8, 2},
    {IB_PC_ERR_RCV_F, AT(rcv_errors), 16, 3},
    {IB_PC_ERR_PHYSRCV_F, AT(rcv_remote_physical_errors), 16, 4},
    {IB_PC_ERR_SWITCH_REL_F, AT(rcv_switch_relay_errors), 16, 5},
    {IB_PC_XMT_DISCARDS_F, AT(xmit_discards), 16, 6},
    {IB_PC_ERR_XMTCONSTR_F, AT(xmit_constraint_errors), 8, 7},
    {IB_PC_ERR_RCVCONSTR_F, AT(rcv_constraint_errors), 8, 8},
    {IB_PC_ERR_LOCALINTEG_F, AT(local_link_integrity_errors), 4, 9},
    {IB_PC_ERR_EXCESS_OVR_F, AT(excessive_overruns), 4, 10},
    {IB_PC_VL15_DROPPED_F, AT(vl15_dropped), 16, 11},
    {IB_PC_XMT_BYTES_F, AT(xmit_words), 32, 12},
    {IB_PC_RCV_BYTES_F, AT(rcv_words), 32, 13},
    {IB_PC_XMT_PKTS_F, AT(xmit_packets), 32, 14},
    {IB_PC_RCV_PKTS_F, AT(rcv_packets), 32, 15},
    {IB_PC_XMT_WAIT_F, AT(xmit_wait_ticks), 32, 16},
    {0},
};

static const struct counter extended[] = {
    {IB_PC_EXT_XMT_BYTES_F, AT(xmit_words), 64, 0},
    {IB_PC_EXT_RCV_BYTES_F, AT(rcv_words), 64, 1},
    {IB_PC_EXT_XMT_PKTS_F, AT(xmit_packets), 64, 2},
    {IB_PC_EXT_RCV_PKTS_F, AT(rcv_packets), 64, 3},
    {IB_PC_EXT_XMT_UPKTS_F, AT(unicast_xmit_packets), 64, 4},
    {IB_PC_EXT_RCV_UPKTS_F, AT(unicast_rcv_packets), 64, 5},
    {IB_PC_EXT_XMT_MPKTS_F, AT(multicast_xmit_packets), 64, 6},
    {IB_PC_EXT_RCV_MPKTS_F, AT(multicast_rcv_packets), 64, 7},
    {IB_PC_EXT_ERR_SYM_F, AT(symbol_errors), 64, 16},
    {IB_PC_EXT_LINK_RECOVERS_F, AT(link_error_recoveries), 64, 17},
    {IB_PC_EXT_LINK_DOWNED_F, AT(link_downs), 64, 18},
    {IB_PC_EXT_ERR_RCV_F, AT(rcv_errors), 64, 19},
    {IB_PC_EXT_ERR_PHYSRCV_F, AT(rcv_remote_physical_errors), 64, 20},
    {IB_PC_EXT_ERR_SWITCH_REL_F, AT(rcv_switch_relay_errors), 64, 21},
    {IB_PC_EXT_XMT_DISCARDS_F, AT(xmit_discards), 64, 22},
    {IB_PC_EXT_ERR_XMTCONSTR_F, AT(xmit_constraint_errors), 64, 23},
    {IB_PC_EXT_ERR_RCVCONSTR_F, AT(rcv_constraint_errors), 64, 24},
    {IB_PC_EXT_ERR_LOCALINTEG_F, AT(local_link_integrity_errors), 64, 25},
    {IB_PC_EXT_ERR_EXCESS_OVR_F, AT(excessive_overruns), 64, 26},
    {IB_PC_EXT_VL15_DROPPED_F, AT(vl15_dropped), 64, 27},
    {IB_PC_EXT_XMT_WAIT_F, AT(xmit_wait_ticks), 64, 28},
    {0},
};

static const struct counter receive_errors[] = {
    {IB_PC_RCV_LOCAL_PHY_ERR_F, AT(local_physical_errors), 16, 0},
    {IB_PC_RCV_MALFORMED_PKT_ERR_F, AT(malformed_packets), 16, 1},
    {IB_PC_RCV_BUF_OVR_ERR_F, AT(buffer_overruns), 16, 2},
    {IB_PC_RCV_DLID_MAP_ERR_F, AT(dlid_mapping_errors), 16, 3},
    {IB_PC_RCV_VL_MAP_ERR_F, AT(vl_mapping_errors), 16, 4},
    {IB_PC_RCV_LOOPING_ERR_F, AT(looping_errors), 16, 5},
    {0},
};

static const struct counter discards[] = {
    {IB_PC_XMT_INACT_DISC_F, AT(inactive_discards), 16, 0},
    {IB_PC_XMT_NEIGH_MTU_DISC_F, AT(neighbor_mtu_discards), 16, 1},
    {IB_PC_XMT_SW_LIFE_DISC_F, AT(switch_lifetime_discards), 16, 2},
    {IB_PC_XMT_SW_HOL_DISC_F, AT(head_lifetime_discards), 16, 3},
    {0},
};

static const struct counter flow_control[] = {
    {IB_PC_PORT_XMIT_FLOW_PKTS_F, AT(xmit_flow_packets), 32, 0},
    {IB_PC_PORT_RCV_FLOW_PKTS_F, AT(rcv_flow_packets), 32, 1},
    {0},
};

static const struct counter_set {
    const struct counter *counters;
    uint16_t attribute;
    enum MAD_FIELDS second_select;
} sets[] = {
    {basic, IB_GSI_PORT_COUNTERS, IB_PC_COUNTER_SELECT2_F},
    {extended, IB_GSI_PORT_COUNTERS_EXT, IB_PC_EXT_COUNTER_SELECT2_F},
    {receive_errors, IB_GSI_PORT_RCV_ERROR_DETAILS, IB_NO_FIELD},
    {discards, IB_GSI_PORT_XMIT_DISCARD_DETAILS, IB_NO_FIELD},
    {flow_control, IB_GSI_PORT_PORT_FLOW_CTL_COUNTERS, IB_NO_FIELD},
    {0},
};

static uint64_t *value_in(struct link_counters *counters, const struct counter *counter)
{
    return (uint64_t *)((char *)counters + counter->offset);
}

/* Since its last reset, which may be now. */
static uint64_t read_counter(struct managed_port *port, const struct counter *counter, bool resets)
{
    uint64_t value = *value_in(&port->counters, counter);
    uint64_t *cleared =
        value_in(counter->bits == 64 ? &port->cleared_extended : &port->cleared, counter);

    if (resets)
        *cleared = value;
    return value - *cleared;
}

static void write_counter(uint8_t *data, const struct counter *counter, uint64_t value)
{
    uint64_t most = UINT64_MAX >> (64 - counter->bits);

    if (counter->bits == 64)
        mad_set_field64(data, 0, counter->field, value);
    else
        mad_set_field(data, 0, counter->field, (uint32_t)(value < most ? value : most));
}

static uint16_t serve_counters(struct managed_node *node, const struct counter_set *set,
                               bool is_set, uint8_t *data)
{
    unsigned number = mad_field(data, IB_PC_PORT_SELECT_F);
    struct managed_port *first = node_find_port(node, number == ALL_PORTS ? 1 : number);
    struct managed_port *last = number == ALL_PORTS ? &node->ports[node->port_count] : first;
    uint32_t select = mad_field(data, IB_PC_COUNTER_SELECT_F);
    uint32_t second = set->second_select ? mad_field(data, set->second_select) : 0;
    uint32_t resets = is_set ? select | second << SECOND_SELECT_SHIFT : 0;

    if (!first)
        return BAD_VALUE;
    memset(data, 0, IB_PC_DATA_SZ);
    mad_set_field(data, 0, IB_PC_PORT_SELECT_F, number);
    mad_set_field(data, 0, IB_PC_COUNTER_SELECT_F, select);
    if (set->second_select)
        mad_set_field(data, 0, set->second_select, second);
    for (const struct counter *counter = set->counters; counter->bits; counter++) {
        uint64_t sum = 0;

        for (struct managed_port *port = first; port <= last; port++)
            sum += read_counter(port, counter, resets >> counter->select_bit & 1);
        write_counter(data, counter, sum);
    }
    return 0;
}

static uint16_t serve_class_info(uint8_t *data)
{
    memset(data, 0, IB_PC_DATA_SZ);
    mad_set_field(data, 0, IB_CPI_BASEVER_F, UMAD_BASE_VERSION);
    mad_set_field(data, 0, IB_CPI_CLASSVER_F, 1);
    mad_set_field(data, 0, IB_CPI_CAPMASK_F,
                  CAPABLE_ALL_PORTS | CAPABLE_EXTENDED_WIDTH | CAPABLE_XMIT_WAIT);
    mad_set_field(data, 0, IB_CPI_CAPMASK2_F, CAPABLE_EXTENDED_ERRORS);
    mad_set_field(data, 0, IB_CPI_RESP_TIME_VALUE_F, RESPONSE_TIME_CODE);
    return 0;
}

uint16_t performance_agent_answer(struct managed_node *node, struct mad *mad)
{
    bool is_set = mad->header.method == UMAD_METHOD_SET;
    uint8_t *data = mad->bytes + IB_PC_DATA_OFFS;

    if (mad_attribute(mad) == UMAD_ATTR_CLASS_PORT_INFO && !is_set)
        return serve_class_info(data);
    for (const struct counter_set *set = sets; set->counters; set++)
        if (set->attribute == mad_attribute(mad))
            return serve_counters(node, set, is_set, data);
    return NOT_SUPPORTED;
}
