/* An expression that gives one number of a run's report, or of several variants' reports. */
#pragma once

#include <stdint.h>

#include "pipeline/base/error.h"
#include "tools/sim/gate/shape.h"

struct measure;

/* `unit` is as in a [result], or NULL for that of the fields. A refusal points at the fault. */
struct measure *measure_create(const char *text, const char *unit, const struct report_shape *shape,
                               struct error *error);
void measure_free(struct measure *measure);

/* Whether it asks how a run ended, and so has a use for one that did not finish. */
bool measure_judges_ending(const struct measure *measure);

/* NAN if it has no value. Fails only for want of memory. */
bool measure_take(struct measure *measure, json_t *report, double *value, struct error *error);

enum variant_use {
    USE_REPORT = 1 << 0,
    USE_ENDING = 1 << 1,
};

/* `numbers` gives each variant's name its place in `uses`, where the paths' flags are added. */
bool measure_find_variants(const struct measure *measure, json_t *numbers, uint8_t *uses,
                           struct error *error);
