/* A link's rate as PortInfo can say it: a number of wires, and the speed of each. */
#pragma once

#include <stdint.h>

enum wire_speed {
    WIRE_SDR,
    WIRE_DDR,
    WIRE_QDR,
    WIRE_FDR,
    WIRE_EDR,
    WIRE_HDR,
    WIRE_NDR,
    WIRE_XDR,
    WIRE_SPEED_COUNT,
};

struct link_rate {
    uint8_t speed; /* enum wire_speed */
    uint8_t width; /* 1, 2, 4, 8 or 12 */
};

/* One that carries `data_bps`, at 4x if that can; or else the nearest, with 4x favoured. */
struct link_rate link_rate_nearest(uint64_t data_bps);

/* As it is sold, and as Linux gives it: 40 for 4x QDR, 56 for FDR and 400 for NDR. */
double link_rate_nominal_gbps(struct link_rate rate);
