#include "tools/sim/fabric/sweep/measure.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "control/config/pointing.h"
#include "control/config/text.h"
#include "tools/sim/gate/evaluate.h"
#include "tools/sim/gate/path.h"

struct measure {
    struct expression expression;
    long double factor; /* into the unit that was asked for */
};

static struct unit unit_named(const char *name)
{
    static const struct {
        const char *name;
        const char *field;
        long double count;
    } units[] = {
        {"%", "percent", 1}, {"ns", "ns", 1},     {"us", "us", 1},       {"ms", "ms", 1},
        {"s", "ms", 1e3L},   {"Gb/s", "gbps", 1}, {"KB", "bytes", 1e3L}, {"MB", "bytes", 1e6L},
    };

    for (size_t index = 0; index < COUNT_OF(units); index++) {
        struct unit unit = unit_of_field(units[index].field);

        unit.scale *= units[index].count;
        if (strcasecmp(name, units[index].name) == 0)
            return unit;
    }
    return NO_UNIT;
}

static bool check_root(struct measure *measure, const char *unit_name, struct error *error)
{
    struct expression *expression = &measure->expression;
    const struct node *root = expression->root;
    struct unit given = root->type == TYPE_NUMBER ? root->unit : NO_UNIT;
    struct unit wanted = unit_name ? unit_named(unit_name) : given;

    if (root->type == TYPE_TEXT)
        return FAIL_AT(expression, 0, error, "it gives a text; compare that with == for 1 or 0");
    if (root->depth)
        return FAIL_AT(expression, 0, error,
                       "it gives a value for each match of a wildcard; put sum, min, max or mean "
                       "around it");
    if (given.size != wanted.size || given.time != wanted.time)
        return FAIL_AT(expression, 0, error, "it gives %s, but the unit %s is for %s",
                       unit_kind_name(given), unit_name, unit_kind_name(wanted));
    measure->factor = given.scale / wanted.scale;
    return true;
}

/* As in `ring.end`, `ring.deadlock.at_us` and `ring.jobs.j.completed`, but not `jobs.end.bytes`. */
static bool asks_for_ending(const struct node *path)
{
    const char *before = "";

    for (size_t index = 0; index < path->step_count; index++) {
        const char *name = json_string_value(json_array_get(path->steps[index].names, 0));
        bool is_last = index + 1 == path->step_count;

        if (is_last && (strcmp(name, "end") == 0 || strcmp(name, "completed") == 0))
            return true;
        if (strcmp(before, "deadlock") == 0 &&
            (strcmp(name, "at_us") == 0 || strcmp(name, "cycle") == 0))
            return true;
        before = name;
    }
    return false;
}

struct measure *measure_create(const char *text, const char *unit, const struct report_shape *shape,
                               struct error *error)
{
    struct measure *measure = calloc(1, sizeof(*measure));

    if (!measure) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    if (expression_parse(&measure->expression, text, error) &&
        expression_bind_value(&measure->expression, shape, error) &&
        check_root(measure, unit, error))
        return measure;
    if (error->status == STATUS_BAD_INPUT)
        error_point_at(error, text, measure->expression.fault_at);
    measure_free(measure);
    return NULL;
}

void measure_free(struct measure *measure)
{
    if (measure)
        expression_free(&measure->expression);
    free(measure);
}

bool measure_judges_ending(const struct measure *measure)
{
    for (const struct node *node = measure->expression.first; node; node = node->next)
        if (asks_for_ending(node))
            return true;
    return false;
}

bool measure_take(struct measure *measure, json_t *report, double *value, struct error *error)
{
    const struct node *root = measure->expression.root;
    bool holds;

    if (!expression_evaluate(&measure->expression, report, &holds, error))
        return false;
    *value = root->value_count ? (double)(root->values[0].number * measure->factor) : NAN;
    expression_clear_values(&measure->expression);
    return true;
}

bool measure_find_variants(const struct measure *measure, json_t *numbers, uint8_t *uses,
                           struct error *error)
{
    bool found = true;

    for (const struct node *node = measure->expression.first; found && node; node = node->next) {
        struct node first_step = {.steps = node->steps, .step_count = 1, .type = TYPE_NUMBER};

        found = node->operation != OPERATION_PATH || path_collect(&first_step, numbers, error);
        for (size_t index = 0; index < first_step.value_count; index++)
            uses[(size_t)first_step.values[index].number] |=
                USE_REPORT | (asks_for_ending(node) ? USE_ENDING : 0);
        node_clear_values(&first_step);
        free(first_step.values);
    }
    return found;
}
