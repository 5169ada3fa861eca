/* Flows that arrive at random, each between two hosts drawn anew and on a connection of its own. */
#include <math.h>
#include <stdlib.h>

#include "tools/sim/fabric/jobs/job.h"

#define MAX_GAP_PS 0x1p61 /* beyond any time limit, and short of where times wrap */

/* From 0 up to, and without, 1. */
static double draw_share(struct random *random)
{
    return (double)(random_next(random) >> 11) * 0x1p-53;
}

static double host_speed_bps(const struct topology *topology, uint32_t host)
{
    const struct node *node = &topology->nodes[host];
    double speed_bps = 0;

    for (unsigned port = 0; port < node->port_count; port++)
        speed_bps += (double)topology->ends[node->first_end + port].built_speed_bps;
    return speed_bps;
}

/* The first point's share is of flows of just its size. */
double poisson_mean_bytes(const struct job_spec *spec)
{
    const struct size_point *points = spec->points;

    if (!spec->point_count)
        return (double)spec->size_bytes;

    double sum = (double)points[0].bytes * points[0].share_ppm;

    for (uint32_t index = 1; index < spec->point_count; index++)
        sum += ((double)points[index - 1].bytes + (double)points[index].bytes) / 2 *
               (points[index].share_ppm - points[index - 1].share_ppm);
    return fmax(1, sum / PPM_CERTAIN);
}

double poisson_flows_per_ps(const struct job_spec *spec, const struct topology *topology)
{
    double speed_bps = 0;

    for (uint32_t rank = 0; rank < job_host_count(spec, topology); rank++)
        speed_bps += host_speed_bps(topology, spec->hosts ? spec->hosts[rank] : rank);
    return speed_bps * spec->load_ppm / PPM_CERTAIN / 8 / poisson_mean_bytes(spec) / PS_PER_S;
}

static bool prepare(struct job *job, const struct topology *topology, struct error *error)
{
    double sum_bps = 0;

    job->speed_below_bps = calloc(job->rank_count, sizeof(*job->speed_below_bps));
    if (!job->speed_below_bps)
        return FAIL_NO_MEMORY(error);
    for (uint32_t rank = 0; rank < job->rank_count; rank++) {
        sum_bps += host_speed_bps(topology, job_host(job, rank));
        job->speed_below_bps[rank] = sum_bps;
    }
    job->mean_gap_ps = 1 / poisson_flows_per_ps(job->spec, topology);
    return true;
}

static uint64_t draw_size(struct job *job)
{
    const struct size_point *points = job->spec->points;

    if (!job->spec->point_count)
        return job->spec->size_bytes;

    double share_ppm = draw_share(&job->random) * PPM_CERTAIN;
    uint32_t above = 0;

    while (above + 1 < job->spec->point_count && points[above].share_ppm <= share_ppm)
        above++;

    double bytes = (double)points[above].bytes;

    if (above)
        bytes -= (double)(points[above].bytes - points[above - 1].bytes) *
                 (points[above].share_ppm - share_ppm) /
                 (points[above].share_ppm - points[above - 1].share_ppm);
    return (uint64_t)fmax(1, round(bytes));
}

/* In proportion to the speed of its links. */
static uint32_t draw_sender(struct job *job)
{
    uint32_t low = 0;
    uint32_t high = job->rank_count - 1;
    double drawn_bps = draw_share(&job->random) * job->speed_below_bps[high];

    while (low < high) {
        uint32_t middle = low + (high - low) / 2;

        if (job->speed_below_bps[middle] <= drawn_bps)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool await_arrival(struct job *job, struct error *error)
{
    job->next_arrival_ps += fmin(MAX_GAP_PS, -log1p(-draw_share(&job->random)) * job->mean_gap_ps);
    job->has_arrivals_left =
        !job->spec->repeat || job->next_arrival_ps < (double)job->spec->duration_ps;
    return !job->has_arrivals_left ||
           network_set_alarm(job->network, job->round_start_ps + (uint64_t)job->next_arrival_ps,
                             job, error);
}

static bool begin(struct job *job, uint64_t now_ps, struct error *error)
{
    (void)now_ps;
    job->next_arrival_ps = 0;
    return await_arrival(job, error);
}

static bool arrive(struct job *job, uint64_t now_ps, struct error *error)
{
    uint32_t count = job->rank_count;
    uint32_t from = draw_sender(job);
    uint32_t to = (from + 1 + random_below(&job->random, count - 1)) % count;
    const struct message message = {draw_size(job), .flow = job->outcome.flow_count};

    return flow_add(job, job_host(job, from), job_host(job, to), error) &&
           flow_send(job, message, now_ps, error) && await_arrival(job, error);
}

static bool delivered(struct job *job, const struct message *message, uint64_t now_ps,
                      struct error *error)
{
    (void)error;
    flow_close(job, &job->outcome.flows[message->flow], FLOW_FINISHED, now_ps);
    return true;
}

const struct exchange poisson_exchange = {
    .prepare = prepare, .begin = begin, .arrive = arrive, .delivered = delivered};
