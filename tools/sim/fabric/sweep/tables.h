/* Sweeps' summaries for people and for spreadsheets. The caller checks `out` for errors. */
#pragma once

#include <stdio.h>

#include <jansson.h>

#include "pipeline/base/error.h"

bool sweep_table_print(const json_t *summary, FILE *out, struct error *error);

/* With a line for each row of the table, or else for each run. */
void sweep_csv_write(const json_t *summary, bool by_run, FILE *out);

/* The results of an array of summaries, beside the published figures. */
bool published_table_print(const json_t *summaries, bool as_markdown, FILE *out,
                           struct error *error);
