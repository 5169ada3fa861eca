/* Changes a configuration with the words of `set` and `unset`. */
#include <stdlib.h>

#include "control/config/block.h"
#include "control/config/ini.h"
#include "control/config/text.h"

/* A copy of the user's words that may be cut up, or NULL. */
static char *copy_words(const char *words, const char *what, struct error *error)
{
    char *copy = NULL;

    if (strnlen(words, INI_MAX_LINE_BYTES + 1) > INI_MAX_LINE_BYTES)
        error_format(error, STATUS_BAD_INPUT, "it may be at most %d bytes long",
                     INI_MAX_LINE_BYTES);
    else if (text_check_printable(words, error) && !(copy = strdup(words)))
        (void)FAIL_NO_MEMORY(error);
    if (!copy)
        error_prepend(error, "%s: ", what);
    return copy;
}

/* Ends `text` before the word that its next '=' belongs to, and returns that word; or NULL. */
static char *cut_before_key(char *text, size_t skipped)
{
    char *key = strchr(text + skipped, '=');

    if (!key)
        return NULL;
    while (key > text + skipped && is_blank(key[-1]))
        key--;
    while (key > text + skipped && !is_blank(key[-1]))
        key--;
    if (key == text + skipped)
        return NULL;
    key[-1] = '\0';
    return key;
}

/* How much of a value cannot start the next key: what is in quotes, or joined to its '='. */
static size_t value_head_length(const char *value)
{
    const char *start = value + strspn(value, BLANKS);
    const char *closing = is_quote(*start) ? strchr(start + 1, *start) : NULL;

    return closing ? (size_t)(closing + 1 - value) : strcspn(value, BLANKS);
}

static bool apply_setting(struct block *block, char *words, struct error *error)
{
    char *key = cut_before_key(words, 0);

    if (strchr(words, '='))
        return REFUSE(error, "it must start with a section, as in: queue 3 ecn_min=100KB");
    if (!block_open(block, words, 0, error)) {
        if (!key)
            error_append(error, ", and then key=value");
        return false;
    }
    if (!key && !schema[block->kind].needs_no_key)
        return REFUSE(error, "it sets nothing; expected key=value after the section");
    while (key) {
        char *value = strchr(key, '=');

        *value++ = '\0';

        char *next_key = cut_before_key(value, value_head_length(value));

        if (!block_put(block, text_trim(key), text_unquote(value), 0, error))
            return false;
        key = next_key;
    }
    return true;
}

bool config_set(struct config *config, const char *setting, const char *directory,
                struct error *error)
{
    struct block block = {.config = config, .directory = directory};
    char *words = copy_words(setting, "setting", error);

    if (!words)
        return false;

    bool ok = apply_setting(&block, text_trim(words), error);

    if (!ok)
        error_prepend(error, "setting '%s': ", EXCERPT(setting));
    block_close(&block);
    free(words);
    return ok;
}

#define MAX_KEYS_REMOVED 64

struct removal {
    struct config *config;
    struct header header;
    const struct key *keys[MAX_KEYS_REMOVED];
    size_t key_count;
    bool found_section;
    bool found_key;
};

/* No block has this number. It marks a section, so that one pass can remove many. */
#define REMOVED_BLOCK 0

static bool is_marked(const struct section *section, const void *context)
{
    (void)context;
    return section->origin.block == REMOVED_BLOCK;
}

static bool is_marked_port(const struct config *config, const char *name)
{
    const struct section *port = name ? store_find(config, SECTION_PORT, name) : NULL;

    return port && is_marked(port, NULL);
}

static bool belongs_to_marked_port(const struct section *section, const void *config)
{
    char name[NAME_BYTES];

    return section_port(section, name) &&
           (is_marked_port(config, name) || is_marked_port(config, section_second_port(section)));
}

/* A list goes with its rules, which may be all that there is of it. */
static void mark_rules(struct removal *removal, const char *name)
{
    const struct section_list *list = &removal->config->lists[SECTION_ACL];
    size_t length = strlen(name);

    for (uint32_t index = 0; index < list->count; index++) {
        struct section *section = list->items[index];

        if (strncmp(section->name, name, length) == 0 && section->name[length] == ' ') {
            section->origin.block = REMOVED_BLOCK;
            removal->found_section = true;
        }
    }
}

static bool unset_in_section(void *context, const char *name, struct error *error)
{
    struct removal *removal = context;
    enum section_kind kind = removal->header.kind;
    uint32_t index = store_index_of(removal->config, kind, name);

    (void)error;
    if (kind == SECTION_ACL && !removal->key_count)
        mark_rules(removal, name);
    if (index == NO_ITEM)
        return true;

    struct section *section = removal->config->lists[kind].items[index];

    removal->found_section = true;
    for (size_t key = 0; key < removal->key_count; key++)
        removal->found_key |= section_remove(section, removal->keys[key]);
    if (!removal->key_count || (!schema[kind].needs_no_key && !section_next(section, NULL)))
        section->origin.block = REMOVED_BLOCK;
    return true;
}

/* Some headers have an optional word, so a word may be either that or the first key. */
static bool continues_header(const struct header *header, const char *word)
{
    const struct name_syntax *syntax = schema[header->kind].syntax;

    if (header->word_count < syntax->min_words || header->word_count == syntax->max_words)
        return header->word_count < syntax->min_words;
    if (is_digit(word[0]))
        return true;
    return (syntax == &named_by_ports_and_pool || syntax == &named_by_some_ports) &&
           !schema_find_key(header->kind, word);
}

static bool read_removal(struct removal *removal, char *words, struct error *error)
{
    struct header *header = &removal->header;

    if (strchr(words, '='))
        return REFUSE(error, "it takes a section and the names of keys, with no values");
    if (!header_take_kind(header, removal->config->purpose, &words, error))
        return false;
    for (const char *word; (word = header_take_word(header, &words));) {
        if (!removal->key_count && continues_header(header, word)) {
            header->words[header->word_count++] = word;
            continue;
        }
        if (removal->key_count == MAX_KEYS_REMOVED)
            return REFUSE(error, "it names more keys than a section has");
        removal->keys[removal->key_count] =
            header_find_key(removal->config, header->kind, word, error);
        if (!removal->keys[removal->key_count++])
            return false;
    }
    return true;
}

static bool is_any(const struct section *section, const void *context)
{
    (void)section, (void)context;
    return true;
}

static bool apply_removal(struct removal *removal, struct error *error)
{
    struct config *config = removal->config;

    if (!header_expand(&removal->header, &(struct name_sink){unset_in_section, removal}, error))
        return false;
    if (!removal->found_section)
        return REFUSE(error, "the configuration has no such section. What a preset or a default "
                             "gives can be overridden with set, but not removed");
    if (removal->key_count && !removal->found_key)
        return REFUSE(error, "the section sets no such key");
    for (unsigned kind = 0; removal->header.kind == SECTION_PORT && kind < SECTION_KIND_COUNT;
         kind++)
        if (kind != SECTION_PORT && schema[kind].syntax->starts_with_port &&
            !store_remove_if(config, kind, belongs_to_marked_port, config, error))
            return false;
    if (removal->header.kind == SECTION_P4 &&
        !(store_remove_if(config, SECTION_P4_TABLE, is_any, NULL, error) &&
          store_remove_if(config, SECTION_P4_ENTRY, is_any, NULL, error)))
        return false;
    return store_remove_if(config, removal->header.kind, is_marked, NULL, error);
}

bool config_unset(struct config *config, const char *words, struct error *error)
{
    struct removal removal = {.config = config};
    char *copy = copy_words(words, "unset", error);

    if (!copy)
        return false;

    bool ok = read_removal(&removal, copy, error) && apply_removal(&removal, error);

    if (!ok)
        error_prepend(error, "unset '%s': ", EXCERPT(words));
    free(copy);
    return ok;
}
