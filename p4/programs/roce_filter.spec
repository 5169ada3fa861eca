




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

struct udp_h {
	bit<16> source_port
	bit<16> destination_port
	bit<16> total_bytes
	bit<16> checksum
}

struct bth_h {
	bit<8> opcode
	bit<8> flags
	bit<16> partition_key
	bit<8> congestion
	bit<24> queue_pair
	bit<32> flags_sequence
}

struct is_arg_t {
	bit<8> operation
}

header ethernet instanceof ethernet_h
header outer_tag instanceof tag_h
header inner_tag instanceof tag_h
header ipv4 instanceof ipv4_h
header ipv4_options instanceof ipv4_options_h
header ipv6 instanceof ipv6_h
header udp instanceof udp_h
header bth instanceof bth_h

struct metadata_t {
	bit<32> pna_main_parser_input_metadata_input_port
	bit<32> pna_main_input_metadata_input_port
	bit<32> local_metadata_port
	bit<24> local_metadata_queue_pair
	bit<8> local_metadata_opcode
	bit<8> local_metadata_operation
	bit<32> pna_main_output_metadata_output_port
	bit<8> MainParserT_parser_tmp
	bit<16> MainParserT_parser_tmp_1
	bit<32> MainParserT_parser_tmp_2
	bit<32> MainControlT_tmp
	bit<32> MainControlT_tmp_0
	bit<8> tmpMask
	bit<8> tmpMask_0
	bit<32> MainParserT_parser_tmp_2_extract_tmp
}
metadata instanceof metadata_t

regarray sluice_packet_bytes size 0x1 initval 0
regarray sluice_packet_priority size 0x1 initval 0
regarray sluice_time_ns size 0x1 initval 0
regarray sluice_queue_bytes size 0x1 initval 0
regarray sluice_port_utilization size 0x1 initval 0
regarray sluice_port_tx_bytes size 0x1 initval 0
regarray sluice_port_speed_mbps size 0x1 initval 0
regarray sluice_drop_roce_denied size 0x1 initval 0
regarray permitted_0_packets size 0x8 initval 0x0

regarray permitted_0_bytes size 0x8 initval 0x0
regarray denied_0_packets size 0x8 initval 0x0

regarray denied_0_bytes size 0x8 initval 0x0
regarray direction size 0x100 initval 0
action is args instanceof is_arg_t {
	mov m.local_metadata_operation t.operation
	return
}

action permit args none {
	regrd m.MainControlT_tmp sluice_packet_bytes 0x0
	regadd permitted_0_packets m.local_metadata_operation 1
	regadd permitted_0_bytes m.local_metadata_operation m.MainControlT_tmp
	return
}

action deny args none {
	regrd m.MainControlT_tmp_0 sluice_packet_bytes 0x0
	regadd denied_0_packets m.local_metadata_operation 1
	regadd denied_0_bytes m.local_metadata_operation m.MainControlT_tmp_0
	regwr sluice_drop_roce_denied 0x0 0x1
	return
}

table operations {
	key {
		h.bth.opcode wildcard
	}
	actions {
		is
	}
	default_action is args operation 0x0 const
	size 0x10
}


table rules {
	key {
		m.local_metadata_port wildcard
		m.local_metadata_queue_pair wildcard
		m.local_metadata_opcode wildcard
		m.local_metadata_operation wildcard
	}
	actions {
		permit
		deny
	}
	default_action permit args none 
	size 0x1000
}


apply {
	rx m.pna_main_input_metadata_input_port
	extract h.ethernet
	jmpeq PARSER_IPV4 h.ethernet.ethertype 0x800
	jmpeq PARSER_IPV6 h.ethernet.ethertype 0x86DD
	jmpeq PARSER_OUTER_TAG h.ethernet.ethertype 0x8100
	jmpeq PARSER_OUTER_TAG h.ethernet.ethertype 0x88A8
	jmp PARSER_ACCEPT
	PARSER_OUTER_TAG :	extract h.outer_tag
	jmpeq PARSER_IPV4 h.outer_tag.ethertype 0x800
	jmpeq PARSER_IPV6 h.outer_tag.ethertype 0x86DD
	jmpeq PARSER_INNER_TAG h.outer_tag.ethertype 0x8100
	jmpeq PARSER_INNER_TAG h.outer_tag.ethertype 0x88A8
	jmp PARSER_ACCEPT
	PARSER_INNER_TAG :	extract h.inner_tag
	jmpeq PARSER_IPV4 h.inner_tag.ethertype 0x800
	jmpeq PARSER_IPV6 h.inner_tag.ethertype 0x86DD
	jmp PARSER_ACCEPT
	PARSER_IPV6 :	extract h.ipv6
	jmpeq PARSER_UDP h.ipv6.next_header 0x11
	jmp PARSER_ACCEPT
	PARSER_IPV4 :	extract h.ipv4
	mov m.MainParserT_parser_tmp_1 h.ipv4.flags_offset
	and m.MainParserT_parser_tmp_1 0x1FFF
	jmpneq PARSER_IPV4_0 h.ipv4.protocol 0x11
	jmpneq PARSER_IPV4_0 m.MainParserT_parser_tmp_1 0x0
	jmpneq PARSER_IPV4_0 h.ipv4.version_words 0x45
	jmp PARSER_UDP
	PARSER_IPV4_0 :	jmpneq PARSER_IPV4_1 h.ipv4.protocol 0x11
	jmpneq PARSER_IPV4_1 m.MainParserT_parser_tmp_1 0x0
	mov m.tmpMask h.ipv4.version_words
	and m.tmpMask 0xFE
	jmpneq PARSER_IPV4_1 m.tmpMask 0x46
	jmp PARSER_IPV4_OPTIONS
	PARSER_IPV4_1 :	jmpneq PARSER_ACCEPT h.ipv4.protocol 0x11
	jmpneq PARSER_ACCEPT m.MainParserT_parser_tmp_1 0x0
	mov m.tmpMask_0 h.ipv4.version_words
	and m.tmpMask_0 0xF8
	jmpneq PARSER_ACCEPT m.tmpMask_0 0x48
	jmp PARSER_IPV4_OPTIONS
	jmp PARSER_ACCEPT
	PARSER_IPV4_OPTIONS :	mov m.MainParserT_parser_tmp h.ipv4.version_words
	add m.MainParserT_parser_tmp 0xBB
	mov m.MainParserT_parser_tmp_2 m.MainParserT_parser_tmp
	shl m.MainParserT_parser_tmp_2 0x5
	mov m.MainParserT_parser_tmp_2_extract_tmp m.MainParserT_parser_tmp_2
	shr m.MainParserT_parser_tmp_2_extract_tmp 0x3
	extract h.ipv4_options m.MainParserT_parser_tmp_2_extract_tmp
	PARSER_UDP :	extract h.udp
	jmpeq PARSER_BTH h.udp.destination_port 0x12B7
	jmp PARSER_ACCEPT
	PARSER_BTH :	extract h.bth
	mov m.local_metadata_port m.pna_main_parser_input_metadata_input_port
	mov m.local_metadata_queue_pair h.bth.queue_pair
	mov m.local_metadata_opcode h.bth.opcode
	PARSER_ACCEPT :	jmpnv LABEL_END h.bth
	table operations
	table rules
	LABEL_END :	mov m.pna_main_output_metadata_output_port 0xFFFFFFF0
	emit h.ethernet
	emit h.outer_tag
	emit h.inner_tag
	emit h.ipv4
	emit h.ipv4_options
	emit h.ipv6
	emit h.udp
	emit h.bth
	tx m.pna_main_output_metadata_output_port
}


