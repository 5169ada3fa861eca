#include "p4/engine/listing.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "p4/engine/fused.h"

#define WIDEST_NATIVE_MOVE_BYTES 31 /* SWX keeps a width in 8 bits */

struct writer {
    struct listing *listing;
    const struct p4_block *from;
    bool in_apply;
    const struct fused_step *fused; /* NULL if the block cannot be */
    bool *is_target;
    bool *is_needed; /* in the text: SWX comes to it */
    bool *reached;   /* by the stretch in hand */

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

static void write_call(struct writer *writer, uint32_t site)
{
    if (writer->listing->direct_sites) {
        writer->listing->direct_sites--;
        writer->listing->engine->sites[site].is_listed = true;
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

static void write_ending(struct writer *writer)
{
    if (!writer->in_apply) {
        write_line(writer, "return");
        return;
    }
    write_line(writer, "jmpneq L0 e.b0.v%u 0", CONTROL_RUNNING);
    write_line(writer, "jmp WAIT");
}

static void write_step(struct writer *writer, uint32_t first, uint32_t last)
{
    const struct p4_instruction *step = &writer->from->instructions[last];

    if (step->opcode == P4_RETURN) {
        write_line(writer, "return");
    } else if (step->opcode == P4_TABLE) {
        write_line(writer, "table t%u", step->object);
    } else if (step->opcode == P4_JMP) {
        write_line(writer, "jmp L%u", step->target);
    } else if (step->opcode == P4_PREFETCH) {
        write_line(writer, "mov e.b0.v%u 0", CONTROL_SCRATCH); /* for its label */
    } else if (is_native(writer->listing->plan->spec, step)) {
        write_native(writer, step);
    } else {
        write_call(writer, sites_add(writer->listing, writer->from, first, last));
        if (p4_is_jump(step->opcode))
            write_line(writer, "jmpneq L%u e.b0.v%u 0", step->target, CONTROL_SCRATCH);
        if (p4_ends_packet(step->opcode))
            write_ending(writer);
    }
}

static bool begins_stretch(const struct writer *writer, uint32_t at)
{
    return !at || writer->from->instructions[at - 1].opcode == P4_TABLE;
}

/* If so, `reached` marks the stretch. */
static bool is_fused(const struct writer *writer, uint32_t at)
{
    return writer->fused && begins_stretch(writer, at) &&
           fuse_reach(writer->from, at, writer->reached);
}

static uint32_t next_needed(const struct writer *writer, uint32_t at)
{
    while (++at < writer->from->count && !writer->is_needed[at])
        continue;
    return at;
}

/* After the call, a test for each way out but the last. */
static void write_stretch(struct writer *writer, uint32_t first)
{
    struct p4_engine *engine = writer->listing->engine;
    uint32_t way_out = P4_NONE;
    bool ends = false;

    engine->sites[engine->site_count] =
        (struct site){.run = site_fused, .engine = engine, .first_step = writer->fused + first};
    write_call(writer, engine->site_count++);
    for (uint32_t at = 0; at < writer->from->count; at++) {
        enum p4_opcode opcode = writer->from->instructions[at].opcode;

        ends |= writer->reached[at] && (p4_ends_packet(opcode) || opcode == P4_RETURN);
        if (!writer->reached[at] || opcode != P4_TABLE)
            continue;
        if (way_out != P4_NONE)
            write_line(writer, "jmpeq L%u e.b0.v%u %u", way_out, CONTROL_SCRATCH, way_out);
        way_out = at;
    }
    if (ends && way_out != P4_NONE)
        write_line(writer, "jmpeq L%u e.b0.v%u %u", way_out, CONTROL_SCRATCH, way_out);
    if (ends)
        write_ending(writer);
    else if (way_out != next_needed(writer, first))
        write_line(writer, "jmp L%u", way_out);
}

/* Every table, the start of each fused stretch, and all of each other one. */
static void find_needed(struct writer *writer)
{
    const struct p4_block *block = writer->from;

    for (uint32_t at = 0; at < block->count; at++) {
        const struct p4_instruction *step = &block->instructions[at];

        writer->is_target[p4_is_jump(step->opcode) ? step->target : 0] = true;
        writer->is_target[at] |= step->opcode == P4_TABLE;
        writer->is_needed[at] |=
            !writer->fused || step->opcode == P4_TABLE || begins_stretch(writer, at);
        if (!writer->fused || !begins_stretch(writer, at) || is_fused(writer, at))
            continue;
        for (uint32_t i = 0; i < block->count; i++)
            writer->is_needed[i] |= writer->reached[i];
    }
    writer->is_target[0] = true;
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
    const struct p4_block *block = &listing->plan->blocks[index];
    bool *flags = calloc(3 * (size_t)block->count, sizeof(*flags));

    if (!flags) {
        listing->out_of_memory = true;
        return;
    }

    struct writer writer = {
        .listing = listing,
        .from = block,
        .in_apply = block == p4_plan_apply(listing->plan),
        .fused = fuse_is_possible(listing->plan, block) ? fuse_block(listing, block) : NULL,
        .is_target = flags,
        .is_needed = flags + block->count,
        .reached = flags + 2 * (size_t)block->count,
        .block = &listing->blocks[index],
        .spec_line = block->instructions[0].line,
    };

    if (writer.in_apply)
        write_opening(&writer);
    find_needed(&writer);
    for (uint32_t at = 0; at < block->count; at = next_needed(&writer, at)) {
        uint32_t first = at;

        if (writer.is_target[at])
            snprintf(writer.label, SWX_NAME_BYTES, "L%u", at);
        writer.spec_line = block->instructions[at].line;
        if (is_fused(&writer, at)) {
            write_stretch(&writer, at);
        } else {
            at = sites_last_of_call(block, first, writer.is_target);
            write_step(&writer, first, at);
        }
    }
    free(flags);
}

/* SWX makes one call for a burst, and never comes to a table or an action. */
static void write_fused_block(struct listing *listing, uint32_t index)
{
    struct p4_engine *engine = listing->engine;
    const struct p4_block *block = &listing->plan->blocks[index];
    const struct fused_step *steps = fuse_block(listing, block);
    struct writer writer = {
        .listing = listing,
        .block = &listing->blocks[index],
        .spec_line = block->instructions[0].line,
    };

    if (block != p4_plan_apply(listing->plan)) {
        engine->fused_actions[index] = steps;
        write_line(&writer, "return");
        return;
    }
    write_opening(&writer);
    snprintf(writer.label, SWX_NAME_BYTES, "L0");
    engine->sites[engine->site_count] =
        (struct site){.run = site_fused_burst, .engine = engine, .first_step = steps};
    write_call(&writer, engine->site_count++);
    write_line(&writer, "jmp WAIT");
}

bool listing_make(struct listing *listing, const struct p4_plan *plan, struct p4_engine *engine,
                  struct error *error)
{
    size_t step_count = 1;
    bool is_all_fused = true;

    *listing = (struct listing){.plan = plan, .engine = engine};
    for (uint32_t i = 0; i < plan->block_count; i++) {
        step_count += plan->blocks[i].count;
        is_all_fused &= fuse_is_possible(plan, &plan->blocks[i]);
    }
    if (is_all_fused) {
        engine->fused_actions = calloc(plan->spec->action_count + 1, sizeof(void *));
        if (!engine->fused_actions)
            return FAIL_NO_MEMORY(error);
    }
    /* An instruction may be both in the text and in a fused stretch. */
    engine->sites = calloc(plan->spec->table_count + 2 * step_count, sizeof(*engine->sites));
    engine->fused = calloc(step_count, sizeof(*engine->fused));
    listing->blocks = calloc(plan->block_count + 1, sizeof(*listing->blocks));
    if (!engine->sites || !engine->fused || !listing->blocks || !p4_layout_make(listing))
        return FAIL_NO_MEMORY(error);
    listing->direct_sites = DIRECT_SITES(engine->bank_count);
    for (unsigned role = 0; role < P4_ROLES; role++)
        engine->roles[role] = p4_layout_place(listing, &plan->roles[role]);
    sites_add_tables(listing);
    for (uint32_t i = plan->block_count; i--;)
        (is_all_fused ? write_fused_block : write_block)(listing, i);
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
