/* `swctl check` of a fabric's file: opens each variant as a run would, and runs nothing. */
#include <string.h>

#include "control/config/text.h"
#include "control/view/build.h"
#include "control/view/print.h"
#include "control/view/view.h"
#include "tools/sim/fabric/command.h"
#include "tools/sim/fabric/sweep/sweep.h"
#include "tools/sim/printed_warnings.h"
#include "tools/sim/replay/summary_lines.h"

struct validator {
    struct sweep sweep;
    json_t *warnings; /* as keys, so that each is said once */
    json_t *fabrics;  /* one for each variant */
    bool can_all_run;
};

static void keep_warning(void *warnings, const char *message)
{
    /* A failure only loses a warning. */
    json_object_set_new_nocheck(warnings, message, json_null());
}

static json_t *fabric_json(const char *variant, const struct simulation *simulation)
{
    const struct topology *topology = simulation->topology;
    const struct fabric_spec *spec = simulation->spec;
    json_t *jobs = json_array();

    for (uint32_t job = 0; job < spec->job_count; job++)
        jobs = build_append(jobs, build_text(spec->jobs[job].name));
    return BUILD_OBJECT(TEXT("variant", variant), TEXT("mode", mode_name(spec->mode)),
                        COUNTER(topology, host_count),
                        NUMBER("switch_count", topology->node_count - topology->host_count),
                        NUMBER("link_count", topology->end_count / 2),
                        COUNTER(topology, plane_count), COUNTER(spec, event_count),
                        VALUE("jobs", jobs));
}

/* One without jobs, or with an external manager, can still be served. */
static bool open_variant(struct validator *validator, uint32_t variant, struct error *error)
{
    const struct warning_sink warnings = {keep_warning, validator->warnings};
    const struct sweep_plan *plan = &validator->sweep.plan;
    const char *name = plan_variant_name(plan, variant);
    struct opened_run opened;
    bool is_sound = plan_open_run(plan, variant, &opened, &warnings, error) &&
                    simulation_lay_out(&opened.simulation, opened.spec, &warnings, error) &&
                    (!opened.spec->job_count || simulation_prepare_run(&opened.simulation, error));

    if (is_sound) {
        validator->can_all_run &= opened.spec->job_count && !opened.spec->external_manager;
        is_sound =
            json_array_append_new(validator->fabrics, fabric_json(name, &opened.simulation)) == 0 ||
            FAIL_NO_MEMORY(error);
    } else if (name) {
        error_prepend(error, "variant %s: ", name);
    }
    plan_close_run(&opened);
    return is_sound;
}

static bool validate(struct validator *validator, struct error *error)
{
    struct sweep *sweep = &validator->sweep;
    const char *message;
    json_t *unused;

    /* The first seed stands for the others. */
    sweep->plan.seed_count = 1;
    sweep->plan.run_count = sweep->plan.variant_count;
    for (uint32_t variant = 0; variant < sweep->plan.variant_count; variant++)
        if (!open_variant(validator, variant, error))
            return false;
    if (validator->can_all_run && json_array_size(json_object_get(sweep->plan.study, "results")))
        return sweep_check(sweep, error); /* which gives the same warnings */
    json_object_foreach (validator->warnings, message, unused)
        print_warning(message);
    return true;
}

static json_t *description_json(const struct validator *validator)
{
    json_t *warnings = json_array(), *results = json_array(), *item;
    const char *message;
    size_t index;

    json_object_foreach (validator->warnings, message, item)
        warnings = build_append(warnings, build_text(message));
    json_array_foreach (json_object_get(validator->sweep.plan.study, "results"), index, item)
        results = build_append(results, build_text(text_at(item, "name")));
    return BUILD_OBJECT(NUMBER("version", VIEW_JSON_VERSION),
                        TEXT("mode", text_at(json_array_get(validator->fabrics, 0), "mode")),
                        VALUE("warnings", warnings),
                        VALUE("fabrics", json_incref(validator->fabrics)),
                        VALUE("results", results));
}

static void print_count(const char *before, size_t count, const char *noun, const char *plural)
{
    printf("%s%zu %s%s", before, count, noun, count == 1 ? "" : plural);
}

static size_t count_at(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);

    return json_is_array(value) ? json_array_size(value) : (size_t)json_integer_value(value);
}

static void print_description(const char *path, const json_t *description)
{
    const json_t *fabric;
    size_t index;

    printf("%s is valid", path);
    if (count_at(description, "warnings"))
        print_count(", with ", count_at(description, "warnings"), "warning", "s");
    fputs(".\n\n", stdout);
    json_array_foreach (json_object_get(description, "fabrics"), index, fabric) {
        if (text_at(fabric, "variant"))
            printf(LABEL "%s: ", "Variant", text_at(fabric, "variant"));
        else
            printf(LABEL, "Fabric");
        fputs(text_at(fabric, "mode"), stdout);
        print_count(", ", count_at(fabric, "host_count"), "host", "s");
        print_count(", ", count_at(fabric, "switch_count"), "switch", "es");
        print_count(", ", count_at(fabric, "link_count"), "link", "s");
        if (count_at(fabric, "plane_count") > 1)
            print_count(" in ", count_at(fabric, "plane_count"), "plane", "s");
        print_count("; ", count_at(fabric, "jobs"), "job", "s");
        if (count_at(fabric, "event_count"))
            print_count(", ", count_at(fabric, "event_count"), "event", "s");
        putchar('\n');
    }
    if (count_at(description, "results"))
        printf(LABEL "%zu\n", "Results", count_at(description, "results"));
}

bool fabric_validate_command(int argc, char **argv, struct error *error)
{
    static const struct sweep_arguments arguments;
    struct validator validator = {
        .warnings = json_object(), .fabrics = json_array(), .can_all_run = true};
    json_t *description = NULL;
    bool done = (argc >= 2 || REFUSE(error, "the fabric's file is missing")) &&
                plan_open(&validator.sweep.plan, argv[1], &arguments, NULL, error) &&
                validate(&validator, error) &&
                ((description = description_json(&validator)) || FAIL_NO_MEMORY(error));

    if (done && argc > 2 && strcmp(argv[2], "--json") == 0)
        done = view_print_json(description, stdout, error);
    else if (done)
        print_description(argv[1], description);
    json_decref(description);
    json_decref(validator.fabrics);
    json_decref(validator.warnings);
    sweep_close(&validator.sweep);
    return done;
}
