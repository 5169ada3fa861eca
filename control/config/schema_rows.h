/* Shorthand for the rows of the schema. Only the schema's own files include it. */
#pragma once

#include "control/config/schema.h"
#include "control/config/text.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): a member's name cannot be in parentheses. */

#define FIELD(draft, member) \
    .offset = offsetof(struct draft, member), .size = sizeof(((struct draft *)0)->member)
/* A list's field is its count, so that a choice of 0 empties it. */
#define LIST(draft, member) FIELD(draft, member.count)
#define CHOICES(...) .choices = ((const struct choice[]){__VA_ARGS__, {0}})

/* NOLINTEND(bugprone-macro-parentheses) */

/* Each takes what to tell someone who uses the key or section in the other mode. */
#define ETHERNET(reason) .limit = {true, MODE_ETHERNET, (reason)}
#define INFINIBAND(reason) .limit = {true, MODE_INFINIBAND, (reason)}
#define IN_INFINIBAND(...) .in_infiniband = (&(const struct key){__VA_ARGS__})

#define NO_SHARED_BUFFER "each virtual lane has a receive buffer of its own, set by vl_buffer"
#define NO_PRIORITIES "a packet's service level chooses its virtual lane, by a port's sl2vl"
#define NO_ADDRESSES "packets are forwarded by destination LID, as [lid N] sections say"
#define NO_VLANS "partitions take the place of VLANs, and are set by a port's pkeys"
#define NO_LANES "priorities and queues take the place of virtual lanes"
#define NO_LIDS "packets are forwarded by MAC and IP address"
#define NO_MANAGERS "there is no subnet manager"
#define NO_LIFETIMES "frames wait for as long as it takes"
#define NO_PROGRAMS "packets go straight to the forwarding tables, and no P4 program runs"
#define NO_FECN "congestion is marked by ECN, set in [queue N]"

#define NO_SIGNALS "congestion is signalled by FECN, set by fecn_threshold"
#define NO_ACLS "there are no access lists; a port's pkeys keep hosts apart"

/* clang-format off */
#define BALANCE_CHOICES                                                                 \
    CHOICES({"hash", BALANCE_HASH}, {"adaptive", BALANCE_ADAPTIVE},                     \
            {"flowlet", BALANCE_FLOWLET}, {"round-robin", BALANCE_ROUND_ROBIN})

#define ACL_KEY(name, draft, member, what, ...)                                         \
    {name, &type_acl, FIELD(draft, member), CHOICES({"none", 0}), .fallback = "none",   \
     .help = "The access list for " what ".", __VA_ARGS__}
/* clang-format on */

/* Of the tables that have files of their own. */
#define PORT_KEY_COUNT 43
#define ACL_KEY_COUNT 22
#define TELEMETRY_KEY_COUNT 5
#define HTTP_KEY_COUNT 4
#define SFLOW_KEY_COUNT 7
#define WATCHDOG_KEY_COUNT 4
#define MANAGER_KEY_COUNT 15
#define PARTITION_KEY_COUNT 3

extern const struct key port_keys[], acl_keys[], telemetry_keys[], http_keys[], sflow_keys[],
    watchdog_keys[], manager_keys[], partition_keys[];
