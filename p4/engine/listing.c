#include "p4/engine/listing.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define WIDEST_NATIVE_MOVE_BYTES 31 /* SWX keeps a width in 8 bits */

struct writer {
    struct listing *listing;
    const struct p4_action *action; /* NULL in the apply block */
    struct listed_block *block;
    uint32_t spec_line;
    char label[SWX_NAME_BYTES]; /* for the next line */
};

/* What SWX does itself. */
static const char *const native_names[] = {
    [P4_MOV] = "mov",     [P4_ADD] = "add",     [P4_SUB] = "sub",     [P4_AND] = "and",
    [P4_OR] = "or",       [P4_XOR] = "xor",     [P4_SHL] = "shl",     [P4_SHR] = "shr",
    [P4_CKADD] = "ckadd", [P4_CKSUB] = "cksub", [P4_JMPEQ] = "jmpeq", [P4_JMPNEQ] = "jmpneq",
    [P4_JMPLT] = "jmplt", [P4_JMPGT] = "jmpgt",
};

static site_function *const site_functions[P4_JMPGT + 1] = {
    [P4_MIRROR] = site_mirror,
    [P4_RECIRCULATE] = site_recirculate,
    [P4_EXTRACT] = site_extract,
    [P4_LOOKAHEAD] = site_lookahead,
    [P4_EMIT] = site_emit,
    [P4_MOV] = site_move,
    [P4_ADD... P4_SHR] = site_compute,
    [P4_CKADD] = site_checksum_header,
    [P4_HASH] = site_hash,
    [P4_REGRD] = site_read_register,
    [P4_REGWR] = site_write_register,
    [P4_REGADD] = site_add_to_register,
    [P4_READ_SWITCH] = site_read_switch,
    [P4_METER] = site_meter,
    [P4_SELECT] = site_select,
    [P4_LEARN] = site_learn,
    [P4_REARM] = site_rearm,
    [P4_FORGET] = site_forget,
    [P4_JMPEQ... P4_JMPGT] = site_compare,
};

__attribute__((format(printf, 2, 3))) static void write_line(struct writer *writer,
                                                             const char *format, ...)
{
    struct listed_block *block = writer->block;
    va_list arguments;

    if (block->count == block->room) {
        struct listed_line *lines = reallocarray(block->lines, 2 * block->room + 8, sizeof(*lines));

        if (!lines) {
            writer->listing->out_of_memory = true;
            return;
        }
        block->lines = lines;
        block->room = 2 * block->room + 8;
    }

    struct listed_line *line = &block->lines[block->count++];
    int at = *writer->label ? snprintf(line->text, SWX_LINE_BYTES, "%s : ", writer->label) : 0;

    va_start(arguments, format);
    vsnprintf(line->text + at, SWX_LINE_BYTES - at, format, arguments);
    va_end(arguments);
    line->spec_line = writer->spec_line;
    *writer->label = '\0';
}

static void write_call(struct writer *writer, site_function *run, const struct p4_instruction *step,
                       uint32_t emit_count)
{
    uint32_t site = sites_add(writer->listing, run, step, emit_count);

    if (site - writer->listing->plan->spec->table_count < writer->listing->direct_sites) {
        write_line(writer, "extern e.s%u.run", site);
        return;
    }
    write_line(writer, "mov e.b0.v%u %u", CONTROL_SCRATCH, site);
    write_line(writer, "extern e.any.run");
}

static bool is_native(const struct p4_spec *spec, const struct p4_instruction *step)
{
    const struct p4_operand *a = &step->operands[0];
    const struct p4_operand *b = &step->operands[1];

    if (!native_names[step->opcode])
        return false;
    if (b->kind == P4_HEADER) { /* SWX adds up whole words of 32 bits */
        const struct p4_struct *type = p4_header_type(spec, b->header);

        return type->bytes && type->bytes % 4 == 0 && !type->varbit_bytes;
    }
    if (a->bytes > 8 || b->bytes > 8)
        return step->opcode == P4_MOV && a->bytes == b->bytes &&
               a->bytes <= WIDEST_NATIVE_MOVE_BYTES;
    /* The processor would take the count modulo 64. */
    return b->kind == P4_NUMBER || (step->opcode != P4_SHL && step->opcode != P4_SHR);
}

static void write_native(struct writer *writer, const struct p4_instruction *step)
{
    char a[SWX_NAME_BYTES];
    char b[SWX_NAME_BYTES];

    p4_layout_name(writer->listing, &step->operands[0], a);
    p4_layout_name(writer->listing, &step->operands[1], b);
    if (p4_is_jump(step->opcode))
        write_line(writer, "%s L%u %s %s", native_names[step->opcode], step->target, a, b);
    else
        write_line(writer, "%s %s %s", native_names[step->opcode], a, b);
}

static void write_step(struct writer *writer, const struct p4_instruction *step,
                       uint32_t emit_count)
{
    if (p4_ends_packet(step->opcode) && writer->action) {
        write_call(writer, site_end_pass, step, emit_count);
        write_line(writer, "return");
    } else if (p4_ends_packet(step->opcode)) {
        write_call(writer, site_go_on, step, emit_count);
        write_line(writer, "jmpneq L0 e.b0.v%u 0", CONTROL_RUNNING);
        write_line(writer, "jmp WAIT");
    } else if (step->opcode == P4_RETURN) {
        write_line(writer, "return");
    } else if (step->opcode == P4_TABLE) {
        write_line(writer, "table t%u", step->object);
    } else if (step->opcode == P4_JMP) {
        write_line(writer, "jmp L%u", step->target);
    } else if (step->opcode == P4_PREFETCH) {
        write_line(writer, "mov e.b0.v%u 0", CONTROL_SCRATCH); /* for its label */
    } else if (is_native(writer->listing->plan->spec, step)) {
        write_native(writer, step);
    } else if (step->opcode == P4_EXTRACT && step->operands[1].kind != P4_ABSENT) {
        write_call(writer, site_extract_varbit, step, 0);
    } else {
        write_call(writer, site_functions[step->opcode], step, emit_count);
        if (p4_is_jump(step->opcode))
            write_line(writer, "jmpneq L%u e.b0.v%u 0", step->target, CONTROL_SCRATCH);
    }
}

/* Runs once, and ends in the loop in which the thread waits for packets. */
static void write_opening(struct writer *writer)
{
    const struct p4_engine *engine = writer->listing->engine;

    write_line(writer, "rx m.word");
    for (uint32_t i = 0; i < engine->spec->header_count; i++) {
        if (engine->headers[i].varbit_bytes) {
            write_line(writer, "mov m.word %u", engine->headers[i].varbit_bytes);
            write_line(writer, "extract h.h%u m.word", i);
        } else if (engine->headers[i].fixed_bytes) {
            write_line(writer, "extract h.h%u", i);
        }
    }
    for (uint32_t bank = 0; bank < engine->bank_count; bank++)
        write_line(writer, "extern e.b%u.run", bank);
    write_line(writer, "WAIT : jmpneq L0 e.b0.v%u 0", CONTROL_RUNNING);
    write_line(writer, "jmp WAIT");
    write_line(writer, "drop"); /* never reached, but SWX wants one */
}

static void write_block(struct listing *listing, uint32_t index)
{
    const struct p4_spec *spec = listing->plan->spec;
    const struct p4_block *block = &listing->plan->blocks[index];
    const struct p4_instruction *steps = block->instructions;
    bool *is_target = calloc(block->count + 1, sizeof(*is_target));
    struct writer writer = {
        .listing = listing,
        .action = index < spec->action_count ? &spec->actions[index] : NULL,
        .block = &listing->blocks[index],
        .spec_line = steps[0].line,
    };

    if (!is_target) {
        listing->out_of_memory = true;
        return;
    }
    if (!writer.action)
        write_opening(&writer);
    is_target[0] = true;
    for (uint32_t i = 0; i < block->count; i++)
        is_target[p4_is_jump(steps[i].opcode) ? steps[i].target : 0] = true;
    for (uint32_t i = 0; i < block->count; i++) {
        uint32_t first = i;

        if (is_target[i])
            snprintf(writer.label, SWX_NAME_BYTES, "L%u", i);
        while (steps[i].opcode == P4_EMIT && i + 1 < block->count && !is_target[i + 1] &&
               (steps[i + 1].opcode == P4_EMIT || steps[i + 1].opcode == P4_TX))
            i++;
        writer.spec_line = steps[i].line;
        write_step(&writer, &steps[i], i - first);
    }
    free(is_target);
}

bool listing_make(struct listing *listing, const struct p4_plan *plan, struct p4_engine *engine,
                  struct error *error)
{
    size_t most_sites = plan->spec->table_count + 1;

    *listing = (struct listing){.plan = plan, .engine = engine};
    for (uint32_t i = 0; i < plan->block_count; i++)
        most_sites += plan->blocks[i].count;
    engine->sites = calloc(most_sites, sizeof(*engine->sites));
    listing->blocks = calloc(plan->block_count + 1, sizeof(*listing->blocks));
    if (!engine->sites || !listing->blocks || !p4_layout_make(listing))
        return FAIL_NO_MEMORY(error);
    listing->direct_sites = DIRECT_SITES(engine->bank_count);
    for (unsigned role = 0; role < P4_ROLES; role++)
        engine->roles[role] = p4_layout_place(listing, &plan->roles[role]);
    sites_add_tables(listing);
    for (uint32_t i = plan->block_count; i--;)
        write_block(listing, i);
    return !listing->out_of_memory || FAIL_NO_MEMORY(error);
}

void listing_free(struct listing *listing)
{
    for (uint32_t i = 0; listing->blocks && i < listing->plan->block_count; i++)
        free(listing->blocks[i].lines);
    free(listing->blocks);
    free(listing->slots);
    free(listing->order);
}
