#include "tools/sim/fabric/page/digest.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define NS_IN_US 1e3
#define BPS_IN_GBPS 1e9
#define MOST_BELIEVED 1e24 /* a report may have been merged from anywhere */
#define MISHAP_CHARACTERS 60

struct comparison *comparison_create(struct error *error)
{
    struct comparison *comparison = calloc(1, sizeof(*comparison));

    if (!comparison)
        FAIL_NO_MEMORY(error);
    return comparison;
}

void comparison_free(struct comparison *comparison)
{
    for (size_t index = 0; comparison && index < comparison->job_count; index++)
        free(comparison->jobs[index].text);
    for (size_t index = 0; comparison && index < comparison->variant_count; index++)
        free(comparison->variants[index].name);
    free(comparison);
}

static const json_t *member(const json_t *object, const char *key, const char *inner_key)
{
    const json_t *value = json_object_get(object, key);

    return inner_key ? json_object_get(value, inner_key) : value;
}

static double number_of(const json_t *value, double unit)
{
    double number = json_number_value(value) * unit;

    return number >= 1 / MOST_BELIEVED ? fmin(number, MOST_BELIEVED) : 0;
}

static uint64_t count_of(const json_t *object, const char *key, const char *inner_key)
{
    json_int_t count = json_integer_value(member(object, key, inner_key));

    return count > 0 ? (uint64_t)count : 0;
}

static void add_value(struct sample *sample, double value)
{
    if (sample->count < MAX_DOTS)
        sample->dots[sample->count] = value;
    sample->least = sample->count ? fmin(sample->least, value) : value;
    sample->most = fmax(sample->most, value);
    sample->sum += value;
    sample->count++;
}

static double rate_in_list(const void *list, size_t index)
{
    return number_of(json_array_get(list, index), BPS_IN_GBPS);
}

static void digest_job(struct job_digest *digest, const json_t *job, double interval_ns)
{
    static const struct source {
        const char *key;
        const char *inner_key;
        double unit;
    } sources[FIGURE_COUNT] = {
        [FIGURE_COMPLETION_NS] = {"completion_us", NULL, NS_IN_US},
        [FIGURE_SLOWEST_BPS] = {"flow_gbps", "min", BPS_IN_GBPS},
        [FIGURE_FLOW_LEAST_NS] = {"flow_time_us", "min", NS_IN_US},
        [FIGURE_FLOW_MEDIAN_NS] = {"flow_time_us", "p50", NS_IN_US},
        [FIGURE_FLOW_P99_NS] = {"flow_time_us", "p99", NS_IN_US},
        [FIGURE_FLOW_MOST_NS] = {"flow_time_us", "max", NS_IN_US},
        [FIGURE_LATENCY_LEAST_NS] = {"packet_latency_us", "p50", NS_IN_US},
        [FIGURE_LATENCY_MEDIAN_NS] = {"packet_latency_us", "p50", NS_IN_US},
        [FIGURE_LATENCY_P99_NS] = {"packet_latency_us", "p99", NS_IN_US},
        [FIGURE_LATENCY_MOST_NS] = {"packet_latency_us", "max", NS_IN_US},
    };
    const json_t *series = member(job, "series_gbps", NULL);
    const json_t *round = member(member(job, "rounds", NULL), "time_us", "mean");

    for (const struct source *source = sources; source < sources + FIGURE_COUNT; source++) {
        const json_t *value = source->key ? member(job, source->key, source->inner_key) : NULL;

        if (json_is_number(value))
            add_value(&digest->figures[source - sources], number_of(value, source->unit));
    }
    if (count_of(job, "rounds", "count") > 1 && json_is_number(round))
        add_value(&digest->figures[FIGURE_ROUND_NS], number_of(round, NS_IN_US));
    if (!digest->run_count++ && json_array_size(series))
        curve_of_rates(&digest->rates, json_array_size(series), interval_ns, rate_in_list, series);
    digest->unfinished_count += json_is_false(member(job, "completed", NULL));
}

static bool digest_jobs(struct comparison *comparison, struct variant_digest *variant,
                        const json_t *report, struct error *error)
{
    double interval_ns = number_of(member(report, "interval_us", NULL), NS_IN_US);
    const char *name;
    json_t *job;

    json_object_foreach (json_object_get(report, "jobs"), name, job) {
        size_t index = 0;

        while (index < comparison->job_count && strcmp(comparison->jobs[index].text, name) != 0)
            index++;
        if (index == MAX_COMPARED_JOBS) {
            comparison->has_more_jobs = true;
            continue;
        }
        if (index == comparison->job_count) {
            comparison->jobs[comparison->job_count++] =
                (struct job_name){strdup(name), json_is_true(member(job, "background", NULL))};
            if (!comparison->jobs[index].text)
                return FAIL_NO_MEMORY(error);
        }
        digest_job(&variant->jobs[index], job, interval_ns);
    }
    return true;
}

static void digest_switches(struct variant_digest *variant, const json_t *report)
{
    const char *name;
    json_t *result;

    json_object_foreach (json_object_get(report, "switches"), name, result) {
        uint64_t peak_bytes = count_of(result, "peak_queue_bytes", NULL);

        variant->pfc_sent += count_of(result, "pfc_sent", NULL);
        if (peak_bytes > variant->peak_queue_bytes)
            variant->peak_queue_bytes = peak_bytes;
    }
}

static void note_mishap(struct mishaps *mishaps, const char *variant, uint64_t seed,
                        const char *what)
{
    if (mishaps->count < MAX_TOLD_RUNS)
        mishaps->first[mishaps->count] = (struct mishap){
            words_shortened(variant, MISHAP_CHARACTERS), seed, words_of("%s", what)};
    mishaps->count++;
}

static const char *words_of_ending(const char *ending)
{
    if (!ending)
        return "gave no results";
    if (strcmp(ending, "deadlock") == 0)
        return "ended in a deadlock";
    return strcmp(ending, "time_limit") == 0 ? "came to its time limit" : "had a job that failed";
}

bool comparison_add(struct comparison *comparison, const char *variant, uint64_t seed,
                    const json_t *report, struct error *error)
{
    const char *ending = json_string_value(member(report, "end", NULL));
    bool has_finished = ending && strcmp(ending, "finished") == 0;
    uint64_t dropped = count_of(report, "packets", "dropped");
    struct variant_digest *digest = comparison->variants;

    variant = variant[0] ? variant : "as in the file";
    comparison->run_count++;
    if (!has_finished)
        note_mishap(&comparison->unfinished, variant, seed, words_of_ending(ending));
    if (dropped)
        note_mishap(&comparison->lossy, variant, seed,
                    WORDS("dropped %s", THINGS(dropped, "packet")));
    while (digest < comparison->variants + comparison->variant_count &&
           strcmp(digest->name, variant) != 0)
        digest++;
    if (digest == comparison->variants + MAX_COMPARED_VARIANTS) {
        comparison->undrawn_run_count++;
        return true;
    }
    if (!digest->name && !(digest->name = strdup(variant)))
        return FAIL_NO_MEMORY(error);
    comparison->variant_count += !digest->run_count++;
    digest->finished_count += has_finished;
    digest->dropped_packets += dropped;
    digest_switches(digest, report);
    comparison->has_pauses |= digest->pfc_sent != 0;
    return digest_jobs(comparison, digest, report, error);
}
