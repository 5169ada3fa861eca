/* Polls the dataplane and sends sFlow, on a thread of its own. The main thread calls these. */
#pragma once

#include "control/config/live_params.h"
#include "control/protocol/paths.h"

struct sflow_agent;

/* Sends nothing before the start. `paths` must outlive it. */
struct sflow_agent *sflow_agent_open(const struct sflow_params *params,
                                     const struct switch_paths *paths, struct error *error);
void sflow_agent_start(struct sflow_agent *agent);
/* Takes NULL. */
void sflow_agent_close(struct sflow_agent *agent);
