/* The types of value that only the InfiniBand mode has. */
#pragma once

#include "control/config/values.h"

/* In a speed's field, each stands for a rate that the width has yet to multiply. */
enum named_speed {
    SPEED_SDR = 1,
    SPEED_DDR,
    SPEED_QDR,
    SPEED_FDR10,
    SPEED_FDR,
    SPEED_EDR,
    SPEED_HDR,
    SPEED_NDR,
    SPEED_XDR,
    NAMED_SPEED_END,
};

/* A service level that is not named keeps the lane that it would have had. */
struct level_map {
    uint16_t named_levels; /* a bit for each */
    uint8_t lanes[SERVICE_LEVEL_COUNT];
};

/* In rising order. */
struct pkey_list {
    uint32_t count;
    uint16_t items[MAX_PORT_PKEYS];
};

/* Reads a port's `speed`, at 4x. The error gives the cause and what is allowed. */
bool infiniband_speed_parse(const char *text, uint64_t *bps, struct error *error);

extern const struct value_type type_payload_mtu; /* uint32_t */
extern const struct value_type type_lifetime;    /* uint64_t */
extern const struct value_type type_error_rate;  /* uint64_t, in ERROR_RATE_BITS */
extern const struct value_type type_level_map;   /* struct level_map */
extern const struct value_type type_arbitration; /* struct arbitration_params */
extern const struct value_type type_pkeys;       /* struct pkey_list */
