/* `swctl replay`, from its arguments to its summary. */
#pragma once

#include "pipeline/trace/trace.h"

/* argv[0] is the command's name. */
bool replay_command(int argc, char **argv, struct error *error);

/* Prints any warnings. */
struct plan *replay_load_plan(const char *path, const char *const *settings, size_t setting_count,
                              struct error *error);

typedef struct tracer *tracer_maker(void *context, const struct switch_params *params,
                                    struct error *error);

/* The same run under a tracer, which stays the caller's. It leaves no file, and checks nothing. */
bool replay_for_trace(int argc, char **argv, tracer_maker *make, void *context,
                      struct error *error);
