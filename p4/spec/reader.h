/* What the parts of the reader share while p4_spec_read runs. */
#pragma once

#include <string.h>

#include "p4/spec/spec.h"

/* A line that has words. One that ends in "{" knows the line that closes it. */
struct spec_line {
    char **words;
    uint32_t word_count;
    uint32_t number;
    const struct spec_line *end;
};

struct spec_reader {
    struct p4_spec *spec;
    struct error *error;

    char *text; /* cut into words */
    char **words;
    struct spec_line *lines;
    uint32_t line_count;
    uint32_t last_line_number;

    uint32_t instruction_count;
    uint32_t loop_count;
    uint32_t register_cells;
    uint32_t meter_cells;
};

/* For `return REFUSE(reader, line_number, ...)`. */
#define REFUSE(reader, number, ...)                                \
    (error_format((reader)->error, STATUS_BAD_INPUT, __VA_ARGS__), \
     error_prepend((reader)->error, "%s:%u: ", (reader)->spec->file, (unsigned)(number)), false)

/* The lines within a block, less those of the blocks that they open. */
#define FOR_EACH_LINE_IN(line, opening)                                                  \
    for (const struct spec_line *line = (opening) + 1; /* NOLINT(*-macro-parentheses) */ \
         (line) < (opening)->end; (line) = spec_line_after(line))

static inline const struct spec_line *spec_line_after(const struct spec_line *line)
{
    return (line->end ? line->end : line) + 1;
}

static inline bool spec_word_is(const struct spec_line *line, uint32_t index, const char *word)
{
    return index < line->word_count && !strcmp(line->words[index], word);
}

static inline bool spec_has_prefix(const char *text, const char *prefix)
{
    return !strncmp(text, prefix, strlen(prefix));
}

/* spec.c. What these give is zeroed, and is freed with the spec. NULL sets the error. */
void *spec_allocate(struct spec_reader *reader, size_t count, size_t item_bytes);
const char *spec_keep_name(struct spec_reader *reader, const char *name);
/* Keeps the second word of a line that declares something. */
const char *spec_declared_name(struct spec_reader *reader, const struct spec_line *line);

/* In an array of items that begin with their name. P4_NONE if it is not there. */
uint32_t spec_find(const void *items, uint32_t count, size_t item_bytes, const char *name);
#define SPEC_FIND(items, count, name) spec_find(items, count, sizeof(*(items)), name)

/* text.c */
bool spec_split(struct spec_reader *reader, const char *text, size_t bytes);
/* In `form`, a word in capitals stands for any word. */
bool spec_line_matches(const struct spec_line *line, const char *form);
bool spec_expect(struct spec_reader *reader, const struct spec_line *line, const char *form);
bool spec_parse_number(const char *word, p4_number *number);
bool spec_read_count(struct spec_reader *reader, const struct spec_line *line, uint32_t index,
                     uint32_t least, uint32_t most, uint32_t *count);

/* declarations.c */
bool spec_read_statements(struct spec_reader *reader);

/* tables.c */
bool spec_read_table(struct spec_reader *reader, const struct spec_line *opening);
bool spec_read_selector(struct spec_reader *reader, const struct spec_line *opening);

/* operands.c. `action` is NULL outside one. */
bool spec_read_operand(struct spec_reader *reader, const struct spec_line *line, const char *word,
                       const struct p4_action *action, struct p4_operand *operand);
struct p4_operand spec_metadata_operand(const struct p4_spec *spec, uint32_t field);

/* instructions.c. Gives the label that a jump names. */
bool spec_read_instruction(struct spec_reader *reader, const struct spec_line *line,
                           const struct p4_action *action, struct p4_instruction *instruction,
                           const char **target);

/* flow.c */
bool spec_read_block(struct spec_reader *reader, const struct spec_line *opening,
                     const struct p4_action *action, struct p4_block *block);
bool spec_check_flow(struct spec_reader *reader);

/* conventions.c */
#define SLUICE_PREFIX "sluice_"
bool spec_declare_sluice_register(struct spec_reader *reader, const struct spec_line *line);
bool spec_use_sluice_register(struct spec_reader *reader, const char *name,
                              struct p4_instruction *instruction);
void spec_recognise_conventions(struct p4_spec *spec);
