/*
 * The one table of drop reasons. A name is devlink-trap's where that has one, else SAI's in lower
 * case, else ours. The ID is What Just Happened's, or 0 where none is published.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* X(identifier, name, group, ID, severity, description, advice) */
/* clang-format off */
#define DROP_REASONS(X) \
    X(PORT_DOWN, "port_down", L1, 10021, NOTICE, "Its port is disabled, has lost its link or was removed", \
      "Enable the port, or check its cable and the far end") \
    X(FCS_ERROR, "fcs_error", L1, 10026, ERROR, "A bit error on its link damaged it", \
      "Replace the cable or module; here, lower bit_error_rate or end the injected fault") \
    X(RUNT_FRAME, "runt_frame", L2, 0, ERROR, "Too short to hold an Ethernet header", \
      "Check the sender, and whether the capture was cut short") \
    X(VLAN_PARSING, "vlan_parsing", L2, 0, ERROR, "It ends inside a VLAN tag", \
      "Check the sender, and whether the capture was cut short") \
    X(MAC_CONTROL_PARSING, "mac_control_parsing", L2, 0, ERROR, "A MAC control frame that is cut short, misaddressed, or neither PAUSE nor PFC", \
      "Have the far end send its pauses whole, to 01:80:c2:00:00:01") \
    X(EXCEEDS_L2_MTU, "exceeds_l2_mtu", L2, 0, WARNING, "Larger than the MTU of the port that received it, or that it was bridged to", \
      "Give every port on the path the same MTU as the sender, or a larger one") \
    X(DMAC_RESERVED, "dmac_reserved", L2, 202, ERROR, "Sent to 01:80:c2:00:00:0x, which bridges never forward", \
      "Expected of LLDP, LACP and STP; give the port a host interface if Linux should get them") \
    X(VLAN_TAG_MISMATCH, "vlan_tag_mismatch", L2, 203, ERROR, "Untagged, on a port that has no untagged VLAN", \
      "Give the port an untagged VLAN, or have the far end tag its frames") \
    X(INGRESS_VLAN_FILTER, "ingress_vlan_filter", L2, 204, ERROR, "Tagged with a VLAN that its port is not in", \
      "Put both ends of the link in the same VLANs") \
    X(FDB_UC_DISCARD, "fdb_uc_discard", L2, 206, ERROR, "The MAC table says to discard frames for this address", \
      "Remove the static entry, if the address should be reached") \
    X(PORT_LIST_IS_EMPTY, "port_list_is_empty", L2, 207, WARNING, "To be flooded or multicast, with no other port up to take it", \
      "Add another port to the VLAN or group, or bring one up") \
    X(PORT_LOOPBACK_FILTER, "port_loopback_filter", L2, 208, ERROR, "Its destination is on the port that it came from", \
      "Harmless behind a hub or another bridge; otherwise look for a stale entry or a loop") \
    X(SOURCE_MAC_IS_MULTICAST, "source_mac_is_multicast", L2, 209, ERROR, "The source MAC is a group address", \
      "Find the sender by its port, and mend its addressing") \
    X(SMAC_EQUALS_DMAC, "smac_equals_dmac", L2, 210, ERROR, "Source and destination MAC are the same", \
      "Look for a loop, or for two hosts with one MAC") \
    X(SMAC_ZERO, "smac_zero", L2, 0, ERROR, "The source MAC is all zeros", \
      "Find the sender by its port, and mend its addressing") \
    X(DMAC_ZERO, "dmac_zero", L2, 0, ERROR, "The destination MAC is all zeros", \
      "Find the sender by its port, and mend its addressing") \
    X(DMAC_FILTER, "dmac_filter", L2, 0, NOTICE, "On a routed port, but sent to a MAC that is not the router's", \
      "Set the switch's mac to the one that the hosts or the capture use") \
    X(NON_ROUTABLE_PACKET, "non_routable_packet", L3, 301, NOTICE, "Multicast, broadcast or link-scoped, so not for a router to forward", \
      "Expected of hosts' own discovery traffic; bridge the ports if it has to pass") \
    X(BLACKHOLE_ROUTE, "blackhole_route", L3, 302, WARNING, "Its route is a blackhole", \
      "Give the route a next hop, if the prefix should be reached") \
    X(UNRESOLVED_NEIGH, "unresolved_neigh", L3, 303, WARNING, "The next hop has not answered ARP or neighbor discovery", \
      "Check that the next hop is up and answers; in replay, give it a neighbor section") \
    X(BLACKHOLE_NEXTHOP, "blackhole_nexthop", L3, 304, WARNING, "Its next hop is a blackhole neighbor", \
      "Give the neighbor a MAC, if it should be reached") \
    X(IPV6_MC_DIP_RESERVED_SCOPE, "ipv6_mc_dip_reserved_scope", L3, 305, NOTICE, "The destination is in ffx0::/16", \
      "Have the sender use a group of a defined scope") \
    X(IPV6_MC_DIP_INTERFACE_LOCAL_SCOPE, "ipv6_mc_dip_interface_local_scope", L3, 306, NOTICE, "The destination is in ffx1::/16", \
      "Such packets should never leave their host: check the sender") \
    X(NON_IP, "non_ip", L3, 307, NOTICE, "Sent to the router, but neither IP nor ARP", \
      "Bridge the ports, if this protocol has to pass") \
    X(UC_DIP_OVER_MC_DMAC, "uc_dip_over_mc_dmac", L3, 308, ERROR, "A unicast destination IP under a group MAC", \
      "Check the sender's neighbor entry for the router") \
    X(DIP_IS_LOOPBACK_ADDRESS, "dip_is_loopback_address", L3, 309, ERROR, "The destination IP is a loopback address", \
      "Such packets should never leave their host: check the sender's routes") \
    X(SIP_IS_MC, "sip_is_mc", L3, 310, ERROR, "The source IP is multicast", \
      "Find the sender by its port, and mend its addressing") \
    X(SIP_CLASS_E, "sip_class_e", L3, 311, ERROR, "The source IP is in 240.0.0.0/4", \
      "Find the sender by its port, and mend its addressing") \
    X(SIP_IS_LOOPBACK_ADDRESS, "sip_is_loopback_address", L3, 312, ERROR, "The source IP is a loopback address", \
      "Find the sender by its port, and mend its addressing") \
    X(SIP_UNSPECIFIED, "sip_unspecified", L3, 313, ERROR, "The source IP is all zeros", \
      "Expected of a host that has no address yet; otherwise give it one") \
    X(IP_HEADER_CORRUPTED, "ip_header_corrupted", L3, 314, ERROR, "The IP header has a wrong version, length or checksum", \
      "Check the sender. A capture taken on it may hold checksums that its NIC had yet to fill in") \
    X(MC_DMAC_MISMATCH, "mc_dmac_mismatch", L3, 315, ERROR, "The destination MAC is not the one for this multicast IP", \
      "Find the sender by its port, and mend its addressing") \
    X(SIP_EQUALS_DIP, "sip_equals_dip", L3, 316, ERROR, "Source and destination IP are the same", \
      "Check the sender: this is a fault in its routes, or an attack") \
    X(IPV4_SIP_IS_LIMITED_BC, "ipv4_sip_is_limited_bc", L3, 317, ERROR, "The source IP is 255.255.255.255", \
      "Find the sender by its port, and mend its addressing") \
    X(DIP_LOCAL, "dip_local", L3, 318, ERROR, "The destination IP is in 0.0.0.0/8, or is ::", \
      "Have the sender use a real destination") \
    X(DIP_LINK_LOCAL, "dip_link_local", L3, 319, ERROR, "The destination IP is link-local, and not the router's", \
      "Have the sender reach link-local addresses directly, not through the router") \
    X(SIP_LINK_LOCAL, "sip_link_local", L3, 0, ERROR, "The source IP is link-local, so it may not leave its link", \
      "Give the sender an address of wider scope") \
    X(IRIF_DISABLED, "irif_disabled", L3, 320, WARNING, "Sent to the router, in a VLAN whose interface is disabled", \
      "Enable the VLAN's interface") \
    X(ERIF_DISABLED, "erif_disabled", L3, 321, WARNING, "Routed to a VLAN whose interface is disabled", \
      "Enable the VLAN's interface, or route elsewhere") \
    X(IPV4_LPM_MISS, "ipv4_lpm_miss", L3, 323, WARNING, "No IPv4 route matches", \
      "Add a route to the destination, or a default route") \
    X(IPV6_LPM_MISS, "ipv6_lpm_miss", L3, 324, WARNING, "No IPv6 route matches", \
      "Add a route to the destination, or a default route") \
    X(UC_LOOPBACK, "uc_loopback", L3, 325, WARNING, "Routed back out of the interface that it came in by, on a switch that is set to drop those", \
      "Have the sender use the next hop directly, or look for a routing loop") \
    X(MTU_VALUE_IS_TOO_SMALL, "mtu_value_is_too_small", L3, 326, WARNING, "Larger than the MTU of the interface that it was routed to", \
      "Raise the MTU of the way out, or lower the sender's") \
    X(TTL_VALUE_IS_TOO_SMALL, "ttl_value_is_too_small", L3, 327, WARNING, "Its TTL or hop limit ran out", \
      "Expected of traceroute; otherwise look for a routing loop") \
    X(L3_EGRESS_LINK_DOWN, "l3_egress_link_down", L3, 0, WARNING, "Every next hop of its route is behind a port that is down", \
      "Bring a link up, or give the route another next hop") \
    X(ARP_PARSING, "arp_parsing", L3, 0, ERROR, "An ARP packet that is cut short, or not for IPv4 over Ethernet", \
      "Check the sender, and whether the capture was cut short") \
    X(IP_1_PARSING, "ip_1_parsing", L3, 0, ERROR, "Its IPv6 extension headers run past its end", \
      "Check the sender, and whether the capture was cut short") \
    X(TCP_PARSING, "tcp_parsing", L3, 0, ERROR, "It ends inside its TCP header", \
      "Check the sender, and whether the capture was cut short") \
    X(UDP_PARSING, "udp_parsing", L3, 0, ERROR, "It ends inside its UDP header", \
      "Check the sender, and whether the capture was cut short") \
    X(ICMP_PARSING, "icmp_parsing", L3, 0, ERROR, "ICMP for the router that is cut short, invalid, or has a wrong checksum", \
      "Check the sender, and whether the capture was cut short") \
    X(ICMP_RATE_LIMITED, "icmp_rate_limited", L3, 0, NOTICE, "An echo request past the router's ICMP rate", \
      "Ping more slowly, or raise the router's ICMP rate") \
    X(CPU_RATE_LIMITED, "cpu_rate_limited", L3, 0, WARNING, "Meant for the port's host interface, but past the rate that Linux is given", \
      "Find what floods the router's own addresses") \
    X(TAIL_DROP, "tail_drop", BUFFER, 503, WARNING, "The shared buffer refused a lossy packet", \
      "See which quota refused it: raise that, turn on ECN or PFC for the class, or spread the load") \
    X(EARLY_DROP, "early_drop", BUFFER, 504, WARNING, "WRED chose it", \
      "Have the senders use ECN, or raise the WRED thresholds") \
    X(HEADROOM_OVERFLOW, "headroom_overflow", BUFFER, 0, ERROR, "The headroom is full: the sender ignored a pause, or the headroom is too small", \
      "Check that the sender obeys PFC on this priority, and that the cable's length is set; leave headroom on auto") \
    X(PFC_WATCHDOG, "pfc_watchdog", BUFFER, 0, ERROR, "Its queue is in a pause storm, and the watchdog is set to drop", \
      "Find out why the far end does not drain: a stuck host, or a deadlock") \
    X(INGRESS_FLOW_ACTION_DROP, "ingress_flow_action_drop", ACL, 601, NOTICE, "A rule of an ingress access list drops it (602 on a router interface)", \
      "Change the rule that is named, if this traffic should pass") \
    X(EGRESS_FLOW_ACTION_DROP, "egress_flow_action_drop", ACL, 604, NOTICE, "A rule of an egress access list drops it (603 on a router interface)", \
      "Change the rule that is named, if this traffic should pass") \
    X(NOT_INFINIBAND, "not_infiniband", INFINIBAND, 0, NOTICE, "A frame on an InfiniBand port's device that is not in the encapsulation", \
      "Keep Linux from sending on this link: give it no address, and turn IPv6 off") \
    X(VCRC_ERROR, "vcrc_error", INFINIBAND, 0, ERROR, "Its VCRC is wrong, or the link's bit error rate hit it", \
      "Replace the cable or module; here, lower bit_error_rate, or mend what wrote the packet") \
    X(ICRC_ERROR, "icrc_error", INFINIBAND, 0, ERROR, "Its ICRC is wrong, on a switch that is set to check", \
      "Something changed the packet after its sender sealed it: check the sender and the switches before") \
    X(LPCRC_ERROR, "lpcrc_error", INFINIBAND, 0, ERROR, "A flow-control packet with a wrong CRC", \
      "As for vcrc_error. The next update makes good this one") \
    X(PACKET_LENGTH_ERROR, "packet_length_error", INFINIBAND, 0, ERROR, "Its length is not what its LRH says, or is too small for its headers, or is past its port's MTU", \
      "Check the sender's PktLen, and that its MTU is no larger than the port's") \
    X(LINK_HEADER_ERROR, "link_header_error", INFINIBAND, 0, ERROR, "An unknown link version or flow-control operand", \
      "Check what wrote the packet") \
    X(VL_UNKNOWN, "vl_unknown", INFINIBAND, 0, ERROR, "It came on a lane that its port does not have", \
      "Give both ends of the link the same number of lanes") \
    X(CREDIT_OVERRUN, "credit_overrun", INFINIBAND, 0, ERROR, "Its lane's receive buffer is full: the sender went past its credit", \
      "Have the sender keep to its credits") \
    X(VL15_OVERFLOW, "vl15_overflow", INFINIBAND, 0, WARNING, "The buffer for management packets, which have no flow control, is full", \
      "Send fewer management packets at once, or raise vl15_buffer") \
    X(PORT_NOT_ACTIVE, "port_not_active", INFINIBAND, 0, WARNING, "Data from a port in state init, or for one in state init or armed", \
      "Check that the far end sends flow control, and that the port's state is active") \
    X(DLID_UNMAPPED, "dlid_unmapped", INFINIBAND, 0, WARNING, "The forwarding tables have no port for its destination LID", \
      "Add the LID to the forwarding table") \
    X(DLID_LOOPING, "dlid_looping", INFINIBAND, 0, ERROR, "Its destination LID is on the port that it came from", \
      "Mend the forwarding table here, or in the switch before") \
    X(SL_UNMAPPED, "sl_unmapped", INFINIBAND, 0, WARNING, "Its service level maps to VL15, or to a lane that the egress port does not have", \
      "Map the service level to a lane that the egress port has") \
    X(NEIGHBOR_MTU, "neighbor_mtu", INFINIBAND, 0, WARNING, "Larger than the MTU of the egress port", \
      "Use the least MTU on the path") \
    X(INGRESS_PKEY_VIOLATION, "ingress_pkey_violation", INFINIBAND, 0, ERROR, "Its P_Key is not one that its sender holds", \
      "Give the sender's port this key, if it belongs in the partition") \
    X(EGRESS_PKEY_VIOLATION, "egress_pkey_violation", INFINIBAND, 0, ERROR, "Its receiver is not in its partition, or both are limited members", \
      "Add the receiver to the partition, and make one of the two a full member") \
    X(HOQ_LIFETIME, "hoq_lifetime", INFINIBAND, 0, WARNING, "It was at the head of its queue for longer than the head-of-queue lifetime", \
      "Find the receiver that returns no credit, or a credit loop; check that arbitration serves the lane") \
    X(SWITCH_LIFETIME, "switch_lifetime", INFINIBAND, 0, WARNING, "It waited in the switch for longer than the switch lifetime", \
      "Find the slow receiver, or raise switch_lifetime") \
    X(VL_STALLED, "vl_stalled", INFINIBAND, 0, WARNING, "Its egress lane is stalled, after several head-of-queue drops in a row", \
      "Mend what caused the head-of-queue drops; the lane then recovers by itself") \
    X(REDUCTION_MALFORMED, "reduction_malformed", INFINIBAND, 0, ERROR, "A reduction packet that is cut short, or has an unknown datatype or operation, or part of an element", \
      "Check what wrote the packet") \
    X(REDUCTION_NO_TREE, "reduction_no_tree", INFINIBAND, 0, NOTICE, "The switch has no such aggregation tree on that port and in that partition", \
      "Nothing, if the tree was just rebuilt or its job has ended") \
    X(REDUCTION_NO_SLOT, "reduction_no_slot", INFINIBAND, 0, ERROR, "Its segment is further ahead than the tree's slots allow", \
      "Have the sender wait for a slot's result before it uses the slot again") \
    X(REDUCTION_MISMATCH, "reduction_mismatch", INFINIBAND, 0, ERROR, "Its length, datatype, operation or receiver is not that of the segment's other contributions", \
      "Have all hosts of the tree start the same collective") \
    X(REDUCTION_REPEAT, "reduction_repeat", INFINIBAND, 0, NOTICE, "The switch already had this contribution or result, and does not count it twice", \
      "Find the loss, or the slow host, that made a host ask again") \
    X(P4_DROP, "p4_drop", P4, 0, NOTICE, "The P4 program dropped it", \
      "Look at the program's tables; a named reason says which check it was") \
    X(P4_BAD_PORT, "p4_bad_port", P4, 0, ERROR, "The P4 program chose a port or a multicast group that the switch does not have", \
      "Ports count from 0, in the order of the configuration: mend the entry or the program") \
    X(P4_BAD_CLASS, "p4_bad_class", P4, 0, ERROR, "The P4 program chose a class of service above 7", \
      "Have the program choose a class from 0 to 7") \
    X(P4_SHORT_PACKET, "p4_short_packet", P4, 0, WARNING, "It ends inside a header that the P4 program extracts", \
      "Check the sender, and whether the capture was cut short") \
    X(P4_BAD_LENGTH, "p4_bad_length", P4, 0, ERROR, "The P4 program gave a header an impossible length, or emitted too much or less than an Ethernet header", \
      "Have the program check lengths that it reads from the packet, and emit an Ethernet header") \
    X(P4_LOOP, "p4_loop", P4, 0, ERROR, "The P4 program recirculated it, or jumped back, too often", \
      "Bound the program's recirculation") \
    X(HOST_NO_MEMORY, "host_no_memory", HOST, 0, ERROR, "The machine had no packet buffer or memory for it", \
      "Give the machine more memory, or the switch a smaller buffer") \
    X(HOST_RX_OVERFLOW, "host_rx_overflow", HOST, 0, WARNING, "The device's receive ring was full", \
      "The CPU fell behind: lower the ports' speeds, use slowdown, or give the worker a core of its own") \
    X(HOST_RX_ERROR, "host_rx_error", HOST, 0, ERROR, "The device received it damaged, or in a form that cannot be made into frames", \
      "Check the device's link and MTU, and the sender's offloads") \
    X(HOST_TX_ERROR, "host_tx_error", HOST, 0, ERROR, "The device would not send it", \
      "Check the device's link and MTU")
/* clang-format on */

enum drop_reason {
    DROP_NONE,
#define X(identifier, ...) DROP_##identifier,
    DROP_REASONS(X)
#undef X
    DROP_REASON_COUNT,
};

enum drop_group {
    DROP_GROUP_L1,
    DROP_GROUP_L2,
    DROP_GROUP_L3,
    DROP_GROUP_BUFFER,
    DROP_GROUP_ACL,
    DROP_GROUP_INFINIBAND,
    DROP_GROUP_P4,
    DROP_GROUP_HOST, /* loss in the machine, not in the modelled switch */
};

enum drop_severity {
    DROP_SEVERITY_NOTICE,
    DROP_SEVERITY_WARNING,
    DROP_SEVERITY_ERROR,
};

struct drop_reason_info {
    const char *name;
    const char *description;
    const char *advice;
    uint16_t wjh_id;
    enum drop_group group;
    enum drop_severity severity;
};

#define DROP_NAME_BYTES 64 /* of one that a program gives, with the NUL */

enum refuser {
    REFUSED_BY_NONE,
    REFUSED_BY_QUEUE,
    REFUSED_BY_EGRESS_PORT,
    REFUSED_BY_EGRESS_POOL,
    REFUSED_BY_GROUP,
    REFUSED_BY_INGRESS_PORT,
    REFUSED_BY_INGRESS_POOL,
    REFUSED_BY_HEADROOM,
    REFUSED_BY_WRED, /* the limit is where its ramp starts */
    REFUSED_BY_LANE,
};

/* The quota that had no room for a packet. Both figures are before it, and include any reserve. */
struct refusal {
    uint64_t used; /* bytes, in whole cells or blocks; or descriptors */
    uint64_t limit;
    uint16_t port;
    uint8_t quota;  /* enum refuser */
    uint8_t number; /* of the queue, group or lane that asked */
    uint8_t pool;   /* that it asked of, up to REFUSED_BY_INGRESS_POOL */
    bool counts_descriptors;
};

/* Where and why one packet was dropped. */
struct drop_record {
    uint64_t time_ps;
    uint64_t skipped; /* drops for this reason that got no record, since the last that did */
    struct refusal refusal;
    /* A program's name for this P4_DROP, or NULL. It lasts as the pipeline does. */
    const char *own_name;
    const char *acl_name; /* of the list that dropped it, or NULL; lasts only for the callback */
    uint32_t acl_rule;    /* its number */
    enum drop_reason reason;
    uint16_t wjh_id;   /* the reason's, or a more exact one: by the list's place, or why the port is
                          down */
    uint16_t in_port;  /* NO_PORT for the switch's own frames */
    uint16_t out_port; /* NO_PORT if none had been chosen */
    uint8_t priority;  /* or the service level */
};

/* For any reason but DROP_NONE. */
const struct drop_reason_info *drop_reason_info(enum drop_reason reason);
const char *drop_record_name(const struct drop_record *record);
const char *drop_group_name(enum drop_group group);
const char *drop_severity_name(enum drop_severity severity);
const char *refuser_name(enum refuser refuser);
