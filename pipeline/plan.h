/* The inside of a plan. plan_build writes it; after that any thread may read it. */
#pragma once

#include "pipeline/buffer/layout.h"
#include "pipeline/ethernet/lpm.h"
#include "pipeline/infiniband/tables.h"
#include "pipeline/pipeline.h"

/* What the route tables hold: a kind, above an index. */
enum target_kind {
    TARGET_NONE,
    TARGET_ECMP,      /* which group */
    TARGET_CONNECTED, /* which interface */
    TARGET_LOCAL,
    TARGET_BROADCAST,
    TARGET_BLACKHOLE,
};

#define TARGET_INDEX_BITS 28

static inline uint32_t target_make(enum target_kind kind, uint32_t index)
{
    return (uint32_t)kind << TARGET_INDEX_BITS | index;
}

static inline enum target_kind target_kind(uint32_t target)
{
    return target >> TARGET_INDEX_BITS;
}

static inline uint32_t target_index(uint32_t target)
{
    return target & ((1U << TARGET_INDEX_BITS) - 1);
}

/* What ingress needs of a port's params, in one place. */
struct port_rules {
    const struct port_params *params;
    uint16_t mtu_bytes;
    uint16_t tpid;
    uint16_t untagged_interface; /* the port's own if routed, else its untagged VLAN or 0 */
    uint8_t trust;
    uint8_t default_priority;
};

struct router_interface {
    uint16_t mtu_bytes; /* 0 where the router has no interface, or a disabled one */
    bool disabled;
    struct acl_pair acls;
    uint16_t first_address;
    uint16_t address_count;
};

struct plan {
    struct switch_params *params; /* with the addresses sorted by interface */
    struct lpm routes_v4;
    struct lpm routes_v6;
    struct port_rules *ports;
    struct router_interface *interfaces; /* by interface number */
    uint64_t *ecmp_signatures;           /* equal for the same group in another plan */
    struct ip_address link_local;
    bool has_vlan_paths; /* so that a change in the MAC table can move a next hop */

    struct buffer_layout layout;
    struct infiniband_tables infiniband;

    bool guards_routing;     /* some routed packets may meet a list, a blackhole neighbor or the
                                loopback rule */
    bool signals_on_routing; /* a routed packet may be marked by its choice, or cause a signal */
    const struct acl_engine *acl_engine;
    void **built_acls; /* what that made of each list, if anything; or NULL */
};

uint32_t plan_find_route(const struct plan *plan, const struct ip_address *destination);

/* Whether this is the router's address on this interface. */
bool plan_owns_address(const struct plan *plan, uint16_t interface,
                       const struct ip_address *address);

/* Whether a host with this address can be a neighbor on this interface. */
bool plan_is_on_link(const struct plan *plan, uint16_t interface, const struct ip_address *address);

/* The interface's best address for talking to `peer`, or NULL if it has none of that family. */
const struct ip_address *plan_source_address(const struct plan *plan, uint16_t interface,
                                             const struct ip_address *peer);
