#include "dataplane/host_delay.h"

#include <inttypes.h>
#include <sched.h>

#include "dataplane/clock.h"
#include "dataplane/device/nic.h"
#include "dataplane/holdback.h"
#include "pipeline/base/wire.h"
#include "pipeline/buffer/layout.h"

#define MEASURING_NS 10000000

/* More would move the dynamic thresholds far from those of the design. */
#define SPARED_SHARE 16

static uint64_t longest_gap_ns(void)
{
    uint64_t start_ns = system_time_ns(CLOCK_MONOTONIC), longest_ns = 0;

    for (uint64_t last_ns = start_ns, now_ns; last_ns - start_ns < MEASURING_NS; last_ns = now_ns) {
        now_ns = system_time_ns(CLOCK_MONOTONIC);
        longest_ns = RTE_MAX(longest_ns, now_ns - last_ns);
    }
    return longest_ns;
}

uint64_t host_delay_measure_gap_ps(const uint16_t *cpus, unsigned cpu_count)
{
    uint64_t gap_ps = LEAST_AUTO_POLL_GAP_PS;
    cpu_set_t before, only;

    if (sched_getaffinity(0, sizeof(before), &before) != 0)
        return MOST_AUTO_POLL_GAP_PS;
    for (unsigned each = 0; each < cpu_count && gap_ps < MOST_AUTO_POLL_GAP_PS; each++) {
        CPU_ZERO(&only);
        CPU_SET(cpus[each], &only);

        uint64_t seen_ps = sched_setaffinity(0, sizeof(only), &only) == 0
                               ? longest_gap_ns() * PS_PER_NS
                               : MOST_AUTO_POLL_GAP_PS;

        /* In coarse steps, so that a machine mostly gives the same headroom each time. */
        while (gap_ps < seen_ps && gap_ps < MOST_AUTO_POLL_GAP_PS)
            gap_ps *= 2;
    }
    sched_setaffinity(0, sizeof(before), &before); /* it has just been there */
    return gap_ps;
}

static uint64_t delay_bytes(const struct port_params *port, const struct device_params *device,
                            uint64_t gap_ps)
{
    uint64_t gap_bytes = (uint64_t)((unsigned __int128)port->speed_bps * gap_ps / (8 * PS_PER_S));
    uint64_t frame_bytes = ethernet_wire_bytes(port->mtu_bytes + FRAME_HEADER_MAX_BYTES);

    switch (device->kind) {
    case DEVICE_NULL:
    case DEVICE_PCAP_LOOP:
    case DEVICE_FLOWS:
        return 0;
    case DEVICE_PCI: /* what waits in the receive ring, and what a pause waits behind */
        return RTE_MIN(gap_bytes, nic_rx_descriptors(device) * frame_bytes) +
               ETHDEV_TX_DESCRIPTORS * frame_bytes;
    default: /* the peer may be software, with a gap like ours */
        return 2 * gap_bytes;
    }
}

/* Sets the delays, none to more than `most_bytes`, and returns the largest. */
static uint64_t set_delays(struct switch_params *params, const struct live_params *live,
                           uint64_t gap_ps, uint64_t most_bytes)
{
    uint64_t largest_bytes = 0;

    for (uint32_t index = 0; index < params->port_count && index < MAX_LIVE_PORTS; index++) {
        struct port_params *port = &params->ports[index];
        uint8_t lossless = port_lossless_priorities(&params->global, port);

        /* In a headroom that is given as a size, it would only lower the threshold. */
        port->host_delay_bytes =
            lossless && holdback_priorities(&params->global, port) == lossless
                ? RTE_MIN(delay_bytes(port, &live->devices[index], gap_ps), most_bytes)
                : 0;
        largest_bytes = RTE_MAX(largest_bytes, port->host_delay_bytes);
    }
    return largest_bytes;
}

bool host_delay_add(struct switch_params *params, const struct live_params *live,
                    uint64_t poll_gap_ps, struct error *error)
{
    struct buffer_layout designed, layout;
    struct layout_fault fault;

    if (is_infiniband(&params->global)) /* credit holds however late a thread is */
        return true;
    set_delays(params, live, poll_gap_ps, 0);
    if (!buffer_layout_compute(params, &designed, &fault, error))
        return false;

    amount_t least_shared = designed.shared - designed.shared / SPARED_SHARE;

    for (uint64_t most_bytes = MAX_BUFFER_BYTES;; most_bytes = most_bytes * 7 / 8) {
        most_bytes = set_delays(params, live, poll_gap_ps, most_bytes);

        bool fits = buffer_layout_compute(params, &layout, &fault, error);

        if (live->poll_gap_ps != POLL_GAP_AUTO) {
            if (!fits)
                error_prepend(error, "with headroom for poll_gap = %" PRIu64 "us, ",
                              poll_gap_ps / PS_PER_US);
            return fits;
        }
        if (fits && amount_fits(least_shared, layout.shared))
            return true;
    }
}
