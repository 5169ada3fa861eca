/* What a run's report says of a job that reduces in the network. Nothing, of any other. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "tools/sim/fabric/simulation.h"

/* An object with the field `reduction`, or an empty one. */
json_t *reduction_json(const struct simulation *simulation, uint32_t job);
void reduction_print(const struct simulation *simulation, uint32_t job, FILE *out);
