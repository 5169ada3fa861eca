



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

struct lookahead_tmp_hdr {
	bit<32> f
}

struct psa_ingress_output_metadata_t {
	bit<8> class_of_service
	bit<8> clone
	bit<16> clone_session_id
	bit<8> drop
	bit<8> resubmit
	bit<32> multicast_group
	bit<32> egress_port
}

struct psa_egress_output_metadata_t {
	bit<8> clone
	bit<16> clone_session_id
	bit<8> drop
}

struct psa_egress_deparser_input_metadata_t {
	bit<32> egress_port
}

struct address_to_arg_t {
	bit<48> mac
}

struct balance_arg_t {
	bit<32> a
	bit<32> b
	bit<32> c
	bit<32> d
	bit<64> gap_ns
}

header ethernet instanceof ethernet_h
header ipv4 instanceof ipv4_h
;oldname:IngressParser_parser_lookahead_tmp
header IngressParser_parser_lookahea0 instanceof lookahead_tmp_hdr

struct metadata_t {
	bit<32> psa_ingress_input_metadata_ingress_port
	bit<8> psa_ingress_output_metadata_drop
	bit<32> psa_ingress_output_metadata_multicast_group
	bit<32> psa_ingress_output_metadata_egress_port
	bit<32> local_metadata_l4_ports
	bit<32> local_metadata_uplink_a
	bit<32> local_metadata_uplink_b
	bit<32> local_metadata_uplink_c
	bit<32> local_metadata_uplink_d
	bit<64> local_metadata_gap_ns
	bit<32> local_metadata_staying_on
	bit<32> local_metadata_port
	bit<64> local_metadata_cost
	bit<16> IngressParser_parser_tmp
	bit<64> Ingress_tmp
	bit<64> Ingress_tmp_0
	bit<32> Ingress_tmp_1
	bit<32> Ingress_tmp_2
	bit<32> Ingress_tmp_3
	bit<32> Ingress_tmp_4
	bit<32> Ingress_tmp_6
	bit<8> Ingress_tmp_7
	bit<32> Ingress_tmp_9
	bit<64> Ingress_tmp_11
	bit<16> Ingress_tmp_12
	bit<64> Ingress_tmp_14
	bit<32> Ingress_tmp_16
	bit<8> Ingress_tmp_17
	bit<32> Ingress_tmp_19
	bit<64> Ingress_tmp_21
	bit<16> Ingress_tmp_22
	bit<64> Ingress_tmp_24
	bit<32> Ingress_tmp_26
	bit<8> Ingress_tmp_27
	bit<32> Ingress_tmp_29
	bit<64> Ingress_tmp_31
	bit<16> Ingress_tmp_32
	bit<64> Ingress_tmp_34
	bit<32> Ingress_tmp_36
	bit<8> Ingress_tmp_37
	bit<32> Ingress_tmp_39
	bit<64> Ingress_tmp_41
	bit<16> Ingress_tmp_42
	bit<64> Ingress_tmp_44
	bit<64> Ingress_tmp_45
	bit<32> Ingress_tmp_46
	bit<32> Ingress_tmp_47
	bit<32> Ingress_tmp_48
	bit<64> Ingress_cost
	bit<32> Ingress_flowlet
	bit<32> Ingress_tmp_57
	bit<64> Ingress_tmp_58
	bit<8> Ingress_tmp_59
	bit<8> Ingress_tmp_60
}
metadata instanceof metadata_t

regarray sluice_packet_bytes size 0x1 initval 0
regarray sluice_packet_priority size 0x1 initval 0
regarray sluice_time_ns size 0x1 initval 0
regarray sluice_queue_bytes size 0x1 initval 0
regarray sluice_port_utilization size 0x1 initval 0
regarray sluice_port_tx_bytes size 0x1 initval 0
regarray sluice_port_speed_mbps size 0x1 initval 0
regarray sluice_drop_ttl_value_is_too_small size 0x1 initval 0
regarray sluice_drop_l3_egress_link_down size 0x1 initval 0
regarray sluice_drop_unresolved_neigh size 0x1 initval 0
regarray flowlet_port_0 size 0x1000 initval 0
regarray flowlet_end_ns_0 size 0x1000 initval 0
action NoAction args none {
	return
}

action ours args none {
	return
}

action balance args instanceof balance_arg_t {
	mov m.local_metadata_uplink_a t.a
	mov m.local_metadata_uplink_b t.b
	mov m.local_metadata_uplink_c t.c
	mov m.local_metadata_uplink_d t.d
	mov m.local_metadata_gap_ns t.gap_ns
	return
}

action address_to args instanceof address_to_arg_t {
	mov h.ethernet.source h.ethernet.destination
	mov h.ethernet.destination t.mac
	return
}

action no_neighbor args none {
	regwr sluice_drop_unresolved_neigh 0x0 0x1
	return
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
		balance
		NoAction
	}
	default_action NoAction args none 
	size 0x10000
}


table neighbors {
	key {
		m.local_metadata_port exact
	}
	actions {
		address_to
		no_neighbor
	}
	default_action no_neighbor args none 
	size 0x200
}


apply {
	rx m.psa_ingress_input_metadata_ingress_port
	mov m.psa_ingress_output_metadata_drop 0x1
	extract h.ethernet
	mov m.local_metadata_l4_ports 0x0
	jmpeq PARSER_IPV4 h.ethernet.ethertype 0x800
	jmp PARSER_ACCEPT
	PARSER_IPV4 :	extract h.ipv4
	mov m.IngressParser_parser_tmp h.ipv4.flags_offset
	and m.IngressParser_parser_tmp 0x3FFF
	jmpneq PARSER_IPV4_0 h.ipv4.version_words 0x45
	jmpneq PARSER_IPV4_0 m.IngressParser_parser_tmp 0x0
	jmpneq PARSER_IPV4_0 h.ipv4.protocol 0x11
	jmp PARSER_L4_PORTS
	PARSER_IPV4_0 :	jmpneq PARSER_ACCEPT h.ipv4.version_words 0x45
	jmpneq PARSER_ACCEPT m.IngressParser_parser_tmp 0x0
	jmpneq PARSER_ACCEPT h.ipv4.protocol 0x6
	jmp PARSER_L4_PORTS
	jmp PARSER_ACCEPT
	PARSER_L4_PORTS :	lookahead h.IngressParser_parser_lookahea0
	mov m.local_metadata_l4_ports h.IngressParser_parser_lookahea0.f
	PARSER_ACCEPT :	mov m.psa_ingress_output_metadata_drop 0
	mov m.psa_ingress_output_metadata_multicast_group 0x0
	mov m.psa_ingress_output_metadata_egress_port 0xFFFFFFF0
	table router_macs
	jmpnh LABEL_FALSE
	mov m.Ingress_tmp_59 1
	jmp LABEL_END
	LABEL_FALSE :	mov m.Ingress_tmp_59 0
	LABEL_END :	jmpneq LABEL_FALSE_0 m.Ingress_tmp_59 0x1
	mov m.Ingress_tmp_60 1
	jmpv LABEL_END_0 h.ipv4
	mov m.Ingress_tmp_60 0
	jmp LABEL_END_0
	LABEL_FALSE_0 :	mov m.Ingress_tmp_60 0
	LABEL_END_0 :	jmpneq LABEL_END_2 m.Ingress_tmp_60 0x1
	table routes
	jmpa LABEL_SWITCH balance
	jmp LABEL_END_2
	LABEL_SWITCH :	jmpgt LABEL_END_3 h.ipv4.ttl 0x1
	regwr sluice_drop_ttl_value_is_too_small 0x0 0x1
	LABEL_END_3 :	add h.ipv4.ttl 0xFF
	jmplt LABEL_END_4 h.ipv4.checksum 0xFEFF
	add h.ipv4.checksum 0x1
	LABEL_END_4 :	add h.ipv4.checksum 0x100
	mov m.Ingress_tmp_46 h.ipv4.source
	mov m.Ingress_tmp_47 h.ipv4.destination
	mov m.Ingress_tmp_48 m.local_metadata_l4_ports
	hash crc32 m.Ingress_flowlet  m.Ingress_tmp_46 m.Ingress_tmp_48
	and m.Ingress_flowlet 0xFFF
	add m.Ingress_flowlet 0x0
	mov m.local_metadata_staying_on 0xFFFFFFF0
	regrd m.Ingress_tmp sluice_time_ns 0x0
	regrd m.Ingress_tmp_0 flowlet_end_ns_0 m.Ingress_flowlet
	jmplt LABEL_TRUE_4 m.Ingress_tmp m.Ingress_tmp_0
	jmp LABEL_END_5
	LABEL_TRUE_4 :	regrd m.local_metadata_staying_on flowlet_port_0 m.Ingress_flowlet
	LABEL_END_5 :	mov m.local_metadata_cost 0xFFFFFFFFFFFFFFFF
	regrd m.Ingress_tmp_1 sluice_port_speed_mbps m.local_metadata_uplink_a
	jmpneq LABEL_FALSE_5 m.Ingress_tmp_1 0x0
	mov m.Ingress_cost 0xFFFFFFFFFFFFFFFF
	jmp LABEL_END_6
	LABEL_FALSE_5 :	jmpneq LABEL_FALSE_6 m.local_metadata_uplink_a m.local_metadata_staying_on
	mov m.Ingress_cost 0x0
	jmp LABEL_END_6
	LABEL_FALSE_6 :	mov m.Ingress_tmp_6 m.local_metadata_uplink_a
	shl m.Ingress_tmp_6 0x3
	regrd m.Ingress_tmp_7 sluice_packet_priority 0x0
	mov m.Ingress_tmp_57 m.Ingress_tmp_6
	or m.Ingress_tmp_57 m.Ingress_tmp_7
	regrd m.Ingress_tmp_9 sluice_queue_bytes m.Ingress_tmp_57
	mov m.Ingress_tmp_11 m.Ingress_tmp_9
	shl m.Ingress_tmp_11 0xA
	regrd m.Ingress_tmp_12 sluice_port_utilization m.local_metadata_uplink_a
	mov m.Ingress_tmp_14 m.Ingress_tmp_11
	add m.Ingress_tmp_14 m.Ingress_tmp_12
	mov m.Ingress_cost m.Ingress_tmp_14
	add m.Ingress_cost 0x1
	LABEL_END_6 :	jmplt LABEL_TRUE_7 m.Ingress_cost 0xFFFFFFFFFFFFFFFF
	jmp LABEL_END_8
	LABEL_TRUE_7 :	mov m.local_metadata_cost m.Ingress_cost
	mov m.local_metadata_port m.local_metadata_uplink_a
	LABEL_END_8 :	regrd m.Ingress_tmp_2 sluice_port_speed_mbps m.local_metadata_uplink_b
	jmpneq LABEL_FALSE_8 m.Ingress_tmp_2 0x0
	mov m.Ingress_cost 0xFFFFFFFFFFFFFFFF
	jmp LABEL_END_9
	LABEL_FALSE_8 :	jmpneq LABEL_FALSE_9 m.local_metadata_uplink_b m.local_metadata_staying_on
	mov m.Ingress_cost 0x0
	jmp LABEL_END_9
	LABEL_FALSE_9 :	mov m.Ingress_tmp_16 m.local_metadata_uplink_b
	shl m.Ingress_tmp_16 0x3
	regrd m.Ingress_tmp_17 sluice_packet_priority 0x0
	mov m.Ingress_tmp_57 m.Ingress_tmp_16
	or m.Ingress_tmp_57 m.Ingress_tmp_17
	regrd m.Ingress_tmp_19 sluice_queue_bytes m.Ingress_tmp_57
	mov m.Ingress_tmp_21 m.Ingress_tmp_19
	shl m.Ingress_tmp_21 0xA
	regrd m.Ingress_tmp_22 sluice_port_utilization m.local_metadata_uplink_b
	mov m.Ingress_tmp_24 m.Ingress_tmp_21
	add m.Ingress_tmp_24 m.Ingress_tmp_22
	mov m.Ingress_cost m.Ingress_tmp_24
	add m.Ingress_cost 0x1
	LABEL_END_9 :	jmplt LABEL_TRUE_10 m.Ingress_cost m.local_metadata_cost
	jmp LABEL_END_11
	LABEL_TRUE_10 :	mov m.local_metadata_cost m.Ingress_cost
	mov m.local_metadata_port m.local_metadata_uplink_b
	LABEL_END_11 :	regrd m.Ingress_tmp_3 sluice_port_speed_mbps m.local_metadata_uplink_c
	jmpneq LABEL_FALSE_11 m.Ingress_tmp_3 0x0
	mov m.Ingress_cost 0xFFFFFFFFFFFFFFFF
	jmp LABEL_END_12
	LABEL_FALSE_11 :	jmpneq LABEL_FALSE_12 m.local_metadata_uplink_c m.local_metadata_staying_on
	mov m.Ingress_cost 0x0
	jmp LABEL_END_12
	LABEL_FALSE_12 :	mov m.Ingress_tmp_26 m.local_metadata_uplink_c
	shl m.Ingress_tmp_26 0x3
	regrd m.Ingress_tmp_27 sluice_packet_priority 0x0
	mov m.Ingress_tmp_57 m.Ingress_tmp_26
	or m.Ingress_tmp_57 m.Ingress_tmp_27
	regrd m.Ingress_tmp_29 sluice_queue_bytes m.Ingress_tmp_57
	mov m.Ingress_tmp_31 m.Ingress_tmp_29
	shl m.Ingress_tmp_31 0xA
	regrd m.Ingress_tmp_32 sluice_port_utilization m.local_metadata_uplink_c
	mov m.Ingress_tmp_34 m.Ingress_tmp_31
	add m.Ingress_tmp_34 m.Ingress_tmp_32
	mov m.Ingress_cost m.Ingress_tmp_34
	add m.Ingress_cost 0x1
	LABEL_END_12 :	jmplt LABEL_TRUE_13 m.Ingress_cost m.local_metadata_cost
	jmp LABEL_END_14
	LABEL_TRUE_13 :	mov m.local_metadata_cost m.Ingress_cost
	mov m.local_metadata_port m.local_metadata_uplink_c
	LABEL_END_14 :	regrd m.Ingress_tmp_4 sluice_port_speed_mbps m.local_metadata_uplink_d
	jmpneq LABEL_FALSE_14 m.Ingress_tmp_4 0x0
	mov m.Ingress_cost 0xFFFFFFFFFFFFFFFF
	jmp LABEL_END_15
	LABEL_FALSE_14 :	jmpneq LABEL_FALSE_15 m.local_metadata_uplink_d m.local_metadata_staying_on
	mov m.Ingress_cost 0x0
	jmp LABEL_END_15
	LABEL_FALSE_15 :	mov m.Ingress_tmp_36 m.local_metadata_uplink_d
	shl m.Ingress_tmp_36 0x3
	regrd m.Ingress_tmp_37 sluice_packet_priority 0x0
	mov m.Ingress_tmp_57 m.Ingress_tmp_36
	or m.Ingress_tmp_57 m.Ingress_tmp_37
	regrd m.Ingress_tmp_39 sluice_queue_bytes m.Ingress_tmp_57
	mov m.Ingress_tmp_41 m.Ingress_tmp_39
	shl m.Ingress_tmp_41 0xA
	regrd m.Ingress_tmp_42 sluice_port_utilization m.local_metadata_uplink_d
	mov m.Ingress_tmp_44 m.Ingress_tmp_41
	add m.Ingress_tmp_44 m.Ingress_tmp_42
	mov m.Ingress_cost m.Ingress_tmp_44
	add m.Ingress_cost 0x1
	LABEL_END_15 :	jmplt LABEL_TRUE_16 m.Ingress_cost m.local_metadata_cost
	jmp LABEL_END_17
	LABEL_TRUE_16 :	mov m.local_metadata_cost m.Ingress_cost
	mov m.local_metadata_port m.local_metadata_uplink_d
	LABEL_END_17 :	jmpneq LABEL_END_18 m.local_metadata_cost 0xFFFFFFFFFFFFFFFF
	regwr sluice_drop_l3_egress_link_down 0x0 0x1
	LABEL_END_18 :	regwr flowlet_port_0 m.Ingress_flowlet m.local_metadata_port
	regrd m.Ingress_tmp_45 sluice_time_ns 0x0
	mov m.Ingress_tmp_58 m.Ingress_tmp_45
	add m.Ingress_tmp_58 m.local_metadata_gap_ns
	regwr flowlet_end_ns_0 m.Ingress_flowlet m.Ingress_tmp_58
	table neighbors
	mov m.psa_ingress_output_metadata_drop 0
	mov m.psa_ingress_output_metadata_multicast_group 0x0
	mov m.psa_ingress_output_metadata_egress_port m.local_metadata_port
	LABEL_END_2 :	jmpneq LABEL_DROP m.psa_ingress_output_metadata_drop 0x0
	emit h.ethernet
	emit h.ipv4
	tx m.psa_ingress_output_metadata_egress_port
	LABEL_DROP :	drop
}


