#include "control/subnet/link_rate.h"

#include <math.h>

#define SAME_RATIO 1.01
#define ODD_WIDTH_RATIO 1.25 /* by which another width must be nearer than 4x */

static const struct {
    double data_gbps;
    double nominal_gbps;
} wires[WIRE_SPEED_COUNT] = {
    [WIRE_SDR] = {2, 2.5},   [WIRE_DDR] = {4, 5},
    [WIRE_QDR] = {8, 10},    [WIRE_FDR] = {14.0625 * 64 / 66, 14},
    [WIRE_EDR] = {25, 25},   [WIRE_HDR] = {50, 50},
    [WIRE_NDR] = {100, 100}, [WIRE_XDR] = {200, 200},
};

struct link_rate link_rate_nearest(uint64_t data_bps)
{
    static const uint8_t widths[] = {4, 2, 1, 8, 12};
    struct link_rate best = {WIRE_SDR, 1};
    double best_ratio = INFINITY;

    for (unsigned index = 0; index < sizeof(widths); index++) {
        for (unsigned speed = 0; speed < WIRE_SPEED_COUNT; speed++) {
            struct link_rate rate = {(uint8_t)speed, widths[index]};
            double ratio = (double)data_bps / (wires[speed].data_gbps * rate.width * 1e9);

            if (ratio < 1)
                ratio = data_bps ? 1 / ratio : INFINITY;
            if (ratio < SAME_RATIO)
                return rate;
            if (rate.width != 4)
                ratio *= ODD_WIDTH_RATIO;
            if (ratio < best_ratio) {
                best = rate;
                best_ratio = ratio;
            }
        }
    }
    return best;
}

double link_rate_nominal_gbps(struct link_rate rate)
{
    return wires[rate.speed].nominal_gbps * rate.width;
}
