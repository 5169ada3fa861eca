#include "tools/sim/fabric/sweep/plan.h"

#include <inttypes.h>
#include <stdlib.h>

#include "control/config/text.h"
#include "control/fabric/study.h"
#include "control/view/build.h"
#include "tools/sim/fabric/results_json.h"

static bool take_axes(struct sweep_plan *plan, struct error *error)
{
    const struct word_list *texts = &plan->arguments->axes;

    if (texts->count > MAX_AXES)
        return REFUSE(error, "--vary may be given at most %d times", MAX_AXES);
    while (plan->axis_count < texts->count) {
        struct sweep_axis *axis = &plan->axes[plan->axis_count];

        if (!sweep_axis_parse(axis, texts->items[plan->axis_count++], error))
            return false;
        for (const struct sweep_axis *earlier = plan->axes; earlier < axis; earlier++)
            if (strcmp(earlier->name, axis->name) == 0)
                return REFUSE(error, "--vary: '%s' is varied twice", EXCERPT(axis->name));
    }
    return true;
}

static bool take_seeds(struct sweep_plan *plan, const char *fallback, struct error *error)
{
    const char *text = plan->arguments->seeds ?: text_at(plan->study, "seeds") ?: fallback;

    if (!text || type_seeds.parse(NULL, text, &plan->seeds, error))
        return true;
    error_prepend(error, "--seeds '%s': ", EXCERPT(text));
    error_append(error, "; expected %s", type_seeds.noun);
    return false;
}

static bool count_runs(struct sweep_plan *plan, struct error *error)
{
    double point_count = 1;

    plan->variant_count = (uint32_t)json_array_size(json_object_get(plan->study, "variants")) ?: 1;
    plan->seed_count = plan->seeds.count ?: 1;
    for (size_t index = 0; index < plan->axis_count; index++)
        point_count *= (double)json_array_size(plan->axes[index].values);

    double run_count = point_count * plan->variant_count * plan->seed_count;

    if (run_count > MAX_RUNS)
        return REFUSE(error,
                      "variants, varied values and seeds make %u x %.0f x %u = %.0f runs, and the "
                      "most is %d",
                      plan->variant_count, point_count, plan->seed_count, run_count, MAX_RUNS);
    plan->point_count = (uint32_t)point_count;
    plan->run_count = (uint32_t)run_count;
    return true;
}

static unsigned parts_named_in(const char *text)
{
    return (strstr(text, "flows") ? REPORT_FLOWS : 0) | (strstr(text, "hosts") ? REPORT_HOSTS : 0) |
           (strstr(text, "links") ? REPORT_LINKS : 0) |
           (strstr(text, "drops") ? REPORT_ZERO_DROPS : 0);
}

bool plan_open(struct sweep_plan *plan, const char *path, const struct sweep_arguments *arguments,
               const char *fallback_seeds, struct error *error)
{
    size_t index;
    const json_t *result;

    *plan =
        (struct sweep_plan){path, arguments, .config = config_load_for(FOR_FABRIC, path, error)};
    if (!plan->config)
        return false;
    for (index = 0; index < arguments->settings.count; index++)
        if (!config_set(plan->config, arguments->settings.items[index], ".", error))
            return false;
    if (arguments->columns.count > MAX_EXTRA_COLUMNS)
        return REFUSE(error, "--column may be given at most %d times", MAX_EXTRA_COLUMNS);
    plan->study = study_describe(plan->config, error);
    json_array_foreach (json_object_get(plan->study, "results"), index, result)
        plan->parts |= parts_named_in(text_at(result, "value"));
    for (index = 0; index < arguments->columns.count; index++)
        plan->parts |= parts_named_in(arguments->columns.items[index]);
    return plan->study && take_axes(plan, error) && take_seeds(plan, fallback_seeds, error) &&
           count_runs(plan, error);
}

void plan_close(struct sweep_plan *plan)
{
    for (size_t index = 0; index < plan->axis_count; index++)
        sweep_axis_free(&plan->axes[index]);
    json_decref(plan->study);
    config_free(plan->config);
}

struct run_place plan_place(const struct sweep_plan *plan, uint32_t run)
{
    uint32_t point = run / plan->variant_count / plan->seed_count;
    uint32_t variant = run % plan->variant_count;

    return (struct run_place){point, run / plan->variant_count % plan->seed_count, variant,
                              point * plan->variant_count + variant};
}

const char *plan_variant_name(const struct sweep_plan *plan, uint32_t variant)
{
    return json_string_value(json_array_get(json_object_get(plan->study, "variants"), variant));
}

/* From one of the axis's two lists. The last axis changes fastest. */
static const char *text_at_point(const struct sweep_plan *plan, size_t axis, const json_t *list,
                                 size_t point)
{
    for (size_t later = axis + 1; later < plan->axis_count; later++)
        point /= json_array_size(plan->axes[later].values);
    return json_string_value(json_array_get(list, point % json_array_size(list)));
}

json_t *plan_point_json(const struct sweep_plan *plan, uint32_t point)
{
    json_t *settings = json_object();

    for (size_t axis = 0; axis < plan->axis_count; axis++)
        settings = build_set(settings, plan->axes[axis].name,
                             build_text(text_at_point(plan, axis, plan->axes[axis].values, point)));
    return settings;
}

json_t *plan_row_label(const struct sweep_plan *plan, uint32_t row)
{
    const char *variant = plan_variant_name(plan, row % plan->variant_count);
    json_t *label = build_text(variant ?: plan->axis_count ? "" : basename(plan->path));

    for (size_t axis = 0; label && axis < plan->axis_count; axis++) {
        json_t *longer = json_sprintf(
            "%s%s%s=%s", json_string_value(label), json_string_length(label) ? ", " : "",
            plan->axes[axis].key,
            text_at_point(plan, axis, plan->axes[axis].values, row / plan->variant_count));

        json_decref(label);
        label = longer;
    }
    return label;
}

bool plan_blame(const struct sweep_plan *plan, uint32_t run, struct error *error)
{
    struct run_place place = plan_place(plan, run);
    json_t *label = plan_row_label(plan, place.row);

    error_prepend(error, "): ");
    if (plan->seeds.count)
        error_prepend(error, ", seed %" PRIu64, plan->seeds.items[place.seed_index]);
    error_prepend(error, "run %u (%s", run + 1, EXCERPT(json_string_value(label) ?: "?"));
    json_decref(label);
    return false;
}

static bool apply_settings(const struct sweep_plan *plan, struct run_place place,
                           struct config *config, struct error *error)
{
    const char *variant = plan_variant_name(plan, place.variant);
    char seed[sizeof("fabric seed=18446744073709551615")];

    if (variant && !study_apply_variant(config, variant, error))
        return false;
    for (size_t axis = 0; axis < plan->axis_count; axis++)
        if (!config_set(config, text_at_point(plan, axis, plan->axes[axis].settings, place.point),
                        ".", error))
            return false;
    snprintf(seed, sizeof(seed), "fabric seed=%" PRIu64, plan->seeds.items[place.seed_index]);
    return !plan->seeds.count || config_set(config, seed, ".", error);
}

bool plan_open_run(const struct sweep_plan *plan, uint32_t run, struct opened_run *opened,
                   const struct warning_sink *warnings, struct error *error)
{
    *opened = (struct opened_run){.config = config_copy(plan->config, error)};
    if (!opened->config || !apply_settings(plan, plan_place(plan, run), opened->config, error) ||
        !study_fingerprint(opened->config, &opened->fingerprint, error))
        return false;
    opened->spec = fabric_spec_compile(opened->config, warnings, error);
    return opened->spec;
}

void plan_close_run(struct opened_run *opened)
{
    simulation_close(&opened->simulation);
    fabric_spec_free(opened->spec);
    config_free(opened->config);
}
