/* The parts of switch_params that only the InfiniBand mode reads, but for `error_rate`. */
#pragma once

#include <stdint.h>

#include "pipeline/infiniband/format.h"
#include "pipeline/packet/noise.h"
#include "pipeline/telemetry/params.h"

#define MAX_ARBITRATION_ENTRIES 64
#define HIGH_LIMIT_UNIT_BYTES 4096
#define HIGH_LIMIT_NONE 255
#define MAX_PORT_PKEYS 128
#define MAX_LANE_BUFFER_BYTES (16U << 20)
#define MAX_MANAGEMENT_PACKETS 1024
#define MAX_FECN_THRESHOLD 15
#define DRAIN_AT_ONCE UINT64_MAX

/* In order, as in PortInfo. Management packets pass from INIT on. */
enum link_state {
    LINK_DOWN = 1,
    LINK_INIT,
    LINK_ARMED, /* takes data, and sends none */
    LINK_ACTIVE,
};

struct arbitration_params {
    uint8_t count;
    struct arbitration_entry {
        uint8_t lane;
        uint8_t weight_blocks; /* 0 is skipped */
    } entries[MAX_ARBITRATION_ENTRIES];
};

/* Each buffer is whole blocks, and holds a packet of the port's MTU with its overhead. */
struct lane_params {
    uint32_t buffer_bytes;
    struct watch_params watch;

    /* The receiver at the far end, in virtual time. */
    uint32_t far_buffer_bytes;
    uint64_t far_drain_bps; /* or DRAIN_AT_ONCE; 0 never returns credit */
};

/* Of the rest of port_params, this mode reads name, the speeds, cable, MTU and `enabled`. */
struct link_params {
    struct lane_params lanes[MAX_DATA_LANES];
    uint8_t lane_count;
    uint8_t state;        /* enum link_state, INIT or later: reached once the link is initialised */
    uint8_t needs_credit; /* else the far end takes anything, and is not waited for */
    uint16_t management_packets; /* that VL15's receive buffer holds */
    uint64_t update_period_ps;   /* 0 for 65,536 symbol times; live, that or 1 ms if longer */
    uint64_t error_rate;         /* of what the port receives, in Ethernet too */

    /* For packets that leave by this port. MANAGEMENT_LANE, or one that it lacks, discards. */
    uint8_t lane_of_level[SERVICE_LEVEL_COUNT];

    /* With both tables empty, the lanes share the port's bytes equally. */
    struct arbitration_params high;
    struct arbitration_params low;
    uint8_t high_limit; /* in HIGH_LIMIT_UNIT_BYTES; 0 is one packet; or HIGH_LIMIT_NONE */

    uint8_t stall_drops;       /* so many head-of-queue drops in a row stall a lane; 0 never do */
    uint64_t head_lifetime_ps; /* 0 for no limit */
    uint8_t marks_when_victim; /* sets FECN even while its own credit is what is short */

    /* The keys of the node at the far end. */
    uint8_t checks_pkeys_in;
    uint8_t checks_pkeys_out;
    uint8_t pkey_count;
    uint16_t pkeys[MAX_PORT_PKEYS];
};

/* Takes the place of `out_port`'s lane_of_level, for packets from `in_port`. */
struct lane_map_params {
    uint16_t in_port;
    uint16_t out_port;
    uint8_t lane_of_level[SERVICE_LEVEL_COUNT];
};

/*
 * One or more different ports, from `set_members`. A multicast LID goes to all of them. For a
 * unicast one, a packet that is not eligible takes the first that is up.
 */
struct port_set_params {
    uint32_t first_member;
    uint16_t member_count;
    uint8_t balance;  /* BALANCE_ADAPTIVE or BALANCE_HASH */
    uint8_t eligible; /* ELIGIBLE_ALL or ELIGIBLE_MARKED */
};

/* A run of LIDs, all unicast or all multicast. The runs rise and do not overlap. */
struct lid_params {
    uint16_t first_lid;
    uint16_t last_lid;
    uint16_t port_set;
};

struct infiniband_params {
    uint64_t lifetime_ps; /* of a packet in the switch; 0 for no limit */
    uint16_t lid;         /* the switch's own, whose packets it consumes; 0 for none */
    uint8_t checks_icrc;

    /* A queue is congested above (16 - threshold) / 16 of its port's lane buffer; 0 is never. */
    uint8_t fecn_threshold;
    uint16_t fecn_min_packet_bytes;
    uint16_t fecn_gap_packets; /* the mean number left unmarked between two marks */
};

static inline const char *link_state_name(enum link_state state)
{
    static const char *const names[] = {"", "down", "init", "armed", "active"};

    return names[state];
}
