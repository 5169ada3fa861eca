/* The findings of what was stopped or lost: deadlocks, unfinished jobs, drops and storms. */
#include "tools/sim/fabric/page/tale.h"

#define STEPS_TO_TELL 12
#define JOBS_TO_TELL 5
#define SWITCHES_TO_TELL 3

static void tell_deadlock(const struct tale *tale)
{
    const struct network_outcome *outcome = &tale->simulation->outcome;
    bool is_final = tale->simulation->ending == ENDING_DEADLOCK;

    if (!outcome->cycle_length)
        return;

    FILE *out = page_begin_finding(tale->page, is_final ? GRAVITY_ERROR : GRAVITY_WARNING,
                                   WORDS("%s were in a deadlock at %s",
                                         THINGS(outcome->cycle_length, "queue"),
                                         TIME(ps_to_ns(outcome->deadlock_ps))));

    html(out, "<p>Each waited for the next, and the last for the first.%s</p>\n<ul>",
         is_final ? "" : " The run went on.");
    for (uint32_t index = 0; index < outcome->cycle_length && index < STEPS_TO_TELL; index++) {
        const struct deadlock_step *step = &outcome->cycle[index];

        html(out, "<li><b>%s</b>, with %s in %s %u.</li>\n", tale_link_name(tale, step->end).text,
             SIZE(step->queued_bytes), tale->is_infiniband ? "lane" : "queue", step->queue);
    }
    if (outcome->cycle_length > STEPS_TO_TELL)
        html(out, "<li>%s more.</li>", COUNT(outcome->cycle_length - STEPS_TO_TELL));
    html(out, "</ul>\n");
    page_end_finding(tale->page,
                     tale->is_infiniband
                         ? "Use routes that form no ring"
                         : "Use routes that form no ring, or congestion control that keeps the "
                           "queues short of a pause",
                     "topology");
}

static void tell_unfinished(const struct tale *tale)
{
    const struct simulation *simulation = tale->simulation;
    const struct fabric_spec *spec = simulation->spec;
    struct error reason;
    uint32_t count = 0;

    if (simulation_check_finished(simulation, &reason))
        return;
    for (uint32_t job = 0; job < spec->job_count; job++)
        count += !simulation->job_results[job].outcome->completed;

    FILE *out = page_begin_finding(tale->page, GRAVITY_ERROR,
                                   WORDS("%s did not finish", THINGS(count, "job")));

    html(out, "<pre>%s</pre>\n<ul>", reason.message);
    for (uint32_t job = 0, told = 0; job < spec->job_count && told < JOBS_TO_TELL; job++) {
        const struct job_result *result = &simulation->job_results[job];

        if (result->outcome->completed)
            continue;
        html(out, "<li><b>%s</b> delivered %s, and finished %s of %s.</li>\n", spec->jobs[job].name,
             SIZE(result->bytes), COUNT(result->finished_flow_count),
             THINGS(result->flow_count, "flow"));
        told++;
    }
    html(out, "</ul>\n");
    page_end_finding(tale->page, NULL, "jobs");
}

/* In a fabric, only an event takes a link down. */
static const char *advice_for(enum drop_reason reason)
{
    if (reason == DROP_L3_EGRESS_LINK_DOWN)
        return "Shorten convergence: until then, far switches still send toward a dead link";
    return reason == DROP_PORT_DOWN ? NULL : drop_reason_info(reason)->advice;
}

static void tell_drop(const struct tale *tale, enum drop_reason reason)
{
    const struct simulation *simulation = tale->simulation;
    const struct drop_reason_info *info = drop_reason_info(reason);
    uint32_t host_count = tale->topology->host_count;
    uint64_t count = simulation->outcome.drops[reason], in_switches = 0, told = 0;
    struct ranking worst = {.most = SWITCHES_TO_TELL};

    for (uint32_t node = host_count; node < tale->topology->node_count; node++) {
        const uint64_t *drops = simulation->switches[node - host_count].drops;

        in_switches += drops ? drops[reason] : 0;
        ranking_offer(&worst, node, drops ? (double)drops[reason] : 0);
    }

    FILE *out = page_begin_finding(tale->page, GRAVITY_WARNING,
                                   WORDS("%s %s dropped as %s", THINGS(count, "packet"),
                                         count == 1 ? "was" : "were", info->name));

    html(out, "<p>%s. That was %s of the traffic.</p>\n<ul>", info->description,
         SHARE(count, simulation->outcome.sent_packets));
    FOR_EACH_RANKED (place, &worst) {
        html(out, "<li>%s by <b>%s</b>.</li>\n", COUNT((uint64_t)place->score),
             tale_node_name(tale, place->subject).text);
        told += (uint64_t)place->score;
    }
    if (in_switches > told)
        html(out, "<li>%s by other switches.</li>\n", COUNT(in_switches - told));
    if (count > in_switches)
        html(out, "<li>%s on links or by hosts.</li>\n", COUNT(count - in_switches));
    html(out, "</ul>\n");
    page_end_finding(tale->page, advice_for(reason), "topology");
}

static void tell_storms(const struct tale *tale)
{
    uint32_t host_count = tale->topology->host_count;
    struct ranking worst = {.most = 1};
    uint64_t count = 0;

    for (uint32_t node = host_count; node < tale->topology->node_count; node++) {
        uint64_t storms = tale->simulation->switches[node - host_count].watchdog_storms;

        count += storms;
        ranking_offer(&worst, node, (double)storms);
    }
    if (!count)
        return;
    html(page_begin_finding(tale->page, GRAVITY_WARNING,
                            WORDS("The PFC watchdog fired %s", THINGS(count, "time"))),
         "<p>Most often in <b>%s</b>.</p>\n", tale_node_name(tale, worst.of[0].subject).text);
    page_end_finding(tale->page, NULL, "links");
}

void tell_endings(const struct tale *tale)
{
    tell_deadlock(tale);
    tell_unfinished(tale);
    for (enum drop_reason reason = DROP_NONE + 1; reason < DROP_REASON_COUNT; reason++)
        if (tale->simulation->outcome.drops[reason])
            tell_drop(tale, reason);
    tell_storms(tale);
}
