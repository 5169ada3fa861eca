/* Reads a simulation's results out of its network and jobs, once it has run. */
#pragma once

#include "tools/sim/fabric/simulation.h"

bool results_collect(struct simulation *simulation, struct error *error);
