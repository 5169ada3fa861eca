





struct ethernet_h {
	bit<48> destination
	bit<48> source
	bit<16> ethertype
}

struct tag_h {
	bit<16> pcp_dei_vlan
	bit<16> ethertype
}

struct ipv4_h {
	bit<8> version_words
	bit<8> dscp_ecn
	bit<16> total_bytes
	bit<16> identification
	bit<16> flags_offset
	bit<8> ttl
	bit<8> protocol
	bit<16> checksum
	bit<32> source
	bit<32> destination
}

struct ipv4_options_h {
	varbit<320> options
}

struct ipv6_h {
	bit<32> version_class_label
	bit<16> payload_bytes
	bit<8> next_header
	bit<8> hop_limit
	bit<128> source
	bit<128> destination
}

struct ipv6_halves_h {
	bit<64> start
	bit<64> source_high
	bit<64> source_low
	bit<64> destination_high
	bit<64> destination_low
}

struct ports_h {
	bit<32> both
}

struct cksum_state_t {
	bit<16> state_0
}

struct ipv4_ecmp_arg_t {
	bit<32> first
	bit<32> mask
}

struct ipv4_via_arg_t {
	bit<32> next_hop
}

struct ipv6_ecmp_arg_t {
	bit<32> first
	bit<32> mask
}

struct ipv6_via_arg_t {
	bit<32> next_hop
}

struct route_at_arg_t {
	bit<48> mac
}

struct send_arg_t {
	bit<32> port
	bit<48> mac
	bit<16> mtu
}

struct send_tagged_arg_t {
	bit<32> port
	bit<48> mac
	bit<16> mtu
	bit<16> vlan
}

header ethernet instanceof ethernet_h
header tag instanceof tag_h
header ipv4 instanceof ipv4_h
header ipv4_options instanceof ipv4_options_h
header ipv6 instanceof ipv6_h
header halves instanceof ipv6_halves_h
header ports instanceof ports_h
header cksum_state instanceof cksum_state_t

struct metadata_t {
	bit<32> pna_main_parser_input_metadata_input_port
	bit<32> pna_main_input_metadata_input_port
	bit<32> local_metadata_port
	bit<16> local_metadata_vlan
	bit<48> local_metadata_router_mac
	bit<32> local_metadata_l3_bytes
	bit<16> local_metadata_ipv4_header_bytes
	bit<16> local_metadata_ip_bytes
	bit<32> local_metadata_next_hop
	bit<32> pna_main_output_metadata_output_port
	bit<8> MainParserT_parser_tmp
	bit<16> MainParserT_parser_tmp_1
	bit<16> MainParserT_parser_tmp_3
	bit<8> MainParserT_parser_tmp_5
	bit<16> MainParserT_parser_tmp_7
	bit<32> MainParserT_parser_tmp_14
	bit<32> MainParserT_parser_tmp_16
	bit<32> MainParserT_parser_tmp_17
	bit<32> MainParserT_parser_tmp_18
	bit<32> MainParserT_parser_tmp_19
	bit<32> MainParserT_parser_tmp_20
	bit<32> MainParserT_parser_tmp_21
	bit<32> MainParserT_parser_tmp_22
	bit<32> MainParserT_parser_tmp_23
	bit<48> MainControlT_tmp
	bit<16> MainControlT_tmp_1
	bit<16> MainControlT_tmp_2
	bit<16> MainControlT_tmp_3
	bit<16> MainControlT_tmp_4
	bit<16> MainControlT_tmp_5
	bit<16> MainControlT_tmp_6
	bit<16> MainControlT_tmp_7
	bit<48> MainControlT_tmp_8
	bit<32> MainControlT_tmp_9
	bit<32> MainControlT_tmp_10
	bit<64> MainControlT_tmp_12
	bit<64> MainControlT_tmp_13
	bit<64> MainControlT_tmp_14
	bit<64> MainControlT_tmp_15
	bit<64> MainControlT_tmp_16
	bit<64> MainControlT_tmp_17
	bit<48> MainControlT_tmp_18
	bit<48> MainControlT_tmp_19
	bit<16> MainControlT_tmp_20
	bit<16> MainControlT_tmp_21
	bit<16> MainControlT_tmp_22
	bit<32> MainControlT_tmp_23
	bit<32> MainControlT_tmp_24
	bit<32> MainControlT_tmp_25
	bit<64> MainControlT_tmp_26
	bit<64> MainControlT_tmp_27
	bit<64> MainControlT_tmp_28
	bit<64> MainControlT_tmp_29
	bit<32> MainControlT_tmp_30
	bit<8> MainControlT_tmp_31
	bit<16> MainControlT_CheckIpv4Header_tmp
	bit<16> MainControlT_CheckIpv4Header_tmp_0
	bit<8> tmpMask
	bit<8> tmpMask_0
	bit<32> MainParserT_parser_tmp_14_extract_tmp
}
metadata instanceof metadata_t

regarray sluice_packet_bytes size 0x1 initval 0
regarray sluice_packet_priority size 0x1 initval 0
regarray sluice_time_ns size 0x1 initval 0
regarray sluice_queue_bytes size 0x1 initval 0
regarray sluice_port_utilization size 0x1 initval 0
regarray sluice_port_tx_bytes size 0x1 initval 0
regarray sluice_port_speed_mbps size 0x1 initval 0
regarray sluice_drop_source_mac_is_multicast size 0x1 initval 0
regarray sluice_drop_smac_zero size 0x1 initval 0
regarray sluice_drop_smac_equals_dmac size 0x1 initval 0
regarray sluice_drop_non_ip size 0x1 initval 0
regarray sluice_drop_ip_header_corrupted size 0x1 initval 0
regarray sluice_drop_tcp_parsing size 0x1 initval 0
regarray sluice_drop_udp_parsing size 0x1 initval 0
regarray sluice_drop_sip_is_mc size 0x1 initval 0
regarray sluice_drop_sip_is_loopback_address size 0x1 initval 0
regarray sluice_drop_ipv4_sip_is_limited_bc size 0x1 initval 0
regarray sluice_drop_sip_class_e size 0x1 initval 0
regarray sluice_drop_ipv6_mc_dip_reserved_scope size 0x1 initval 0
regarray sluice_drop_ipv6_mc_dip_interface_local_scope size 0x1 initval 0
regarray sluice_drop_mc_dmac_mismatch size 0x1 initval 0
regarray sluice_drop_non_routable_packet size 0x1 initval 0
regarray sluice_drop_sip_unspecified size 0x1 initval 0
regarray sluice_drop_dip_is_loopback_address size 0x1 initval 0
regarray sluice_drop_dip_local size 0x1 initval 0
regarray sluice_drop_sip_equals_dip size 0x1 initval 0
regarray sluice_drop_ipv4_lpm_miss size 0x1 initval 0
regarray sluice_drop_ipv6_lpm_miss size 0x1 initval 0
regarray sluice_drop_blackhole_route size 0x1 initval 0
regarray sluice_drop_ttl_value_is_too_small size 0x1 initval 0
regarray sluice_drop_unresolved_neigh size 0x1 initval 0
regarray sluice_drop_mtu_value_is_too_small size 0x1 initval 0
regarray port_macs_0 size 0x400 initval 0
regarray direction size 0x100 initval 0
action NoAction args none {
	return
}

action hand_on args none {
	mov m.pna_main_output_metadata_output_port 0xFFFFFFF0
	return
}

action hand_on_1 args none {
	mov m.pna_main_output_metadata_output_port 0xFFFFFFF0
	return
}

action route_at args instanceof route_at_arg_t {
	mov m.local_metadata_router_mac t.mac
	return
}

action ipv4_via args instanceof ipv4_via_arg_t {
	jmpgt LABEL_END_75 h.ipv4.ttl 0x1
	regwr sluice_drop_ttl_value_is_too_small 0x0 0x1
	LABEL_END_75 :	add h.ipv4.ttl 0xFF
	jmplt LABEL_END_76 h.ipv4.checksum 0xFEFF
	add h.ipv4.checksum 0x1
	LABEL_END_76 :	add h.ipv4.checksum 0x100
	mov m.local_metadata_ip_bytes h.ipv4.total_bytes
	mov m.local_metadata_next_hop t.next_hop
	return
}

action ipv6_via args instanceof ipv6_via_arg_t {
	jmpgt LABEL_END_77 h.ipv6.hop_limit 0x1
	regwr sluice_drop_ttl_value_is_too_small 0x0 0x1
	LABEL_END_77 :	add h.ipv6.hop_limit 0xFF
	mov m.local_metadata_ip_bytes h.ipv6.payload_bytes
	add m.local_metadata_ip_bytes 0x28
	mov m.local_metadata_next_hop t.next_hop
	return
}

action ipv4_ecmp args instanceof ipv4_ecmp_arg_t {
	jmpgt LABEL_END_78 h.ipv4.ttl 0x1
	regwr sluice_drop_ttl_value_is_too_small 0x0 0x1
	LABEL_END_78 :	add h.ipv4.ttl 0xFF
	jmplt LABEL_END_79 h.ipv4.checksum 0xFEFF
	add h.ipv4.checksum 0x1
	LABEL_END_79 :	add h.ipv4.checksum 0x100
	mov m.local_metadata_ip_bytes h.ipv4.total_bytes
	mov m.MainControlT_tmp_23 h.ipv4.source
	mov m.MainControlT_tmp_24 h.ipv4.destination
	mov m.MainControlT_tmp_25 h.ports.both
	hash crc32 m.local_metadata_next_hop  m.MainControlT_tmp_23 m.MainControlT_tmp_25
	and m.local_metadata_next_hop t.mask
	add m.local_metadata_next_hop t.first
	return
}

action ipv6_ecmp args instanceof ipv6_ecmp_arg_t {
	jmpgt LABEL_END_80 h.ipv6.hop_limit 0x1
	regwr sluice_drop_ttl_value_is_too_small 0x0 0x1
	LABEL_END_80 :	add h.ipv6.hop_limit 0xFF
	mov m.local_metadata_ip_bytes h.ipv6.payload_bytes
	add m.local_metadata_ip_bytes 0x28
	mov m.MainControlT_tmp_26 h.halves.source_high
	mov m.MainControlT_tmp_27 h.halves.source_low
	mov m.MainControlT_tmp_28 h.halves.destination_high
	mov m.MainControlT_tmp_29 h.halves.destination_low
	mov m.MainControlT_tmp_30 h.ports.both
	hash crc32 m.local_metadata_next_hop  m.MainControlT_tmp_26 m.MainControlT_tmp_30
	and m.local_metadata_next_hop t.mask
	add m.local_metadata_next_hop t.first
	return
}

action blackhole args none {
	regwr sluice_drop_blackhole_route 0x0 0x1
	return
}

action blackhole_1 args none {
	regwr sluice_drop_blackhole_route 0x0 0x1
	return
}

action no_ipv4_route args none {
	regwr sluice_drop_ipv4_lpm_miss 0x0 0x1
	return
}

action no_ipv6_route args none {
	regwr sluice_drop_ipv6_lpm_miss 0x0 0x1
	return
}

action send args instanceof send_arg_t {
	jmpgt LABEL_TRUE_81 m.local_metadata_ip_bytes t.mtu
	jmp LABEL_END_81
	LABEL_TRUE_81 :	regwr sluice_drop_mtu_value_is_too_small 0x0 0x1
	LABEL_END_81 :	mov h.ethernet.source h.ethernet.destination
	mov h.ethernet.destination t.mac
	mov m.pna_main_output_metadata_output_port t.port
	jmpnv LABEL_END_82 h.tag
	mov h.ethernet.ethertype h.tag.ethertype
	invalidate h.tag
	LABEL_END_82 :	return
}

action send_tagged args instanceof send_tagged_arg_t {
	jmpgt LABEL_TRUE_83 m.local_metadata_ip_bytes t.mtu
	jmp LABEL_END_83
	LABEL_TRUE_83 :	regwr sluice_drop_mtu_value_is_too_small 0x0 0x1
	LABEL_END_83 :	mov h.ethernet.source h.ethernet.destination
	mov h.ethernet.destination t.mac
	mov m.pna_main_output_metadata_output_port t.port
	jmpnv LABEL_FALSE_84 h.tag
	jmp LABEL_END_84
	LABEL_FALSE_84 :	validate h.tag
	regrd m.MainControlT_tmp_31 sluice_packet_priority 0x0
	mov m.MainControlT_tmp_20 m.MainControlT_tmp_31
	mov h.tag.pcp_dei_vlan m.MainControlT_tmp_20
	shl h.tag.pcp_dei_vlan 0xD
	mov h.tag.ethertype h.ethernet.ethertype
	mov h.ethernet.ethertype 0x8100
	LABEL_END_84 :	mov m.MainControlT_tmp_21 h.tag.pcp_dei_vlan
	and m.MainControlT_tmp_21 0xF000
	mov m.MainControlT_tmp_22 t.vlan
	and m.MainControlT_tmp_22 0xFFF
	mov h.tag.pcp_dei_vlan m.MainControlT_tmp_21
	or h.tag.pcp_dei_vlan m.MainControlT_tmp_22
	return
}

action no_next_hop args none {
	regwr sluice_drop_unresolved_neigh 0x0 0x1
	return
}

table vlan_macs {
	key {
		m.local_metadata_port exact
		m.local_metadata_vlan exact
	}
	actions {
		route_at
		NoAction
	}
	default_action NoAction args none 
	size 0x10000
}


table ipv4_routes {
	key {
		h.ipv4.destination lpm
	}
	actions {
		ipv4_via
		ipv4_ecmp
		blackhole
		hand_on
		no_ipv4_route
	}
	default_action no_ipv4_route args none 
	size 0x100000
}


table ipv6_routes {
	key {
		h.ipv6.destination lpm
	}
	actions {
		ipv6_via
		ipv6_ecmp
		blackhole_1
		hand_on_1
		no_ipv6_route
	}
	default_action no_ipv6_route args none 
	size 0x40000
}


table next_hops {
	key {
		m.local_metadata_next_hop exact
	}
	actions {
		send
		send_tagged
		no_next_hop
	}
	default_action no_next_hop args none 
	size 0x10000
}


apply {
	rx m.pna_main_input_metadata_input_port
	extract h.ethernet
	regrd m.local_metadata_l3_bytes sluice_packet_bytes 0x0
	add m.local_metadata_l3_bytes 0xFFFFFFF2
	jmpeq PARSER_EXPECT_IPV4 h.ethernet.ethertype 0x800
	jmpeq PARSER_EXPECT_IPV6 h.ethernet.ethertype 0x86DD
	jmpeq PARSER_EXPECT_TAG h.ethernet.ethertype 0x8100
	jmp PARSER_ACCEPT
	PARSER_EXPECT_TAG :	jmplt LABEL_FALSE m.local_metadata_l3_bytes 0x4
	mov m.MainParserT_parser_tmp_21 0x1
	jmp LABEL_END
	LABEL_FALSE :	mov m.MainParserT_parser_tmp_21 0x0
	LABEL_END :	jmpeq PARSER_TAG m.MainParserT_parser_tmp_21 0x1
	jmp PARSER_ACCEPT
	PARSER_TAG :	extract h.tag
	mov m.local_metadata_port m.pna_main_parser_input_metadata_input_port
	mov m.local_metadata_vlan h.tag.pcp_dei_vlan
	and m.local_metadata_vlan 0xFFF
	add m.local_metadata_l3_bytes 0xFFFFFFFC
	jmpeq PARSER_EXPECT_IPV4 h.tag.ethertype 0x800
	jmpeq PARSER_EXPECT_IPV6 h.tag.ethertype 0x86DD
	jmp PARSER_ACCEPT
	PARSER_EXPECT_IPV6 :	jmplt LABEL_FALSE_0 m.local_metadata_l3_bytes 0x28
	mov m.MainParserT_parser_tmp_20 0x1
	jmp LABEL_END_0
	LABEL_FALSE_0 :	mov m.MainParserT_parser_tmp_20 0x0
	LABEL_END_0 :	jmpeq PARSER_IPV6 m.MainParserT_parser_tmp_20 0x1
	jmp PARSER_ACCEPT
	PARSER_IPV6 :	lookahead h.halves
	extract h.ipv6
	jmplt LABEL_FALSE_1 m.local_metadata_l3_bytes 0x2C
	mov m.MainParserT_parser_tmp_23 0x1
	jmp LABEL_END_1
	LABEL_FALSE_1 :	mov m.MainParserT_parser_tmp_23 0x0
	LABEL_END_1 :	mov m.MainParserT_parser_tmp_16 m.MainParserT_parser_tmp_23
	jmpneq PARSER_IPV6_0 m.MainParserT_parser_tmp_16 0x1
	jmpneq PARSER_IPV6_0 h.ipv6.next_header 0x11
	jmp PARSER_PORTS
	PARSER_IPV6_0 :	jmpneq PARSER_ACCEPT m.MainParserT_parser_tmp_16 0x1
	jmpneq PARSER_ACCEPT h.ipv6.next_header 0x6
	jmp PARSER_PORTS
	jmp PARSER_ACCEPT
	PARSER_EXPECT_IPV4 :	jmplt LABEL_FALSE_2 m.local_metadata_l3_bytes 0x18
	mov m.MainParserT_parser_tmp_18 0x1
	jmp LABEL_END_2
	LABEL_FALSE_2 :	mov m.MainParserT_parser_tmp_18 0x0
	LABEL_END_2 :	jmpeq PARSER_IPV4 m.MainParserT_parser_tmp_18 0x1
	jmp PARSER_EXPECT_BARE_IPV4
	PARSER_IPV4 :	extract h.ipv4
	jmpeq PARSER_IPV4_PAYLOAD h.ipv4.version_words 0x45
	mov m.tmpMask h.ipv4.version_words
	and m.tmpMask 0xFE
	jmpeq PARSER_EXPECT_IPV4_OPTIONS m.tmpMask 0x46
	mov m.tmpMask_0 h.ipv4.version_words
	and m.tmpMask_0 0xF8
	jmpeq PARSER_EXPECT_IPV4_OPTIONS m.tmpMask_0 0x48
	jmp PARSER_ACCEPT
	PARSER_EXPECT_IPV4_OPTIONS :	mov m.MainParserT_parser_tmp_5 h.ipv4.version_words
	and m.MainParserT_parser_tmp_5 0xF
	mov m.local_metadata_ipv4_header_bytes m.MainParserT_parser_tmp_5
	shl m.local_metadata_ipv4_header_bytes 0x2
	mov m.MainParserT_parser_tmp h.ipv4.version_words
	and m.MainParserT_parser_tmp 0xF
	mov m.MainParserT_parser_tmp_1 m.MainParserT_parser_tmp
	shl m.MainParserT_parser_tmp_1 0x2
	jmplt LABEL_FALSE_3 m.local_metadata_l3_bytes m.MainParserT_parser_tmp_1
	mov m.MainParserT_parser_tmp_19 0x1
	jmp LABEL_END_3
	LABEL_FALSE_3 :	mov m.MainParserT_parser_tmp_19 0x0
	LABEL_END_3 :	jmpeq PARSER_IPV4_OPTIONS m.MainParserT_parser_tmp_19 0x1
	jmp PARSER_ACCEPT
	PARSER_IPV4_OPTIONS :	mov m.MainParserT_parser_tmp_7 m.local_metadata_ipv4_header_bytes
	add m.MainParserT_parser_tmp_7 0xFFEC
	mov m.MainParserT_parser_tmp_14 m.MainParserT_parser_tmp_7
	shl m.MainParserT_parser_tmp_14 0x3
	mov m.MainParserT_parser_tmp_14_extract_tmp m.MainParserT_parser_tmp_14
	shr m.MainParserT_parser_tmp_14_extract_tmp 0x3
	extract h.ipv4_options m.MainParserT_parser_tmp_14_extract_tmp
	mov m.MainParserT_parser_tmp_3 m.local_metadata_ipv4_header_bytes
	add m.MainParserT_parser_tmp_3 0x4
	jmplt LABEL_FALSE_4 m.local_metadata_l3_bytes m.MainParserT_parser_tmp_3
	mov m.MainParserT_parser_tmp_22 0x1
	jmp LABEL_END_4
	LABEL_FALSE_4 :	mov m.MainParserT_parser_tmp_22 0x0
	LABEL_END_4 :	jmpeq PARSER_IPV4_PAYLOAD m.MainParserT_parser_tmp_22 0x1
	jmp PARSER_ACCEPT
	PARSER_IPV4_PAYLOAD :	jmpeq PARSER_WHOLE_IPV4_PAYLOAD h.ipv4.flags_offset 0x4000
	jmpeq PARSER_WHOLE_IPV4_PAYLOAD h.ipv4.flags_offset 0x0
	jmp PARSER_ACCEPT
	PARSER_WHOLE_IPV4_PAYLOAD :	jmpeq PARSER_PORTS h.ipv4.protocol 0x11
	jmpeq PARSER_PORTS h.ipv4.protocol 0x6
	jmp PARSER_ACCEPT
	PARSER_PORTS :	lookahead h.ports
	jmp PARSER_ACCEPT
	PARSER_EXPECT_BARE_IPV4 :	jmplt LABEL_FALSE_5 m.local_metadata_l3_bytes 0x14
	mov m.MainParserT_parser_tmp_17 0x1
	jmp LABEL_END_5
	LABEL_FALSE_5 :	mov m.MainParserT_parser_tmp_17 0x0
	LABEL_END_5 :	jmpeq PARSER_BARE_IPV4 m.MainParserT_parser_tmp_17 0x1
	jmp PARSER_ACCEPT
	PARSER_BARE_IPV4 :	extract h.ipv4
	PARSER_ACCEPT :	jmpneq LABEL_FALSE_6 m.local_metadata_vlan 0x0
	regrd m.local_metadata_router_mac port_macs_0 m.pna_main_input_metadata_input_port
	jmp LABEL_END_6
	LABEL_FALSE_6 :	table vlan_macs
	LABEL_END_6 :	jmpeq LABEL_TRUE_7 m.local_metadata_router_mac 0x0
	jmpneq LABEL_TRUE_7 m.local_metadata_router_mac h.ethernet.destination
	jmpnv LABEL_FALSE_8 h.ipv4
	mov m.MainControlT_tmp h.ethernet.source
	and m.MainControlT_tmp 0x10000000000
	jmpeq LABEL_END_9 m.MainControlT_tmp 0x0
	regwr sluice_drop_source_mac_is_multicast 0x0 0x1
	LABEL_END_9 :	jmpneq LABEL_END_10 h.ethernet.source 0x0
	regwr sluice_drop_smac_zero 0x0 0x1
	LABEL_END_10 :	jmpneq LABEL_END_11 h.ethernet.source h.ethernet.destination
	regwr sluice_drop_smac_equals_dmac 0x0 0x1
	LABEL_END_11 :	jmplt LABEL_TRUE_12 m.local_metadata_l3_bytes h.ipv4.total_bytes
	jmp LABEL_END_12
	LABEL_TRUE_12 :	regwr sluice_drop_ip_header_corrupted 0x0 0x1
	LABEL_END_12 :	mov h.cksum_state.state_0 0x0
	ckadd h.cksum_state.state_0 h.ipv4
	jmpeq LABEL_FALSE_13 h.ipv4.version_words 0x45
	jmpnv LABEL_FALSE_14 h.ipv4_options
	jmp LABEL_END_14
	LABEL_FALSE_14 :	regwr sluice_drop_ip_header_corrupted 0x0 0x1
	LABEL_END_14 :	ckadd h.cksum_state.state_0 h.ipv4_options
	mov m.MainControlT_CheckIpv4Header_tmp h.cksum_state.state_0
	jmpeq LABEL_END_15 m.MainControlT_CheckIpv4Header_tmp 0xFFFF
	regwr sluice_drop_ip_header_corrupted 0x0 0x1
	LABEL_END_15 :	mov m.MainControlT_tmp_4 m.local_metadata_ipv4_header_bytes
	add m.MainControlT_tmp_4 0x13
	jmpgt LABEL_END_13 h.ipv4.total_bytes m.MainControlT_tmp_4
	jmplt LABEL_TRUE_17 h.ipv4.total_bytes m.local_metadata_ipv4_header_bytes
	jmp LABEL_END_17
	LABEL_TRUE_17 :	regwr sluice_drop_ip_header_corrupted 0x0 0x1
	LABEL_END_17 :	mov m.MainControlT_tmp_3 h.ipv4.flags_offset
	and m.MainControlT_tmp_3 0x1FFF
	jmpneq LABEL_END_13 m.MainControlT_tmp_3 0x0
	mov m.MainControlT_tmp_1 h.ipv4.total_bytes
	sub m.MainControlT_tmp_1 m.local_metadata_ipv4_header_bytes
	jmpneq LABEL_END_19 h.ipv4.protocol 0x6
	jmpgt LABEL_END_19 m.MainControlT_tmp_1 0x13
	regwr sluice_drop_tcp_parsing 0x0 0x1
	LABEL_END_19 :	mov m.MainControlT_tmp_2 h.ipv4.total_bytes
	sub m.MainControlT_tmp_2 m.local_metadata_ipv4_header_bytes
	jmpneq LABEL_END_13 h.ipv4.protocol 0x11
	jmpgt LABEL_END_13 m.MainControlT_tmp_2 0x7
	regwr sluice_drop_udp_parsing 0x0 0x1
	jmp LABEL_END_13
	jmp LABEL_END_13
	jmp LABEL_END_13
	LABEL_FALSE_13 :	mov m.MainControlT_CheckIpv4Header_tmp_0 h.cksum_state.state_0
	jmpeq LABEL_END_21 m.MainControlT_CheckIpv4Header_tmp_0 0xFFFF
	regwr sluice_drop_ip_header_corrupted 0x0 0x1
	LABEL_END_21 :	jmpgt LABEL_END_13 h.ipv4.total_bytes 0x27
	jmplt LABEL_TRUE_23 h.ipv4.total_bytes 0x14
	jmp LABEL_END_23
	LABEL_TRUE_23 :	regwr sluice_drop_ip_header_corrupted 0x0 0x1
	LABEL_END_23 :	mov m.MainControlT_tmp_7 h.ipv4.flags_offset
	and m.MainControlT_tmp_7 0x1FFF
	jmpneq LABEL_END_13 m.MainControlT_tmp_7 0x0
	mov m.MainControlT_tmp_5 h.ipv4.total_bytes
	add m.MainControlT_tmp_5 0xFFEC
	jmpneq LABEL_END_25 h.ipv4.protocol 0x6
	jmpgt LABEL_END_25 m.MainControlT_tmp_5 0x13
	regwr sluice_drop_tcp_parsing 0x0 0x1
	LABEL_END_25 :	mov m.MainControlT_tmp_6 h.ipv4.total_bytes
	add m.MainControlT_tmp_6 0xFFEC
	jmpneq LABEL_END_13 h.ipv4.protocol 0x11
	jmpgt LABEL_END_13 m.MainControlT_tmp_6 0x7
	regwr sluice_drop_udp_parsing 0x0 0x1
	LABEL_END_13 :	jmplt LABEL_END_27 h.ipv4.source 0x7F000000
	jmpgt LABEL_END_28 h.ipv4.source 0x7FFFFFFF
	regwr sluice_drop_sip_is_loopback_address 0x0 0x1
	LABEL_END_28 :	jmplt LABEL_END_27 h.ipv4.source 0xE0000000
	jmpgt LABEL_END_30 h.ipv4.source 0xEFFFFFFF
	regwr sluice_drop_sip_is_mc 0x0 0x1
	LABEL_END_30 :	jmpneq LABEL_END_31 h.ipv4.source 0xFFFFFFFF
	regwr sluice_drop_ipv4_sip_is_limited_bc 0x0 0x1
	LABEL_END_31 :	regwr sluice_drop_sip_class_e 0x0 0x1
	LABEL_END_27 :	jmplt LABEL_END_32 h.ipv4.destination 0x7F000000
	jmplt LABEL_END_33 h.ipv4.destination 0xE0000000
	jmpgt LABEL_END_33 h.ipv4.destination 0xEFFFFFFF
	regwr sluice_drop_mc_dmac_mismatch 0x0 0x1
	LABEL_END_33 :	jmpneq LABEL_END_34 h.ipv4.destination 0xFFFFFFFF
	regwr sluice_drop_non_routable_packet 0x0 0x1
	LABEL_END_34 :	jmpgt LABEL_END_32 h.ipv4.destination 0x7FFFFFFF
	jmpeq LABEL_END_32 h.ipv4.source 0x0
	regwr sluice_drop_dip_is_loopback_address 0x0 0x1
	LABEL_END_32 :	jmpneq LABEL_END_36 h.ipv4.source 0x0
	regwr sluice_drop_sip_unspecified 0x0 0x1
	LABEL_END_36 :	jmpgt LABEL_END_37 h.ipv4.destination 0xFFFFFF
	regwr sluice_drop_dip_local 0x0 0x1
	LABEL_END_37 :	jmpneq LABEL_END_38 h.ipv4.source h.ipv4.destination
	regwr sluice_drop_sip_equals_dip 0x0 0x1
	LABEL_END_38 :	jmplt LABEL_FALSE_39 h.ipv4.source 0xA9FE0000
	jmpgt LABEL_FALSE_39 h.ipv4.source 0xA9FEFFFF
	mov m.pna_main_output_metadata_output_port 0xFFFFFFF0
	jmp LABEL_END_7
	LABEL_FALSE_39 :	jmplt LABEL_FALSE_40 h.ipv4.destination 0xA9FE0000
	jmpgt LABEL_FALSE_40 h.ipv4.destination 0xA9FEFFFF
	mov m.pna_main_output_metadata_output_port 0xFFFFFFF0
	jmp LABEL_END_7
	LABEL_FALSE_40 :	table ipv4_routes
	jmp LABEL_END_7
	LABEL_FALSE_8 :	jmpnv LABEL_FALSE_41 h.ipv6
	mov m.MainControlT_tmp_8 h.ethernet.source
	and m.MainControlT_tmp_8 0x10000000000
	jmpeq LABEL_END_42 m.MainControlT_tmp_8 0x0
	regwr sluice_drop_source_mac_is_multicast 0x0 0x1
	LABEL_END_42 :	jmpneq LABEL_END_43 h.ethernet.source 0x0
	regwr sluice_drop_smac_zero 0x0 0x1
	LABEL_END_43 :	jmpneq LABEL_END_44 h.ethernet.source h.ethernet.destination
	regwr sluice_drop_smac_equals_dmac 0x0 0x1
	LABEL_END_44 :	mov m.MainControlT_tmp_9 h.ipv6.version_class_label
	shr m.MainControlT_tmp_9 0x1C
	jmpeq LABEL_END_45 m.MainControlT_tmp_9 0x6
	regwr sluice_drop_ip_header_corrupted 0x0 0x1
	LABEL_END_45 :	mov m.MainControlT_tmp_10 m.local_metadata_l3_bytes
	add m.MainControlT_tmp_10 0xFFFFFFD8
	jmplt LABEL_TRUE_46 m.MainControlT_tmp_10 h.ipv6.payload_bytes
	jmp LABEL_END_46
	LABEL_TRUE_46 :	regwr sluice_drop_ip_header_corrupted 0x0 0x1
	LABEL_END_46 :	jmpgt LABEL_END_47 h.ipv6.payload_bytes 0x13
	jmpneq LABEL_END_48 h.ipv6.next_header 0x6
	jmpgt LABEL_END_48 h.ipv6.payload_bytes 0x13
	regwr sluice_drop_tcp_parsing 0x0 0x1
	LABEL_END_48 :	jmpneq LABEL_END_47 h.ipv6.next_header 0x11
	jmpgt LABEL_END_47 h.ipv6.payload_bytes 0x7
	regwr sluice_drop_udp_parsing 0x0 0x1
	LABEL_END_47 :	jmplt LABEL_END_50 h.halves.source_high 0xFF00000000000000
	regwr sluice_drop_sip_is_mc 0x0 0x1
	LABEL_END_50 :	jmpneq LABEL_END_51 h.halves.source_high 0x0
	mov m.MainControlT_tmp_12 h.halves.source_low
	shr m.MainControlT_tmp_12 0x18
	jmpeq LABEL_TRUE_52 h.halves.source_low 0x1
	jmpeq LABEL_TRUE_52 m.MainControlT_tmp_12 0xFFFF7F
	jmp LABEL_END_51
	LABEL_TRUE_52 :	regwr sluice_drop_sip_is_loopback_address 0x0 0x1
	LABEL_END_51 :	jmplt LABEL_END_53 h.halves.destination_high 0xFF00000000000000
	mov m.MainControlT_tmp_13 h.halves.destination_high
	shr m.MainControlT_tmp_13 0x30
	mov m.MainControlT_tmp_14 m.MainControlT_tmp_13
	and m.MainControlT_tmp_14 0xF
	jmpneq LABEL_END_54 m.MainControlT_tmp_14 0x0
	regwr sluice_drop_ipv6_mc_dip_reserved_scope 0x0 0x1
	LABEL_END_54 :	mov m.MainControlT_tmp_15 h.halves.destination_high
	shr m.MainControlT_tmp_15 0x30
	mov m.MainControlT_tmp_16 m.MainControlT_tmp_15
	and m.MainControlT_tmp_16 0xF
	jmpneq LABEL_END_55 m.MainControlT_tmp_16 0x1
	regwr sluice_drop_ipv6_mc_dip_interface_local_scope 0x0 0x1
	LABEL_END_55 :	regwr sluice_drop_mc_dmac_mismatch 0x0 0x1
	LABEL_END_53 :	jmpneq LABEL_END_56 h.halves.source_high 0x0
	jmpneq LABEL_END_56 h.halves.source_low 0x0
	regwr sluice_drop_sip_unspecified 0x0 0x1
	LABEL_END_56 :	jmpneq LABEL_END_57 h.halves.destination_high 0x0
	mov m.MainControlT_tmp_17 h.halves.destination_low
	shr m.MainControlT_tmp_17 0x18
	jmpeq LABEL_TRUE_58 h.halves.destination_low 0x1
	jmpeq LABEL_TRUE_58 m.MainControlT_tmp_17 0xFFFF7F
	jmp LABEL_END_58
	LABEL_TRUE_58 :	regwr sluice_drop_dip_is_loopback_address 0x0 0x1
	LABEL_END_58 :	jmpneq LABEL_END_57 h.halves.destination_low 0x0
	regwr sluice_drop_dip_local 0x0 0x1
	LABEL_END_57 :	jmpneq LABEL_END_60 h.halves.source_low h.halves.destination_low
	jmpneq LABEL_END_60 h.halves.source_high h.halves.destination_high
	regwr sluice_drop_sip_equals_dip 0x0 0x1
	LABEL_END_60 :	jmplt LABEL_FALSE_61 h.halves.source_high 0xFE80000000000000
	jmpgt LABEL_FALSE_61 h.halves.source_high 0xFEBFFFFFFFFFFFFF
	mov m.pna_main_output_metadata_output_port 0xFFFFFFF0
	jmp LABEL_END_7
	LABEL_FALSE_61 :	jmplt LABEL_FALSE_62 h.halves.destination_high 0xFE80000000000000
	jmpgt LABEL_FALSE_62 h.halves.destination_high 0xFEBFFFFFFFFFFFFF
	mov m.pna_main_output_metadata_output_port 0xFFFFFFF0
	jmp LABEL_END_7
	LABEL_FALSE_62 :	table ipv6_routes
	jmp LABEL_END_7
	LABEL_FALSE_41 :	jmpnv LABEL_FALSE_63 h.tag
	jmpeq LABEL_TRUE_64 h.tag.ethertype 0x806
	jmpeq LABEL_TRUE_64 h.tag.ethertype 0x8100
	jmpeq LABEL_TRUE_64 h.tag.ethertype 0x88A8
	mov m.MainControlT_tmp_18 h.ethernet.source
	and m.MainControlT_tmp_18 0x10000000000
	jmpeq LABEL_END_65 m.MainControlT_tmp_18 0x0
	regwr sluice_drop_source_mac_is_multicast 0x0 0x1
	LABEL_END_65 :	jmpneq LABEL_END_66 h.ethernet.source 0x0
	regwr sluice_drop_smac_zero 0x0 0x1
	LABEL_END_66 :	jmpneq LABEL_END_67 h.ethernet.source h.ethernet.destination
	regwr sluice_drop_smac_equals_dmac 0x0 0x1
	LABEL_END_67 :	jmpeq LABEL_TRUE_68 h.tag.ethertype 0x800
	jmpeq LABEL_TRUE_68 h.tag.ethertype 0x86DD
	jmp LABEL_END_68
	LABEL_TRUE_68 :	regwr sluice_drop_ip_header_corrupted 0x0 0x1
	LABEL_END_68 :	regwr sluice_drop_non_ip 0x0 0x1
	jmp LABEL_END_7
	LABEL_TRUE_64 :	mov m.pna_main_output_metadata_output_port 0xFFFFFFF0
	jmp LABEL_END_7
	LABEL_FALSE_63 :	jmpeq LABEL_TRUE_69 h.ethernet.ethertype 0x806
	jmpeq LABEL_TRUE_69 h.ethernet.ethertype 0x8100
	jmpeq LABEL_TRUE_69 h.ethernet.ethertype 0x88A8
	mov m.MainControlT_tmp_19 h.ethernet.source
	and m.MainControlT_tmp_19 0x10000000000
	jmpeq LABEL_END_70 m.MainControlT_tmp_19 0x0
	regwr sluice_drop_source_mac_is_multicast 0x0 0x1
	LABEL_END_70 :	jmpneq LABEL_END_71 h.ethernet.source 0x0
	regwr sluice_drop_smac_zero 0x0 0x1
	LABEL_END_71 :	jmpneq LABEL_END_72 h.ethernet.source h.ethernet.destination
	regwr sluice_drop_smac_equals_dmac 0x0 0x1
	LABEL_END_72 :	jmpeq LABEL_TRUE_73 h.ethernet.ethertype 0x800
	jmpeq LABEL_TRUE_73 h.ethernet.ethertype 0x86DD
	jmp LABEL_END_73
	LABEL_TRUE_73 :	regwr sluice_drop_ip_header_corrupted 0x0 0x1
	LABEL_END_73 :	regwr sluice_drop_non_ip 0x0 0x1
	jmp LABEL_END_7
	LABEL_TRUE_69 :	mov m.pna_main_output_metadata_output_port 0xFFFFFFF0
	jmp LABEL_END_7
	LABEL_TRUE_7 :	mov m.pna_main_output_metadata_output_port 0xFFFFFFF0
	LABEL_END_7 :	jmpeq LABEL_END_74 m.local_metadata_ip_bytes 0x0
	table next_hops
	LABEL_END_74 :	emit h.ethernet
	emit h.tag
	emit h.ipv4
	emit h.ipv4_options
	emit h.ipv6
	tx m.pna_main_output_metadata_output_port
}


