/* The P4 program of a switch's params, running in its pipeline. */
#pragma once

#include "pipeline/pipeline.h"

/*
 * Starts the program, with its entries, in a pipeline that has been made from these params. The
 * pipeline then owns it. Without a program this does nothing and takes nothing.
 */
bool p4_stage_start(struct pipeline *pipeline, const struct switch_params *params,
                    struct error *error);
