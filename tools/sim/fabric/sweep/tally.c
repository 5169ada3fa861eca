/* Takes the runs' records in order, and keeps only their numbers. */
#include <math.h>
#include <stdlib.h>

#include "control/view/build.h"
#include "tools/sim/fabric/sweep/sweep.h"

/* Without the noise in the last bits that sums and units leave. */
static json_t *number_json(double value)
{
    char text[32];

    snprintf(text, sizeof(text), "%.13g", value);
    return isfinite(value) ? json_real(strtod(text, NULL) + 0.0) : json_null();
}

static bool add_up(json_t *numbers)
{
    double least = NAN, most = NAN, sum = 0;
    size_t count = 0, index;
    const json_t *value;

    json_array_foreach (json_object_get(numbers, "values"), index, value) {
        if (!json_is_number(value))
            continue;
        least = fmin(least, json_number_value(value));
        most = fmax(most, json_number_value(value));
        sum += json_number_value(value);
        count++;
    }
    return json_object_update_new(
               numbers, BUILD_OBJECT(NUMBER("count", count),
                                     VALUE("mean", number_json(count ? sum / (double)count : NAN)),
                                     VALUE("min", number_json(least)),
                                     VALUE("max", number_json(most)))) == 0;
}

/* With no report, the seed has no value. */
static bool tally_add(struct tally *tally, json_t *report, uint32_t seed_count, struct error *error)
{
    json_t *values = json_object_get(tally->numbers, "values");
    double value = NAN;

    if (report && !measure_take(tally->measure, report, &value, error))
        return false;
    return (json_array_append_new(values, number_json(value)) == 0 &&
            (json_array_size(values) < seed_count || add_up(tally->numbers))) ||
           FAIL_NO_MEMORY(error);
}

static json_t *report_of(const json_t *record)
{
    json_t *report = json_object_get(record, "report");

    return json_is_object(report) ? report : NULL;
}

static const char *end_of(const json_t *record)
{
    return text_at(report_of(record), "end") ?: END_ERROR;
}

static bool has_finished(const json_t *record)
{
    return strcmp(end_of(record), ending_name(ENDING_FINISHED)) == 0;
}

static bool is_of_use(const json_t *record, bool judges_ending)
{
    return report_of(record) && (has_finished(record) || judges_ending);
}

static bool take_results(struct sweep *sweep, struct tally_list *list, struct error *error)
{
    const struct sweep_plan *plan = &sweep->plan;
    json_t *reports = json_object();

    for (uint32_t variant = 0; variant < plan->variant_count; variant++)
        reports = build_set(
            reports, plan_variant_name(plan, variant) ?: "",
            json_incref(report_of(json_array_get(sweep->waiting, variant)) ?: json_null()));

    bool taken = reports || FAIL_NO_MEMORY(error);

    for (struct tally *tally = list->items; taken && tally < list->items + list->count; tally++) {
        json_t *root = plan_variant_name(plan, 0) ? reports : json_object_get(reports, "");

        for (uint32_t variant = 0; variant < plan->variant_count; variant++)
            if (tally->uses[variant] && !is_of_use(json_array_get(sweep->waiting, variant),
                                                   tally->uses[variant] & USE_ENDING))
                root = NULL;
        taken = tally_add(tally, root, plan->seed_count, error);
    }
    json_decref(reports);
    json_array_clear(sweep->waiting);
    return taken;
}

static bool is_ending_asked_for(const struct tally_list *results, uint32_t variant)
{
    for (size_t index = 0; index < results->count; index++)
        if (results->items[index].uses[variant] & USE_ENDING)
            return true;
    return false;
}

bool sweep_take(struct sweep *sweep, json_t *record, struct error *error)
{
    uint32_t run = sweep->taken_count++;
    struct run_place place = plan_place(&sweep->plan, run);
    struct tally_list *columns = &sweep->columns[place.row];
    struct tally_list *results = &sweep->results[place.point];
    json_t *row = json_array_get(json_object_get(sweep->summary, "rows"), place.row);
    uint64_t seed = sweep->runs[run].seed;

    if (json_array_append_new(sweep->waiting, record) != 0 ||
        json_array_append_new(json_object_get(row, "runs"),
                              BUILD_OBJECT(NUMBER("run", run + 1), NUMBER("seed", seed),
                                           TEXT("end", end_of(record)),
                                           TEXT("reason", text_at(record, "reason")))) != 0)
        return FAIL_NO_MEMORY(error);
    if (!report_of(record))
        sweep->error_count++;
    else if (!has_finished(record) && !is_ending_asked_for(results, place.variant))
        sweep->unfinished_count++;
    for (struct tally *tally = columns->items; tally < columns->items + columns->count; tally++)
        if (!tally_add(tally,
                       is_of_use(record, measure_judges_ending(tally->measure)) ? report_of(record)
                                                                                : NULL,
                       sweep->plan.seed_count, error))
            return false;
    if (sweep->comparison &&
        !comparison_add(sweep->comparison, text_at(row, "label"), seed, report_of(record), error))
        return false;
    return place.variant + 1 < sweep->plan.variant_count || take_results(sweep, results, error);
}

bool sweep_judge(const struct sweep *sweeps, size_t count, struct error *error)
{
    uint32_t run_count = 0, unfinished_count = 0, error_count = 0;

    for (size_t index = 0; index < count; index++) {
        run_count += sweeps[index].plan.run_count;
        unfinished_count += sweeps[index].unfinished_count;
        error_count += sweeps[index].error_count;
    }
    if (error_count)
        return FAIL(error, STATUS_SYSTEM, "%u of %u runs ended in an error, and gave no report",
                    error_count, run_count);
    return !unfinished_count || FAIL(error, STATUS_EXPECTATION_FAILED,
                                     "%u of %u runs did not finish", unfinished_count, run_count);
}
