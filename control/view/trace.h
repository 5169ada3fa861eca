/* A trace as JSON, and that JSON as text. */
#pragma once

#include <stdio.h>

#include <jansson.h>

#include "pipeline/trace/trace.h"

/* Sets the target's port and gives its number, or says that there is none of this name. */
bool trace_aim(struct trace_target *target, const struct switch_params *params, const char *name,
               uint16_t *port, struct error *error);

/* For a trace_target whose filter is a struct frame_filter. */
bool trace_filter_fits(const void *filter, const struct packet *packet);

/* NULL if memory runs out. */
json_t *trace_json(const struct trace *trace);
void trace_print(const json_t *trace, FILE *out);
