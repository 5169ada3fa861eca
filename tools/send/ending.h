/* What the tools that play a host do alike as they end. */
#pragma once

#include <jansson.h>

#include "control/view/table.h"
#include "pipeline/base/error.h"
#include "pipeline/drop/reasons.h"

enum ending {
    ENDED_DONE,
    ENDED_BY_TIMEOUT,
    ENDED_BY_INTERRUPT,
    ENDED_BY_ERROR,
};

const char *ending_name(enum ending ending);

/* By name, without those that are 0. */
json_t *ending_build_errors(const uint64_t counts[DROP_REASON_COUNT]);

/* That table of a report, and then its `errors`. */
bool ending_print_tables(const struct table_spec *spec, const json_t *report, FILE *out,
                         struct error *error);

/* Flushes the output and tells the error. After a signal, a failure ends the process by it. */
int ending_exit_status(bool done, struct error *error);
