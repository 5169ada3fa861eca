/*
 * The sections of a configuration, with ranges spelled out, and the text of their keys. A section
 * is one allocation that holds its keys too, since there may be millions.
 */
#pragma once

#include "control/config/config.h"
#include "control/config/hash_index.h"
#include "control/config/schema.h"

/* Where something was said. A block is one header with its keys, or one setting. */
struct origin {
    uint32_t block; /* counts from 1 */
    uint32_t line;  /* 0 in a setting */
};

struct entry {
    struct origin origin;
    uint16_t size_bytes; /* with the text and padding */
    uint8_t key;         /* an index into the section's keys */
    char text[];
};

/* The name is followed by the entries, in the order of their keys. */
struct section {
    struct origin origin; /* of its first mention */
    uint32_t size_bytes;
    uint16_t entries_offset;
    uint8_t kind; /* enum section_kind */
    char name[];
};

/* In order of first mention. */
struct section_list {
    struct section **items;
    uint32_t count;
    uint32_t capacity;
    struct hash_index index;
};

struct config {
    struct section_list lists[SECTION_KIND_COUNT];
    char *file_name;
    uint32_t block_count;
    uint8_t purpose; /* enum purpose */
};

/* An entry's size must fit its field, and its line must fit the limit when it is written. */
#define MAX_VALUE_BYTES 65000

struct config *store_new(const char *file_name, struct error *error);

/* The section's index in its list, or NO_ITEM. */
uint32_t store_index_of(const struct config *config, enum section_kind kind, const char *name);
const struct section *store_find(const struct config *config, enum section_kind kind,
                                 const char *name);
/* Finds the section, or adds it at the end. */
bool store_open(struct config *config, enum section_kind kind, const char *name,
                struct origin origin, uint32_t *index, struct error *error);
/* Removes the sections for which `is_unwanted` holds. The others keep their order. */
bool store_remove_if(struct config *config, enum section_kind kind,
                     bool (*is_unwanted)(const struct section *section, const void *context),
                     const void *context, struct error *error);

/* Adds an entry, or replaces it unless its key repeats. The section may move. */
bool section_put(struct section **section, const struct key *key, const char *text,
                 struct origin origin, struct error *error);
/* Says whether there was such an entry. */
bool section_remove(struct section *section, const struct key *key);

/* The first entry if `entry` is NULL, else the next; NULL at the end, or with no section. */
const struct entry *section_next(const struct section *section, const struct entry *entry);
const struct entry *section_get(const struct section *section, const char *key_name);
/* Whether two sections of one kind have the same keys, spelled alike. */
bool section_entries_equal(const struct section *a, const struct section *b);
/* Copies out the port that the section is about, or returns false. */
bool section_port(const struct section *section, char port[NAME_BYTES]);
/* The other port of a section that is about two, or NULL. */
const char *section_second_port(const struct section *section);

/* As far as the configuration has said. */
enum mode store_mode(const struct config *config);

static inline const struct key *entry_key(const struct section *section, const struct entry *entry)
{
    return &schema[section->kind].keys[entry->key];
}

/* Ignores letter case. NULL if there is none, or if `name` is NULL. */
const struct key *schema_find_key(enum section_kind kind, const char *name);

/* Whether the two keys, with these values, cannot both hold. */
bool keys_are_rivals(const struct key *key, const char *text, const struct key *other,
                     const char *other_text);
