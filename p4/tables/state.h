/*
 * One engine's tables, learners, selectors and meters, as its SWX pipeline sees them. No lookup
 * yields, so packets keep their order, and all time is the packet's own, so replay repeats.
 * Only the thread that runs the engine may call these, or another while that one stands still.
 */
#pragma once

#include "p4/tables/tables.h"

struct rte_swx_pipeline;
struct p4_state;

/* The engine keeps *now_ps at the arrival of the packet that is running. */
struct p4_state *p4_state_create(const struct p4_spec *spec, const uint64_t *now_ps,
                                 struct error *error);
/*
 * Configures every table, and every learner as a plain table. Call it after the actions are
 * configured, the spec's own first and in order, and before the instructions are.
 */
bool p4_state_declare(struct p4_state *state, struct rte_swx_pipeline *swx, struct error *error);
/* Call it after the pipeline is built. The tables are then empty. */
bool p4_state_attach(struct p4_state *state, struct error *error);
/* Call it after the pipeline is freed. */
void p4_state_free(struct p4_state *state);

/*
 * Between bursts, makes the engine use these tables, which were built for the same spec. It cannot
 * fail. The tables used until now must still exist, and may be freed afterwards. Only what differs
 * is touched: the direct cells of new entries start afresh, and new register and meter lines apply.
 */
void p4_state_use(struct p4_state *state, const struct p4_tables *tables);

/* The instructions of those names. They act on the learner and key that were looked up last. */
void p4_state_learn(struct p4_state *state, uint32_t action, const uint8_t *arguments,
                    uint32_t timeout_id);
void p4_state_rearm(struct p4_state *state);
void p4_state_rearm_with(struct p4_state *state, uint32_t timeout_id);
void p4_state_forget(struct p4_state *state);
/* Before each packet of a program with learners, so that none acts on the last packet's key. */
void p4_state_begin_packet(struct p4_state *state);

/* Returns the member. `fields` is the header or metadata that holds the selector's fields. */
uint32_t p4_state_select(struct p4_state *state, uint32_t selector, uint32_t group,
                         const uint8_t *fields);

/* Returns the colour: 0 green, 1 yellow, 2 red. */
uint32_t p4_state_meter(struct p4_state *state, uint32_t meter, uint64_t cell, uint32_t bytes,
                        uint32_t colour);
