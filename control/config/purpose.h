/* Which sections and keys belong in a switch's file, and which in a fabric's. */
#pragma once

#include "control/config/config.h"
#include "control/config/schema.h"

/* Of those that have this word, the one that the file may have, if any; or SECTION_KIND_COUNT. */
enum section_kind purpose_find_kind(enum purpose purpose, const char *word);

/* Each gives the reason, or NULL if the file may have it. */
const char *purpose_refuses_kind(enum purpose purpose, enum section_kind kind);
const char *purpose_refuses_key(enum purpose purpose, enum section_kind kind,
                                const struct key *key);

/* Whether a header may have a word after so many others. */
bool purpose_check_word(enum purpose purpose, enum section_kind kind, size_t words_before,
                        struct error *error);
