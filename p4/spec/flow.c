/* Blocks of instructions: their labels, and where their paths lead. */
#include <stdlib.h>

#include "p4/spec/reader.h"

struct label {
    const char *name;
    uint32_t instruction;
};

/* Each array has room for every line of the block. */
struct labels {
    struct label *defined;
    uint32_t defined_count;
    const char **targets;
    bool *reached;
};

void p4_block_reach(const struct p4_block *block, bool *reached)
{
    memset(reached, 0, block->count * sizeof(*reached));
    reached[0] = true;
    for (uint32_t i = 0; i < block->count;) {
        const struct p4_instruction *instruction = &block->instructions[i];
        uint32_t next = i + 1;

        if (reached[i] && p4_falls_through(instruction->opcode) && next < block->count)
            reached[next] = true;
        if (reached[i] && p4_is_jump(instruction->opcode) && !reached[instruction->target]) {
            reached[instruction->target] = true;
            next = instruction->target < next ? instruction->target : next;
        }
        i = next;
    }
}

static int compare_labels(const void *a, const void *b)
{
    return strcmp(((const struct label *)a)->name, ((const struct label *)b)->name);
}

static bool resolve_labels(struct spec_reader *reader, struct p4_block *block,
                           struct labels *labels)
{
    struct label *defined = labels->defined;

    qsort(defined, labels->defined_count, sizeof(*defined), compare_labels);
    for (uint32_t i = 1; i < labels->defined_count; i++) {
        uint32_t a = defined[i - 1].instruction;
        uint32_t b = defined[i].instruction;

        if (!compare_labels(&defined[i - 1], &defined[i]))
            return REFUSE(reader, block->instructions[a > b ? a : b].line,
                          "label %s is defined twice", defined[i].name);
    }
    for (uint32_t i = 0; i < block->count; i++) {
        struct label wanted = {.name = labels->targets[i]};

        if (!wanted.name)
            continue;

        const struct label *label =
            bsearch(&wanted, defined, labels->defined_count, sizeof(*defined), compare_labels);

        if (!label)
            return REFUSE(reader, block->instructions[i].line, "this block has no label %s",
                          wanted.name);
        if (label->instruction <= i && ++reader->loop_count > P4_MAX_LOOPS)
            return REFUSE(reader, block->instructions[i].line,
                          "one jump backward too many: the most is %u", P4_MAX_LOOPS);
        block->instructions[i].target = label->instruction;
    }
    return true;
}

static bool read_instructions(struct spec_reader *reader, const struct spec_line *opening,
                              const struct p4_action *action, struct p4_block *block,
                              struct labels *labels)
{
    for (const struct spec_line *line = opening + 1; line < opening->end; line++) {
        struct spec_line rest = *line;

        /* p4c leaves a label alone on its line when what it stood before came to nothing. */
        while (spec_word_is(&rest, 1, ":")) {
            labels->defined[labels->defined_count++] = (struct label){rest.words[0], block->count};
            rest.words += 2;
            rest.word_count -= 2;
        }
        if (!rest.word_count && line + 1 == opening->end)
            return REFUSE(reader, line->number, "no instruction follows this label");
        if (!rest.word_count)
            continue;
        if (!spec_read_instruction(reader, &rest, action, &block->instructions[block->count],
                                   &labels->targets[block->count]))
            return false;
        block->count++;
    }
    return block->count || REFUSE(reader, opening->number, "this block has no instruction");
}

static bool check_end(struct spec_reader *reader, const struct p4_action *action,
                      const struct p4_block *block, bool *reached)
{
    const struct p4_instruction *last = &block->instructions[block->count - 1];

    p4_block_reach(block, reached);
    if (reached[block->count - 1] && p4_falls_through(last->opcode))
        return REFUSE(reader, last->line, "a packet could run past the end: expected %s after this",
                      action ? "return" : "tx or drop");
    for (uint32_t i = 0; i < block->count; i++) {
        enum p4_opcode opcode = block->instructions[i].opcode;

        if (reached[i] && (p4_ends_packet(opcode) || opcode == P4_RETURN))
            return true;
    }
    return REFUSE(reader, last->line, "%s",
                  action ? "the action never returns"
                         : "the program never sends or drops a packet");
}

bool spec_read_block(struct spec_reader *reader, const struct spec_line *opening,
                     const struct p4_action *action, struct p4_block *block)
{
    size_t line_count = opening->end - opening - 1;
    size_t word_count = opening->end->words - opening->words;

    if (reader->instruction_count + line_count > P4_MAX_INSTRUCTIONS)
        return REFUSE(reader, opening->number, "with this block the spec has over %u instructions",
                      P4_MAX_INSTRUCTIONS);
    reader->instruction_count += line_count;
    block->instructions = spec_allocate(reader, line_count, sizeof(*block->instructions));

    struct labels labels = {
        .defined = calloc(word_count, sizeof(*labels.defined)),
        .targets = calloc(line_count + 1, sizeof(*labels.targets)),
        .reached = calloc(line_count + 1, sizeof(*labels.reached)),
    };
    bool ok = block->instructions && labels.defined && labels.targets && labels.reached
                  ? read_instructions(reader, opening, action, block, &labels) &&
                        resolve_labels(reader, block, &labels) &&
                        check_end(reader, action, block, labels.reached)
                  : FAIL_NO_MEMORY(reader->error);

    free(labels.defined);
    free(labels.targets);
    free(labels.reached);
    return ok;
}

static bool takes_entries_of(const struct p4_table *table, uint32_t action)
{
    for (uint32_t i = 0; i < table->action_count; i++) {
        if (table->actions[i].action == action)
            return table->actions[i].for_entries;
    }
    return false;
}

static bool check_learning(struct spec_reader *reader, const struct p4_table *table,
                           const struct p4_action *action)
{
    for (uint32_t i = 0; i < action->block.count; i++) {
        const struct p4_instruction *instruction = &action->block.instructions[i];

        if (instruction->opcode != P4_LEARN && instruction->opcode != P4_FORGET)
            continue;
        if (!table->is_learner)
            return REFUSE(reader, instruction->line,
                          "only a learner can learn or forget, and %s, which has this action, is "
                          "a plain table",
                          table->name);
        if (instruction->opcode == P4_LEARN && !takes_entries_of(table, instruction->object))
            return REFUSE(reader, instruction->line, "an entry of learner %s cannot have action %s",
                          table->name, reader->spec->actions[instruction->object].name);
    }
    return true;
}

bool spec_check_flow(struct spec_reader *reader)
{
    const struct p4_spec *spec = reader->spec;

    for (uint32_t i = 0; i < spec->apply.count; i++) {
        const struct p4_instruction *instruction = &spec->apply.instructions[i];

        if ((instruction->opcode == P4_RX) != (i == 0))
            return REFUSE(reader, instruction->line,
                          "rx must be the first instruction of the apply block, and only that");
        if (p4_is_jump(instruction->opcode) && instruction->target == 0)
            return REFUSE(reader, instruction->line,
                          "a jump back to rx would lose the packet; use recirculate");
    }
    for (const struct p4_table *table = spec->tables; table < spec->tables + spec->table_count;
         table++) {
        for (uint32_t i = 0; i < table->action_count; i++) {
            if (!check_learning(reader, table, &spec->actions[table->actions[i].action]))
                return false;
        }
    }
    return true;
}
