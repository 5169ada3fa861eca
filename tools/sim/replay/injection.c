/* Starts and ends the injected faults of a run, for the switch and for the hosts alike. */
#include "tools/sim/replay/run.h"

static bool change_port(struct run *run, uint16_t port, const struct port_faults *wanted)
{
    struct port_faults *present = &run->port_faults[port];
    bool flaps = wanted->link_down != present->link_down;
    bool changes_rate = wanted->error_rate != present->error_rate;

    if (flaps)
        pipeline_set_link(run->pipeline, port, !wanted->link_down);
    /* A storm goes on at once when its link returns. */
    if (wanted->storm_priorities != present->storm_priorities ||
        (flaps && wanted->storm_priorities))
        pipeline_set_pause_storm(run->pipeline, port, wanted->storm_priorities);
    if (changes_rate)
        pipeline_set_error_rate(run->pipeline, port, wanted->error_rate);
    *present = *wanted;
    return !run->failed && (!(flaps || changes_rate) || run->kind->suffer(run, port, flaps));
}

bool run_change_faults(struct run *run)
{
    const struct replay_params *params = run->params;
    const struct switch_params *switch_params = plan_params(params->plan);
    uint64_t now_ps = run_pipeline_time_ps(run, run->next_fault);
    uint64_t next_ps;

    if (!run_advance(run, run->next_fault))
        return false;
    if (run->now < run->next_fault)
        return true;
    for (uint16_t port = 0; port < switch_params->port_count; port++) {
        struct port_faults wanted =
            faults_of_port(params->faults, params->fault_count, switch_params, port, now_ps);

        if (!change_port(run, port, &wanted))
            return false;
    }
    run->next_fault = faults_next_change(params->faults, params->fault_count, now_ps, &next_ps)
                          ? run->start + next_ps
                          : MOMENT_NEVER;
    return true;
}
