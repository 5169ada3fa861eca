/* Tables, learners and selectors. */
#include <ctype.h>

#include "p4/spec/reader.h"

#define SPARE_ARGUMENT_BYTES 8

static bool name_table(struct spec_reader *reader, const struct spec_line *line, const char **name)
{
    if (!spec_line_matches(line, "KIND NAME {"))
        return REFUSE(reader, line->number, "expected \"%s NAME {\"", line->words[0]);
    if (p4_spec_find_table(reader->spec, line->words[1]) != P4_NONE ||
        p4_spec_find_selector(reader->spec, line->words[1]) != P4_NONE)
        return REFUSE(reader, line->number, "there is another table, learner or selector named %s",
                      line->words[1]);
    *name = spec_declared_name(reader, line);
    return *name;
}

static bool read_match(struct spec_reader *reader, const struct spec_line *line,
                       enum p4_match_kind *match)
{
    static const char *const kinds[] = {
        [P4_EXACT] = "exact", [P4_LPM] = "lpm", [P4_WILDCARD] = "wildcard"};
    uint32_t kind = SPEC_FIND(kinds, 3, line->words[1]);

    if (kind == P4_NONE)
        return REFUSE(reader, line->number, "%s: a field matches as exact, lpm or wildcard",
                      line->words[1]);
    *match = kind;
    return true;
}

static bool read_key_field(struct spec_reader *reader, const struct spec_line *line,
                           bool has_matches, struct p4_key *key)
{
    struct p4_key_field *field = &key->fields[key->field_count];

    if (!spec_expect(reader, line, has_matches ? "FIELD MATCH" : "FIELD") ||
        !spec_read_operand(reader, line, line->words[0], NULL, &field->source) ||
        (has_matches && !read_match(reader, line, &field->match)))
        return false;
    if (field->source.kind != P4_METADATA && field->source.kind != P4_HEADER_FIELD)
        return REFUSE(reader, line->number, "%s: a key has fields of headers and of the metadata",
                      line->words[0]);
    if (SPEC_FIND(key->fields, key->field_count, line->words[0]) != P4_NONE)
        return REFUSE(reader, line->number, "%s is in the key twice", line->words[0]);
    for (const struct p4_key_field *other = key->fields; other < field; other++) {
        if ((field->match == P4_LPM && other->match != P4_EXACT) ||
            (other->match == P4_LPM && field->match != P4_EXACT))
            return REFUSE(reader, line->number, "beside an lpm field, the others must be exact");
    }
    field->name = spec_keep_name(reader, line->words[0]);
    field->offset = key->bytes;
    field->bytes = field->source.bytes;
    key->field_count++;
    key->bytes += field->bytes;
    if (key->bytes > P4_MAX_KEY_BYTES)
        return REFUSE(reader, line->number, "a key has at most %u bytes", P4_MAX_KEY_BYTES);
    return field->name;
}

static bool read_key(struct spec_reader *reader, const struct spec_line *opening, bool has_matches,
                     struct p4_key *key)
{
    key->fields = spec_allocate(reader, opening->end - opening, sizeof(*key->fields));
    if (!key->fields)
        return false;
    FOR_EACH_LINE_IN (line, opening) {
        if (!read_key_field(reader, line, has_matches, key))
            return false;
    }
    return true;
}

static const struct p4_table_action *find_action(const struct p4_table *table, uint32_t action)
{
    for (uint32_t i = 0; i < table->action_count; i++) {
        if (table->actions[i].action == action)
            return &table->actions[i];
    }
    return NULL;
}

static bool read_actions(struct spec_reader *reader, const struct spec_line *opening,
                         struct p4_table *table)
{
    table->actions = spec_allocate(reader, opening->end - opening, sizeof(*table->actions));
    if (!table->actions)
        return false;
    FOR_EACH_LINE_IN (line, opening) {
        bool entries_only = spec_line_matches(line, "ACTION @tableonly");
        bool default_only = spec_line_matches(line, "ACTION @defaultonly");
        uint32_t action = p4_spec_find_action(reader->spec, line->words[0]);

        if (line->word_count > 1 && !entries_only && !default_only)
            return REFUSE(reader, line->number,
                          "expected an action, and then @tableonly, @defaultonly or nothing");
        if (action == P4_NONE)
            return REFUSE(reader, line->number, "there is no action %s", line->words[0]);
        if (find_action(table, action))
            continue;
        table->actions[table->action_count++] =
            (struct p4_table_action){action, !default_only, !entries_only};
        if (table->argument_bytes < reader->spec->actions[action].argument_bytes)
            table->argument_bytes = reader->spec->actions[action].argument_bytes;
    }
    return true;
}

/* A value of over 64 bits is hexadecimal, with or without its 0x. */
static bool parse_wide_value(const char *word, uint8_t *to, uint32_t bytes)
{
    if (word[0] == '0' && tolower((unsigned char)word[1]) == 'x')
        word += 2;

    size_t digits = strlen(word);

    for (size_t i = 0; i < digits; i++) {
        int letter = tolower((unsigned char)word[digits - 1 - i]);

        if (!isxdigit(letter) || i / 2 >= bytes)
            return false;
        to[bytes - 1 - i / 2] |= (isdigit(letter) ? letter - '0' : letter - 'a' + 10) << i % 2 * 4;
    }
    return digits;
}

static bool parse_value(const char *word, uint8_t *to, uint32_t bytes)
{
    p4_number number;

    if (bytes > 8)
        return parse_wide_value(word, to, bytes);
    if (!spec_parse_number(word, &number) || (*word != '-' && number >> bytes * 8))
        return false;
    for (uint32_t i = 0; i < bytes; i++)
        to[i] = (uint8_t)(number >> i * 8);
    return true;
}

static bool read_default_arguments(struct spec_reader *reader, const struct spec_line *line,
                                   uint32_t word_count, struct p4_table *table)
{
    const struct p4_action *action = &reader->spec->actions[table->default_action];
    uint8_t *values = spec_allocate(reader, table->argument_bytes + SPARE_ARGUMENT_BYTES, 1);

    table->default_arguments = values;
    if (!values)
        return false;
    if (!action->argument_count)
        return word_count == 3 || (word_count == 4 && spec_word_is(line, 3, "none")) ||
               REFUSE(reader, line->number, "%s has no arguments: expected \"args none\"",
                      action->name);
    for (uint32_t i = 0; i < action->argument_count; i++) {
        const struct p4_field *argument = &action->arguments[i];
        uint32_t at = 3 + 2 * i;

        if (at + 1 >= word_count || !spec_word_is(line, at, argument->name))
            return REFUSE(reader, line->number, "expected \"%s VALUE\" as argument %u of %s",
                          argument->name, i + 1, action->name);
        if (!parse_value(line->words[at + 1], values + argument->offset, argument->bytes))
            return REFUSE(reader, line->number, "%s: argument %s is a number of %u bits",
                          line->words[at + 1], argument->name, argument->bytes * 8);
    }
    return word_count == 3 + 2 * action->argument_count ||
           REFUSE(reader, line->number, "%s has only %u arguments", action->name,
                  action->argument_count);
}

static bool read_default(struct spec_reader *reader, const struct spec_line *line,
                         struct p4_table *table)
{
    if (!spec_word_is(line, 2, "args"))
        return REFUSE(reader, line->number, "expected \"default_action ACTION args ...\"");
    table->default_action = p4_spec_find_action(reader->spec, line->words[1]);
    table->default_is_const = spec_word_is(line, line->word_count - 1, "const");

    const struct p4_table_action *listed = find_action(table, table->default_action);

    if (!listed || !listed->for_default)
        return REFUSE(reader, line->number, "%s is not among the actions that %s allows as default",
                      line->words[1], table->name);
    return read_default_arguments(reader, line, line->word_count - table->default_is_const, table);
}

static bool read_timeouts(struct spec_reader *reader, const struct spec_line *opening,
                          struct p4_table *table)
{
    FOR_EACH_LINE_IN (line, opening) {
        if (table->timeout_count == P4_MAX_TIMEOUTS)
            return REFUSE(reader, line->number, "a learner has at most %u timeouts",
                          P4_MAX_TIMEOUTS);
        if (!spec_expect(reader, line, "SECONDS") ||
            !spec_read_count(reader, line, 0, 1, UINT32_MAX,
                             &table->timeouts_s[table->timeout_count++]))
            return false;
    }
    return true;
}

/* Sets parts[i] to the block's line of the form forms[i], each of which may come once. */
static bool find_parts(struct spec_reader *reader, const struct spec_line *opening,
                       const char *const *forms, size_t count, const struct spec_line **parts)
{
    FOR_EACH_LINE_IN (line, opening) {
        size_t length = strlen(line->words[0]);
        size_t i = 0;

        while (i < count && (!spec_has_prefix(forms[i], line->words[0]) || forms[i][length] != ' '))
            i++;
        if (i == count)
            return REFUSE(reader, line->number, "a %s has no \"%s\"", opening->words[0],
                          line->words[0]);
        if (parts[i])
            return REFUSE(reader, line->number, "\"%s\" was given on line %u already",
                          line->words[0], parts[i]->number);
        if (!strstr(forms[i], "...") && !spec_expect(reader, line, forms[i]))
            return false;
        parts[i] = line;
    }
    return true;
}

static bool require_part(struct spec_reader *reader, const struct spec_line *opening,
                         const struct spec_line *part, const char *form)
{
    return part || REFUSE(reader, opening->number, "%s %s lacks \"%s\"", opening->words[0],
                          opening->words[1], form);
}

bool spec_read_table(struct spec_reader *reader, const struct spec_line *opening)
{
    /* The last three choose among DPDK's own kinds of table, and change no result. */
    enum {
        KEY,
        ACTIONS,
        DEFAULT,
        SIZE,
        TIMEOUT,
        HASH,
        INSTANCE,
        PRAGMA,
        PARTS
    };
    static const char *const forms[PARTS] = {"key {",           "actions {",  "default_action ...",
                                             "size COUNT",      "timeout {",  "hash NAME",
                                             "instanceof NAME", "pragma WORD"};
    const struct spec_line *parts[PARTS] = {0};
    struct p4_table *table = &reader->spec->tables[reader->spec->table_count];

    if (!name_table(reader, opening, &table->name) ||
        !find_parts(reader, opening, forms, PARTS, parts))
        return false;
    reader->spec->table_count++;
    table->line = opening->number;
    table->is_learner = spec_word_is(opening, 0, "learner");
    if ((parts[KEY] && !read_key(reader, parts[KEY], !table->is_learner, &table->key)) ||
        !require_part(reader, opening, parts[ACTIONS], forms[ACTIONS]) ||
        !read_actions(reader, parts[ACTIONS], table) ||
        !require_part(reader, opening, parts[DEFAULT], forms[DEFAULT]) ||
        !read_default(reader, parts[DEFAULT], table) ||
        (table->key.field_count && !require_part(reader, opening, parts[SIZE], forms[SIZE])) ||
        (parts[SIZE] && !spec_read_count(reader, parts[SIZE], 1, table->key.field_count > 0,
                                         P4_MAX_TABLE_SIZE, &table->size)))
        return false;
    if (!table->is_learner)
        return !parts[TIMEOUT] ||
               REFUSE(reader, parts[TIMEOUT]->number, "only a learner has timeouts");
    if (parts[TIMEOUT] && !read_timeouts(reader, parts[TIMEOUT], table))
        return false;
    return (table->key.field_count && table->timeout_count) ||
           REFUSE(reader, opening->number, "learner %s needs a key and a timeout", table->name);
}

static bool read_id_field(struct spec_reader *reader, const struct spec_line *line,
                          struct p4_operand *operand)
{
    return spec_read_operand(reader, line, line->words[1], NULL, operand) &&
           ((operand->kind == P4_METADATA && operand->bytes <= 8) ||
            REFUSE(reader, line->number, "%s: expected metadata of at most 64 bits",
                   line->words[1]));
}

bool spec_read_selector(struct spec_reader *reader, const struct spec_line *opening)
{
    enum {
        GROUP,
        KEY,
        MEMBER,
        GROUPS,
        MEMBERS,
        PARTS
    };
    static const char *const forms[PARTS] = {"group_id FIELD", "selector {", "member_id FIELD",
                                             "n_groups_max COUNT", "n_members_per_group_max COUNT"};
    const struct spec_line *parts[PARTS] = {0};
    struct p4_selector *selector = &reader->spec->selectors[reader->spec->selector_count];

    if (!name_table(reader, opening, &selector->name) ||
        !find_parts(reader, opening, forms, PARTS, parts))
        return false;
    reader->spec->selector_count++;
    selector->line = opening->number;
    for (size_t i = 0; i < PARTS; i++) {
        if (!require_part(reader, opening, parts[i], forms[i]))
            return false;
    }
    return read_id_field(reader, parts[GROUP], &selector->group) &&
           read_id_field(reader, parts[MEMBER], &selector->member) &&
           read_key(reader, parts[KEY], false, &selector->key) &&
           (selector->key.field_count ||
            REFUSE(reader, parts[KEY]->number, "a selector needs a field to choose by")) &&
           spec_read_count(reader, parts[GROUPS], 1, 1, P4_MAX_TABLE_SIZE, &selector->max_groups) &&
           spec_read_count(reader, parts[MEMBERS], 1, 1, P4_MAX_TABLE_SIZE, &selector->max_members);
}
