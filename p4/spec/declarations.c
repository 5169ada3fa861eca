/* The statements of a spec, which may come in any order. */
#include <stdlib.h>

#include "p4/spec/reader.h"

#define FOR_EACH_STATEMENT(line, reader)                                                   \
    for (const struct spec_line *line = (reader)->lines; /* NOLINT(*-macro-parentheses) */ \
         (line) < (reader)->lines + (reader)->line_count; (line) = spec_line_after(line))

/* Gives the line's second word as the name of a new thing, unless `found` is its namesake. */
static bool name_anew(struct spec_reader *reader, const struct spec_line *line, uint32_t found,
                      const char **name)
{
    if (found != P4_NONE)
        return REFUSE(reader, line->number, "%s %s is declared twice", line->words[0],
                      line->words[1]);
    *name = spec_declared_name(reader, line);
    return *name;
}

static bool find_struct(struct spec_reader *reader, const struct spec_line *line, uint32_t index,
                        bool may_vary, uint32_t most_bytes, uint32_t *found)
{
    const struct p4_spec *spec = reader->spec;

    *found = SPEC_FIND(spec->structs, spec->struct_count, line->words[index]);
    if (*found == P4_NONE)
        return REFUSE(reader, line->number, "there is no struct %s", line->words[index]);

    const struct p4_struct *type = &spec->structs[*found];

    if (type->varbit_bytes && !may_vary)
        return REFUSE(reader, line->number, "struct %s has a varbit, which only a header may have",
                      type->name);
    if (type->bytes - type->varbit_bytes > most_bytes)
        return REFUSE(reader, line->number, "struct %s has %u bytes, but at most %u fit here",
                      type->name, type->bytes - type->varbit_bytes, most_bytes);
    return true;
}

static bool read_field(struct spec_reader *reader, const struct spec_line *line,
                       struct p4_struct *type)
{
    bool varies = spec_has_prefix(line->words[0], "varbit<");
    unsigned long most_bits = 8UL * (varies ? P4_MAX_VARBIT_BYTES : P4_MAX_FIXED_BYTES);
    const char *digits = strchr(line->words[0], '<');
    char *end = NULL;
    unsigned long bits = digits ? strtoul(digits + 1, &end, 0) : 0;

    if (!spec_line_matches(line, "TYPE NAME") || !end || strcmp(end, ">") != 0 ||
        !(varies || spec_has_prefix(line->words[0], "bit<")))
        return REFUSE(reader, line->number, "expected \"bit<N> NAME\" or \"varbit<N> NAME\"");
    if (!bits || bits % 8 || bits > most_bits)
        return REFUSE(reader, line->number, "%s: the width must be a multiple of 8, from 8 to %lu",
                      line->words[0], most_bits);
    if (type->varbit_bytes)
        return REFUSE(reader, line->number, "%s comes after a varbit, which must be the last field",
                      line->words[1]);
    if (type->field_count == P4_MAX_FIELDS || type->bytes + bits / 8 > P4_MAX_METADATA_BYTES)
        return REFUSE(reader, line->number, "a struct has at most %u fields and %u bytes",
                      P4_MAX_FIELDS, P4_MAX_METADATA_BYTES);
    if (SPEC_FIND(type->fields, type->field_count, line->words[1]) != P4_NONE)
        return REFUSE(reader, line->number, "field %s is declared twice", line->words[1]);

    struct p4_field *field = &type->fields[type->field_count++];

    *field = (struct p4_field){spec_declared_name(reader, line), type->bytes, bits / 8};
    type->bytes += field->bytes;
    type->varbit_bytes = varies ? field->bytes : 0;
    return field->name;
}

static bool read_struct(struct spec_reader *reader, const struct spec_line *opening)
{
    struct p4_spec *spec = reader->spec;
    struct p4_struct *type = &spec->structs[spec->struct_count];

    if (!spec_expect(reader, opening, "struct NAME {") ||
        !name_anew(reader, opening, SPEC_FIND(spec->structs, spec->struct_count, opening->words[1]),
                   &type->name))
        return false;
    spec->struct_count++;
    type->line = opening->number;
    type->fields = spec_allocate(reader, opening->end - opening, sizeof(*type->fields));
    if (!type->fields)
        return false;
    FOR_EACH_LINE_IN (line, opening) {
        if (!read_field(reader, line, type))
            return false;
    }
    return true;
}

static bool read_header(struct spec_reader *reader, const struct spec_line *line)
{
    struct p4_spec *spec = reader->spec;
    struct p4_header *header = &spec->headers[spec->header_count];

    if (!spec_expect(reader, line, "header NAME instanceof STRUCT") ||
        !name_anew(reader, line, SPEC_FIND(spec->headers, spec->header_count, line->words[1]),
                   &header->name))
        return false;
    spec->header_count++;
    header->line = line->number;
    return find_struct(reader, line, 3, true, P4_MAX_FIXED_BYTES, &header->type);
}

static bool read_metadata(struct spec_reader *reader, const struct spec_line *line)
{
    return spec_expect(reader, line, "metadata instanceof STRUCT") &&
           find_struct(reader, line, 2, false, P4_MAX_METADATA_BYTES, &reader->spec->metadata);
}

static bool read_array(struct spec_reader *reader, const struct spec_line *line,
                       struct p4_array *arrays, uint32_t *count, uint32_t *cells, uint32_t most)
{
    struct p4_array *array = &arrays[*count];

    if (!name_anew(reader, line, SPEC_FIND(arrays, *count, line->words[1]), &array->name) ||
        !spec_read_count(reader, line, 3, 1, most, &array->size))
        return false;
    ++*count;
    array->line = line->number;
    *cells += array->size;
    return *cells <= most ||
           REFUSE(reader, line->number, "the sizes of every %s add up to %u, and the most is %u",
                  line->words[0], *cells, most);
}

static bool read_register(struct spec_reader *reader, const struct spec_line *line)
{
    struct p4_spec *spec = reader->spec;
    p4_number value;

    if (!spec_expect(reader, line, "regarray NAME size COUNT initval VALUE"))
        return false;
    if (spec_has_prefix(line->words[1], SLUICE_PREFIX))
        return spec_declare_sluice_register(reader, line);
    if (!spec_parse_number(line->words[5], &value) || value > UINT64_MAX)
        return REFUSE(reader, line->number, "%s: expected a number of up to 64 bits",
                      line->words[5]);
    spec->registers[spec->register_count].initial_value = (uint64_t)value;
    return read_array(reader, line, spec->registers, &spec->register_count, &reader->register_cells,
                      P4_MAX_CELLS);
}

static bool read_meter(struct spec_reader *reader, const struct spec_line *line)
{
    return spec_expect(reader, line, "metarray NAME size COUNT") &&
           read_array(reader, line, reader->spec->meters, &reader->spec->meter_count,
                      &reader->meter_cells, P4_MAX_METERS);
}

static bool declare_action(struct spec_reader *reader, const struct spec_line *line)
{
    struct p4_spec *spec = reader->spec;
    struct p4_action *action = &spec->actions[spec->action_count];
    bool has_arguments = spec_line_matches(line, "action NAME args instanceof STRUCT {");
    uint32_t type;

    if (!has_arguments && !spec_line_matches(line, "action NAME args none {"))
        return REFUSE(reader, line->number,
                      "expected \"action NAME args none {\" or "
                      "\"action NAME args instanceof STRUCT {\"");
    if (!name_anew(reader, line, p4_spec_find_action(spec, line->words[1]), &action->name))
        return false;
    spec->action_count++;
    action->line = line->number;
    if (!has_arguments)
        return true;
    if (!find_struct(reader, line, 4, false, P4_MAX_FIXED_BYTES, &type))
        return false;
    action->arguments = spec->structs[type].fields;
    action->argument_count = spec->structs[type].field_count;
    action->argument_bytes = spec->structs[type].bytes;
    return true;
}

static bool read_action(struct spec_reader *reader, const struct spec_line *opening)
{
    struct p4_action *action =
        &reader->spec->actions[p4_spec_find_action(reader->spec, opening->words[1])];

    return spec_read_block(reader, opening, action, &action->block);
}

static bool read_apply(struct spec_reader *reader, const struct spec_line *opening)
{
    return spec_expect(reader, opening, "apply {") &&
           spec_read_block(reader, opening, NULL, &reader->spec->apply);
}

/* In the order in which they are read: each may name what is above it. */
static const struct statement {
    const char *word;
    const char *other_word;
    uint32_t least;
    uint32_t most;
    bool (*read)(struct spec_reader *reader, const struct spec_line *line);
} statements[] = {
    {"struct", NULL, 0, P4_MAX_OBJECTS, read_struct},
    {"header", NULL, 0, P4_MAX_HEADERS, read_header},
    {"metadata", NULL, 1, 1, read_metadata},
    {"regarray", NULL, 0, P4_MAX_OBJECTS, read_register},
    {"metarray", NULL, 0, P4_MAX_OBJECTS, read_meter},
    {"action", NULL, 0, P4_MAX_OBJECTS, declare_action},
    {"table", "learner", 0, P4_MAX_TABLES, spec_read_table},
    {"selector", NULL, 0, P4_MAX_OBJECTS, spec_read_selector},
    {"action", NULL, 0, P4_MAX_OBJECTS, read_action},
    {"apply", NULL, 1, 1, read_apply},
};

#define STATEMENT_COUNT (sizeof(statements) / sizeof(statements[0]))

static bool is_statement(const struct spec_line *line, const struct statement *statement)
{
    return spec_word_is(line, 0, statement->word) ||
           (statement->other_word && spec_word_is(line, 0, statement->other_word));
}

static bool check_is_known(struct spec_reader *reader, const struct spec_line *line)
{
    for (size_t i = 0; i < STATEMENT_COUNT; i++) {
        if (is_statement(line, &statements[i]))
            return true;
    }
    if (spec_word_is(line, 0, "rss"))
        return REFUSE(reader, line->number,
                      "rss, the Toeplitz hash, is not supported; crc32 and jhash are");
    if (spec_word_is(line, 0, "extobj"))
        return REFUSE(reader, line->number, "extern objects are not supported");
    return REFUSE(reader, line->number,
                  "\"%s\" begins no statement of a compiled spec: expected struct, header, "
                  "metadata, regarray, metarray, action, table, learner, selector or apply",
                  line->words[0]);
}

static bool read_each(struct spec_reader *reader, const struct statement *statement)
{
    uint32_t count = 0;

    FOR_EACH_STATEMENT (line, reader) {
        if (!is_statement(line, statement))
            continue;
        if (++count > statement->most)
            return REFUSE(reader, line->number, "one %s too many: the most is %u", line->words[0],
                          statement->most);
        if (!statement->read(reader, line))
            return false;
    }
    return count >= statement->least ||
           REFUSE(reader, reader->last_line_number, "the spec ends with no \"%s\" statement",
                  statement->word);
}

static void *allocate_for(struct spec_reader *reader, const char *word, const char *other_word,
                          size_t item_bytes)
{
    struct statement statement = {.word = word, .other_word = other_word};
    size_t count = 0;

    FOR_EACH_STATEMENT (line, reader)
        count += count < P4_MAX_OBJECTS && is_statement(line, &statement);
    return spec_allocate(reader, count, item_bytes);
}

bool spec_read_statements(struct spec_reader *reader)
{
    struct p4_spec *spec = reader->spec;

    FOR_EACH_STATEMENT (line, reader) {
        if (!check_is_known(reader, line))
            return false;
    }
    spec->structs = allocate_for(reader, "struct", NULL, sizeof(*spec->structs));
    spec->headers = allocate_for(reader, "header", NULL, sizeof(*spec->headers));
    spec->actions = allocate_for(reader, "action", NULL, sizeof(*spec->actions));
    spec->tables = allocate_for(reader, "table", "learner", sizeof(*spec->tables));
    spec->selectors = allocate_for(reader, "selector", NULL, sizeof(*spec->selectors));
    spec->registers = allocate_for(reader, "regarray", NULL, sizeof(*spec->registers));
    spec->meters = allocate_for(reader, "metarray", NULL, sizeof(*spec->meters));
    spec->drop_names = spec_allocate(reader, P4_MAX_OBJECTS, sizeof(*spec->drop_names));
    if (!spec->structs || !spec->headers || !spec->actions || !spec->tables || !spec->selectors ||
        !spec->registers || !spec->meters || !spec->drop_names)
        return false;
    for (size_t i = 0; i < STATEMENT_COUNT; i++) {
        if (!read_each(reader, &statements[i]))
            return false;
    }
    return true;
}
