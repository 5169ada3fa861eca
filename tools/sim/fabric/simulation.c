#include "tools/sim/fabric/simulation.h"

#include <stdlib.h>

#include "control/config/values_fabric.h"
#include "control/view/units.h"
#include "tools/sim/fabric/results.h"

const char *ending_name(enum ending ending)
{
    static const char *const names[] = {
        [ENDING_FINISHED] = "finished",
        [ENDING_FAILED] = "failed",
        [ENDING_DEADLOCK] = "deadlock",
        [ENDING_TIME_LIMIT] = "time_limit",
    };

    return names[ending];
}

const char *pattern_name(enum pattern pattern)
{
    const struct choice *choice = pattern_choices;

    while (choice->value != pattern)
        choice++;
    return choice->word;
}

static bool allocate_results(struct simulation *simulation, struct error *error)
{
    const struct topology *topology = simulation->topology;
    const struct fabric_spec *spec = simulation->spec;

    simulation->job_results = calloc(spec->job_count, sizeof(*simulation->job_results));
    simulation->switches =
        calloc(topology->node_count - topology->host_count + 1, sizeof(*simulation->switches));
    simulation->ends = calloc(topology->end_count, sizeof(*simulation->ends));
    if (!simulation->job_results || !simulation->switches || !simulation->ends)
        return FAIL_NO_MEMORY(error);
    for (uint32_t job = 0; job < spec->job_count; job++)
        simulation->job_results[job] = (struct job_result){
            .outcome = jobs_outcome(simulation->jobs, job),
            .traffic = network_traffic(simulation->network, job),
            .host_count = job_host_count(&spec->jobs[job], topology),
        };
    return true;
}

static bool lay_out(struct simulation *simulation, const struct fabric_spec *spec, bool has_jobs,
                    const struct warning_sink *warnings, struct error *error)
{
    struct topology *topology = topology_build(spec, error);

    *simulation = (struct simulation){.spec = spec, .topology = topology};
    if (!topology || (has_jobs && !jobs_check(spec, topology, &simulation->job_bytes, error)))
        return false;
    simulation->routing = routing_create(spec, topology, warnings, error);
    return simulation->routing != NULL;
}

bool simulation_lay_out(struct simulation *simulation, const struct fabric_spec *spec,
                        const struct warning_sink *warnings, struct error *error)
{
    return lay_out(simulation, spec, spec->job_count, warnings, error);
}

static void forget_run(struct simulation *simulation)
{
    const struct topology *topology = simulation->topology;

    for (uint32_t index = 0;
         simulation->switches && index < topology->node_count - topology->host_count; index++)
        free(simulation->switches[index].drops);
    free(simulation->switches);
    free(simulation->job_results);
    free(simulation->ends);
    jobs_free(simulation->jobs);
    network_free(simulation->network);
    *simulation = (struct simulation){.spec = simulation->spec,
                                      .topology = simulation->topology,
                                      .routing = simulation->routing,
                                      .job_bytes = simulation->job_bytes};
}

bool simulation_prepare_run(struct simulation *simulation, struct error *error)
{
    struct topology *topology = simulation->topology;
    uint64_t extra_bytes = simulation->job_bytes + topology->end_count * sizeof(struct end_result);

    forget_run(simulation);
    simulation->network =
        network_create(simulation->spec, topology, simulation->routing, extra_bytes, error);
    if (!simulation->network)
        return false;
    simulation->jobs = jobs_create(simulation->spec, topology, simulation->network, error);
    return simulation->jobs && allocate_results(simulation, error);
}

bool simulation_open(struct simulation *simulation, const struct fabric_spec *spec,
                     const struct warning_sink *warnings, struct error *error)
{
    *simulation = (struct simulation){0};
    if (spec->external_manager)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s has manager = external, so nothing would bring its subnet up in this run. "
                    "Hold it open with `swctl fabric serve`, run `swctl ib exec -- opensm -o`, and "
                    "read `swctl fabric report`; or add --set 'fabric manager=builtin'",
                    spec->path);
    return lay_out(simulation, spec, true, warnings, error) &&
           simulation_prepare_run(simulation, error);
}

static enum ending ending_of(const struct simulation *simulation)
{
    if (simulation->outcome.end == RUN_DEADLOCKED)
        return ENDING_DEADLOCK;
    if (simulation->outcome.end == RUN_OUT_OF_TIME)
        return ENDING_TIME_LIMIT;
    for (uint32_t job = 0; job < simulation->spec->job_count; job++)
        if (!simulation->job_results[job].outcome->completed)
            return ENDING_FAILED;
    return ENDING_FINISHED;
}

bool simulation_run(struct simulation *simulation, struct error *error)
{
    if (!jobs_run(simulation->jobs, &simulation->outcome, error))
        return false;
    simulation->has_run = true;
    simulation->ending = ending_of(simulation);
    return results_collect(simulation, error);
}

static void append_failure(const struct simulation *simulation, uint32_t job, struct error *error)
{
    const struct job_outcome *outcome = simulation->job_results[job].outcome;
    const struct job_flow *flow = &outcome->flows[outcome->first_failed_flow];
    const struct nic_params *nic = &simulation->spec->nic;
    char texts[2][UNIT_TEXT_BYTES];

    error_append(error,
                 "the flow from host %u to host %u failed at %s, after %u retries with no answer "
                 "in %s",
                 flow->source, flow->destination,
                 units_time(outcome->first_failure_ps / PS_PER_NS, texts[0]), nic->retries,
                 units_time(nic->ack_timeout_ps / PS_PER_NS, texts[1]));
    if (outcome->failed_flow_count > 1)
        error_append(error, ", and so did %u more", outcome->failed_flow_count - 1);
}

/* One with a failed flow tells most, and a background job that was merely cut short, least. */
static unsigned blame(const struct simulation *simulation, uint32_t job)
{
    const struct job_outcome *outcome = simulation->job_results[job].outcome;

    return !outcome->completed + (!outcome->completed && simulation->spec->jobs[job].repeat) +
           2 * job_has_failed(outcome);
}

bool simulation_check_finished(const struct simulation *simulation, struct error *error)
{
    const struct fabric_spec *spec = simulation->spec;
    char text[UNIT_TEXT_BYTES];
    uint32_t unfinished = 0;
    uint32_t worst = 0;

    if (simulation->ending == ENDING_FINISHED)
        return true;
    for (uint32_t job = 0; job < spec->job_count; job++) {
        unfinished += !simulation->job_results[job].outcome->completed;
        if (blame(simulation, job) > blame(simulation, worst))
            worst = job;
    }
    error_format(error, STATUS_EXPECTATION_FAILED, "job %s ", spec->jobs[worst].name);
    if (unfinished > 1)
        error_append(error, "and %u more ", unfinished - 1);
    error_append(error, "did not finish: ");
    if (simulation->ending == ENDING_DEADLOCK)
        error_append(error, "%u queues were in a %s at %s", simulation->outcome.cycle_length,
                     spec->mode == MODE_INFINIBAND ? "credit loop" : "PFC deadlock",
                     units_time(simulation->outcome.deadlock_ps / PS_PER_NS, text));
    else if (simulation->ending == ENDING_TIME_LIMIT)
        error_append(error, "the run came to its time_limit of %s",
                     duration_format(spec->time_limit_ps, text));
    else if (simulation->job_results[worst].outcome->failed_flow_count)
        append_failure(simulation, worst, error);
    else if (job_has_failed(simulation->job_results[worst].outcome))
        error_append(error, "%s", simulation->job_results[worst].outcome->reduction->failure);
    else
        error_append(error, "after %s, nothing more would have happened",
                     units_time(simulation->outcome.end_ps / PS_PER_NS, text));
    return false;
}

void simulation_close(struct simulation *simulation)
{
    forget_run(simulation);
    routing_free(simulation->routing);
    if (simulation->topology)
        topology_free(simulation->topology);
    *simulation = (struct simulation){0};
}
