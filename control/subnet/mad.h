/* Management datagrams (MADs). rdma-core gives their headers, and the places of their fields. */
#pragma once

#include <infiniband/mad.h>
#include <infiniband/umad_sm.h>
#include <string.h>

#include "pipeline/infiniband/format.h"

#define MAD_BYTES 256
#define MAX_SUBNET_PORTS 254 /* of a node */
#define NO_ROUTE 255         /* in a linear forwarding table */
#define LIDS_PER_BLOCK 64
#define PKEYS_PER_BLOCK 32
#define ARBITRATION_ENTRIES_PER_BLOCK 32
#define DEFAULT_PKEY 0xffff

/* With the two LIDs of the packet that carries it. The class says which queue pair it is for. */
struct mad {
    union {
        uint8_t bytes[MAD_BYTES];
        struct umad_hdr header;
        struct umad_smp smp; /* performance counters have their `data` in the same place */
    };
    uint16_t dlid; /* PERMISSIVE_LID where a directed route starts at the sender */
    uint16_t slid; /* the sender's node fills it in */
};

/* In the CapabilityMask of an adapter's port, or of a switch's port 0. */
enum {
    CAPABLE_IS_MANAGER = 1 << 1,
    CAPABLE_TRAPS = 1 << 3,
    CAPABLE_LEVEL_MAP = 1 << 6,
    CAPABLE_SYSTEM_GUID = 1 << 11,
    CAPABLE_EXTENDED_SPEEDS = 1 << 14,
    CAPABLE_SECOND_MASK = 1 << 15,
    CAPABLE_MASK_NOTICE = 1 << 22,
    CAPABLE_MULTICAST_TOP = 1 << 30,
};

enum physical_state {
    PHYSICAL_POLLING = 2,
    PHYSICAL_DISABLED = 3,
    PHYSICAL_LINK_UP = 5,
};

/* A lifetime is 4.096 us times 2 to the power of its code. From this code on there is no limit. */
#define LIFETIME_CODE_NONE 20
#define LIFETIME_UNIT_PS UINT64_C(4096000)

/*
 * Adaptive routing has no public attributes, so these two are Sluice's own. Every switch with this
 * VendorID, which is a locally administered one, has them.
 *
 * ATTR_PORT_GROUP: the modifier is a group's number, from 1. The data is a struct port_group.
 * ATTR_GROUP_TABLE: the modifier is a block of GROUPS_PER_BLOCK LIDs, and the data has a big-endian
 * group for each, or 0. A LID may leave by its group's ports as well as by that of the linear
 * table, which is the one for packets that are not eligible. Setting a block of the linear table
 * takes its LIDs out of their groups, so that another manager's table is followed exactly.
 */
/* The adapter by which a real switch reduces is known by its description. It is no host. */
static inline bool describes_aggregation_node(const char *description)
{
    return strstr(description, "Aggregation Node");
}

#define SLUICE_VENDOR_ID 0x02534c
#define ATTR_PORT_GROUP 0xffe0
#define ATTR_GROUP_TABLE 0xffe1
#define GROUPS_PER_BLOCK 32
#define MAX_PORT_GROUPS 4095

struct port_group {
    uint8_t balance;  /* BALANCE_ADAPTIVE or BALANCE_HASH */
    uint8_t eligible; /* ELIGIBLE_ALL or ELIGIBLE_MARKED */
    uint8_t reserved[30];
    uint8_t ports[32]; /* port n is bit n % 8 of byte n / 8 */
};

static inline uint8_t mtu_code(unsigned bytes)
{
    return (uint8_t)(32 - __builtin_clz(bytes / MIN_INFINIBAND_MTU_BYTES));
}

/* mad_get_field, for data that is constant. mad_set_field(data, 0, ...) is its counterpart. */
static inline uint32_t mad_field(const void *data, enum MAD_FIELDS field)
{
    return mad_get_field((void *)data, 0, field);
}

static inline uint16_t mad_attribute(const struct mad *mad)
{
    return be16toh(mad->header.attr_id);
}

static inline uint32_t mad_modifier(const struct mad *mad)
{
    return be32toh(mad->header.attr_mod);
}

static inline bool mad_is_directed(const struct mad *mad)
{
    return mad->header.mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE;
}

/* Those of subnet management go on VL15 to queue pair 0, and the rest as data to queue pair 1. */
static inline bool mad_is_smp(const struct mad *mad)
{
    return mad_is_directed(mad) || mad->header.mgmt_class == UMAD_CLASS_SUBN_LID_ROUTED;
}

static inline bool mad_is_answer(const struct mad *mad)
{
    return mad->header.method & UMAD_METHOD_RESP_MASK;
}

static inline bool mad_wants_answer(const struct mad *mad)
{
    uint8_t method = mad->header.method;

    return !mad_is_answer(mad) && method != UMAD_METHOD_TRAP &&
           method != UMAD_METHOD_TRAP_REPRESS && method != UMAD_METHOD_SEND;
}

static inline uint16_t mad_status(const struct mad *mad)
{
    return be16toh(mad->header.status) & (mad_is_directed(mad) ? ~UMAD_SMP_DIRECTION : 0xffff);
}

/* Turns a request that has arrived into its answer, ready to be sent. */
static inline void mad_turn_round(struct mad *mad, uint16_t status)
{
    mad->header.method = UMAD_METHOD_GET_RESP;
    mad->header.status = htobe16(status | (mad_is_directed(mad) ? UMAD_SMP_DIRECTION : 0));
    mad->dlid = mad->slid;
}
