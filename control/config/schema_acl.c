/* The keys of [acl]. */
#include "control/config/schema_rows.h"

/* clang-format off */

#define ANY CHOICES({"any", 0}), .fallback = "any"
#define ANY_OF(member) LIST(acl_draft, member), ANY
#define CONDITION(member)                                                                         \
    &type_choice, FIELD(acl_draft, member), .fallback = "any",                                    \
    CHOICES({"any", CONDITION_ANY}, {"on", CONDITION_ON}, {"off", CONDITION_OFF},                 \
            {"yes", CONDITION_ON}, {"no", CONDITION_OFF})
#define VERDICT(member)                                                                           \
    &type_choice, FIELD(acl_draft, member), .fallback = "permit",                                 \
    CHOICES({"permit", false}, {"drop", true}, {"deny", true})

const struct key acl_keys[] = {
    {"default", VERDICT(drops_by_default),
     .help = "What becomes of a frame that fits no rule. It is the one key of `[acl NAME]`."},
    {"source_mac", &type_macs, ANY_OF(source_macs),
     .help = "The source MAC address. Every field is as the switch received it."},
    {"destination_mac", &type_macs, ANY_OF(destination_macs),
     .help = "The destination MAC address. `multicast` includes broadcast."},
    {"tagged", CONDITION(tagged),
     .help = "Whether the frame has a VLAN tag."},
    {"vlan", &type_ranges, ANY_OF(vlans), .max = VLAN_COUNT - 1,
     .help = "The VLAN in the outer tag, so no untagged frame fits."},
    {"pcp", &type_ranges, ANY_OF(pcps), .max = PRIORITY_COUNT - 1,
     .help = "The priority in the outer tag."},
    {"ethertype", &type_ethertypes, ANY_OF(ethertypes), .max = UINT16_MAX,
     .help = "The EtherType behind any tags."},
    {"source", &type_networks, ANY_OF(sources),
     .help = "The source IP address. No frame but IP fits this key, or any below it."},
    {"destination", &type_networks, ANY_OF(destinations),
     .help = "The destination IP address."},
    {"protocol", &type_protocols, ANY_OF(protocols), .max = UINT8_MAX,
     .help = "The IP protocol. `roce` is UDP to port 4791 with a whole BTH."},
    {"dscp", &type_dscps, ANY_OF(dscps), .max = DSCP_COUNT - 1,
     .help = "The DSCP."},
    {"ecn", &type_ecn_codes, ANY_OF(ecn_codes), .max = 3,
     .help = "The ECN bits. `ect` is `ect0` or `ect1`."},
    {"ttl", &type_ranges, ANY_OF(ttls), .max = UINT8_MAX,
     .help = "The TTL or hop limit."},
    {"fragment", CONDITION(fragment),
     .help = "Whether the packet is a fragment, first or later."},
    {"source_port", &type_services, ANY_OF(source_ports), .max = UINT16_MAX,
     .help = "The TCP or UDP source port. A later fragment has no ports, and does not fit."},
    {"destination_port", &type_services, ANY_OF(destination_ports), .max = UINT16_MAX,
     .help = "The TCP or UDP destination port."},
    {"tcp_flags", &type_tcp_flags, FIELD(acl_draft, tcp_flags), ANY,
     .help = "Unlike other lists, all of it must hold: `syn, !ack` opens a connection."},
    {"opcode", &type_opcodes, ANY_OF(opcodes), .max = UINT8_MAX,
     .help = "The BTH opcode of RoCEv2. An operation's name covers RC, UC, UD and XRC."},
    {"queue_pair", &type_ranges, ANY_OF(queue_pairs), .max = 0xffffff,
     .help = "The destination queue pair of RoCEv2."},
    {"action", VERDICT(drops),
     .help = "`deny` is `drop`. A rule needs this key, or one of the next two."},
    {"set_priority", &type_integer, FIELD(acl_draft, priority), .max = PRIORITY_COUNT - 1,
     CHOICES({"none", ACL_KEEP_PRIORITY}), .fallback = "none",
     .help = "Gives the frame this switch priority, and so its group and queue. The frame is not "
             "changed. Only at ingress."},
    {"mirror", &type_port, FIELD(acl_draft, mirror_port), CHOICES({"none", 0}), .fallback = "none",
     .help = "Sends a copy to this port, even of a frame that is dropped."},
};

/* clang-format on */

_Static_assert(COUNT_OF(acl_keys) == ACL_KEY_COUNT, "the schema knows how many there are");
