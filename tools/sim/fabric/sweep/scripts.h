/* A sweep's runs as shell commands, for GNU parallel or a Slurm array. */
#pragma once

#include <stdio.h>

#include "tools/sim/fabric/sweep/sweep.h"

/* As the plan's arguments ask. The command that merges the results goes to `hints`. */
bool scripts_print(const struct sweep *sweep, FILE *out, FILE *hints, struct error *error);
