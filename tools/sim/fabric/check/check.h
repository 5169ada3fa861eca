/*
 * What `swctl fabric check` looks for. Each function appends rows to a JSON array, as
 * docs/fabric-check.md lists them.
 */
#pragma once

#include <stdio.h>

#include "control/view/build.h"
#include "tools/sim/fabric/check/paths.h"
#include "tools/sim/fabric/routing.h"

#define GOOD_ERROR_RATE 1e-6 /* before FEC: under this is good, and over the next is not */
#define BAD_ERROR_RATE 1e-5

/* A fabric as its events and managers have left it at some time. */
struct checked_fabric {
    const struct fabric_spec *spec;
    struct topology *topology;
    struct routing *routing;
    double *injected_rates; /* by end: the bit error rate that events have given it */
};

/* The report of all the checks. `warnings` may be NULL. */
json_t *check_fabric(const struct fabric_spec *spec, uint64_t at_ps,
                     const struct warning_sink *warnings, struct error *error);

/* One shortest cycle for each set of links that can all wait for one another. */
bool check_credit_loops(const struct plane_routes *routes, json_t *rows, struct error *error);

/* A row for each place where ways end. */
bool check_reach(const struct plane_routes *routes, json_t *rows, struct error *error);

bool check_speeds(const struct checked_fabric *fabric, json_t *rows, struct error *error);
bool check_error_rates(const struct checked_fabric *fabric, json_t *rows,
                       const struct warning_sink *warnings, struct error *error);

/* Sets the rate of each end that the file has one for. The others must be negative. */
bool read_error_rates(const char *path, const struct topology *topology, double *rates,
                      const struct warning_sink *warnings, struct error *error);

void check_print(const json_t *report, FILE *out);
void check_print_names(const json_t *report, FILE *out);

#define LABEL_OF(topology, node) topology_label(topology, node, (char[NODE_LABEL_BYTES]){""})

/* `node` and `port`, and `far_node` and `far_port`. */
static inline json_t *link_end_json(const struct topology *topology, uint32_t index)
{
    const struct link_end *end = &topology->ends[index], *far = &topology->ends[end->peer];

    return BUILD_OBJECT(TEXT("node", LABEL_OF(topology, end->node)), NUMBER("port", end->number),
                        TEXT("far_node", LABEL_OF(topology, far->node)),
                        NUMBER("far_port", far->number));
}

/* Takes over the row, which may be NULL. */
static inline bool add_row(json_t *rows, json_t *row, struct error *error)
{
    return json_array_append_new(rows, row) == 0 || FAIL_NO_MEMORY(error);
}
