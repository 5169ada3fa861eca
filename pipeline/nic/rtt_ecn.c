/*
 * Our reading of what is published of Spectrum-X. A window, paced over the round trip, holds the
 * queueing on a path near a target. Delay says how far to cut, and a mark says whether to: without
 * one, adaptive routing still has somewhere to go. A switch's report cuts before the probe is back,
 * and tells how much of the delay is in the path's worst queue.
 */
#include <math.h>

#include "pipeline/nic/congestion.h"

#define PROBES_PER_WINDOW 4
#define MAX_PROBE_PACKETS 16
#define PACING_GAIN 1.25
#define WINDOW_TARGETS 2.0   /* the largest window fills the line over so many targets' wait */
#define UNMARKED_TARGETS 3.0 /* a wait of so many cuts the window even with no mark */
#define MARK_ROUND_TRIPS 2.0 /* for which a mark counts */
#define LEAST_WINDOW_PACKETS (1.0 / 64)
#define LEAST_TARGET_PACKETS 2.0
#define LEAST_LOAD_PERMILLE 250
#define DECREASE_GAIN 0.8
#define SPARE_GAIN 0.5
#define SUDDEN_TARGETS 2.0 /* a report of a shorter wait is only a mark, */
#define SUDDEN_GROWTH 1.25 /* as is one that adds less than this to the round trip */
#define SMOOTHING 0.25
/* Times the last round trip. Paced by a queue that is gone, a link would idle. */
#define STALEST_RTT 1.5

/* The reports on one probe, which left after the last such had come back. */
struct survey {
    double longest_ps;
    double total_ps;       /* 0 until a report has chosen the probe */
    uint32_t offset_bytes; /* of that probe; until then, what it must come after */
};

struct rtt_ecn {
    double window_bytes;
    double rtt_ps; /* smoothed */
    double base_rtt_ps;
    double worst_share; /* of a wait, what is spent in the longest queue */
    struct survey survey;
    uint64_t marked_ps; /* or 0 */
    uint32_t covered_bytes;
};

static double line_bytes_in(const struct path_facts *path, double time_ps)
{
    return (double)path->line_bps / 8 * time_ps / (double)PS_PER_S;
}

/* On a slow link, any packet that waited for another would be past the target. */
static double target_ps(const struct path_facts *path)
{
    double packet_ps = path->packet_bytes * 8.0 * (double)PS_PER_S / (double)path->line_bps;

    return fmax((double)path->params->rtt_ecn.target_ps, LEAST_TARGET_PACKETS * packet_ps);
}

/* On a slow link the least is set by packets, which have to overlap to keep it busy. */
static double largest_window_bytes(const struct rtt_ecn *control, const struct path_facts *path)
{
    return line_bytes_in(path, control->base_rtt_ps + WINDOW_TARGETS * target_ps(path)) +
           2.0 * path->packet_bytes;
}

static double probe_bytes(const struct rtt_ecn *control, const struct path_facts *path)
{
    return fmin(control->window_bytes / PROBES_PER_WINDOW,
                MAX_PROBE_PACKETS * (double)path->packet_bytes);
}

static void allow(struct rtt_ecn *control, const struct path_facts *path,
                  struct allowance *allowance)
{
    double packet_bytes = path->packet_bytes;

    control->window_bytes =
        fmax(fmin(control->window_bytes, fmin(largest_window_bytes(control, path), INT32_MAX)),
             LEAST_WINDOW_PACKETS * packet_bytes);

    double rate_bps = PACING_GAIN * control->window_bytes * 8 * (double)PS_PER_S / control->rtt_ps;

    allowance->rate_bps = (uint64_t)fmax(fmin(rate_bps, (double)path->line_bps), 1);
    allowance->window_bytes = (uint32_t)control->window_bytes;
    allowance->probe_bytes = (uint32_t)fmax(probe_bytes(control, path), 1);
}

static void start(void *state, const struct path_facts *path, uint64_t now_ps,
                  struct allowance *allowance)
{
    struct rtt_ecn *control = state;

    (void)now_ps;
    control->worst_share = 1;
    control->rtt_ps = control->base_rtt_ps = (double)path->base_rtt_ps;
    control->window_bytes = PACING_GAIN * line_bytes_in(path, control->rtt_ps) + path->packet_bytes;
    allow(control, path, allowance);
}

static void survey_note_report(struct survey *survey, uint32_t offset_bytes, double wait_ps)
{
    if (survey->total_ps == 0 && (int32_t)(offset_bytes - survey->offset_bytes) > 0)
        survey->offset_bytes = offset_bytes;
    else if (survey->total_ps == 0 || offset_bytes != survey->offset_bytes)
        return;
    survey->longest_ps = fmax(survey->longest_ps, wait_ps);
    survey->total_ps += wait_ps;
}

/* Judged by the sum of its waits, a flow would starve beside those that share only one with it. */
static void find_worst_share(struct rtt_ecn *control, const struct path_facts *path,
                             uint32_t offset_bytes)
{
    struct survey *survey = &control->survey;
    int32_t past_bytes = (int32_t)(offset_bytes - survey->offset_bytes);

    if (survey->total_ps > 0 && past_bytes >= 0) {
        control->worst_share = survey->longest_ps / survey->total_ps;
        *survey = (struct survey){.offset_bytes = path->sent_bytes};
    } else if (past_bytes > 0) {
        control->worst_share = 1;
        survey->offset_bytes = offset_bytes;
    }
}

/* The share of all windows that would have to go, to bring one queue's wait back to its target. */
static double excess(const struct path_facts *path, double wait_ps, double rtt_ps)
{
    return fmin(fmax((wait_ps - target_ps(path)) / rtt_ps, 0),
                path->params->rtt_ecn.max_decrease_ppm / 1e6);
}

/* The root lets a small window gain on a large one. A crowd, whose wait is long, adds less. */
static double fair_increase_bytes(const struct rtt_ecn *control, const struct path_facts *path)
{
    return path->params->rtt_ecn.increase_ppm / 1e6 *
           sqrt(control->window_bytes * largest_window_bytes(control, path)) *
           fmin((control->base_rtt_ps + target_ps(path)) / control->rtt_ps, 1);
}

/* Each reply makes its part of a round trip's change, so that senders in one queue change alike. */
static void hear_reply(struct rtt_ecn *control, const struct path_facts *path, uint64_t now_ps,
                       const struct congestion_signal *reply)
{
    double rtt_ps = fmax((double)reply->age_ps, 1);
    double wait_ps = fmax(rtt_ps - control->base_rtt_ps, 0);
    int32_t newly_bytes = (int32_t)(reply->offset_bytes - control->covered_bytes);

    control->rtt_ps =
        fmin(control->rtt_ps + SMOOTHING * (rtt_ps - control->rtt_ps), STALEST_RTT * rtt_ps);
    if (reply->was_marked)
        control->marked_ps = now_ps;
    if (newly_bytes <= 0)
        return;
    control->covered_bytes = reply->offset_bytes;
    find_worst_share(control, path, reply->offset_bytes);

    double worst_ps = control->worst_share * wait_ps;
    bool is_marked = control->marked_ps &&
                     (double)(now_ps - control->marked_ps) < MARK_ROUND_TRIPS * control->rtt_ps;
    double spare = is_marked ? 0 : fmax(1 - wait_ps / target_ps(path), 0);
    double change = spare * spare * SPARE_GAIN;

    if (is_marked || worst_ps > UNMARKED_TARGETS * target_ps(path))
        change = -DECREASE_GAIN * excess(path, worst_ps, control->base_rtt_ps + wait_ps);
    control->window_bytes += fmin(newly_bytes / control->window_bytes, 1) *
                             (fair_increase_bytes(control, path) + change * control->window_bytes);
}

/*
 * A port that is paused for part of the time drains only as fast as it is busy. A report cuts only
 * its own probe's part of the window, since the rest may have been sprayed past that queue.
 */
static void hear_report(struct rtt_ecn *control, const struct path_facts *path, uint64_t now_ps,
                        const struct congestion_signal *report)
{
    double load = fmin(fmax(report->load_permille, LEAST_LOAD_PERMILLE), 1000) / 1000;
    double drain_bps = fmax((double)report->speed_bps * load, 1);
    double wait_ps = report->queue_bytes * 8.0 * (double)PS_PER_S / drain_bps;

    control->marked_ps = now_ps;
    survey_note_report(&control->survey, report->offset_bytes, wait_ps);
    if (wait_ps < SUDDEN_TARGETS * target_ps(path) ||
        control->base_rtt_ps + wait_ps < SUDDEN_GROWTH * control->rtt_ps)
        return;
    control->window_bytes -=
        fmin(fmax(probe_bytes(control, path), path->packet_bytes), control->window_bytes) *
        excess(path, wait_ps, control->base_rtt_ps + wait_ps);
}

static void hear(void *state, const struct path_facts *path, uint64_t now_ps,
                 const struct congestion_signal *signal, struct allowance *allowance)
{
    struct rtt_ecn *control = state;

    if (signal->kind == SIGNAL_REPLY)
        hear_reply(control, path, now_ps, signal);
    else if (signal->kind == SIGNAL_REPORT)
        hear_report(control, path, now_ps, signal);
    else
        control->marked_ps = now_ps;
    allow(control, path, allowance);
}

static bool wants_reports(const struct nic_params *params)
{
    return params->rtt_ecn.uses_reports;
}

const struct controller rtt_ecn_controller = {
    .state_bytes = sizeof(struct rtt_ecn),
    .is_per_destination = true,
    .wants_reports = wants_reports,
    .start = start,
    .hear = hear,
};
