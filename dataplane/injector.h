/* The faults that have been injected into a live switch, and their timer. Only the main thread's.
 */
#pragma once

#include "control/protocol/reply.h"
#include "dataplane/dataplane.h"

#define MAX_LIVE_FAULTS 64

struct injector;

struct injector *injector_create(struct dataplane *dataplane, struct event_base *events);
/* Takes NULL. */
void injector_free(struct injector *injector);

/* The next three need a dataplane that is running. */
bool injector_add(struct injector *injector, const char *text, struct error *error);
/* Ends the fault of this number, or takes a list of ports and ends their faults. */
bool injector_clear(struct injector *injector, const char *which, struct error *error);
/* An array, whose fields are in docs/wjh.md. NULL if memory runs out. */
json_t *injector_json(const struct injector *injector);

size_t injector_count(const struct injector *injector);
