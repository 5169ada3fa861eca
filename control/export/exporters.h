/*
 * The HTTP server and the sFlow agent, as the running configuration wants them. They change in two
 * steps, as part of a change that is made wholly or not at all. The main thread owns this.
 */
#pragma once

#include "control/config/live_params.h"
#include "control/protocol/paths.h"

struct event_base;
struct exporters;

/* Both start off. `paths` and `events` must outlive them. */
struct exporters *exporters_open(const struct switch_paths *paths, struct event_base *events,
                                 struct error *error);
/* Takes NULL. */
void exporters_close(struct exporters *exporters);

/* Does all that can fail, and disturbs nothing. Either of the next two must follow. */
bool exporters_prepare(struct exporters *exporters, const struct http_params *http,
                       const struct sflow_params *sflow, struct error *error);
void exporters_commit(struct exporters *exporters);
/* Also when nothing has been prepared. */
void exporters_abandon(struct exporters *exporters);

/* For a stored configuration, which cannot be refused. A failure is logged, and tried again. */
void exporters_resume(struct exporters *exporters, const struct http_params *http,
                      const struct sflow_params *sflow);
