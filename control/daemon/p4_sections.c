#include "control/daemon/p4_sections.h"

#include <stdlib.h>

#include "control/config/block.h"
#include "control/config/text.h"
#include "control/protocol/reply.h"

#define MATCH "match "
#define ACTION "action "

/* A section's name is that of its object, and for an entry then the key. */
static size_t object_name_length(const struct section *section)
{
    return strcspn(section->name, " ");
}

static bool is_about(const struct section *section, const void *object)
{
    return p4_object_is_named(object, section->name, object_name_length(section));
}

static bool remove_sections(struct config *config,
                            bool (*is_unwanted)(const struct section *, const void *),
                            const void *context, struct error *error)
{
    return store_remove_if(config, SECTION_P4_TABLE, is_unwanted, context, error) &&
           store_remove_if(config, SECTION_P4_ENTRY, is_unwanted, context, error);
}

bool p4_sections_clear(struct config *config, const struct p4_object *object, struct error *error)
{
    return remove_sections(config, is_about, object, error);
}

static bool is_stray(const struct section *section, const void *context)
{
    const struct p4_catalog *catalog = context;

    for (uint32_t index = 0; catalog && index < catalog->object_count; index++)
        if (is_about(section, &catalog->objects[index]))
            return false;
    return true;
}

static bool warn_of_strays(const struct config *config, enum section_kind kind,
                           const struct p4_catalog *catalog, json_t *warned,
                           const struct warning_sink *warnings)
{
    for (uint32_t index = 0; index < config->lists[kind].count; index++) {
        const struct section *section = config->lists[kind].items[index];
        size_t length = object_name_length(section);

        if (!is_stray(section, catalog) || json_object_getn(warned, section->name, length))
            continue;
        if (json_object_setn_new(warned, section->name, length, json_true()) != 0)
            return false;
        warn_to(warnings, "the new program has no '%.*s', so its entries are gone", (int)length,
                section->name);
    }
    return true;
}

bool p4_sections_prune(struct config *config, const struct p4_catalog *catalog,
                       const struct warning_sink *warnings, struct error *error)
{
    json_t *warned = json_object();
    bool has_warned =
        !catalog ||
        (warned && warn_of_strays(config, SECTION_P4_TABLE, catalog, warned, warnings) &&
         warn_of_strays(config, SECTION_P4_ENTRY, catalog, warned, warnings));

    json_decref(warned);
    return has_warned ? remove_sections(config, is_stray, catalog, error) : FAIL_NO_MEMORY(error);
}

/* Through a block, so that it is checked as it would be in a file. Cuts up `header`. */
static bool put(struct config *config, char *header, const char *key, const char *value,
                const char *directory, struct error *error)
{
    struct block block = {.config = config, .directory = directory};
    bool is_put = block_open(&block, header, 0, error) && block_put(&block, key, value, 0, error);

    block_close(&block);
    return is_put;
}

bool p4_sections_set_program(struct config *config, const char *path, const char *directory,
                             struct error *error)
{
    if (!path)
        return store_remove_if(config, SECTION_P4, is_stray, NULL, error);
    return text_check_printable(path, error) &&
           put(config, (char[]){"p4"}, "program", path, directory, error);
}

/* One entry's two halves, from malloc; or NULLs if the set has none with that key. */
struct halves {
    char *key;
    char *value;
};

static bool copy_halves(void *context, const struct p4_entry_view *view)
{
    *(struct halves *)context = (struct halves){strdup(view->key), strdup(view->value)};
    return true;
}

static void halves_clear(struct halves *halves)
{
    free(halves->key);
    free(halves->value);
    *halves = (struct halves){0};
}

static bool look_up(const struct p4_entries *entries, const char *line, struct halves *found,
                    struct error *error)
{
    bool is_absent;

    if (!p4_entries_find(entries, line, copy_halves, found, &is_absent, error))
        return is_absent;
    return (found->key && found->value) || FAIL_NO_MEMORY(error);
}

static bool halves_equal(const struct halves *a, const struct halves *b)
{
    if (!a->key || !b->key)
        return a->key == b->key;
    return strcmp(a->key, b->key) == 0 && strcmp(a->value, b->value) == 0;
}

static bool entries_differ(const struct p4_revision *revision, const char *key, bool *differ,
                           struct error *error)
{
    struct halves before = {0}, after = {0};
    char *line;

    if (asprintf(&line, "%s%s", p4_key_prefix(key), key) < 0)
        return FAIL_NO_MEMORY(error);

    bool is_known = look_up(revision->before, line, &before, error) &&
                    look_up(revision->after, line, &after, error);

    *differ = is_known && !halves_equal(&before, &after);
    halves_clear(&before);
    halves_clear(&after);
    free(line);
    return is_known;
}

struct sieve {
    const struct p4_revision *revision;
    bool *has_failed;
    struct error *error;
};

static bool is_outdated(const struct section *section, const void *context)
{
    const struct sieve *sieve = context;
    bool differ = false;

    if (!*sieve->has_failed && is_about(section, sieve->revision->object))
        *sieve->has_failed =
            !entries_differ(sieve->revision, section->name + object_name_length(section) + 1,
                            &differ, sieve->error);
    return differ;
}

/* A key has many spellings, so every section of the object must be read. */
static bool remove_outdated(struct config *config, const struct p4_revision *revision,
                            struct error *error)
{
    bool has_failed = false;

    return store_remove_if(config, SECTION_P4_ENTRY, is_outdated,
                           &(struct sieve){revision, &has_failed, error}, error) &&
           !has_failed;
}

static const char *without(const char *prefix, const char *text)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : text;
}

/* A NULL value deletes. */
static bool put_entry(struct config *config, const struct p4_object *object, const char *key,
                      const char *value, struct error *error)
{
    const char *action = value ? without(ACTION, value) : NULL;
    char *header;

    if (asprintf(&header, "p4 entry %s %s", object->name,
                 object->table ? without(MATCH, key) : key) < 0)
        return FAIL_NO_MEMORY(error);

    bool is_put = value
                      ? put(config, header, action != value ? "action" : "with", action, "/", error)
                      : put(config, header, "deleted", "on", "/", error);

    free(header);
    return is_put;
}

/* For the key of `line`, says whatever the files do not. */
static bool record(struct config *config, const struct p4_revision *revision, const char *line,
                   struct error *error)
{
    struct halves filed = {0}, wanted = {0};
    bool is_recorded = look_up(revision->from_files, line, &filed, error) &&
                       look_up(revision->after, line, &wanted, error) &&
                       (halves_equal(&filed, &wanted) ||
                        put_entry(config, revision->object, wanted.key ? wanted.key : filed.key,
                                  wanted.value, error));

    halves_clear(&filed);
    halves_clear(&wanted);
    return is_recorded;
}

/* Lines that start with "+ " or "- ", which the caller frees; or NULL. */
static char *list_differences(const struct p4_revision *revision)
{
    char *text = NULL;
    size_t bytes, line_count;
    FILE *out = open_memstream(&text, &bytes);

    if (!out)
        return NULL;

    bool is_listed = p4_entries_diff(revision->before, revision->after, out, &line_count);

    if (fclose(out) == 0 && is_listed)
        return text;
    free(text);
    return NULL;
}

/* Then no section can be about a key that differs: each is new, and no file's was deleted. */
static bool only_adds(const struct config *config, const char *differences)
{
    const struct section_list *list = &config->lists[SECTION_P4_ENTRY];

    if (*differences == '-' || strstr(differences, "\n-"))
        return false;
    for (uint32_t index = 0; index < list->count; index++)
        if (section_get(list->items[index], "deleted"))
            return false;
    return true;
}

bool p4_sections_revise(struct config *config, const struct p4_revision *revision,
                        struct error *error)
{
    char *differences = list_differences(revision), *rest = differences;

    if (!differences)
        return FAIL_NO_MEMORY(error);

    bool is_revised = only_adds(config, differences) || remove_outdated(config, revision, error);

    for (char *line; is_revised && (line = strsep(&rest, "\n")) && *line;)
        is_revised = record(config, revision, line + strlen("+ "), error);
    free(differences);
    return is_revised;
}

bool p4_sections_give_entries(const struct config *config)
{
    return config->lists[SECTION_P4_TABLE].count || config->lists[SECTION_P4_ENTRY].count;
}

void p4_sections_warn_of_moved_ports(const struct config *before, const struct config *after,
                                     const struct warning_sink *warnings)
{
    const struct section_list *ports = &after->lists[SECTION_PORT];

    if (!before->lists[SECTION_P4].count || !after->lists[SECTION_P4].count)
        return;
    for (uint32_t index = 0; index < ports->count; index++) {
        uint32_t old = store_index_of(before, SECTION_PORT, ports->items[index]->name);

        if (old != NO_ITEM && old != index)
            warn_to(warnings, "the P4 program now knows port %s as %u, and no longer as %u",
                    ports->items[index]->name, index, old);
    }
}
