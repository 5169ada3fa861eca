/* sFlow's codes for our drop reasons, from its Dropped Packet Notification Structures. */
#include "control/export/sflow_datagram.h"

static const uint16_t of_reason[DROP_REASON_COUNT] = {
    [DROP_VLAN_PARSING] = 309,
    [DROP_EXCEEDS_L2_MTU] = 262,
    [DROP_DMAC_RESERVED] = 294,
    [DROP_VLAN_TAG_MISMATCH] = 264,
    [DROP_INGRESS_VLAN_FILTER] = 265,
    [DROP_PORT_LIST_IS_EMPTY] = 267,
    [DROP_PORT_LOOPBACK_FILTER] = 268,
    [DROP_SOURCE_MAC_IS_MULTICAST] = 263,
    [DROP_SMAC_EQUALS_DMAC] = 293,
    [DROP_DMAC_FILTER] = 305,
    [DROP_RUNT_FRAME] = 324,
    [DROP_NON_ROUTABLE_PACKET] = 281,
    [DROP_BLACKHOLE_ROUTE] = 269,
    [DROP_UNRESOLVED_NEIGH] = 279,
    [DROP_BLACKHOLE_NEXTHOP] = 306,
    [DROP_IPV6_MC_DIP_RESERVED_SCOPE] = 277,
    [DROP_IPV6_MC_DIP_INTERFACE_LOCAL_SCOPE] = 278,
    [DROP_NON_IP] = 270,
    [DROP_UC_DIP_OVER_MC_DMAC] = 271,
    [DROP_DIP_IS_LOOPBACK_ADDRESS] = 272,
    [DROP_SIP_IS_MC] = 273,
    [DROP_SIP_CLASS_E] = 295,
    [DROP_SIP_IS_LOOPBACK_ADDRESS] = 274,
    [DROP_SIP_UNSPECIFIED] = 290,
    [DROP_IP_HEADER_CORRUPTED] = 275,
    [DROP_MC_DMAC_MISMATCH] = 296,
    [DROP_SIP_EQUALS_DIP] = 297,
    [DROP_IPV4_SIP_IS_LIMITED_BC] = 276,
    [DROP_DIP_LOCAL] = 298,
    [DROP_DIP_LINK_LOCAL] = 299,
    [DROP_IPV4_LPM_MISS] = 6,
    [DROP_IPV6_LPM_MISS] = 6,
    [DROP_MTU_VALUE_IS_TOO_SMALL] = 262,
    [DROP_TTL_VALUE_IS_TOO_SMALL] = 257,
    [DROP_ARP_PARSING] = 312,
    [DROP_IP_1_PARSING] = 313,
    [DROP_TCP_PARSING] = 317,
    [DROP_UDP_PARSING] = 316,
    [DROP_ICMP_PARSING] = 336,
    [DROP_ICMP_RATE_LIMITED] = 261,
    [DROP_CPU_RATE_LIMITED] = 261,
    [DROP_TAIL_DROP] = 259,
    [DROP_EARLY_DROP] = 260,
    [DROP_HEADROOM_OVERFLOW] = 259,
    [DROP_CREDIT_OVERRUN] = 259,
    [DROP_VL15_OVERFLOW] = 259,
    [DROP_DLID_LOOPING] = 268,
    [DROP_NEIGHBOR_MTU] = 262,
};

/* For a reason that has no code of its own. */
static const uint16_t of_group[] = {
    [DROP_GROUP_L1] = 256,         /* unknown */
    [DROP_GROUP_L2] = 284,         /* unknown_l2 */
    [DROP_GROUP_L3] = 285,         /* unknown_l3 */
    [DROP_GROUP_BUFFER] = 287,     /* unknown_buffer */
    [DROP_GROUP_ACL] = 258,        /* acl */
    [DROP_GROUP_INFINIBAND] = 284, /* unknown_l2 */
    [DROP_GROUP_P4] = 256,         [DROP_GROUP_HOST] = 256,
};

uint32_t sflow_reason_code(enum drop_reason reason)
{
    return of_reason[reason] ? of_reason[reason] : of_group[drop_reason_info(reason)->group];
}
