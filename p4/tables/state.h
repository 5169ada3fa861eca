/*
 * All that one switch's program keeps: the tables in use, registers, meters, learned entries and
 * counts of lookups. The engines of all its workers share it, so a register or a meter is one and
 * the same whichever worker a packet came to. All time is the packet's own, so replay repeats.
 */
#pragma once

#include "p4/engine/objects.h"
#include "p4/tables/tables.h"

struct p4_state;

/*
 * Starts out using `tables`, which like their catalog must last while it does so. The seed makes
 * selectors choose differently from one switch to the next.
 */
struct p4_state *p4_state_create(const struct p4_tables *tables, uint32_t worker_count,
                                 uint64_t seed, struct error *error);
/* After its engines, and before the catalog. */
void p4_state_free(struct p4_state *state);

/* For the engine of one worker. */
struct p4_objects p4_state_objects(struct p4_state *state, uint32_t worker);

/*
 * While no engine runs, changes to tables that were built from those in use, which may be freed
 * afterwards. It cannot fail, and touches only what differs: the direct cells of new entries start
 * afresh, and a register's cell is written if its line is new.
 */
void p4_state_use(struct p4_state *state, const struct p4_tables *tables);
