#include "control/config/credit_loop.h"

#include "pipeline/base/wire.h"
#include "pipeline/infiniband/credit.h"

#define PLAIN_OVERHEAD_BYTES (LRH_BYTES + BTH_BYTES + ICRC_BYTES + VCRC_BYTES)

struct credit_loop credit_loop_compute(const struct global_params *global,
                                       const struct port_params *port, uint32_t buffer_bytes)
{
    uint64_t speed_bps = port->design_speed_bps ? port->design_speed_bps : port->speed_bps;
    uint32_t packet_bytes = port->mtu_bytes + PLAIN_OVERHEAD_BYTES;
    uint32_t packet_blocks = blocks_for(packet_bytes);
    uint32_t blocks = buffer_bytes / BLOCK_BYTES;
    uint64_t packet_bit_ps = packet_bytes * UINT64_C(8) * PS_PER_S;
    struct credit_loop loop = {
        .round_trip_ps =
            (2 * port->cable_mm * CABLE_PS_PER_MM + global->latency_ps) / slowdown_of(global) +
            (packet_bit_ps + CREDIT_PACKET_BYTES * UINT64_C(8) * PS_PER_S) / speed_bps,
        .packet_bytes = packet_bytes,
        .packet_count = (blocks < MAX_CREDIT_BLOCKS ? blocks : MAX_CREDIT_BLOCKS) / packet_blocks,
    };
    unsigned __int128 needed_packets =
        ((unsigned __int128)loop.round_trip_ps * speed_bps + packet_bit_ps - 1) / packet_bit_ps;

    loop.needed_bytes = (uint64_t)needed_packets * packet_blocks * BLOCK_BYTES;
    loop.most_bps =
        loop.packet_count >= needed_packets
            ? speed_bps
            : (uint64_t)((unsigned __int128)loop.packet_count * packet_bit_ps / loop.round_trip_ps);
    return loop;
}
