/* A replay's report.json: what it says after a run, and what it could say. */
#pragma once

#include "tools/sim/gate/shape.h"
#include "tools/sim/replay/inputs.h"

json_t *results_report(const struct replay_result *result, const struct inputs *inputs,
                       struct error *error);

/* Free the shape also after a failure. All zeros may be freed. */
bool results_shape(struct report_shape *shape, const struct plan *plan, const struct inputs *inputs,
                   struct error *error);
void results_shape_free(struct report_shape *shape);
