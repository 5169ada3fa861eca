/* Numbers, and the names of headers and fields. */
#include <stdio.h>

#include "p4/spec/reader.h"

static struct p4_operand field_operand(enum p4_operand_kind kind, uint32_t header,
                                       const struct p4_field *fields, uint32_t field)
{
    return (struct p4_operand){.kind = kind,
                               .header = header,
                               .field = field,
                               .offset = fields[field].offset,
                               .bytes = fields[field].bytes};
}

struct p4_operand spec_metadata_operand(const struct p4_spec *spec, uint32_t field)
{
    return field_operand(P4_METADATA, 0, spec->structs[spec->metadata].fields, field);
}

static bool read_header_operand(struct spec_reader *reader, const struct spec_line *line,
                                const char *word, struct p4_operand *operand)
{
    const struct p4_spec *spec = reader->spec;
    const char *dot = strchr(word + 2, '.');
    char name[P4_MAX_WORD_BYTES];

    snprintf(name, sizeof(name), "%.*s", (int)strcspn(word + 2, "."), word + 2);

    uint32_t header = SPEC_FIND(spec->headers, spec->header_count, name);

    if (header == P4_NONE)
        return REFUSE(reader, line->number, "%s: there is no header %s", word, name);
    if (!dot) {
        *operand = (struct p4_operand){.kind = P4_HEADER, .header = header};
        return true;
    }

    const struct p4_struct *type = p4_header_type(spec, header);
    uint32_t field = SPEC_FIND(type->fields, type->field_count, dot + 1);

    if (field == P4_NONE)
        return REFUSE(reader, line->number, "%s: struct %s has no such field", word, type->name);
    if (type->varbit_bytes && field == type->field_count - 1)
        return REFUSE(reader, line->number, "%s: a varbit can only be extracted and emitted", word);
    *operand = field_operand(P4_HEADER_FIELD, header, type->fields, field);
    return true;
}

static bool read_argument(struct spec_reader *reader, const struct spec_line *line,
                          const char *word, const struct p4_action *action,
                          struct p4_operand *operand)
{
    if (!action)
        return REFUSE(reader, line->number, "%s: only an action has arguments", word);

    uint32_t field = SPEC_FIND(action->arguments, action->argument_count, word + 2);

    if (field == P4_NONE)
        return REFUSE(reader, line->number, "%s: action %s has no such argument", word,
                      action->name);
    *operand = field_operand(P4_ARGUMENT, 0, action->arguments, field);
    return true;
}

bool spec_read_operand(struct spec_reader *reader, const struct spec_line *line, const char *word,
                       const struct p4_action *action, struct p4_operand *operand)
{
    if (spec_has_prefix(word, "h."))
        return read_header_operand(reader, line, word, operand);
    if (spec_has_prefix(word, "t."))
        return read_argument(reader, line, word, action, operand);
    if (spec_has_prefix(word, "m.")) {
        const struct p4_struct *type = &reader->spec->structs[reader->spec->metadata];
        uint32_t field = SPEC_FIND(type->fields, type->field_count, word + 2);

        if (field == P4_NONE)
            return REFUSE(reader, line->number, "%s: the metadata has no such field", word);
        *operand = spec_metadata_operand(reader->spec, field);
        return true;
    }
    *operand = (struct p4_operand){.kind = P4_NUMBER};
    return spec_parse_number(word, &operand->number) ||
           REFUSE(reader, line->number,
                  "%s: expected m.FIELD, h.HEADER.FIELD, t.ARGUMENT or a number of up to 128 bits",
                  word);
}
