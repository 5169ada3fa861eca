/* The page of `swctl fabric run --report`. */
#pragma once

#include "tools/sim/fabric/run_arguments.h"
#include "tools/sim/fabric/simulation.h"

/* After the run, and the gate's judgement. */
bool run_page_write(const struct simulation *simulation, const struct run_arguments *arguments,
                    const struct gate *gate, struct error *error);
