
struct ethernet_h {
	bit<48> destination
	bit<48> source
	bit<16> ethertype
}

struct label_h {
	bit<24> value_priority_is_last
	bit<8> ttl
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

struct pop_arg_t {
	bit<16> ethertype
}

struct push_arg_t {
	bit<32> value
	bit<32> port
}

struct swap_arg_t {
	bit<32> value
	bit<32> port
}

header ethernet instanceof ethernet_h
header label instanceof label_h
header ipv4 instanceof ipv4_h

struct metadata_t {
	bit<32> psa_ingress_input_metadata_ingress_port
	bit<8> psa_ingress_output_metadata_class_of_service
	bit<8> psa_ingress_output_metadata_drop
	bit<32> psa_ingress_output_metadata_multicast_group
	bit<32> psa_ingress_output_metadata_egress_port
	bit<32> local_metadata_label
	bit<24> IngressParser_parser_tmp
	bit<24> IngressParser_parser_tmp_0
	bit<24> IngressParser_parser_tmp_1
	bit<24> Ingress_tmp
	bit<24> Ingress_tmp_0
	bit<24> Ingress_tmp_2
	bit<24> Ingress_tmp_4
	bit<24> Ingress_tmp_5
	bit<24> Ingress_tmp_6
	bit<8> Ingress_tmp_7
	bit<8> Ingress_tmp_8
	bit<8> Ingress_tmp_9
	bit<8> Ingress_tmp_10
	bit<24> Ingress_tmp_13
	bit<24> Ingress_tmp_14
	bit<24> Ingress_tmp_15
	bit<24> Ingress_tmp_16
	bit<24> Ingress_tmp_18
	bit<24> Ingress_tmp_19
	bit<24> Ingress_tmp_20
	bit<24> Ingress_tmp_21
	bit<24> Ingress_tmp_22
}
metadata instanceof metadata_t

regarray sluice_packet_bytes size 0x1 initval 0
regarray sluice_packet_priority size 0x1 initval 0
regarray sluice_time_ns size 0x1 initval 0
regarray sluice_queue_bytes size 0x1 initval 0
regarray sluice_port_utilization size 0x1 initval 0
regarray sluice_port_tx_bytes size 0x1 initval 0
regarray sluice_port_speed_mbps size 0x1 initval 0
regarray sluice_drop_label_unknown size 0x1 initval 0
regarray sluice_drop_label_expired size 0x1 initval 0
regarray sluice_drop_label_not_last size 0x1 initval 0
regarray sluice_drop_ttl_value_is_too_small size 0x1 initval 0
regarray sluice_drop_unresolved_neigh size 0x1 initval 0
action NoAction args none {
	return
}

action ours args none {
	return
}

action push args instanceof push_arg_t {
	jmpgt LABEL_END_4 h.ipv4.ttl 0x1
	regwr sluice_drop_ttl_value_is_too_small 0x0 0x1
	LABEL_END_4 :	add h.ipv4.ttl 0xFF
	jmplt LABEL_END_5 h.ipv4.checksum 0xFEFF
	add h.ipv4.checksum 0x1
	LABEL_END_5 :	add h.ipv4.checksum 0x100
	mov h.ethernet.ethertype 0x8847
	validate h.label
	mov m.Ingress_tmp_2 h.label.value_priority_is_last
	and m.Ingress_tmp_2 0xF
	mov m.Ingress_tmp_4 t.value
	shl m.Ingress_tmp_4 0x4
	mov m.Ingress_tmp_5 m.Ingress_tmp_4
	and m.Ingress_tmp_5 0xFFFFF0
	mov h.label.value_priority_is_last m.Ingress_tmp_2
	or h.label.value_priority_is_last m.Ingress_tmp_5
	mov m.Ingress_tmp_6 h.label.value_priority_is_last
	and m.Ingress_tmp_6 0xFFFFF1
	regrd m.Ingress_tmp_7 sluice_packet_priority 0x0
	mov m.Ingress_tmp_8 m.Ingress_tmp_7
	and m.Ingress_tmp_8 0x7
	mov m.Ingress_tmp_9 m.Ingress_tmp_8
	and m.Ingress_tmp_9 0x7
	mov m.Ingress_tmp_10 m.Ingress_tmp_9
	and m.Ingress_tmp_10 0x7
	mov m.Ingress_tmp_13 m.Ingress_tmp_10
	shl m.Ingress_tmp_13 0x1
	mov m.Ingress_tmp_14 m.Ingress_tmp_13
	and m.Ingress_tmp_14 0xE
	mov h.label.value_priority_is_last m.Ingress_tmp_6
	or h.label.value_priority_is_last m.Ingress_tmp_14
	mov m.Ingress_tmp_15 h.label.value_priority_is_last
	and m.Ingress_tmp_15 0xFFFFFE
	mov h.label.value_priority_is_last m.Ingress_tmp_15
	or h.label.value_priority_is_last 0x1
	mov h.label.ttl 0xFF
	mov m.psa_ingress_output_metadata_drop 0
	mov m.psa_ingress_output_metadata_multicast_group 0x0
	mov m.psa_ingress_output_metadata_egress_port t.port
	return
}

action swap args instanceof swap_arg_t {
	mov m.Ingress_tmp_16 h.label.value_priority_is_last
	and m.Ingress_tmp_16 0xF
	mov m.Ingress_tmp_18 t.value
	shl m.Ingress_tmp_18 0x4
	mov m.Ingress_tmp_19 m.Ingress_tmp_18
	and m.Ingress_tmp_19 0xFFFFF0
	mov h.label.value_priority_is_last m.Ingress_tmp_16
	or h.label.value_priority_is_last m.Ingress_tmp_19
	add h.label.ttl 0xFF
	mov m.psa_ingress_output_metadata_drop 0
	mov m.psa_ingress_output_metadata_multicast_group 0x0
	mov m.psa_ingress_output_metadata_egress_port t.port
	return
}

action pop args instanceof pop_arg_t {
	mov m.Ingress_tmp h.label.value_priority_is_last
	and m.Ingress_tmp 0x1
	mov m.Ingress_tmp_0 m.Ingress_tmp
	and m.Ingress_tmp_0 0x1
	jmpneq LABEL_END_6 m.Ingress_tmp_0 0x0
	regwr sluice_drop_label_not_last 0x0 0x1
	LABEL_END_6 :	mov h.ethernet.ethertype t.ethertype
	invalidate h.label
	return
}

action unknown args none {
	regwr sluice_drop_label_unknown 0x0 0x1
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


table prefixes {
	key {
		h.ipv4.destination lpm
	}
	actions {
		push
		NoAction
	}
	default_action NoAction args none 
	size 0x10000
}


table labels {
	key {
		m.local_metadata_label exact
	}
	actions {
		swap
		pop
		unknown
	}
	default_action unknown args none 
	size 0x10000
}


table neighbors {
	key {
		m.psa_ingress_output_metadata_egress_port exact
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
	jmpeq PARSER_LABEL h.ethernet.ethertype 0x8847
	jmpeq PARSER_IPV4 h.ethernet.ethertype 0x800
	jmp PARSER_ACCEPT
	PARSER_LABEL :	extract h.label
	mov m.IngressParser_parser_tmp h.label.value_priority_is_last
	shr m.IngressParser_parser_tmp 0x4
	mov m.IngressParser_parser_tmp_0 m.IngressParser_parser_tmp
	and m.IngressParser_parser_tmp_0 0xFFFFF
	mov m.IngressParser_parser_tmp_1 m.IngressParser_parser_tmp_0
	and m.IngressParser_parser_tmp_1 0xFFFFF
	mov m.local_metadata_label m.IngressParser_parser_tmp_1
	jmp PARSER_ACCEPT
	PARSER_IPV4 :	extract h.ipv4
	PARSER_ACCEPT :	mov m.psa_ingress_output_metadata_drop 0
	mov m.psa_ingress_output_metadata_multicast_group 0x0
	mov m.psa_ingress_output_metadata_egress_port 0xFFFFFFF0
	table router_macs
	jmpnh LABEL_END
	jmpnv LABEL_FALSE_0 h.label
	jmpgt LABEL_END_1 h.label.ttl 0x1
	regwr sluice_drop_label_expired 0x0 0x1
	LABEL_END_1 :	mov m.Ingress_tmp_20 h.label.value_priority_is_last
	shr m.Ingress_tmp_20 0x1
	mov m.Ingress_tmp_21 m.Ingress_tmp_20
	and m.Ingress_tmp_21 0x7
	mov m.Ingress_tmp_22 m.Ingress_tmp_21
	and m.Ingress_tmp_22 0x7
	mov m.psa_ingress_output_metadata_class_of_service m.Ingress_tmp_22
	table labels
	jmp LABEL_END
	LABEL_FALSE_0 :	jmpnv LABEL_END h.ipv4
	table prefixes
	LABEL_END :	jmpeq LABEL_END_3 m.psa_ingress_output_metadata_egress_port 0xFFFFFFF0
	table neighbors
	LABEL_END_3 :	jmpneq LABEL_DROP m.psa_ingress_output_metadata_drop 0x0
	emit h.ethernet
	emit h.label
	emit h.ipv4
	tx m.psa_ingress_output_metadata_egress_port
	LABEL_DROP :	drop
}


