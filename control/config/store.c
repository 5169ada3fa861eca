#include "control/config/store.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "control/config/text.h"

static size_t padded(size_t bytes)
{
    return (bytes + _Alignof(struct entry) - 1) / _Alignof(struct entry) * _Alignof(struct entry);
}

static uint32_t hash_name(const char *name)
{
    return (uint32_t)hash_bytes(0, name, strlen(name));
}

struct config *store_new(const char *file_name, struct error *error)
{
    struct config *config = calloc(1, sizeof(*config));

    if (config && (config->file_name = strdup(file_name)))
        return config;
    free(config);
    (void)FAIL_NO_MEMORY(error);
    return NULL;
}

void config_free(struct config *config)
{
    if (!config)
        return;
    for (unsigned kind = 0; kind < SECTION_KIND_COUNT; kind++) {
        struct section_list *list = &config->lists[kind];

        for (uint32_t index = 0; index < list->count; index++)
            free(list->items[index]);
        free(list->items);
        hash_index_free(&list->index);
    }
    free(config->file_name);
    free(config);
}

static bool reserve(struct section_list *list, uint32_t capacity, struct error *error)
{
    struct section **items = reallocarray(list->items, capacity, sizeof(struct section *));

    if (!items)
        return FAIL_NO_MEMORY(error);
    list->items = items;
    list->capacity = capacity;
    return true;
}

static bool copy_list(struct section_list *to, const struct section_list *from, struct error *error)
{
    if (!reserve(to, from->count + 1, error))
        return false;
    for (; to->count < from->count; to->count++) {
        const struct section *section = from->items[to->count];

        to->items[to->count] = malloc(section->size_bytes);
        if (!to->items[to->count])
            return FAIL_NO_MEMORY(error);
        memcpy(to->items[to->count], section, section->size_bytes);
    }
    return hash_index_copy(&to->index, &from->index, error);
}

struct config *config_copy(const struct config *config, struct error *error)
{
    struct config *copy = store_new(config->file_name, error);

    if (!copy)
        return NULL;
    copy->block_count = config->block_count;
    copy->purpose = config->purpose;
    for (unsigned kind = 0; kind < SECTION_KIND_COUNT; kind++) {
        if (!copy_list(&copy->lists[kind], &config->lists[kind], error)) {
            config_free(copy);
            return NULL;
        }
    }
    return copy;
}

uint32_t store_index_of(const struct config *config, enum section_kind kind, const char *name)
{
    const struct section_list *list = &config->lists[kind];
    uint32_t hash = hash_name(name);
    uint32_t cursor = 0;
    uint32_t index;

    do
        index = hash_index_next(&list->index, hash, &cursor);
    while (index != NO_ITEM && strcmp(list->items[index]->name, name) != 0);
    return index;
}

const struct section *store_find(const struct config *config, enum section_kind kind,
                                 const char *name)
{
    uint32_t index = store_index_of(config, kind, name);

    return index == NO_ITEM ? NULL : config->lists[kind].items[index];
}

bool store_open(struct config *config, enum section_kind kind, const char *name,
                struct origin origin, uint32_t *index, struct error *error)
{
    struct section_list *list = &config->lists[kind];
    size_t size = padded(offsetof(struct section, name) + strlen(name) + 1);

    *index = store_index_of(config, kind, name);
    if (*index != NO_ITEM)
        return true;
    if (list->count == schema[kind].max_count)
        return REFUSE(error, "a %s has at most %u %s sections",
                      config->purpose == FOR_SWITCH ? "switch" : "fabric", list->count,
                      schema[kind].word);
    if (list->count == list->capacity && !reserve(list, 2 * list->capacity + 1, error))
        return false;

    struct section *section = calloc(1, size);

    if (!section)
        return FAIL_NO_MEMORY(error);
    section->origin = origin;
    section->size_bytes = (uint32_t)size;
    section->entries_offset = (uint16_t)size;
    section->kind = (uint8_t)kind;
    memcpy(section->name, name, strlen(name) + 1);
    *index = list->count++;
    list->items[*index] = section;
    return hash_index_add(&list->index, hash_name(name), *index, error);
}

bool store_remove_if(struct config *config, enum section_kind kind,
                     bool (*is_unwanted)(const struct section *section, const void *context),
                     const void *context, struct error *error)
{
    struct section_list *list = &config->lists[kind];
    uint32_t kept = 0;

    for (uint32_t index = 0; index < list->count; index++) {
        if (is_unwanted(list->items[index], context))
            free(list->items[index]);
        else
            list->items[kept++] = list->items[index];
    }
    if (kept == list->count)
        return true;
    list->count = kept;
    hash_index_clear(&list->index);
    for (uint32_t index = 0; index < list->count; index++)
        if (!hash_index_add(&list->index, hash_name(list->items[index]->name), index, error))
            return false;
    return true;
}

static struct entry *entry_at(const struct section *section, size_t offset)
{
    return offset < section->size_bytes ? (struct entry *)((char *)section + offset) : NULL;
}

/* Where the key's entry is, or would go. */
static size_t offset_for(const struct section *section, const struct key *key)
{
    size_t offset = section->entries_offset;
    const struct entry *entry;

    while ((entry = entry_at(section, offset)) && entry_key(section, entry) < key)
        offset += entry->size_bytes;
    return offset;
}

bool section_remove(struct section *section, const struct key *key)
{
    size_t offset = offset_for(section, key);
    struct entry *entry = entry_at(section, offset);

    if (!entry || entry_key(section, entry) != key)
        return false;
    section->size_bytes -= entry->size_bytes;
    memmove(entry, (char *)entry + entry->size_bytes, section->size_bytes - offset);
    return true;
}

bool section_put(struct section **section, const struct key *key, const char *text,
                 struct origin origin, struct error *error)
{
    size_t size = padded(offsetof(struct entry, text) + strlen(text) + 1);

    if (!key->repeats)
        section_remove(*section, key);

    size_t offset = offset_for(*section, key + key->repeats);
    struct section *grown = realloc(*section, (*section)->size_bytes + size);

    if (!grown)
        return FAIL_NO_MEMORY(error);

    struct entry *entry = (struct entry *)((char *)grown + offset);

    memmove((char *)entry + size, entry, grown->size_bytes - offset);
    grown->size_bytes += (uint32_t)size;
    entry->origin = origin;
    entry->size_bytes = (uint16_t)size;
    entry->key = (uint8_t)(key - schema[grown->kind].keys);
    memcpy(entry->text, text, strlen(text) + 1);
    *section = grown;
    return true;
}

const struct entry *section_next(const struct section *section, const struct entry *entry)
{
    if (!section)
        return NULL;
    if (!entry)
        return entry_at(section, section->entries_offset);
    return entry_at(section,
                    (size_t)((const char *)entry - (const char *)section) + entry->size_bytes);
}

const struct entry *section_get(const struct section *section, const char *key_name)
{
    const struct entry *entry = NULL;

    while ((entry = section_next(section, entry)))
        if (strcmp(entry_key(section, entry)->name, key_name) == 0)
            break;
    return entry;
}

bool section_entries_equal(const struct section *a, const struct section *b)
{
    const struct entry *ours = section_next(a, NULL);
    const struct entry *theirs = section_next(b, NULL);

    while (ours && theirs && ours->key == theirs->key && strcmp(ours->text, theirs->text) == 0) {
        ours = section_next(a, ours);
        theirs = section_next(b, theirs);
    }
    return !ours && !theirs;
}

bool section_port(const struct section *section, char port[NAME_BYTES])
{
    const struct name_syntax *syntax = schema[section->kind].syntax;
    size_t length = strcspn(section->name, " ");

    if (!syntax->starts_with_port || !length || (syntax->max_words > 1 && !section->name[length]))
        return false;
    memcpy(port, section->name, length);
    port[length] = '\0';
    return true;
}

const char *section_second_port(const struct section *section)
{
    return schema[section->kind].syntax->ends_with_port ? strchr(section->name, ' ') + 1 : NULL;
}

const char *mode_name(enum mode mode)
{
    return schema_find_key(SECTION_SWITCH, "mode")->choices[mode].word;
}

enum mode store_mode(const struct config *config)
{
    const struct entry *entry = section_get(store_find(config, SECTION_FABRIC, ""), "mode");

    if (!entry)
        entry = section_get(store_find(config, SECTION_SWITCH, ""), "mode");
    return entry && strcasecmp(entry->text, mode_name(MODE_INFINIBAND)) == 0 ? MODE_INFINIBAND
                                                                             : MODE_ETHERNET;
}

static bool spells_key(const char *typed, const char *name)
{
    for (; *name; typed++, name++)
        if (tolower((unsigned char)*typed) != *name && !(*typed == '-' && *name == '_'))
            return false;
    return !*typed;
}

const struct key *schema_find_key(enum section_kind kind, const char *name)
{
    for (size_t index = 0; name && index < schema[kind].key_count; index++)
        if (spells_key(name, schema[kind].keys[index].name))
            return &schema[kind].keys[index];
    return NULL;
}

static bool is_switched_off(const struct key *key, const char *text)
{
    return key->type == &type_flag && value_is_off(text);
}

bool keys_are_rivals(const struct key *key, const char *text, const struct key *other,
                     const char *other_text)
{
    return key->rival && strcmp(key->rival, other->name) == 0 && !is_switched_off(key, text) &&
           !is_switched_off(other, other_text);
}
