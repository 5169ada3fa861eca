/*
 * The switch's own parser and router in P4: IPv4 and IPv6, routed ports and VLANs, and ECMP.
 *
 * It makes the checks of pipeline/ethernet in the same order, and drops under the same names. What
 * needs an answer or a bridge is handed on untouched: ARP, neighbor discovery, packets for the
 * switch itself, and frames for other MACs. docs/p4-programs.md lists the differences.
 *
 * This is also the benchmark's program, so rare cases hide behind one comparison where they can.
 * Conditions with && keep to ==, !=, <= and >=, since p4c-dpdk gets the other two wrong there.
 */
#include <core.p4>
#include <dpdk/pna.p4>
#include <sluice.p4>

#include "include/headers.p4"
#include "include/pna_main_only.p4"

SLUICE_DROP_REASON(source_mac_is_multicast);
SLUICE_DROP_REASON(smac_zero);
SLUICE_DROP_REASON(smac_equals_dmac);
SLUICE_DROP_REASON(non_ip);
SLUICE_DROP_REASON(ip_header_corrupted);
SLUICE_DROP_REASON(tcp_parsing);
SLUICE_DROP_REASON(udp_parsing);
SLUICE_DROP_REASON(sip_is_mc);
SLUICE_DROP_REASON(sip_is_loopback_address);
SLUICE_DROP_REASON(ipv4_sip_is_limited_bc);
SLUICE_DROP_REASON(sip_class_e);
SLUICE_DROP_REASON(ipv6_mc_dip_reserved_scope);
SLUICE_DROP_REASON(ipv6_mc_dip_interface_local_scope);
SLUICE_DROP_REASON(mc_dmac_mismatch);
SLUICE_DROP_REASON(non_routable_packet);
SLUICE_DROP_REASON(sip_unspecified);
SLUICE_DROP_REASON(dip_is_loopback_address);
SLUICE_DROP_REASON(dip_local);
SLUICE_DROP_REASON(sip_equals_dip);
SLUICE_DROP_REASON(ipv4_lpm_miss);
SLUICE_DROP_REASON(ipv6_lpm_miss);
SLUICE_DROP_REASON(blackhole_route);
SLUICE_DROP_REASON(ttl_value_is_too_small);
SLUICE_DROP_REASON(unresolved_neigh);
SLUICE_DROP_REASON(mtu_value_is_too_small);

#define MOST_PORTS 1024

#define WITHIN(value, first, last) (value >= first && value <= last)

/* The start of TCP or UDP. Where there is none, Sluice reads it as 0. */
#define PORTS_BYTES 4
header ports_h {
    bit<32> both;
}

/* p4c-dpdk compares at most 64 bits at once, so this is a second view of the IPv6 header. */
header ipv6_halves_h {
    bit<64> start;
    bit<64> source_high;
    bit<64> source_low;
    bit<64> destination_high;
    bit<64> destination_low;
}

struct headers_t {
    ethernet_h ethernet;
    tag_h tag;
    ipv4_h ipv4;
    ipv4_options_h ipv4_options;
    ipv6_h ipv6;
    ipv6_halves_h halves;
    ports_h ports;
}

/* Sluice starts all of it at zero. */
struct metadata_t {
    PortId_t port;
    bit<16> vlan;
    bit<48> router_mac; /* on that port and VLAN */

    bit<32> l3_bytes;          /* what the frame holds after its tag */
    bit<16> ipv4_header_bytes; /* if it has options */
    bit<16> ip_bytes;          /* what the IP header claims */
    bit<32> next_hop;
}

/*
 * Takes only what the frame holds whole, and judges nothing: the frame may yet turn out to be the
 * bridge's, which does not care what is in it.
 */
parser Parser(packet_in packet, out headers_t hdr, inout metadata_t meta,
              in pna_main_parser_input_metadata_t istd) {
    state start {
        packet.extract(hdr.ethernet);
        meta.l3_bytes = sluice_packet_bytes();
        meta.l3_bytes = meta.l3_bytes - ETHERNET_BYTES;
        transition select(hdr.ethernet.ethertype) {
            TYPE_IPV4: expect_ipv4;
            TYPE_IPV6: expect_ipv6;
            TYPE_8021Q: expect_tag;
            default: accept;
        }
    }

    state expect_tag {
        transition select(meta.l3_bytes >= TAG_BYTES) {
            true: tag;
            default: accept;
        }
    }
    state tag {
        packet.extract(hdr.tag);
        meta.port = istd.input_port;
        meta.vlan = hdr.tag.pcp_dei_vlan & TAG_VLAN_MASK;
        meta.l3_bytes = meta.l3_bytes - TAG_BYTES;
        transition select(hdr.tag.ethertype) {
            TYPE_IPV4: expect_ipv4;
            TYPE_IPV6: expect_ipv6;
            default: accept;
        }
    }

    state expect_ipv4 {
        transition select(meta.l3_bytes >= IPV4_BYTES + PORTS_BYTES) {
            true: ipv4;
            default: expect_bare_ipv4;
        }
    }
    state ipv4 {
        packet.extract(hdr.ipv4);
        transition select(hdr.ipv4.version_words) {
            IPV4_NO_OPTIONS: ipv4_payload;
            IPV4_NO_OPTIONS + 1 .. IPV4_MOST_OPTIONS: expect_ipv4_options;
            default: accept;
        }
    }
    state expect_bare_ipv4 {
        transition select(meta.l3_bytes >= IPV4_BYTES) {
            true: bare_ipv4;
            default: accept;
        }
    }
    state bare_ipv4 {
        packet.extract(hdr.ipv4);
        transition accept;
    }
    state expect_ipv4_options {
        meta.ipv4_header_bytes = (bit<16>) (hdr.ipv4.version_words & IPV4_WORDS_MASK) << 2;
        transition select(meta.l3_bytes >= (bit<32>) meta.ipv4_header_bytes) {
            true: ipv4_options;
            default: accept;
        }
    }
    state ipv4_options {
        packet.extract(hdr.ipv4_options, (bit<32>) (meta.ipv4_header_bytes - IPV4_BYTES) << 3);
        transition select(meta.l3_bytes >= (bit<32>) (meta.ipv4_header_bytes + PORTS_BYTES)) {
            true: ipv4_payload;
            default: accept;
        }
    }
    /* Fragments go without ports, so that all of a packet's take one path. */
    state ipv4_payload {
        transition select(hdr.ipv4.flags_offset) {
            IPV4_DONT_FRAGMENT: whole_ipv4_payload;
            0: whole_ipv4_payload;
            default: accept;
        }
    }
    state whole_ipv4_payload {
        transition select(hdr.ipv4.protocol) {
            PROTOCOL_UDP: ports;
            PROTOCOL_TCP: ports;
            default: accept;
        }
    }

    state expect_ipv6 {
        transition select(meta.l3_bytes >= IPV6_BYTES) {
            true: ipv6;
            default: accept;
        }
    }
    state ipv6 {
        hdr.halves = packet.lookahead<ipv6_halves_h>();
        packet.extract(hdr.ipv6);
        transition select(meta.l3_bytes >= IPV6_BYTES + PORTS_BYTES, hdr.ipv6.next_header) {
            (true, PROTOCOL_UDP): ports;
            (true, PROTOCOL_TCP): ports;
            default: accept;
        }
    }

    state ports {
        hdr.ports = packet.lookahead<ports_h>();
        transition accept;
    }
}

/* A check returns only if the packet passes it. */

void check_source_mac(in ethernet_h ethernet) {
    if (ethernet.source & MAC_GROUP_BIT != 0) { sluice_drop(source_mac_is_multicast); }
    if (ethernet.source == 0) { sluice_drop(smac_zero); }
    if (ethernet.source == ethernet.destination) { sluice_drop(smac_equals_dmac); }
}

void check_l4_length(in bit<8> protocol, in bit<16> l4_bytes) {
    if (protocol == PROTOCOL_TCP && l4_bytes <= TCP_BYTES - 1) { sluice_drop(tcp_parsing); }
    if (protocol == PROTOCOL_UDP && l4_bytes <= UDP_BYTES - 1) { sluice_drop(udp_parsing); }
}

void check_ipv4_length(in ipv4_h ipv4, in bit<16> header_bytes) {
    if (ipv4.total_bytes <= header_bytes + (TCP_BYTES - 1)) {
        if (ipv4.total_bytes < header_bytes) { sluice_drop(ip_header_corrupted); }
        if (ipv4.flags_offset & IPV4_OFFSET_MASK == 0) {
            check_l4_length(ipv4.protocol, ipv4.total_bytes - header_bytes);
        }
    }
}

control CheckIpv4Header(in headers_t hdr, in metadata_t meta) {
    InternetChecksum() sum;

    apply {
        if (meta.l3_bytes < (bit<32>) hdr.ipv4.total_bytes) { sluice_drop(ip_header_corrupted); }
        sum.clear();
        sum.add(hdr.ipv4);
        if (hdr.ipv4.version_words != IPV4_NO_OPTIONS) {
            if (!hdr.ipv4_options.isValid()) { sluice_drop(ip_header_corrupted); }
            sum.add(hdr.ipv4_options);
            if (sum.get() != CHECKSUM_HOLDS) { sluice_drop(ip_header_corrupted); }
            check_ipv4_length(hdr.ipv4, meta.ipv4_header_bytes);
        } else {
            if (sum.get() != CHECKSUM_HOLDS) { sluice_drop(ip_header_corrupted); }
            check_ipv4_length(hdr.ipv4, IPV4_BYTES);
        }
    }
}

/* The frame came to the router's own MAC, so a group address cannot be right. */
void check_ipv4_addresses(in bit<32> source, in bit<32> destination) {
    if (source >= IPV4(127, 0, 0, 0)) {
        if (source <= IPV4(127, 255, 255, 255)) { sluice_drop(sip_is_loopback_address); }
        if (source >= IPV4(224, 0, 0, 0)) {
            if (source <= IPV4(239, 255, 255, 255)) { sluice_drop(sip_is_mc); }
            if (source == IPV4(255, 255, 255, 255)) { sluice_drop(ipv4_sip_is_limited_bc); }
            sluice_drop(sip_class_e);
        }
    }
    if (destination >= IPV4(127, 0, 0, 0)) {
        if (WITHIN(destination, IPV4(224, 0, 0, 0), IPV4(239, 255, 255, 255))) {
            sluice_drop(mc_dmac_mismatch);
        }
        if (destination == IPV4(255, 255, 255, 255)) { sluice_drop(non_routable_packet); }
        if (destination <= IPV4(127, 255, 255, 255) && source != 0) {
            sluice_drop(dip_is_loopback_address);
        }
    }
    if (source == 0) { sluice_drop(sip_unspecified); }
    if (destination <= IPV4(0, 255, 255, 255)) { sluice_drop(dip_local); }
    if (source == destination) { sluice_drop(sip_equals_dip); }
}

#define IPV4_IS_LINK_LOCAL(address) WITHIN(address, IPV4(169, 254, 0, 0), IPV4(169, 254, 255, 255))

void check_ipv6_header(in ipv6_h ipv6, in bit<32> l3_bytes) {
    if (ipv6.version_class_label >> 28 != 6) { sluice_drop(ip_header_corrupted); }
    if (l3_bytes - IPV6_BYTES < (bit<32>) ipv6.payload_bytes) { sluice_drop(ip_header_corrupted); }
    if (ipv6.payload_bytes <= TCP_BYTES - 1) {
        check_l4_length(ipv6.next_header, ipv6.payload_bytes);
    }
}

/* Of an address's high half: ff00::/8, its scope, and fe80::/10. */
#define IPV6_IS_MULTICAST(high) (high >= 0xff00_0000_0000_0000)
#define IPV6_SCOPE(high) (high >> 48 & 0xf)
#define IPV6_IS_LINK_LOCAL(high) WITHIN(high, 0xfe80_0000_0000_0000, 0xfebf_ffff_ffff_ffff)

/* Of the low half, where the high one is 0: ::1, or IPv4's loopback addresses in ::ffff:0:0/96. */
#define IPV6_IS_LOOPBACK(low) (low == 1 || low >> 24 == 0xffff7f)

void check_ipv6_addresses(in ipv6_halves_h ip) {
    if (IPV6_IS_MULTICAST(ip.source_high)) { sluice_drop(sip_is_mc); }
    if (ip.source_high == 0) {
        if (IPV6_IS_LOOPBACK(ip.source_low)) { sluice_drop(sip_is_loopback_address); }
    }
    if (IPV6_IS_MULTICAST(ip.destination_high)) {
        if (IPV6_SCOPE(ip.destination_high) == 0) { sluice_drop(ipv6_mc_dip_reserved_scope); }
        if (IPV6_SCOPE(ip.destination_high) == 1) {
            sluice_drop(ipv6_mc_dip_interface_local_scope);
        }
        sluice_drop(mc_dmac_mismatch);
    }
    if (ip.source_high == 0 && ip.source_low == 0) { sluice_drop(sip_unspecified); }
    if (ip.destination_high == 0) {
        if (IPV6_IS_LOOPBACK(ip.destination_low)) { sluice_drop(dip_is_loopback_address); }
        if (ip.destination_low == 0) { sluice_drop(dip_local); }
    }
    if (ip.source_low == ip.destination_low && ip.source_high == ip.destination_high) {
        sluice_drop(sip_equals_dip);
    }
}

/* For a frame in which the parser found no IP header. */
void hand_on_or_drop(in ethernet_h ethernet, in bit<16> ethertype) {
    if (ethertype == TYPE_ARP || ethertype == TYPE_8021Q || ethertype == TYPE_8021AD) {
        send_to_port(SLUICE_PORT_FIXED);
    } else {
        check_source_mac(ethernet);
        if (ethertype == TYPE_IPV4 || ethertype == TYPE_IPV6) { sluice_drop(ip_header_corrupted); }
        sluice_drop(non_ip);
    }
}

control Router(inout headers_t hdr, inout metadata_t meta, in pna_main_input_metadata_t istd,
               inout pna_main_output_metadata_t ostd) {
    Hash<bit<32>>(PNA_HashAlgorithm_t.CRC32) flow_hash;

    action hand_on() { send_to_port(SLUICE_PORT_FIXED); }

    /*
     * The router's MAC for each port's untagged and priority-tagged frames, or 0 where it has none.
     * A register is several times quicker than a table.
     */
    Register<bit<48>, PortId_t>(MOST_PORTS) port_macs;

    action route_at(bit<48> mac) { meta.router_mac = mac; }

    table vlan_macs {
        key = {
            meta.port: exact;
            meta.vlan: exact;
        }
        actions = { route_at; }
        size = 65536;
    }

    action count_ipv4_hop() {
        if (hdr.ipv4.ttl <= 1) { sluice_drop(ttl_value_is_too_small); }
        IPV4_COUNT_HOP(hdr.ipv4);
        meta.ip_bytes = hdr.ipv4.total_bytes;
    }
    action count_ipv6_hop() {
        if (hdr.ipv6.hop_limit <= 1) { sluice_drop(ttl_value_is_too_small); }
        hdr.ipv6.hop_limit = hdr.ipv6.hop_limit - 1;
        meta.ip_bytes = hdr.ipv6.payload_bytes + IPV6_BYTES;
    }

    action ipv4_via(bit<32> next_hop) {
        count_ipv4_hop();
        meta.next_hop = next_hop;
    }
    action ipv6_via(bit<32> next_hop) {
        count_ipv6_hop();
        meta.next_hop = next_hop;
    }

    /* Spreads flows over the next hops `first` to `first + mask`; the mask is 1, 3, 7, 15... */
    action ipv4_ecmp(bit<32> first, bit<32> mask) {
        count_ipv4_hop();
        meta.next_hop = flow_hash.get_hash({hdr.ipv4.source, hdr.ipv4.destination, hdr.ports.both});
        meta.next_hop = meta.next_hop & mask;
        meta.next_hop = meta.next_hop + first;
    }
    action ipv6_ecmp(bit<32> first, bit<32> mask) {
        count_ipv6_hop();
        meta.next_hop = flow_hash.get_hash({hdr.halves.source_high, hdr.halves.source_low,
                                            hdr.halves.destination_high,
                                            hdr.halves.destination_low, hdr.ports.both});
        meta.next_hop = meta.next_hop & mask;
        meta.next_hop = meta.next_hop + first;
    }

    action blackhole() { sluice_drop(blackhole_route); }
    action no_ipv4_route() { sluice_drop(ipv4_lpm_miss); }
    action no_ipv6_route() { sluice_drop(ipv6_lpm_miss); }

    /* `hand_on` is for the switch's own addresses, and for subnets in which it is to ask by ARP. */
    table ipv4_routes {
        key = { hdr.ipv4.destination: lpm; }
        actions = { ipv4_via; ipv4_ecmp; blackhole; hand_on; no_ipv4_route; }
        default_action = no_ipv4_route;
        size = 1048576;
    }
    table ipv6_routes {
        key = { hdr.ipv6.destination: lpm; }
        actions = { ipv6_via; ipv6_ecmp; blackhole; hand_on; no_ipv6_route; }
        default_action = no_ipv6_route;
        size = 262144;
    }

    action address_to(PortId_t port, bit<48> mac, bit<16> mtu) {
        if (meta.ip_bytes > mtu) { sluice_drop(mtu_value_is_too_small); }
        hdr.ethernet.source = hdr.ethernet.destination;
        hdr.ethernet.destination = mac;
        send_to_port(port);
    }
    action send(PortId_t port, bit<48> mac, bit<16> mtu) {
        address_to(port, mac, mtu);
        if (hdr.tag.isValid()) {
            hdr.ethernet.ethertype = hdr.tag.ethertype;
            hdr.tag.setInvalid();
        }
    }
    /* A frame keeps the PCP and DEI of its tag. One that came without gets its priority as PCP. */
    action send_tagged(PortId_t port, bit<48> mac, bit<16> mtu, bit<16> vlan) {
        address_to(port, mac, mtu);
        if (!hdr.tag.isValid()) {
            hdr.tag.setValid();
            hdr.tag.pcp_dei_vlan = (bit<16>) sluice_packet_priority() << TAG_PCP_SHIFT;
            hdr.tag.ethertype = hdr.ethernet.ethertype;
            hdr.ethernet.ethertype = TYPE_8021Q;
        }
        hdr.tag.pcp_dei_vlan = hdr.tag.pcp_dei_vlan & ~TAG_VLAN_MASK | vlan & TAG_VLAN_MASK;
    }
    action no_next_hop() { sluice_drop(unresolved_neigh); }

    table next_hops {
        key = { meta.next_hop: exact; }
        actions = { send; send_tagged; no_next_hop; }
        default_action = no_next_hop;
        size = 65536;
    }

    apply {
        if (meta.vlan == 0) {
            meta.router_mac = port_macs.read(istd.input_port);
        } else {
            vlan_macs.apply();
        }

        if (meta.router_mac == 0 || meta.router_mac != hdr.ethernet.destination) {
            hand_on();
        } else if (hdr.ipv4.isValid()) {
            check_source_mac(hdr.ethernet);
            CheckIpv4Header.apply(hdr, meta);
            check_ipv4_addresses(hdr.ipv4.source, hdr.ipv4.destination);
            /* Only the fixed stages know which link-local packets are for the switch. */
            if (IPV4_IS_LINK_LOCAL(hdr.ipv4.source)) {
                hand_on();
            } else if (IPV4_IS_LINK_LOCAL(hdr.ipv4.destination)) {
                hand_on();
            } else {
                ipv4_routes.apply();
            }
        } else if (hdr.ipv6.isValid()) {
            check_source_mac(hdr.ethernet);
            check_ipv6_header(hdr.ipv6, meta.l3_bytes);
            check_ipv6_addresses(hdr.halves);
            if (IPV6_IS_LINK_LOCAL(hdr.halves.source_high)) {
                hand_on();
            } else if (IPV6_IS_LINK_LOCAL(hdr.halves.destination_high)) {
                hand_on();
            } else {
                ipv6_routes.apply();
            }
        } else if (hdr.tag.isValid()) {
            hand_on_or_drop(hdr.ethernet, hdr.tag.ethertype);
        } else {
            hand_on_or_drop(hdr.ethernet, hdr.ethernet.ethertype);
        }
        if (meta.ip_bytes != 0) { /* a route has counted the hop */
            next_hops.apply();
        }
    }
}

control Deparser(packet_out packet, in headers_t hdr, in metadata_t meta,
                 in pna_main_output_metadata_t ostd) {
    apply {
        packet.emit(hdr.ethernet);
        packet.emit(hdr.tag);
        packet.emit(hdr.ipv4);
        packet.emit(hdr.ipv4_options);
        packet.emit(hdr.ipv6);
    }
}

PNA_MAIN_ONLY(Parser(), Router(), Deparser());
