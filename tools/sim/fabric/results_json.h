/* A simulation's results as JSON. docs/fabric.md lists the fields, whose names never change. */
#pragma once

#include <stdio.h>

#include <jansson.h>

#include "tools/sim/fabric/simulation.h"
#include "tools/sim/gate/gate.h"

/* Of the lists that expectations name, which have to be in memory all at once. */
#define MAX_JUDGED_ROWS 262144
#define MAX_LISTED_ROUNDS 10000

/* All of the report but its long lists, which are left empty: flows, hosts and links. */
json_t *results_json(const struct simulation *simulation, struct error *error);

/* All of it, in memory that does not grow with those lists. */
bool results_print_json(const struct simulation *simulation, FILE *out, struct error *error);

/* With the long lists that the gate's expectations name, and every drop reason. */
json_t *results_json_for_gate(const struct simulation *simulation, const struct gate *gate,
                              struct error *error);

/* Before the run. The caller releases its two objects, also after a failure. */
bool results_json_shape(struct report_shape *shape, const struct simulation *simulation,
                        const struct gate *gate, struct error *error);
