/* The built-in subnet managers of a fabric, on their nodes in every plane. One thread owns it. */
#pragma once

#include <stdio.h>

#include <jansson.h>

#include "tools/sim/fabric/infiniband/subnets.h"

struct managers;

/* All three must outlive it. Refuses a name that no node has. None runs before managers_run. */
struct managers *managers_create(const struct fabric_spec *spec, const struct topology *topology,
                                 struct subnets *subnets, struct error *error);
void managers_free(struct managers *managers);

/* Does all that is due, until every manager is waiting for a later time or for a tool's answer. */
bool managers_run(struct managers *managers, uint64_t now_ps, struct error *error);

/* Of the next start, stop, poll, sweep or timeout; or MANAGER_NEVER. A MAD can bring it forward. */
uint64_t managers_next_ps(const struct managers *managers);

/* The report's `subnets`, or NULL for want of memory. */
json_t *managers_report(const struct managers *managers);
void managers_print_summary(const struct managers *managers, FILE *out);
