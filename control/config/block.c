#include "control/config/block.h"

#include <stdlib.h>
#include <strings.h>

#include "control/config/ini.h"
#include "control/config/purpose.h"
#include "control/config/suggest.h"
#include "control/config/text.h"

/* Of one key in a section, where each mention walks past all the others. */
#define MAX_REPEATS 1024

/* Takes the "table" of "p4 table", if *rest starts with such a word. */
static enum section_kind take_subkind(enum section_kind kind, char **rest)
{
    size_t length = strlen(schema[kind].word);
    char *next = *rest + strspn(*rest, BLANKS);
    size_t next_length = strcspn(next, BLANKS);

    for (unsigned other = kind + 1; other < SECTION_KIND_COUNT; other++) {
        const char *words = schema[other].word;

        if (strncmp(words, schema[kind].word, length) == 0 && words[length] == ' ' &&
            strlen(words + length + 1) == next_length &&
            strncasecmp(words + length + 1, next, next_length) == 0) {
            *rest = next + next_length;
            return other;
        }
    }
    return kind;
}

char *header_take_word(const struct header *header, char **rest)
{
    const struct name_syntax *syntax = schema[header->kind].syntax;
    char *word = *rest + strspn(*rest, BLANKS);

    if (!syntax->ends_with_text)
        return name_take_word(rest);
    *rest =
        word + (header->word_count + 1 < syntax->max_words ? strcspn(word, BLANKS) : strlen(word));
    if (**rest)
        *(*rest)++ = '\0';
    return *word ? word : NULL;
}

static void append_kinds(enum purpose purpose, const char *typed, struct error *error)
{
    struct guess guess = {.typed = typed};
    const char *words[SECTION_KIND_COUNT];
    size_t count = 0;

    for (unsigned kind = 0; kind < SECTION_KIND_COUNT; kind++) {
        if (!purpose_refuses_kind(purpose, kind)) {
            words[count++] = schema[kind].word;
            guess_consider(&guess, schema[kind].word);
        }
    }
    guess_append(&guess, error);
    error_append(error, "; expected ");
    for (size_t index = 0; index < count; index++)
        error_append(error, "%s%s", list_separator(index, count), words[index]);
}

bool header_take_kind(struct header *header, enum purpose purpose, char **rest, struct error *error)
{
    const char *word = name_take_word(rest);
    enum section_kind kind = purpose_find_kind(purpose, word ? word : "");

    if (kind != SECTION_KIND_COUNT) {
        const char *reason = purpose_refuses_kind(purpose, kind);

        *header = (struct header){.kind = take_subkind(kind, rest)};
        return !reason || REFUSE(error, "%s", reason);
    }
    if (word)
        error_format(error, STATUS_BAD_INPUT, "there is no section %s", EXCERPT(word));
    else
        error_format(error, STATUS_BAD_INPUT, "the section is missing");
    append_kinds(purpose, word ? word : "", error);
    return false;
}

static bool append_usage(enum section_kind kind, struct error *error)
{
    error_append(error, "; expected %s", schema[kind].usage);
    if (schema[kind].syntax->max_words)
        error_append(error, ", such as %s", schema[kind].example);
    if (kind == SECTION_P4)
        error_append(error, ", %s or %s", schema[SECTION_P4_TABLE].usage,
                     schema[SECTION_P4_ENTRY].usage);
    return false;
}

bool header_expand(const struct header *header, const struct name_sink *sink, struct error *error)
{
    const struct name_syntax *syntax = schema[header->kind].syntax;

    if (header->word_count < syntax->min_words) {
        error_format(error, STATUS_BAD_INPUT, "it does not say which %s",
                     schema[header->kind].word);
        return append_usage(header->kind, error);
    }
    return syntax->expand(header->words, header->word_count, sink, error) ||
           (error->status == STATUS_BAD_INPUT && append_usage(header->kind, error));
}

static void append_other_homes(enum purpose purpose, const char *name, struct error *error)
{
    bool found = false;

    for (unsigned kind = 0; kind < SECTION_KIND_COUNT; kind++) {
        const struct key *key = schema_find_key(kind, name);

        if (key && !purpose_refuses_kind(purpose, kind) &&
            !purpose_refuses_key(purpose, kind, key)) {
            error_append(error, "%s[%s]", found ? " or " : " (it belongs in ", schema[kind].word);
            found = true;
        }
    }
    if (found)
        error_append(error, ")");
}

static bool is_offered(const struct config *config, enum section_kind kind, const struct key *key)
{
    return mode_allows(&key->limit, store_mode(config)) &&
           !purpose_refuses_key(config->purpose, kind, key);
}

static void append_keys(const struct config *config, enum section_kind kind, struct error *error)
{
    const struct section_schema *section = &schema[kind];
    size_t count = 0;
    size_t listed = 0;

    for (size_t index = 0; index < section->key_count; index++)
        count += is_offered(config, kind, &section->keys[index]);
    for (size_t index = 0; index < section->key_count; index++)
        if (is_offered(config, kind, &section->keys[index]))
            error_append(error, "%s%s", list_separator(listed++, count), section->keys[index].name);
}

const struct key *header_find_key(const struct config *config, enum section_kind kind,
                                  const char *name, struct error *error)
{
    const struct section_schema *section = &schema[kind];
    const struct key *key = schema_find_key(kind, name);
    const char *reason = key ? purpose_refuses_key(config->purpose, kind, key) : NULL;
    struct guess guess = {.typed = name};

    if (key && !reason)
        return key;
    if (key) {
        error_format(error, STATUS_BAD_INPUT, "in a fabric, [%s] has no key %s: %s", section->word,
                     key->name, reason);
    } else {
        error_format(error, STATUS_BAD_INPUT, "[%s] has no key %s", section->word, EXCERPT(name));
        for (size_t index = 0; index < section->key_count; index++)
            guess_consider(&guess, section->keys[index].name);
        guess_append(&guess, error);
        append_other_homes(config->purpose, name, error);
    }
    error_append(error, "; expected ");
    append_keys(config, kind, error);
    return NULL;
}

static bool add_section(void *context, const char *name, struct error *error)
{
    struct block *block = context;

    if (block->section_count == schema[block->kind].max_count + 1)
        return REFUSE(error, "it names more sections than a switch can have");
    if (block->section_count == block->section_capacity) {
        uint32_t capacity = 2 * block->section_capacity + 1;
        uint32_t *sections = reallocarray(block->sections, capacity, sizeof(*sections));

        if (!sections)
            return FAIL_NO_MEMORY(error);
        block->sections = sections;
        block->section_capacity = capacity;
    }
    return store_open(block->config, block->kind, name, block->origin,
                      &block->sections[block->section_count++], error);
}

bool block_open(struct block *block, char *words, uint32_t line, struct error *error)
{
    struct header header;

    if (!header_take_kind(&header, block->config->purpose, &words, error))
        return false;
    for (const char *word; (word = header_take_word(&header, &words));) {
        if (!purpose_check_word(block->config->purpose, header.kind, header.word_count, error))
            return false;
        if (header.word_count == schema[header.kind].syntax->max_words) {
            error_format(error, STATUS_BAD_INPUT, "%s is one word too many", EXCERPT(word));
            if (header.word_count)
                error_append(error, " (lists take commas)");
            return append_usage(header.kind, error);
        }
        header.words[header.word_count++] = word;
    }
    block->kind = header.kind;
    block->origin = (struct origin){++block->config->block_count, line};
    block->section_count = 0;
    return header_expand(&header, &(struct name_sink){add_section, block}, error) &&
           expansion_add_header(&block->expansion, block->kind, block->section_count, error);
}

static struct section **section_of(const struct block *block, uint32_t index)
{
    return &block->config->lists[block->kind].items[block->sections[index]];
}

/* Within one block, order means nothing, so two keys that disagree are a mistake. */
static bool check_agreement(const struct block *block, const struct key *key, const char *value,
                            struct error *error)
{
    const struct section *section = *section_of(block, 0);

    for (const struct entry *entry = NULL; (entry = section_next(section, entry));) {
        const struct key *other = entry_key(section, entry);

        if (entry->origin.block != block->origin.block || key->repeats ||
            (other != key && !schema[block->kind].has_one_key &&
             !keys_are_rivals(key, value, other, entry->text)))
            continue;
        error_format(error, STATUS_BAD_INPUT, "this section already has %s = %s", other->name,
                     EXCERPT(entry->text));
        if (entry->origin.line)
            error_append(error, " on line %u", entry->origin.line);
        error_append(error, "; keep one of the two");
        return false;
    }
    return true;
}

static bool check_repeats(const struct block *block, const struct key *key, struct error *error)
{
    const struct section *section = *section_of(block, 0);
    unsigned count = 0;

    for (const struct entry *entry = NULL; key->repeats && (entry = section_next(section, entry));)
        count += entry_key(section, entry) == key;
    return count < MAX_REPEATS ||
           REFUSE(error, "a section may have %s at most %d times", key->name, MAX_REPEATS);
}

/* Takes out what earlier blocks said against this key. */
static void remove_overruled(struct section *section, const struct key *key, const char *value,
                             uint32_t block)
{
    const struct entry *only =
        schema[section->kind].has_one_key ? section_next(section, NULL) : NULL;

    if (only)
        section_remove(section, entry_key(section, only));

    const struct entry *rival = key->rival ? section_get(section, key->rival) : NULL;

    if (rival && keys_are_rivals(key, value, entry_key(section, rival), rival->text))
        section_remove(section, entry_key(section, rival));

    const struct entry *flag = key->turns_on ? section_get(section, key->turns_on) : NULL;

    if (flag && flag->origin.block != block && value_is_off(flag->text))
        section_remove(section, entry_key(section, flag));
}

/* The mode may yet change, so a value will do if either mode takes it. */
static bool check_value(const struct config *config, const struct key *key, const char *value,
                        struct error *error)
{
    enum mode mode = key->in_infiniband ? store_mode(config) : MODE_ETHERNET;
    union any_draft scratch;
    struct error ignored;

    return key_parse(key_in_mode(key, mode), value, &scratch, error) ||
           (key->in_infiniband &&
            key_parse(key_in_mode(key, other_mode(mode)), value, &scratch, &ignored));
}

static bool put_value(struct block *block, const struct key *key, const char *value, uint32_t line,
                      struct error *error)
{
    if (strlen(value) > MAX_VALUE_BYTES)
        return REFUSE(error, "a value may be at most %d bytes long", MAX_VALUE_BYTES);
    if (!check_value(block->config, key, value, error) ||
        !check_agreement(block, key, value, error) || !check_repeats(block, key, error) ||
        !expansion_add_key(&block->expansion, block->kind, block->section_count, key, value, error))
        return false;
    if (!ini_quote_for(value))
        return REFUSE(error, "a value that needs quotes around it cannot hold both kinds of quote");
    for (uint32_t index = 0; index < block->section_count; index++) {
        struct section **section = section_of(block, index);

        remove_overruled(*section, key, value, block->origin.block);
        if (!section_put(section, key, value, (struct origin){block->origin.block, line}, error))
            return false;
    }
    return true;
}

static bool put_anchored(struct block *block, const struct key *key, const char *value,
                         uint32_t line, struct error *error)
{
    char *anchored = key->type->anchor(value, block->directory, error);
    bool ok = anchored && text_check_printable(anchored, error) &&
              put_value(block, key, anchored, line, error);

    free(anchored);
    return ok;
}

bool block_put(struct block *block, const char *key_name, const char *value, uint32_t line,
               struct error *error)
{
    if (!block->section_count)
        return REFUSE(error, "%s comes before any section; start with a header such as [switch]",
                      EXCERPT(key_name));

    const struct key *key = header_find_key(block->config, block->kind, key_name, error);

    if (!key)
        return false;
    if ((key->type->anchor ? put_anchored : put_value)(block, key, value, line, error))
        return true;
    error_prepend(error, "%s =%s%s: ", key->name, value[0] ? " " : "", EXCERPT(value));
    return false;
}

void block_close(struct block *block)
{
    free(block->sections);
    block->sections = NULL;
    block->section_count = block->section_capacity = 0;
}
