/* What the tables of `sweep` and `published` have in common. They are made from a summary. */
#pragma once

#include <stdio.h>

#include <jansson.h>

#include "pipeline/base/error.h"

#define LINE_COLUMNS 100

/* Each of these gives a new text, or NULL if memory runs out. */

/* "381 Gb/s (380-382)", and "[2 of 3]" if some seeds gave no value. `unit` may be NULL. */
json_t *cell_of_numbers(const json_t *numbers, const char *unit, int figures);

/* "seeds 1-3, 7" */
json_t *cell_of_seeds(const json_t *seeds);

/* An array with a sentence on each run that did not finish. */
json_t *lines_of_unfinished(const json_t *summary);

/*
 * A grid is an array of columns, each an array of texts with its heading first. Columns that do not
 * fit in a line follow below, after the first `label_count` once more.
 */
void grid_print(const json_t *grid, size_t label_count, FILE *out);

/* Breaks the text at blanks. Later lines are indented as far as `start` is long. */
void print_wrapped(const char *start, const char *text, FILE *out);
