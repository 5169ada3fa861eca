/* What the table shows of each run. */
#pragma once

#include "control/fabric/spec.h"
#include "tools/sim/fabric/sweep/plan.h"

/*
 * An array of {"name", "group", "title", "unit", "value"}: for each job what suits its pattern,
 * then the fabric's own, then those of --column. `value` is an expression.
 */
json_t *columns_choose(const struct fabric_spec *spec, const struct word_list *extra,
                       struct error *error);
