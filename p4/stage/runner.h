/* An engine as the program of one pipeline, whose thread alone may run it. */
#pragma once

#include <pthread.h>

#include "p4/engine/objects.h"
#include "pipeline/program/program.h"

struct p4_runner;

/* It holds `turn`, unless that is NULL, while it runs. */
struct p4_runner *p4_runner_create(const struct p4_spec *spec, const struct p4_objects *objects,
                                   pthread_mutex_t *turn, struct error *error);
/* Takes NULL. */
void p4_runner_free(struct p4_runner *runner);

/* As p4_engine_bad_indexes. Any thread may ask. */
uint64_t p4_runner_bad_indexes(const struct p4_runner *runner);

/* The `run` of a struct program whose context is a runner. */
void p4_runner_run(void *runner, struct pipeline *pipeline, struct packet *const *packets,
                   unsigned count, struct program_decision *decisions);
