/* Tells what was changed in the captures, or left out of them, to get the frames of a wire. */
#pragma once

#include <stdio.h>

#include "tools/sim/replay/inputs.h"

/* The report's `inputs`, or NULL without memory. */
json_t *changes_json(const struct inputs *inputs);

/* Lines of the summary. */
void changes_print(const struct snapshot *snapshot, const struct inputs *inputs, FILE *out);

/* Of each file, what its owner may want to put right. */
void changes_warn(const struct inputs *inputs, FILE *out);
