/* The parts of switch_params that define access lists. Only the Ethernet mode has them. */
#pragma once

#include <stdint.h>

#include "pipeline/base/address.h"

#define MAX_ACLS 4096
#define MAX_ACL_MATCHES 65536 /* of all lists together */
#define ACL_NAME_BYTES 32     /* with the NUL */
#define ACL_KEEP_PRIORITY UINT8_MAX

enum acl_flag {
    ACL_TAGGED = 1 << 0,
    ACL_IPV4 = 1 << 1,
    ACL_IPV6 = 1 << 2,
    ACL_IP = 1 << 3,
    ACL_PORTS = 1 << 4, /* TCP or UDP, and not a later fragment */
    ACL_ROCE = 1 << 5,
    ACL_FRAGMENT = 1 << 6,
};

/*
 * What a rule can see of a frame, as it was received. Numbers are big-endian, and what the frame
 * lacks is zero: so a rule that looks at a field must also ask for its flag.
 */
struct acl_key {
    uint8_t unused[3];
    uint8_t flags; /* enum acl_flag */
    struct mac destination_mac;
    struct mac source_mac;
    uint8_t ethertype[2]; /* behind any tags */
    uint8_t tci[2];       /* of the outer tag */
    uint8_t protocol;
    uint8_t tos; /* DSCP and ECN */
    uint8_t ttl;
    uint8_t tcp_flags;
    uint8_t source[16]; /* an IPv4 address takes the first four */
    uint8_t destination[16];
    uint8_t opcode;
    uint8_t queue_pair[3];
    uint8_t ports[2][2]; /* source, then destination; matched by range, with no mask */
};

/* A key matches if it has `value` under `mask`, and its ports are in both ranges. */
struct acl_match_params {
    struct acl_key value;
    struct acl_key mask;
    uint16_t first_ports[2];
    uint16_t last_ports[2];
    uint32_t
        rule; /* an index into all lists' rules; a rule with lists of values has many matches */
};

struct acl_rule_params {
    uint32_t number;      /* the user's */
    uint16_t mirror_port; /* or NO_PORT; a dropped frame is mirrored too */
    uint8_t drops;
    uint8_t priority; /* or ACL_KEEP_PRIORITY; an egress list cannot set one */
};

/* The first of its matches that fits decides, and a frame that fits none passes. Rules rise by
 * number. */
struct acl_params {
    char name[ACL_NAME_BYTES];
    uint32_t first_match;
    uint32_t match_count;
    uint32_t first_rule;
    uint32_t rule_count;
};

/* Each is 0, or the index of a list plus one. */
struct acl_pair {
    uint16_t ingress;
    uint16_t egress;
};
