/* The P4 program of a switch's params, running in its pipeline. */
#pragma once

#include "pipeline/pipeline.h"

struct p4_instance;

/*
 * Starts the program, with its entries, in a pipeline that has been made from these params. The
 * pipeline then owns it. Without a program this does nothing and takes nothing. `*started` is for
 * reading its state while the pipeline lasts, or NULL.
 */
bool p4_stage_start(struct pipeline *pipeline, const struct switch_params *params,
                    struct p4_instance **started, struct error *error);
