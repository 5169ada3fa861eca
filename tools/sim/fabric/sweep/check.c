/* Opens each run of a sweep without running it, and lays out the summary. */
#include <malloc.h>
#include <stdlib.h>

#include "control/config/text.h"
#include "control/fabric/study.h"
#include "control/view/build.h"
#include "control/view/view.h"
#include "tools/sim/fabric/results_json.h"
#include "tools/sim/fabric/sweep/columns.h"
#include "tools/sim/fabric/sweep/sweep.h"
#include "tools/sim/printed_warnings.h"
#include "tools/sim/progress.h"

struct checker {
    struct sweep *sweep;
    struct progress progress;
    json_t *warnings; /* as keys, so that each is said once */
    json_t *columns;  /* of all rows, by name */
    json_t *examples; /* of the present point's reports, by variant */
    struct error *error;
};

static void warn_once(void *context, const char *message)
{
    struct checker *checker = context;

    if (json_object_get(checker->warnings, message))
        return;
    /* A failure only repeats the warning. */
    json_object_set_new_nocheck(checker->warnings, message, json_null());
    progress_erase(&checker->progress);
    print_warning(message);
}

static json_t *numbers_json(void)
{
    return BUILD_OBJECT(NUMBER("count", 0), VALUE("mean", json_null()), VALUE("min", json_null()),
                        VALUE("max", json_null()), VALUE("values", json_array()));
}

static bool allocate_tallies(struct tally_list *list, size_t count, struct error *error)
{
    list->items = calloc(count + 1, sizeof(*list->items));
    list->count = list->items ? count : 0;
    return list->items || FAIL_NO_MEMORY(error);
}

static bool bind_column(struct checker *checker, struct tally *tally, json_t *column, json_t *row,
                        const struct report_shape *shape)
{
    const char *name = text_at(column, "name");

    tally->numbers = numbers_json();
    if (json_object_set_new(json_object_get(row, "columns"), name, tally->numbers) != 0 ||
        json_object_set(checker->columns, name, column) != 0)
        return FAIL_NO_MEMORY(checker->error);
    tally->measure = measure_create(text_at(column, "value"), NULL, shape, checker->error);
    if (tally->measure)
        return true;
    error_prepend(checker->error, "--column: ");
    return false;
}

static bool add_row(struct checker *checker, struct run_place place, const struct fabric_spec *spec,
                    const struct report_shape *shape)
{
    struct sweep *sweep = checker->sweep;
    struct tally_list *list = &sweep->columns[place.row];
    json_t *row = BUILD_OBJECT(TEXT("variant", plan_variant_name(&sweep->plan, place.variant)),
                               VALUE("settings", plan_point_json(&sweep->plan, place.point)),
                               VALUE("label", plan_row_label(&sweep->plan, place.row)),
                               VALUE("runs", json_array()), VALUE("columns", json_object()));

    if (json_array_append_new(json_object_get(sweep->summary, "rows"), row) != 0)
        return FAIL_NO_MEMORY(checker->error);

    json_t *columns = columns_choose(spec, &sweep->plan.arguments->columns, checker->error);
    bool added = columns && allocate_tallies(list, json_array_size(columns), checker->error);

    for (size_t index = 0; added && index < list->count; index++)
        added =
            bind_column(checker, &list->items[index], json_array_get(columns, index), row, shape);
    json_decref(columns);
    return added;
}

static bool find_variants(const struct sweep_plan *plan, struct tally *tally, struct error *error)
{
    tally->uses = calloc(plan->variant_count, sizeof(*tally->uses));
    if (!tally->uses)
        return FAIL_NO_MEMORY(error);
    if (!plan_variant_name(plan, 0)) {
        tally->uses[0] = USE_REPORT | (measure_judges_ending(tally->measure) ? USE_ENDING : 0);
        return true;
    }

    json_t *numbers = json_object();

    for (uint32_t variant = 0; variant < plan->variant_count; variant++)
        numbers = build_set(numbers, plan_variant_name(plan, variant), json_integer(variant));

    bool found = numbers ? measure_find_variants(tally->measure, numbers, tally->uses, error)
                         : FAIL_NO_MEMORY(error);

    json_decref(numbers);
    return found;
}

static bool bind_result(struct checker *checker, uint32_t point, struct tally *tally,
                        const json_t *result, const struct report_shape *shape)
{
    const struct sweep *sweep = checker->sweep;
    const char *name = text_at(result, "name");
    const char *unit = text_at(result, "unit");

    if (unit && strcasecmp(unit, "none") == 0)
        unit = NULL;
    tally->numbers = build_merge(
        BUILD_OBJECT(TEXT("name", name), TEXT("title", text_at(result, "title") ?: name),
                     TEXT("unit", unit), TEXT("published", text_at(result, "published")),
                     TEXT("note", text_at(result, "note")),
                     VALUE("settings", plan_point_json(&sweep->plan, point))),
        numbers_json());
    if (json_array_append_new(json_object_get(sweep->summary, "results"), tally->numbers) != 0)
        return FAIL_NO_MEMORY(checker->error);
    tally->measure = measure_create(text_at(result, "value"), unit, shape, checker->error);
    if (tally->measure)
        return find_variants(&sweep->plan, tally, checker->error);
    error_prepend(checker->error, "%s: [result %s]: ", text_at(result, "place"), name);
    return false;
}

/* Results are bound once the shapes of all the point's variants are known. */
static bool add_results(struct checker *checker, struct run_place place, struct report_shape shape)
{
    const struct sweep_plan *plan = &checker->sweep->plan;
    const char *variant = plan_variant_name(plan, place.variant);
    const json_t *results = json_object_get(plan->study, "results");
    struct tally_list *list = &checker->sweep->results[place.point];

    if (variant) {
        if (json_object_set(checker->examples, variant, shape.example) != 0)
            return FAIL_NO_MEMORY(checker->error);
        shape.example = checker->examples;
    }
    if (place.variant + 1 < plan->variant_count)
        return true;

    bool added = allocate_tallies(list, json_array_size(results), checker->error);

    for (size_t index = 0; added && index < list->count; index++)
        added = bind_result(checker, place.point, &list->items[index],
                            json_array_get(results, index), &shape);
    return added;
}

static bool check_run(struct checker *checker, uint32_t run)
{
    const struct warning_sink warnings = {warn_once, checker};
    struct sweep *sweep = checker->sweep;
    const struct sweep_plan *plan = &sweep->plan;
    struct error *error = checker->error;
    struct run_place place = plan_place(plan, run);
    bool starts_row = place.seed_index == 0;
    bool builds = starts_row || !plan->arguments->merged_paths.count;
    struct report_shape shape = {0};
    struct opened_run opened;
    bool is_sound =
        (plan_open_run(plan, run, &opened, &warnings, error) &&
         protected_files_add_named(&sweep->inputs, opened.config, error) &&
         (!builds || simulation_open(&opened.simulation, opened.spec, &warnings, error)) &&
         (!starts_row || (results_json_shape(&shape, &opened.simulation, plan->parts, error) &&
                          add_row(checker, place, opened.spec, &shape)))) ||
        plan_blame(plan, run, error);

    if (is_sound)
        sweep->runs[run] =
            (struct checked_run){opened.fingerprint, opened.spec->seed,
                                 builds ? network_needed_bytes(opened.simulation.network) : 0};
    is_sound = is_sound && (!starts_row || add_results(checker, place, shape));
    json_decref(shape.example);
    json_decref(shape.words);
    plan_close_run(&opened);
    return is_sound;
}

static json_t *summary_json(const struct sweep_plan *plan)
{
    const struct word_list *settings = &plan->arguments->settings;
    json_t *changes = json_array();
    json_t *seeds = json_array();
    json_t *axes = json_array();

    for (size_t index = 0; index < settings->count; index++)
        changes = build_append(changes, build_text(settings->items[index]));
    for (uint32_t index = 0; index < plan->seeds.count; index++)
        seeds = build_append(seeds, json_integer((json_int_t)plan->seeds.items[index]));
    for (size_t index = 0; index < plan->axis_count; index++)
        axes = build_append(axes, build_text(plan->axes[index].name));
    return BUILD_OBJECT(NUMBER("version", VIEW_JSON_VERSION), TEXT("file", basename(plan->path)),
                        TEXT("title", text_at(plan->study, "title") ?: basename(plan->path)),
                        TEXT("source", text_at(plan->study, "source")), VALUE("set", changes),
                        VALUE("varied", axes), VALUE("seeds", seeds), COUNTER(plan, run_count),
                        VALUE("columns", json_array()), VALUE("rows", json_array()),
                        VALUE("results", json_array()));
}

/* Jobs' columns come first, also those of a job that only a later row has. */
static bool list_columns(const struct checker *checker)
{
    json_t *list = json_object_get(checker->sweep->summary, "columns");
    size_t job_column_count = 0;
    const char *name;
    json_t *column;

    json_object_foreach (checker->columns, name, column) {
        bool is_of_job = strncmp(text_at(column, "group"), "Job ", strlen("Job ")) == 0;

        if (json_array_insert(list, is_of_job ? job_column_count++ : json_array_size(list),
                              column) != 0)
            return FAIL_NO_MEMORY(checker->error);
    }
    return true;
}

bool sweep_check(struct sweep *sweep, struct error *error)
{
    const struct sweep_plan *plan = &sweep->plan;
    struct checker checker = {sweep,         progress_start(), json_object(),
                              json_object(), json_object(),    error};

    sweep->runs = calloc(plan->run_count, sizeof(*sweep->runs));
    sweep->columns =
        calloc((size_t)plan->point_count * plan->variant_count, sizeof(*sweep->columns));
    sweep->results = calloc(plan->point_count, sizeof(*sweep->results));
    sweep->summary = summary_json(plan);
    sweep->waiting = json_array();

    bool is_sound =
        sweep->runs && sweep->columns && sweep->results && sweep->summary && sweep->waiting
            ? protected_files_add(&sweep->inputs, plan->path, error)
            : FAIL_NO_MEMORY(error);

    for (uint32_t run = 0; is_sound && run < plan->run_count; run++) {
        if (progress_is_due(&checker.progress))
            progress_show(&checker.progress, "Checking run %u of %u", run + 1, plan->run_count);
        is_sound = check_run(&checker, run);
    }
    is_sound = is_sound && list_columns(&checker);
    progress_erase(&checker.progress);
    json_decref(checker.warnings);
    json_decref(checker.columns);
    json_decref(checker.examples);
    malloc_trim(0); /* the runs need what checking them took */
    return is_sound;
}

static void free_tallies(struct tally_list *lists, size_t count)
{
    for (size_t list = 0; lists && list < count; list++) {
        for (size_t index = 0; index < lists[list].count; index++) {
            measure_free(lists[list].items[index].measure);
            free(lists[list].items[index].uses);
        }
        free(lists[list].items);
    }
    free(lists);
}

void sweep_close(struct sweep *sweep)
{
    free_tallies(sweep->columns, (size_t)sweep->plan.point_count * sweep->plan.variant_count);
    free_tallies(sweep->results, sweep->plan.point_count);
    free(sweep->runs);
    protected_files_free(&sweep->inputs);
    json_decref(sweep->summary);
    json_decref(sweep->waiting);
    plan_close(&sweep->plan);
}
