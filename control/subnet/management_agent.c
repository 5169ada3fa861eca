/* The subnet management agent (SMA): it checks the M_Key, and says what the node is. */
#include "control/subnet/agents.h"

#define SWITCH_DEVICE_ID 2
#define ADAPTER_DEVICE_ID 1

/* M_KeyProtectBits. With 0, anyone may read the key too. */
enum {
    PROTECT_KEY = 1,
    PROTECT_ALL = 2,
};

static uint16_t serve_description(const struct request *request)
{
    memcpy(request->data, request->node->description, NODE_DESCRIPTION_BYTES);
    return 0;
}

static uint16_t serve_node_info(const struct request *request)
{
    const struct managed_node *node = request->node;
    uint8_t *data = request->data;

    mad_set_field(data, 0, IB_NODE_BASE_VERS_F, UMAD_BASE_VERSION);
    mad_set_field(data, 0, IB_NODE_CLASS_VERS_F, 1);
    mad_set_field(data, 0, IB_NODE_TYPE_F,
                  node->is_switch   ? IB_NODE_SWITCH
                  : node->is_router ? IB_NODE_ROUTER
                                    : IB_NODE_CA);
    mad_set_field(data, 0, IB_NODE_NPORTS_F,
                  node->is_switch ? node->port_count : node->adapter_port_count);
    mad_set_field64(data, 0, IB_NODE_SYSTEM_GUID_F, node->system_guid);
    mad_set_field64(data, 0, IB_NODE_GUID_F, node->guid);
    mad_set_field64(data, 0, IB_NODE_PORT_GUID_F, node_port_guid(node));
    mad_set_field(data, 0, IB_NODE_PARTITION_CAP_F, node->pkey_capacity);
    mad_set_field(data, 0, IB_NODE_DEVID_F, node->is_switch ? SWITCH_DEVICE_ID : ADAPTER_DEVICE_ID);
    mad_set_field(data, 0, IB_NODE_LOCAL_PORT_F, node_local_port(node, request->in_port));
    mad_set_field(data, 0, IB_NODE_VENDORID_F, SLUICE_VENDOR_ID);
    return 0;
}

/* There is room only for the first GUID, which no Set changes. */
static uint16_t serve_guids(const struct request *request)
{
    if (request->modifier)
        return BAD_VALUE;
    memset(request->data, 0, UMAD_LEN_SMP_DATA);
    mad_set_field64(request->data, 0, IB_GUID_GUID0_F, node_port_guid(request->node));
    return 0;
}

static const struct attribute {
    uint16_t (*serve)(const struct request *request);
    uint16_t id;
    bool can_be_set;
    bool is_for_switches;
} attributes[] = {
    {serve_linear_table, UMAD_SM_ATTR_LINEAR_FT, true, true},
    {serve_port_info, UMAD_SM_ATTR_PORT_INFO, true, false},
    {serve_node_info, UMAD_SM_ATTR_NODE_INFO, false, false},
    {serve_description, UMAD_SM_ATTR_NODE_DESC, false, false},
    {serve_switch_info, UMAD_SM_ATTR_SWITCH_INFO, true, true},
    {serve_guids, UMAD_SM_ATTR_GUID_INFO, true, false},
    {serve_pkeys, UMAD_SM_ATTR_PKEY_TABLE, true, false},
    {serve_level_map, UMAD_SM_ATTR_SLVL_TABLE, true, false},
    {serve_arbitration, UMAD_SM_ATTR_VL_ARB_TABLE, true, false},
    {serve_multicast_table, UMAD_SM_ATTR_MCAST_FT, true, true},
    {serve_port_group, ATTR_PORT_GROUP, true, true},
    {serve_group_table, ATTR_GROUP_TABLE, true, true},
    {NULL, 0, false, false},
};

uint16_t management_agent_answer(struct managed_node *node, unsigned in_port, struct mad *mad)
{
    struct node_address *address = &node->address;
    bool has_key = !address->m_key || address->m_key == be64toh(mad->smp.mkey);
    const struct request request = {
        .node = node,
        .in_port = in_port,
        .is_set = mad->header.method == UMAD_METHOD_SET,
        .has_m_key = has_key || address->m_key_protection < PROTECT_KEY,
        .modifier = mad_modifier(mad),
        .data = mad->smp.data,
    };
    const struct attribute *attribute = attributes;

    if (!has_key && (request.is_set || address->m_key_protection >= PROTECT_ALL)) {
        address->m_key_violations += address->m_key_violations < UINT16_MAX;
        return NO_ANSWER;
    }
    while (attribute->serve && attribute->id != mad_attribute(mad))
        attribute++;
    if (!attribute->serve || (request.is_set && !attribute->can_be_set) ||
        (attribute->is_for_switches && !node->is_switch))
        return NOT_SUPPORTED;
    if (!request.is_set)
        memset(request.data, 0, UMAD_LEN_SMP_DATA);

    uint16_t status = attribute->serve(&request);

    node->has_changed |= request.is_set && !status;
    return status;
}
