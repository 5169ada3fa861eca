/*
 * Many instructions as one call from SWX. SWX spends some 35 machine instructions on a move or a
 * test; here each is a function made for the widths of its operands, which ends by jumping to the
 * next, and takes about 8. Only a block with no loop is fused. If every block is, one call runs a
 * burst, with its lookups and actions. Otherwise a call runs the stretch between two lookups.
 */
#pragma once

#include "p4/engine/machine.h"

/* A build that does not turn calls into jumps takes a frame of stack for each step. */
#define MOST_FUSED_STEPS 2048

/* What a stretch leaves in CONTROL_SCRATCH when it ends the block; else a table's instruction. */
#define FUSED_END UINT32_MAX

struct fused_step;

/* Gives 1, as a site does. */
typedef int fused_function(const struct fused_step *step, const uint8_t *arguments);

/* One for each instruction of the block. */
struct fused_step {
    fused_function *run;
    uint8_t *a;
    const uint8_t *b; /* unless it is an argument */
    const struct fused_step *target;
    uint64_t a_mask;
    uint64_t b_mask;
    uint64_t number; /* for `b` to point to, or an argument's offset */
    uint8_t a_spare_bits;
    uint8_t b_spare_bits;
    struct site *site;
    struct p4_engine *engine;
    struct place places[2]; /* until SWX has shown where the banks are */
};

HOT_INLINE int go_to(const struct fused_step *step, const uint8_t *arguments)
{
    return step->run(step, arguments);
}

/* For a move, arithmetic or a test of up to 64 bits, or a ckadd of a whole header; else NULL. */
fused_function *fused_operation(const struct p4_spec *spec,
                                const struct p4_instruction *instruction);

fused_function fused_jump;
fused_function fused_call;      /* of `site` */
fused_function fused_call_test; /* of a site that leaves in CONTROL_SCRATCH whether to jump */
fused_function fused_call_last; /* and leave as FUSED_END */
fused_function fused_table;     /* and its action */
fused_function fused_return;    /* from an action that fused_table called */
fused_function fused_end;       /* as fused_call_last, where SWX does not ask how a block ended */
fused_function fused_leave;     /* for instruction `number` */

/* For a step that calls its site: has it do the usual case itself, if that is a quick one. */
void fused_take_usual_case(struct fused_step *step);

/* Once every place has an address. */
void fused_resolve(struct p4_engine *engine);

site_function site_fused;
site_function site_fused_burst; /* every pass of every packet that is left */
