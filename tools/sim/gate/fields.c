#include "tools/sim/gate/fields.h"

#include "control/config/text.h"

#define D FORM_DECIMAL
#define X FORM_HEX

/* clang-format off */
const struct field fields[] = {
    [FIELD_TIME] = {"time", LAYER_FRAME, 0, 0, D},
    [FIELD_START] = {"start", LAYER_FRAME, 0, 0, D},
    [FIELD_LENGTH] = {"length", LAYER_FRAME, 0, 0, D},

    {"ethernet.destination", LAYER_ETHERNET, 0, 48, FORM_MAC},
    {"ethernet.source", LAYER_ETHERNET, 48, 48, FORM_MAC},
    {"ethernet.type", LAYER_ETHERNET, 96, 16, X},

    {"vlan.pcp", LAYER_VLAN, 0, 3, D},
    {"vlan.dei", LAYER_VLAN, 3, 1, D},
    {"vlan.id", LAYER_VLAN, 4, 12, D},
    {"vlan.type", LAYER_VLAN, 16, 16, X},

    {"arp.format", LAYER_ARP, 0, 48, X},
    {"arp.opcode", LAYER_ARP, 48, 16, D},
    {"arp.sender_mac", LAYER_ARP, 64, 48, FORM_MAC},
    {"arp.sender_ip", LAYER_ARP, 112, 32, FORM_IP},
    {"arp.target_mac", LAYER_ARP, 144, 48, FORM_MAC},
    {"arp.target_ip", LAYER_ARP, 192, 32, FORM_IP},

    {"pause.opcode", LAYER_PAUSE, 0, 16, X},
    {"pause.quanta", LAYER_PAUSE, 16, 16, D},

    {"pfc.opcode", LAYER_PFC, 0, 16, X},
    {"pfc.priorities", LAYER_PFC, 16, 16, X},
    {"pfc.quanta0", LAYER_PFC, 32, 16, D},
    {"pfc.quanta1", LAYER_PFC, 48, 16, D},
    {"pfc.quanta2", LAYER_PFC, 64, 16, D},
    {"pfc.quanta3", LAYER_PFC, 80, 16, D},
    {"pfc.quanta4", LAYER_PFC, 96, 16, D},
    {"pfc.quanta5", LAYER_PFC, 112, 16, D},
    {"pfc.quanta6", LAYER_PFC, 128, 16, D},
    {"pfc.quanta7", LAYER_PFC, 144, 16, D},

    /* What IPv4 and IPv6 have in common has one name. */
    {"ip.version", LAYER_IPV4, 0, 4, D},
    {"ip.header_words", LAYER_IPV4, 4, 4, D},
    {"ip.dscp", LAYER_IPV4, 8, 6, D},
    {"ip.ecn", LAYER_IPV4, 14, 2, D},
    {"ip.length", LAYER_IPV4, 16, 16, D},
    {"ip.id", LAYER_IPV4, 32, 16, D},
    {"ip.flags", LAYER_IPV4, 48, 3, X},
    {"ip.fragment_offset", LAYER_IPV4, 51, 13, D},
    {"ip.ttl", LAYER_IPV4, 64, 8, D},
    {"ip.protocol", LAYER_IPV4, 72, 8, D},
    {"ip.checksum", LAYER_IPV4, 80, 16, FORM_CHECKSUM},
    {"ip.source", LAYER_IPV4, 96, 32, FORM_IP},
    {"ip.destination", LAYER_IPV4, 128, 32, FORM_IP},
    {"ip.options", LAYER_IPV4, 160, 0, FORM_BYTES},

    {"ip.version", LAYER_IPV6, 0, 4, D},
    {"ip.dscp", LAYER_IPV6, 4, 6, D},
    {"ip.ecn", LAYER_IPV6, 10, 2, D},
    {"ip.flow_label", LAYER_IPV6, 12, 20, X},
    {"ip.length", LAYER_IPV6, 32, 16, D},
    {"ip.protocol", LAYER_IPV6, 48, 8, D},
    {"ip.ttl", LAYER_IPV6, 56, 8, D},
    {"ip.source", LAYER_IPV6, 64, 128, FORM_IP},
    {"ip.destination", LAYER_IPV6, 192, 128, FORM_IP},
    {"ip.options", LAYER_IPV6, 320, 0, FORM_BYTES},

    {"icmp.type", LAYER_ICMP, 0, 8, D},
    {"icmp.code", LAYER_ICMP, 8, 8, D},
    {"icmp.checksum", LAYER_ICMP, 16, 16, FORM_CHECKSUM},
    {"icmp.rest", LAYER_ICMP, 32, 32, X},

    {"udp.source_port", LAYER_UDP, 0, 16, D},
    {"udp.destination_port", LAYER_UDP, 16, 16, D},
    {"udp.length", LAYER_UDP, 32, 16, D},
    {"udp.checksum", LAYER_UDP, 48, 16, FORM_CHECKSUM},

    {"tcp.source_port", LAYER_TCP, 0, 16, D},
    {"tcp.destination_port", LAYER_TCP, 16, 16, D},
    {"tcp.sequence", LAYER_TCP, 32, 32, D},
    {"tcp.acknowledgment", LAYER_TCP, 64, 32, D},
    {"tcp.header_words", LAYER_TCP, 96, 4, D},
    {"tcp.flags", LAYER_TCP, 100, 12, X},
    {"tcp.window", LAYER_TCP, 112, 16, D},
    {"tcp.checksum", LAYER_TCP, 128, 16, FORM_CHECKSUM},
    {"tcp.urgent", LAYER_TCP, 144, 16, D},
    {"tcp.options", LAYER_TCP, 160, 0, FORM_BYTES},

    {"lrh.vl", LAYER_LRH, 0, 4, D},
    {"lrh.version", LAYER_LRH, 4, 4, D},
    {"lrh.sl", LAYER_LRH, 8, 4, D},
    {"lrh.reserved", LAYER_LRH, 12, 2, X},
    {"lrh.next_header", LAYER_LRH, 14, 2, D},
    {"lrh.dlid", LAYER_LRH, 16, 16, D},
    {"lrh.reserved", LAYER_LRH, 32, 5, X},
    {"lrh.words", LAYER_LRH, 37, 11, D},
    {"lrh.slid", LAYER_LRH, 48, 16, D},

    {"grh.version", LAYER_GRH, 0, 4, D},
    {"grh.traffic_class", LAYER_GRH, 4, 8, D},
    {"grh.flow_label", LAYER_GRH, 12, 20, X},
    {"grh.length", LAYER_GRH, 32, 16, D},
    {"grh.next_header", LAYER_GRH, 48, 8, X},
    {"grh.hop_limit", LAYER_GRH, 56, 8, D},
    {"grh.source", LAYER_GRH, 64, 128, FORM_IP},
    {"grh.destination", LAYER_GRH, 192, 128, FORM_IP},

    {"flow_control.operand", LAYER_FLOW_CONTROL, 0, 4, D},
    {"flow_control.fctbs", LAYER_FLOW_CONTROL, 4, 12, D},
    {"flow_control.vl", LAYER_FLOW_CONTROL, 16, 4, D},
    {"flow_control.fccl", LAYER_FLOW_CONTROL, 20, 12, D},
    {"flow_control.lpcrc", LAYER_FLOW_CONTROL, 32, 16, FORM_CHECKSUM},

    {"bth.opcode", LAYER_BTH, 0, 8, X},
    {"bth.solicited", LAYER_BTH, 8, 1, D},
    {"bth.migrated", LAYER_BTH, 9, 1, D},
    {"bth.pad", LAYER_BTH, 10, 2, D},
    {"bth.version", LAYER_BTH, 12, 4, D},
    {"bth.pkey", LAYER_BTH, 16, 16, X},
    {"bth.fecn", LAYER_BTH, 32, 1, D},
    {"bth.becn", LAYER_BTH, 33, 1, D},
    {"bth.reserved", LAYER_BTH, 34, 6, X},
    {"bth.queue_pair", LAYER_BTH, 40, 24, D},
    {"bth.ack_request", LAYER_BTH, 64, 1, D},
    {"bth.marks", LAYER_BTH, 65, 7, X},
    {"bth.psn", LAYER_BTH, 72, 24, D},

    {"reth.address", LAYER_RETH, 0, 64, X},
    {"reth.key", LAYER_RETH, 64, 32, X},
    {"reth.length", LAYER_RETH, 96, 32, D},
    {"aeth.syndrome", LAYER_AETH, 0, 8, X},
    {"aeth.msn", LAYER_AETH, 8, 24, D},
    {"deth.key", LAYER_DETH, 0, 32, X},
    {"deth.reserved", LAYER_DETH, 32, 8, X},
    {"deth.source_queue_pair", LAYER_DETH, 40, 24, D},

    {"payload", LAYER_PAYLOAD, 0, 0, FORM_BYTES},
    {"icrc", LAYER_ICRC, 0, 32, FORM_CHECKSUM},
    {"vcrc", LAYER_VCRC, 0, 16, FORM_CHECKSUM},
    {"padding", LAYER_PADDING, 0, 0, FORM_BYTES},
};
/* clang-format on */

const size_t field_count = COUNT_OF(fields);

_Static_assert(COUNT_OF(fields) <= MAX_FIELDS, "rules have room for every field");
