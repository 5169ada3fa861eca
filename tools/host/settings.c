#include "tools/host/settings.h"

#include "control/config/text.h"
#include "control/fabric/spec.h"
#include "pipeline/base/wire.h"
#include "pipeline/packet/roce.h"
#include "tools/sim/printed_warnings.h"

/* So that as many bytes pass in each as at the design's speed. */
static void slow_down(struct nic_params *params, uint32_t slowdown)
{
    uint64_t *times_ps[] = {&params->latency_ps,
                            &params->cnp_gap_ps,
                            &params->dcqcn.alpha_period_ps,
                            &params->dcqcn.decrease_period_ps,
                            &params->dcqcn.increase_period_ps,
                            &params->rtt_ecn.target_ps};

    for (size_t index = 0; index < COUNT_OF(times_ps); index++)
        *times_ps[index] =
            *times_ps[index] < PS_PER_DAY / slowdown ? *times_ps[index] * slowdown : PS_PER_DAY;
}

bool settings_load(const struct host_options *options, struct nic_params *params,
                   struct error *error)
{
    struct fabric_spec *spec = fabric_spec_load_host(
        options->config_path, options->settings, options->setting_count, &printed_warnings, error);

    if (!spec)
        return false;

    bool is_ethernet = spec->mode == MODE_ETHERNET;

    *params = spec->nic;
    fabric_spec_free(spec);
    slow_down(params, options->slowdown);
    return is_ethernet || FAIL(error, STATUS_BAD_INPUT,
                               "mode = infiniband: this host speaks RoCE; see 'swctl send --help'");
}

uint32_t settings_packet_bytes(const struct nic_params *params)
{
    return ROCE_BODY_AT - ETHERNET_HEADER_BYTES + ROCE_RETH_BYTES + ROCE_IMMEDIATE_BYTES +
           params->payload_bytes + ROCE_ICRC_BYTES;
}

uint64_t settings_packet_ps(const struct host_options *options, const struct nic_params *params)
{
    return 8 * PS_PER_S *
           ethernet_wire_bytes(ETHERNET_HEADER_BYTES + settings_packet_bytes(params)) /
           options->speed_bps;
}
