/* How long the jobs and their flows took. */
#include <math.h>
#include <stdlib.h>

#include "tools/sim/fabric/page/tale.h"

#define JOBS_TO_LIST 32
#define NS_IN_US 1e3

static void write_job(const struct tale *tale, FILE *out, uint32_t job)
{
    const struct job_spec *spec = &tale->simulation->spec->jobs[job];
    const struct job_result *result = &tale->simulation->job_results[job];
    const struct job_outcome *outcome = result->outcome;
    const struct histogram *latency_ps = &result->traffic->latency_ps;

    html(out,
         "<tr><td class=\"text\">%s</td><td class=\"text\">%s</td><td>%s</td><td>%s</td>"
         "<td class=\"%s\">%s</td><td>%s</td><td>%s</td><td>%s</td></tr>\n",
         spec->name, pattern_name(spec->pattern), COUNT(result->flow_count), SIZE(result->bytes),
         outcome->completed ? "" : "error",
         !outcome->completed ? "did not finish"
         : spec->repeat      ? TIME(ps_to_ns(outcome->end_ps - spec->start_ps))
                             : "background",
         result->flow_gbps.count ? RATE(result->flow_gbps.min * 1e9) : "",
         result->bus_gbytes_per_s > 0 ? WORDS("%.1f GB/s", result->bus_gbytes_per_s) : "",
         histogram_count(latency_ps) ? TIME(ps_to_ns(histogram_quantile(latency_ps, 990000))) : "");
}

static void list_jobs(const struct tale *tale, FILE *out)
{
    uint32_t count = tale->simulation->spec->job_count;

    html(out, "<div class=\"wide\"><table><tr><th class=\"text\">Job</th><th class=\"text\">Pattern"
              "</th><th>Flows</th><th>Delivered</th><th>Completion</th><th>Slowest flow</th>"
              "<th>Bus bandwidth</th><th>p99 latency</th></tr>\n");
    for (uint32_t job = 0; job < count && job < JOBS_TO_LIST; job++)
        write_job(tale, out, job);
    html(out, "</table></div>\n");
    if (count > HUE_COUNT)
        html(out, "<p class=\"hint\">The plots have the first %d of the %s%s.</p>\n", HUE_COUNT,
             THINGS(count, "job"),
             count > JOBS_TO_LIST ? WORDS(", and the table the first %d", JOBS_TO_LIST) : "");
}

/* Leaves the curve empty if no flow finished. Its top is the share of the flows that did. */
static bool curve_of_flows(struct curve *curve, const struct job_result *result)
{
    const struct job_outcome *outcome = result->outcome;
    double *times_ns = calloc((size_t)result->finished_flow_count + 1, sizeof(*times_ns));
    size_t count = 0;

    if (!times_ns)
        return false;
    for (uint32_t index = 0; index < outcome->flow_count; index++)
        if (outcome->flows[index].state == FLOW_FINISHED)
            times_ns[count++] = ps_to_ns(outcome->flows[index].busy_ps);
    curve->count = 0;
    if (count)
        curve_of_shares(curve, times_ns, count);
    for (size_t index = 0; index < curve->count; index++)
        curve->of[index].y *= (double)count / result->flow_count;
    free(times_ns);
    return true;
}

static bool draw_flows(const struct tale *tale, FILE *out, uint32_t job_count, struct error *error)
{
    struct curve curves[HUE_COUNT];
    struct point corner = {0};
    double least_ns = INFINITY;
    struct plot plot;

    for (uint32_t job = 0; job < job_count; job++) {
        if (!curve_of_flows(&curves[job], &tale->simulation->job_results[job]))
            return FAIL_NO_MEMORY(error);
        corner = curve_corner(&curves[job], corner);
        least_ns = curves[job].count ? fmin(least_ns, curves[job].of[0].x) : least_ns;
    }
    if (corner.x == 0)
        return true;
    plot_begin_curves(
        &plot, out, "Flow completion times", "the share of a job's flows that took no longer",
        scale_for(QUANTITY_NS, least_ns, corner.x), scale_for(QUANTITY_PERCENT, 0, 100));
    for (uint32_t job = 0; job < job_count; job++)
        if (curves[job].count)
            plot_curve(&plot, &curves[job], job, tale->simulation->spec->jobs[job].name);
    plot_end(&plot);
    return true;
}

static void draw_rounds(const struct tale *tale, FILE *out, uint32_t job_count)
{
    struct rows_params params = {.title = "Time of a round or step", .remark = RANGE_REMARK};
    double least_us = INFINITY, most_us = 0;
    struct plot plot;

    for (uint32_t job = 0; job < job_count; job++) {
        const struct spread *us = &tale->simulation->job_results[job].round_us;

        if (us->count > 1) {
            params.count++;
            least_us = fmin(least_us, us->min);
            most_us = fmax(most_us, us->max);
        }
    }
    if (!params.count)
        return;
    params.x = scale_for(QUANTITY_NS, least_us * NS_IN_US, most_us * NS_IN_US);
    plot_begin_rows(&plot, out, &params);
    for (uint32_t job = 0; job < job_count; job++) {
        const struct spread *us = &tale->simulation->job_results[job].round_us;

        if (us->count <= 1)
            continue;
        plot_row(&plot, tale->simulation->spec->jobs[job].name,
                 WORDS("%s × %s", COUNT(us->count), TIME(us->mean * NS_IN_US)));
        plot_range(&plot, job,
                   &(struct range){us->min * NS_IN_US, us->p50 * NS_IN_US, us->p99 * NS_IN_US,
                                   us->max * NS_IN_US});
    }
    plot_end(&plot);
}

bool tell_jobs(const struct tale *tale, struct error *error)
{
    FILE *out = page_begin_section(tale->page, "jobs", "Jobs");
    uint32_t count = RTE_MIN(tale->simulation->spec->job_count, (uint32_t)HUE_COUNT);

    list_jobs(tale, out);
    if (!draw_flows(tale, out, count, error))
        return false;
    draw_rounds(tale, out, count);
    page_end_section(tale->page);
    return true;
}
