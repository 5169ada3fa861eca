/* One line of an action or of the apply block. */
#include "p4/spec/reader.h"

enum place {
    ANYWHERE,
    IN_APPLY,
    IN_ACTION
};

/*
 * `words` has a letter for each word after the name.
 *   Operands: d a destination, f a field, v a field or a number, m metadata, c a header's field,
 *             h a header, s a header or its field.
 *   Names:    L a label, A an action, T a table, R a register, M a meter, F a hash function.
 */
static const struct form {
    const char *name;
    const char *words;
    enum p4_opcode opcode;
    uint32_t most_bytes; /* of an operand */
    enum place place;
} forms[] = {
    {"rx", "m", P4_RX, 8, IN_APPLY},
    {"tx", "v", P4_TX, 8, ANYWHERE},
    {"drop", "", P4_DROP, 0, ANYWHERE},
    {"mirror", "vv", P4_MIRROR, 8, ANYWHERE},
    {"recirculate", "", P4_RECIRCULATE, 0, ANYWHERE},
    {"recircid", "m", P4_RECIRCID, 8, ANYWHERE},
    {"extract", "h", P4_EXTRACT, 0, IN_APPLY},
    {"extract", "hm", P4_EXTRACT, 8, IN_APPLY},
    {"lookahead", "h", P4_LOOKAHEAD, 0, IN_APPLY},
    {"emit", "h", P4_EMIT, 0, ANYWHERE},
    {"validate", "h", P4_VALIDATE, 0, ANYWHERE},
    {"invalidate", "h", P4_INVALIDATE, 0, ANYWHERE},
    {"mov", "dv", P4_MOV, P4_MAX_FIXED_BYTES, ANYWHERE},
    {"add", "dv", P4_ADD, 16, ANYWHERE},
    {"sub", "dv", P4_SUB, 16, ANYWHERE},
    {"and", "dv", P4_AND, 16, ANYWHERE},
    {"or", "dv", P4_OR, 16, ANYWHERE},
    {"xor", "dv", P4_XOR, 16, ANYWHERE},
    {"shl", "dv", P4_SHL, 16, ANYWHERE},
    {"shr", "dv", P4_SHR, 16, ANYWHERE},
    {"ckadd", "cs", P4_CKADD, 8, ANYWHERE},
    {"cksub", "cc", P4_CKSUB, 8, ANYWHERE},
    {"hash", "Fmff", P4_HASH, P4_MAX_FIXED_BYTES, ANYWHERE},
    {"regrd", "dRv", P4_REGRD, 8, ANYWHERE},
    {"regwr", "Rvv", P4_REGWR, 8, ANYWHERE},
    {"regadd", "Rvv", P4_REGADD, 8, ANYWHERE},
    {"regprefetch", "Rv", P4_PREFETCH, 8, ANYWHERE},
    {"meter", "Mvvvd", P4_METER, 8, ANYWHERE},
    {"metprefetch", "Mv", P4_PREFETCH, 8, ANYWHERE},
    {"table", "T", P4_TABLE, 0, IN_APPLY},
    {"learn", "Am", P4_LEARN, 8, IN_ACTION},
    {"learn", "Amm", P4_LEARN, P4_MAX_FIXED_BYTES, IN_ACTION},
    {"rearm", "", P4_REARM, 0, IN_ACTION},
    {"rearm", "m", P4_REARM, 8, IN_ACTION},
    {"forget", "", P4_FORGET, 0, IN_ACTION},
    {"entryid", "m", P4_ENTRYID, 8, ANYWHERE},
    {"return", "", P4_RETURN, 0, IN_ACTION},
    {"jmp", "L", P4_JMP, 0, ANYWHERE},
    {"jmpv", "Lh", P4_JMPV, 0, ANYWHERE},
    {"jmpnv", "Lh", P4_JMPNV, 0, ANYWHERE},
    {"jmph", "L", P4_JMPH, 0, IN_APPLY},
    {"jmpnh", "L", P4_JMPNH, 0, IN_APPLY},
    {"jmpa", "LA", P4_JMPA, 0, IN_APPLY},
    {"jmpna", "LA", P4_JMPNA, 0, IN_APPLY},
    {"jmpeq", "Lvv", P4_JMPEQ, 16, ANYWHERE},
    {"jmpneq", "Lvv", P4_JMPNEQ, 16, ANYWHERE},
    {"jmplt", "Lvv", P4_JMPLT, 16, ANYWHERE},
    {"jmpgt", "Lvv", P4_JMPGT, 16, ANYWHERE},
};

#define KIND(kind) (1U << (kind))
#define ANY_FIELD (KIND(P4_METADATA) | KIND(P4_HEADER_FIELD) | KIND(P4_ARGUMENT))

static const struct operand_form {
    char letter;
    unsigned kinds;
    const char *description;
} operand_forms[] = {
    {'d', KIND(P4_METADATA) | KIND(P4_HEADER_FIELD), "a field of a header or of the metadata"},
    {'f', ANY_FIELD, "a field"},
    {'v', ANY_FIELD | KIND(P4_NUMBER), "a field or a number"},
    {'m', KIND(P4_METADATA), "a field of the metadata"},
    {'c', KIND(P4_HEADER_FIELD), "a field of a header"},
    {'h', KIND(P4_HEADER), "a header"},
    {'s', KIND(P4_HEADER) | KIND(P4_HEADER_FIELD), "a header or one of its fields"},
};

static const struct form *find_form(struct spec_reader *reader, const struct spec_line *line)
{
    const struct form *named = NULL;

    for (const struct form *form = forms; form < forms + sizeof(forms) / sizeof(*forms); form++) {
        if (!spec_word_is(line, 0, form->name))
            continue;
        if (strlen(form->words) == line->word_count - 1)
            return form;
        named = form;
    }
    if (named)
        (void)REFUSE(reader, line->number, "%s takes %zu operands, not %u", named->name,
                     strlen(named->words), line->word_count - 1);
    else if (spec_word_is(line, 0, "extern"))
        (void)REFUSE(reader, line->number, "extern calls are not supported");
    else
        (void)REFUSE(reader, line->number, "there is no instruction \"%s\"", line->words[0]);
    return NULL;
}

static bool read_operand(struct spec_reader *reader, const struct spec_line *line,
                         const struct form *form, uint32_t index, const struct p4_action *action,
                         struct p4_operand *operand)
{
    const struct operand_form *wanted = operand_forms;
    const char *word = line->words[index + 1];

    while (wanted->letter != form->words[index])
        wanted++;
    if (!spec_read_operand(reader, line, word, action, operand))
        return false;
    if (!(wanted->kinds & KIND(operand->kind)))
        return REFUSE(reader, line->number, "%s: here %s takes %s", word, form->name,
                      wanted->description);
    if (operand->bytes > form->most_bytes || (form->most_bytes == 8 && operand->number >> 64))
        return REFUSE(reader, line->number, "%s is too wide: %s takes at most %u bits", word,
                      form->name, form->most_bytes * 8);
    return true;
}

static bool read_object(struct spec_reader *reader, const struct spec_line *line, char letter,
                        const char *name, struct p4_instruction *instruction)
{
    static const char *const hashes[] = {[P4_JHASH] = "jhash", [P4_CRC32] = "crc32"};
    const struct p4_spec *spec = reader->spec;
    const char *what = "table, learner or selector";

    if (letter == 'A') {
        what = "action";
        instruction->object = p4_spec_find_action(spec, name);
    } else if (letter == 'M') {
        what = "metarray";
        instruction->object = p4_spec_find_meter(spec, name);
    } else if (letter == 'F') {
        what = "hash function, besides crc32 and jhash, such as";
        instruction->object = SPEC_FIND(hashes, 2, name);
    } else if (letter == 'R') {
        if (spec_has_prefix(name, SLUICE_PREFIX))
            return spec_use_sluice_register(reader, name, instruction);
        what = "regarray";
        instruction->object = p4_spec_find_register(spec, name);
    } else if ((instruction->object = p4_spec_find_table(spec, name)) == P4_NONE) {
        instruction->opcode = P4_SELECT;
        instruction->object = p4_spec_find_selector(spec, name);
    }
    return instruction->object != P4_NONE ||
           REFUSE(reader, line->number, "there is no %s %s", what, name);
}

static bool check_extract(struct spec_reader *reader, const struct p4_instruction *instruction)
{
    uint32_t header = instruction->operands[0].header;
    const char *name = reader->spec->headers[header].name;
    bool has_length = instruction->operands[1].kind != P4_ABSENT;

    if (p4_header_type(reader->spec, header)->varbit_bytes)
        return has_length ||
               REFUSE(reader, instruction->line,
                      "h.%s has a varbit, so it is read with \"extract h.%s m.LENGTH\"", name,
                      name);
    return !has_length ||
           REFUSE(reader, instruction->line, "h.%s has no varbit, so it takes no length", name);
}

static bool check_hash(struct spec_reader *reader, const struct p4_instruction *instruction)
{
    const struct p4_operand *first = &instruction->operands[1];
    const struct p4_operand *last = &instruction->operands[2];

    if (instruction->operands[0].bytes > 8)
        return REFUSE(reader, instruction->line, "a hash goes to a field of at most 64 bits");
    if (first->kind != last->kind || first->header != last->header || first->field > last->field)
        return REFUSE(reader, instruction->line,
                      "a hash runs from one field to a later one of the same struct");
    return true;
}

/* The arguments are taken from as many fields of the metadata, in a row. */
static bool check_learn(struct spec_reader *reader, const struct p4_instruction *instruction)
{
    const struct p4_struct *metadata = &reader->spec->structs[reader->spec->metadata];
    const struct p4_action *action = &reader->spec->actions[instruction->object];
    const struct p4_operand *timeout = &instruction->operands[1];

    if (!action->argument_count != (timeout->kind == P4_ABSENT))
        return REFUSE(reader, instruction->line, "expected \"learn %s %sm.TIMEOUT\"", action->name,
                      action->argument_count ? "m.FIRST_ARGUMENT " : "");
    if (timeout->bytes > 8)
        return REFUSE(reader, instruction->line, "a timeout's number has at most 64 bits");
    for (uint32_t i = 0; i < action->argument_count; i++) {
        uint32_t field = instruction->operands[0].field + i;

        if (field >= metadata->field_count ||
            metadata->fields[field].bytes != action->arguments[i].bytes)
            return REFUSE(reader, instruction->line,
                          "argument %s of %s has %u bits, but the metadata has no field of that "
                          "width in its place",
                          action->arguments[i].name, action->name, action->arguments[i].bytes * 8);
    }
    return true;
}

static bool check_operands(struct spec_reader *reader, const struct p4_instruction *instruction)
{
    switch (instruction->opcode) {
    case P4_EXTRACT:
    case P4_LOOKAHEAD:
        return check_extract(reader, instruction);
    case P4_CKADD:
    case P4_CKSUB:
        return instruction->operands[0].bytes == 2 ||
               REFUSE(reader, instruction->line, "a checksum is a field of 16 bits");
    case P4_HASH:
        return check_hash(reader, instruction);
    case P4_LEARN:
        return check_learn(reader, instruction);
    default:
        return true;
    }
}

bool spec_read_instruction(struct spec_reader *reader, const struct spec_line *line,
                           const struct p4_action *action, struct p4_instruction *instruction,
                           const char **target)
{
    const struct form *form = find_form(reader, line);
    struct p4_operand *operand = instruction->operands;

    if (!form)
        return false;
    if (form->place == (action ? IN_APPLY : IN_ACTION))
        return REFUSE(reader, line->number, "%s is allowed only in %s", form->name,
                      action ? "the apply block" : "an action");
    *instruction = (struct p4_instruction){.opcode = form->opcode, .line = line->number};
    for (uint32_t i = 0; form->words[i]; i++) {
        char letter = form->words[i];

        if (letter == 'L')
            *target = line->words[i + 1];
        else if (letter <= 'Z' ? !read_object(reader, line, letter, line->words[i + 1], instruction)
                               : !read_operand(reader, line, form, i, action, operand++))
            return false;
    }
    return check_operands(reader, instruction);
}
