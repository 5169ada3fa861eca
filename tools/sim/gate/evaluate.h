/* Gives an expectation its meaning: first against a report's shape, and then against the report. */
#pragma once

#include <stdio.h>

#include "tools/sim/gate/expression.h"
#include "tools/sim/gate/shape.h"

/* Refuses unknown names, and types or units that do not go together. Sets `fault_at`. */
bool expression_bind(struct expression *expression, const struct report_shape *shape,
                     struct error *error);

/* The same, for one that may also give numbers or texts. Its root's values are then the answer. */
bool expression_bind_value(struct expression *expression, const struct report_shape *shape,
                           struct error *error);

/*
 * Of a bound expression. It holds if it has at least one value, and all are true. The values point
 * into the report.
 */
bool expression_evaluate(struct expression *expression, json_t *report, bool *holds,
                         struct error *error);

/* After an evaluation that did not hold, writes the values that made it so, a line for each case.
 */
void expression_explain(const struct expression *expression, FILE *out);
