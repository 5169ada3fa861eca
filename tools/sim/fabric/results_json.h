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

/* What results_json leaves out, and an expression may need. */
enum report_part {
    REPORT_FLOWS = 1 << 0,
    REPORT_HOSTS = 1 << 1,
    REPORT_LINKS = 1 << 2,
    REPORT_ZERO_DROPS = 1 << 3,
};

/* The long lists that the gate's expectations name, and every drop reason. */
unsigned results_parts_for_gate(const struct gate *gate);
json_t *results_json_with(const struct simulation *simulation, unsigned parts, struct error *error);

/* Before the run. The caller releases its two objects, also after a failure. */
bool results_json_shape(struct report_shape *shape, const struct simulation *simulation,
                        unsigned parts, struct error *error);
