/* A recording as CSV: a row for each slice, and a column for each series. */
#pragma once

#include <stdio.h>

#include "tools/sim/report/recording.h"

/* The caller checks `out` for errors. */
void csv_write(const struct recording *recording, FILE *out);
