/* What the keys of an access list's rule hold. An empty list is no condition. */
#pragma once

#include "control/config/values.h"

#define MAX_ACL_ITEMS 256
#define PROTOCOL_ROCE 0x1000 /* stands among the IP protocols, apart from any range of them */

/* In order, and neither overlapping nor touching. */
struct range_list {
    uint32_t count;
    struct number_range {
        uint32_t first;
        uint32_t last;
    } items[MAX_ACL_ITEMS];
};

/* In order, and all different. So is an address_list of type_networks. */
struct mac_list {
    uint32_t count;
    struct masked_mac {
        struct mac value;
        struct mac mask;
    } items[MAX_ACL_ITEMS];
};

struct tcp_flags {
    uint8_t value;
    uint8_t mask;
};

enum condition {
    CONDITION_ANY,
    CONDITION_ON,
    CONDITION_OFF,
};

/* Each is a struct range_list, and all but the first take names too. */
extern const struct value_type type_ranges, type_ethertypes, type_protocols, type_ecn_codes,
    type_dscps, type_services, type_opcodes;
extern const struct value_type type_networks;  /* struct address_list */
extern const struct value_type type_macs;      /* struct mac_list */
extern const struct value_type type_tcp_flags; /* struct tcp_flags */

/* Each keeps its list in order, and returns false if it is full. */
bool range_list_add(struct range_list *list, struct number_range range);
bool network_list_add(struct address_list *list, const struct ip_prefix *network);
bool mac_list_add(struct mac_list *list, const struct masked_mac *mac);
