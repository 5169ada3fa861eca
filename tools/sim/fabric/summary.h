/* A fabric's results, for people. */
#pragma once

#include <stdio.h>

#include "tools/sim/fabric/simulation.h"

#define JOB_LABEL "  %-10s"

void fabric_summary_print(const struct simulation *simulation, FILE *out);

/* Each queue of the cycle on a line; nothing if there was no deadlock. */
void fabric_summary_print_deadlock(const struct simulation *simulation, FILE *out);
