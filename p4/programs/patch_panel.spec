
struct ethernet_h {
	bit<48> destination
	bit<48> source
	bit<16> ethertype
}

struct send_arg_t {
	bit<32> port
}

header ethernet instanceof ethernet_h

struct metadata_t {
	bit<32> pna_main_input_metadata_input_port
	bit<32> pna_main_output_metadata_output_port
}
metadata instanceof metadata_t

regarray direction size 0x100 initval 0
action send args instanceof send_arg_t {
	mov m.pna_main_output_metadata_output_port t.port
	return
}

action drop args none {
	drop
	return
}

table cords {
	key {
		m.pna_main_input_metadata_input_port exact
	}
	actions {
		send
		drop
	}
	default_action drop args none 
	size 0x200
}


apply {
	rx m.pna_main_input_metadata_input_port
	extract h.ethernet
	table cords
	emit h.ethernet
	tx m.pna_main_output_metadata_output_port
}


