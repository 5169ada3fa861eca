/* The steps of a commit, apart so that the workers of a crew can take each together. */
#pragma once

#include "pipeline/pipeline.h"

struct change;

/* A pipeline that needs a commit before anything else, or NULL. */
struct pipeline *pipeline_create_empty(const struct pipeline_driver *driver, unsigned worker);

/* Whether the pipeline can move to this plan at all. */
bool change_check(const struct pipeline *pipeline, const struct plan *plan, struct error *error);

/* Gets all the memory that is needed and changes nothing. `owners` is NULL outside a crew. */
struct change *change_prepare(const struct pipeline *pipeline, const struct plan *plan,
                              const uint8_t *owners);
void change_abandon(struct change *change);

/* Drops what waits for ports that go or are disabled. The old plan is still in force. */
void change_close_ports(struct pipeline *pipeline, struct change *change);

/* Frees the change. */
void change_finish(struct pipeline *pipeline, struct change *change);
