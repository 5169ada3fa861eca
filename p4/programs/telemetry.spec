








struct ethernet_h {
	bit<48> destination
	bit<48> source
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

struct udp_h {
	bit<16> source_port
	bit<16> destination_port
	bit<16> total_bytes
	bit<16> checksum
}

struct int_h {
	bit<8> kind
	bit<8> words
	bit<16> udp_port
	bit<8> version_flags
	bit<8> reserved
	bit<8> hop_words
	bit<8> hops_left
	bit<16> instructions
	bit<48> domain
}

struct hop_h {
	bit<32> node
	bit<16> in_port
	bit<16> out_port
	bit<8> priority
	bit<24> queue_bytes
	bit<64> arrival_ns
	bit<32> utilization
}

struct earlier_hops_h {
	varbit<3072> records
}

struct cksum_state_t {
	bit<16> state_0
}

struct deliver_arg_t {
	bit<32> port
	bit<48> mac
	bit<16> mtu
}

struct forward_arg_t {
	bit<32> port
	bit<48> mac
	bit<16> mtu
}

struct watch_arg_t {
	bit<8> hops
}

header ethernet instanceof ethernet_h
header ipv4 instanceof ipv4_h
header udp instanceof udp_h
header telemetry instanceof int_h
header hop instanceof hop_h
header earlier_hops instanceof earlier_hops_h
header cksum_state instanceof cksum_state_t

struct metadata_t {
	bit<32> pna_main_input_metadata_input_port
	bit<32> local_metadata_port
	bit<16> local_metadata_mtu
	bit<8> local_metadata_is_last_hop
	bit<32> pna_main_output_metadata_output_port
	bit<8> MainParserT_parser_tmp
	bit<32> MainParserT_parser_tmp_1
	bit<16> MainParserT_parser_tmp_2
	bit<32> MainControlT_tmp_0
	bit<8> MainControlT_tmp_2
	bit<8> MainControlT_tmp_3
	bit<16> MainControlT_tmp_5
	bit<16> MainControlT_tmp_6
	bit<16> MainControlT_tmp_7
	bit<16> MainControlT_tmp_9
	bit<16> MainControlT_tmp_10
	bit<16> MainControlT_tmp_11
	bit<8> MainControlT_tmp_12
	bit<32> MainControlT_tmp_14
	bit<32> MainControlT_tmp_17
	bit<32> MainControlT_tmp_20
	bit<32> MainControlT_tmp_21
	bit<32> MainControlT_tmp_22
	bit<32> MainControlT_tmp_24
	bit<32> MainControlT_tmp_25
	bit<32> MainControlT_tmp_26
	bit<32> MainControlT_tmp_27
	bit<32> MainControlT_tmp_28
	bit<32> MainControlT_tmp_29
	bit<16> MainControlT_tmp_31
	bit<16> MainControlT_tmp_32
	bit<16> MainControlT_tmp_34
	bit<16> MainControlT_tmp_35
	bit<32> MainControlT_tmp_36
	bit<8> MainControlT_priority
	bit<32> MainControlT_queue_bytes
	bit<16> MainControlT_tmp_38
	bit<16> MainControlT_tmp_39
	bit<8> MainControlT_tmp_40
	bit<8> MainControlT_tmp_41
	bit<8> tmpMask
	bit<8> tmpMask_0
	bit<8> tmpMask_1
	bit<8> tmpMask_2
	bit<8> tmpMask_3
	bit<8> tmpMask_4
	bit<32> MainParserT_parser_tmp_1_extract_tmp
}
metadata instanceof metadata_t

regarray sluice_packet_bytes size 0x1 initval 0
regarray sluice_packet_priority size 0x1 initval 0
regarray sluice_time_ns size 0x1 initval 0
regarray sluice_queue_bytes size 0x1 initval 0
regarray sluice_port_utilization size 0x1 initval 0
regarray sluice_port_tx_bytes size 0x1 initval 0
regarray sluice_port_speed_mbps size 0x1 initval 0
regarray sluice_drop_ip_header_corrupted size 0x1 initval 0
regarray sluice_drop_ttl_value_is_too_small size 0x1 initval 0
regarray sluice_drop_mtu_value_is_too_small size 0x1 initval 0
regarray sluice_drop_telemetry_parsing size 0x1 initval 0
regarray sluice_drop_telemetry_probe size 0x1 initval 0
regarray node_id_0 size 0x1 initval 0
regarray direction size 0x100 initval 0
action NoAction args none {
	return
}

action ours args none {
	return
}

action forward args instanceof forward_arg_t {
	mov h.cksum_state.state_0 0x0
	ckadd h.cksum_state.state_0 h.ipv4
	mov m.MainControlT_tmp_38 h.cksum_state.state_0
	jmpeq LABEL_END_24 m.MainControlT_tmp_38 0xFFFF
	regwr sluice_drop_ip_header_corrupted 0x0 0x1
	LABEL_END_24 :	jmpgt LABEL_END_25 h.ipv4.ttl 0x1
	regwr sluice_drop_ttl_value_is_too_small 0x0 0x1
	LABEL_END_25 :	add h.ipv4.ttl 0xFF
	mov h.ethernet.source h.ethernet.destination
	mov h.ethernet.destination t.mac
	mov m.pna_main_output_metadata_output_port t.port
	mov m.local_metadata_port t.port
	mov m.local_metadata_mtu t.mtu
	return
}

action deliver args instanceof deliver_arg_t {
	mov h.cksum_state.state_0 0x0
	ckadd h.cksum_state.state_0 h.ipv4
	mov m.MainControlT_tmp_38 h.cksum_state.state_0
	jmpeq LABEL_END_26 m.MainControlT_tmp_38 0xFFFF
	regwr sluice_drop_ip_header_corrupted 0x0 0x1
	LABEL_END_26 :	jmpgt LABEL_END_27 h.ipv4.ttl 0x1
	regwr sluice_drop_ttl_value_is_too_small 0x0 0x1
	LABEL_END_27 :	add h.ipv4.ttl 0xFF
	mov h.ethernet.source h.ethernet.destination
	mov h.ethernet.destination t.mac
	mov m.pna_main_output_metadata_output_port t.port
	mov m.local_metadata_port t.port
	mov m.local_metadata_mtu t.mtu
	mov m.local_metadata_is_last_hop 1
	return
}

action watch args instanceof watch_arg_t {
	mov m.MainControlT_tmp_0 h.ipv4.total_bytes
	add m.MainControlT_tmp_0 0x28
	jmpgt LABEL_END_28 m.MainControlT_tmp_0 m.local_metadata_mtu
	validate h.telemetry
	mov h.telemetry.kind 0x14
	mov h.telemetry.words 0x3
	mov h.telemetry.udp_port h.udp.destination_port
	mov h.telemetry.version_flags 0x20
	mov h.telemetry.reserved 0x0
	mov h.telemetry.hop_words 0x6
	mov h.telemetry.hops_left t.hops
	mov h.telemetry.instructions 0xD900
	mov h.telemetry.domain 0x0
	mov h.udp.destination_port 0x3FE
	add h.ipv4.total_bytes 0x10
	add h.udp.total_bytes 0x10
	mov h.udp.checksum 0x0
	LABEL_END_28 :	return
}

table router_macs {
	key {
		h.ethernet.destination exact
	}
	actions {
		ours
		NoAction
	}
	default_action NoAction args none 
	size 0x10
}


table routes {
	key {
		h.ipv4.destination lpm
	}
	actions {
		forward
		deliver
		NoAction
	}
	default_action NoAction args none 
	size 0x10000
}


table watched {
	key {
		h.udp.destination_port exact
	}
	actions {
		watch
		NoAction
	}
	default_action NoAction args none 
	size 0x400
}


apply {
	rx m.pna_main_input_metadata_input_port
	extract h.ethernet
	jmpeq PARSER_IPV4 h.ethernet.ethertype 0x800
	jmp PARSER_ACCEPT
	PARSER_IPV4 :	extract h.ipv4
	mov m.MainParserT_parser_tmp_2 h.ipv4.flags_offset
	and m.MainParserT_parser_tmp_2 0x3FFF
	jmpneq PARSER_ACCEPT h.ipv4.version_words 0x45
	jmpneq PARSER_ACCEPT m.MainParserT_parser_tmp_2 0x0
	jmpneq PARSER_ACCEPT h.ipv4.protocol 0x11
	jmp PARSER_UDP
	jmp PARSER_ACCEPT
	PARSER_UDP :	extract h.udp
	jmpeq PARSER_TELEMETRY h.udp.destination_port 0x3FE
	jmp PARSER_ACCEPT
	PARSER_TELEMETRY :	extract h.telemetry
	jmpeq PARSER_EARLIER_HOPS h.telemetry.words 0x3
	mov m.tmpMask h.telemetry.words
	and m.tmpMask 0xFC
	jmpeq PARSER_EARLIER_HOPS m.tmpMask 0x4
	mov m.tmpMask_0 h.telemetry.words
	and m.tmpMask_0 0xF8
	jmpeq PARSER_EARLIER_HOPS m.tmpMask_0 0x8
	mov m.tmpMask_1 h.telemetry.words
	and m.tmpMask_1 0xF0
	jmpeq PARSER_EARLIER_HOPS m.tmpMask_1 0x10
	mov m.tmpMask_2 h.telemetry.words
	and m.tmpMask_2 0xE0
	jmpeq PARSER_EARLIER_HOPS m.tmpMask_2 0x20
	mov m.tmpMask_3 h.telemetry.words
	and m.tmpMask_3 0xE0
	jmpeq PARSER_EARLIER_HOPS m.tmpMask_3 0x40
	mov m.tmpMask_4 h.telemetry.words
	and m.tmpMask_4 0xFC
	jmpeq PARSER_EARLIER_HOPS m.tmpMask_4 0x60
	jmp PARSER_ACCEPT
	PARSER_EARLIER_HOPS :	mov m.MainParserT_parser_tmp h.telemetry.words
	add m.MainParserT_parser_tmp 0xFD
	mov m.MainParserT_parser_tmp_1 m.MainParserT_parser_tmp
	shl m.MainParserT_parser_tmp_1 0x5
	mov m.MainParserT_parser_tmp_1_extract_tmp m.MainParserT_parser_tmp_1
	shr m.MainParserT_parser_tmp_1_extract_tmp 0x3
	extract h.earlier_hops m.MainParserT_parser_tmp_1_extract_tmp
	PARSER_ACCEPT :	mov m.pna_main_output_metadata_output_port 0xFFFFFFF0
	mov m.local_metadata_port 0xFFFFFFF0
	mov m.local_metadata_is_last_hop 0
	table router_macs
	jmpnh LABEL_FALSE
	mov m.MainControlT_tmp_40 1
	jmp LABEL_END
	LABEL_FALSE :	mov m.MainControlT_tmp_40 0
	LABEL_END :	jmpneq LABEL_FALSE_0 m.MainControlT_tmp_40 0x1
	mov m.MainControlT_tmp_41 1
	jmpv LABEL_END_0 h.ipv4
	mov m.MainControlT_tmp_41 0
	jmp LABEL_END_0
	LABEL_FALSE_0 :	mov m.MainControlT_tmp_41 0
	LABEL_END_0 :	jmpneq LABEL_END_2 m.MainControlT_tmp_41 0x1
	jmpneq LABEL_END_2 h.ipv4.version_words 0x45
	table routes
	LABEL_END_2 :	jmpeq LABEL_END_4 m.local_metadata_port 0xFFFFFFF0
	jmpnv LABEL_FALSE_4 h.telemetry
	jmpnv LABEL_FALSE_5 h.earlier_hops
	jmp LABEL_END_6
	LABEL_FALSE_5 :	regwr sluice_drop_telemetry_parsing 0x0 0x1
	LABEL_END_6 :	jmpeq LABEL_END_7 h.telemetry.kind 0x14
	regwr sluice_drop_telemetry_parsing 0x0 0x1
	LABEL_END_7 :	mov m.MainControlT_tmp_3 h.telemetry.version_flags
	and m.MainControlT_tmp_3 0xF0
	jmpeq LABEL_END_8 m.MainControlT_tmp_3 0x20
	regwr sluice_drop_telemetry_parsing 0x0 0x1
	LABEL_END_8 :	jmpeq LABEL_END_9 h.telemetry.hop_words 0x6
	regwr sluice_drop_telemetry_parsing 0x0 0x1
	LABEL_END_9 :	jmpeq LABEL_END_10 h.telemetry.instructions 0xD900
	regwr sluice_drop_telemetry_parsing 0x0 0x1
	LABEL_END_10 :	mov m.MainControlT_tmp_5 h.telemetry.words
	shl m.MainControlT_tmp_5 0x2
	mov m.MainControlT_tmp_6 m.MainControlT_tmp_5
	add m.MainControlT_tmp_6 0x4
	mov m.MainControlT_tmp_7 0x1C
	add m.MainControlT_tmp_7 m.MainControlT_tmp_6
	jmplt LABEL_TRUE_10 h.ipv4.total_bytes m.MainControlT_tmp_7
	jmp LABEL_END_11
	LABEL_TRUE_10 :	regwr sluice_drop_telemetry_parsing 0x0 0x1
	LABEL_END_11 :	mov m.MainControlT_tmp_9 h.telemetry.words
	shl m.MainControlT_tmp_9 0x2
	mov m.MainControlT_tmp_10 m.MainControlT_tmp_9
	add m.MainControlT_tmp_10 0x4
	mov m.MainControlT_tmp_11 0x8
	add m.MainControlT_tmp_11 m.MainControlT_tmp_10
	jmplt LABEL_TRUE_11 h.udp.total_bytes m.MainControlT_tmp_11
	jmp LABEL_END_5
	LABEL_TRUE_11 :	regwr sluice_drop_telemetry_parsing 0x0 0x1
	jmp LABEL_END_5
	LABEL_FALSE_4 :	jmpeq LABEL_TRUE_12 m.local_metadata_is_last_hop 0x0
	mov m.MainControlT_tmp_12 0x0
	jmp LABEL_END_13
	LABEL_TRUE_12 :	mov m.MainControlT_tmp_12 0x1
	LABEL_END_13 :	jmpnv LABEL_END_5 h.udp
	jmpneq LABEL_END_5 m.MainControlT_tmp_12 0x1
	table watched
	LABEL_END_5 :	jmpnv LABEL_END_15 h.telemetry
	jmpneq LABEL_FALSE_14 m.local_metadata_is_last_hop 0x1
	mov m.MainControlT_tmp_2 h.telemetry.version_flags
	and m.MainControlT_tmp_2 0x8
	jmpeq LABEL_END_17 m.MainControlT_tmp_2 0x0
	regwr sluice_drop_telemetry_probe 0x0 0x1
	LABEL_END_17 :	mov m.MainControlT_tmp_31 h.telemetry.words
	shl m.MainControlT_tmp_31 0x2
	mov m.MainControlT_tmp_32 m.MainControlT_tmp_31
	add m.MainControlT_tmp_32 0x4
	sub h.ipv4.total_bytes m.MainControlT_tmp_32
	mov m.MainControlT_tmp_34 h.telemetry.words
	shl m.MainControlT_tmp_34 0x2
	mov m.MainControlT_tmp_35 m.MainControlT_tmp_34
	add m.MainControlT_tmp_35 0x4
	sub h.udp.total_bytes m.MainControlT_tmp_35
	mov h.udp.checksum 0x0
	mov h.udp.destination_port h.telemetry.udp_port
	invalidate h.telemetry
	invalidate h.earlier_hops
	jmp LABEL_END_15
	LABEL_FALSE_14 :	jmpneq LABEL_FALSE_16 h.telemetry.hops_left 0x0
	or h.telemetry.version_flags 0x4
	mov h.udp.checksum 0x0
	jmp LABEL_END_15
	LABEL_FALSE_16 :	jmpgt LABEL_TRUE_18 h.telemetry.words 0x5D
	mov m.MainControlT_tmp_14 h.ipv4.total_bytes
	add m.MainControlT_tmp_14 0x18
	jmpgt LABEL_TRUE_19 m.MainControlT_tmp_14 m.local_metadata_mtu
	regrd m.MainControlT_priority sluice_packet_priority 0x0
	mov m.MainControlT_tmp_17 m.local_metadata_port
	shl m.MainControlT_tmp_17 0x3
	mov m.MainControlT_tmp_36 m.MainControlT_tmp_17
	or m.MainControlT_tmp_36 m.MainControlT_priority
	regrd m.MainControlT_queue_bytes sluice_queue_bytes m.MainControlT_tmp_36
	jmplt LABEL_END_21 m.MainControlT_queue_bytes 0xFFFFFF
	mov m.MainControlT_queue_bytes 0xFFFFFF
	LABEL_END_21 :	validate h.hop
	regrd h.hop.node node_id_0 0x0
	mov m.MainControlT_tmp_20 m.pna_main_input_metadata_input_port
	and m.MainControlT_tmp_20 0xFFFF
	mov m.MainControlT_tmp_21 m.MainControlT_tmp_20
	and m.MainControlT_tmp_21 0xFFFF
	mov m.MainControlT_tmp_22 m.MainControlT_tmp_21
	and m.MainControlT_tmp_22 0xFFFF
	mov h.hop.in_port m.MainControlT_tmp_22
	mov m.MainControlT_tmp_24 m.local_metadata_port
	and m.MainControlT_tmp_24 0xFFFF
	mov m.MainControlT_tmp_25 m.MainControlT_tmp_24
	and m.MainControlT_tmp_25 0xFFFF
	mov m.MainControlT_tmp_26 m.MainControlT_tmp_25
	and m.MainControlT_tmp_26 0xFFFF
	mov h.hop.out_port m.MainControlT_tmp_26
	mov h.hop.priority m.MainControlT_priority
	mov m.MainControlT_tmp_27 m.MainControlT_queue_bytes
	and m.MainControlT_tmp_27 0xFFFFFF
	mov m.MainControlT_tmp_28 m.MainControlT_tmp_27
	and m.MainControlT_tmp_28 0xFFFFFF
	mov m.MainControlT_tmp_29 m.MainControlT_tmp_28
	and m.MainControlT_tmp_29 0xFFFFFF
	mov h.hop.queue_bytes m.MainControlT_tmp_29
	regrd h.hop.arrival_ns sluice_time_ns 0x0
	regrd m.MainControlT_tmp_39 sluice_port_utilization m.local_metadata_port
	mov h.hop.utilization m.MainControlT_tmp_39
	add h.telemetry.words 0x6
	add h.telemetry.hops_left 0xFF
	add h.ipv4.total_bytes 0x18
	add h.udp.total_bytes 0x18
	mov h.udp.checksum 0x0
	jmp LABEL_END_15
	LABEL_TRUE_19 :	or h.telemetry.version_flags 0x2
	mov h.udp.checksum 0x0
	jmp LABEL_END_15
	LABEL_TRUE_18 :	or h.telemetry.version_flags 0x4
	mov h.udp.checksum 0x0
	LABEL_END_15 :	jmpgt LABEL_TRUE_21 h.ipv4.total_bytes m.local_metadata_mtu
	jmp LABEL_END_22
	LABEL_TRUE_21 :	regwr sluice_drop_mtu_value_is_too_small 0x0 0x1
	LABEL_END_22 :	mov h.ipv4.checksum 0x0
	mov h.cksum_state.state_0 0x0
	ckadd h.cksum_state.state_0 h.ipv4
	mov h.ipv4.checksum h.cksum_state.state_0
	jmpneq LABEL_END_4 h.ipv4.checksum 0xFFFF
	mov h.ipv4.checksum 0x0
	LABEL_END_4 :	emit h.ethernet
	emit h.ipv4
	emit h.udp
	emit h.telemetry
	emit h.hop
	emit h.earlier_hops
	tx m.pna_main_output_metadata_output_port
}


