/* Puts one header and its keys into a configuration, whether a file or a setting gave them. */
#pragma once

#include "control/config/expansion.h"
#include "control/config/store.h"

/* A header's words, sorted out. */
struct header {
    enum section_kind kind;
    const char *words[MAX_NAME_WORDS];
    size_t word_count;
};

/* Start with `config` and `directory` set, and the rest zero. Errors have no place. */
struct block {
    struct config *config;
    const char *directory;
    struct origin origin;
    enum section_kind kind;
    uint32_t *sections; /* those that the header stands for, as indexes into their list */
    uint32_t section_count;
    uint32_t section_capacity;
    struct expansion expansion; /* of this block and those before it */
};

/* Ends the block before, if any. `line` is 0 in a setting. */
bool block_open(struct block *block, char *words, uint32_t line, struct error *error);
bool block_put(struct block *block, const char *key_name, const char *value, uint32_t line,
               struct error *error);
void block_close(struct block *block);

/* Reads the kind from *rest, and leaves the rest. */
bool header_take_kind(struct header *header, enum purpose purpose, char **rest,
                      struct error *error);
/* The next word of *rest, as the header reads it; or NULL. */
char *header_take_word(const struct header *header, char **rest);
bool header_expand(const struct header *header, const struct name_sink *sink, struct error *error);
/* Like schema_find_key, but explains a failure, with the keys of the mode so far. */
const struct key *header_find_key(const struct config *config, enum section_kind kind,
                                  const char *name, struct error *error);
