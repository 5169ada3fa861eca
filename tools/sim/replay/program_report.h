/* What a P4 program has counted and kept by the end of a replay. */
#pragma once

#include <jansson.h>

#include "p4/stage/instance.h"

/* Of one register, counter or meter; any more are only counted. */
#define MAX_REPORTED_CELLS 65536

/*
 * As `swctl p4` describes a running program, with the cells that are in use, or in an example the
 * first of each. NULL without memory.
 */
json_t *program_report(const struct p4_instance *instance, uint64_t now_ps, bool is_example);
