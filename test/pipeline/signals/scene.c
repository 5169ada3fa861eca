#include "test/pipeline/signals/scene.h"

struct switch_params *scene_params(struct signal_params signals)
{
    static const char *const prefixes[] = {"10.9.0.0/16", "fd09::/16"};
    struct switch_params *params = params_router(4);

    params->global.latency_ps = 0;
    params->global.signals = signals;
    params->global.signals.dscp = 48;
    for (unsigned family = 0; family < 2; family++) {
        params_add_route(params, prefixes[family], BALANCE_ADAPTIVE, ELIGIBLE_MARKED);
        params_add_path_to_host(params, 1, 1);
        params_add_path_to_host(params, 2, 1);
    }
    for (unsigned port = 0; port < 4; port++)
        params->ports[port].queues[3].ecn =
            (struct ramp_params){ECN_MIN_CELLS * CELL, ECN_MIN_CELLS * CELL, PPM_CERTAIN, true};
    return params;
}

void scene_fill(struct rig *rig, uint16_t port, unsigned cells)
{
    if (!rig->driver.full[port])
        rig_block(rig, port, 3);
    rig_receive_train(rig, 3, FRAME(.from = 3, .to = port, .dscp = 26), cells);
    rig_wait(rig, PS_PER_US);
}

const struct signal_counters *scene_counters(struct rig *rig, uint16_t port)
{
    return &rig_look_at_port(rig, port)->signals;
}
