/* What the exporters and `swctl top` ask of the dataplane, which is each handler's context. */
#pragma once

#include "control/protocol/request.h"

bool handle_metrics(void *dataplane, const struct message *request, struct reply *reply,
                    struct error *error);
bool handle_sflow(void *dataplane, const struct message *request, struct reply *reply,
                  struct error *error);
bool handle_top(void *dataplane, const struct message *request, struct reply *reply,
                struct error *error);
