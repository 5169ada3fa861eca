/* The value that a key has in effect, once defaults, presets and all sections have had their say.
 */
#pragma once

#include "control/config/compiler.h"

/* Compiles `config`, and keeps what is needed to look into it. Close it even after a failure. */
bool effective_open(struct compiler *compiler, const struct config *config, struct error *error);
void effective_close(struct compiler *compiler);

/* For a section that need not have been written, though a port that it names must exist. */
bool effective_draft(struct compiler *compiler, enum section_kind kind, const char *name,
                     union any_draft *draft);

/*
 * Text that is the same for all spellings of one value, and empty if the key is not in effect.
 * `written` may be NULL. The caller frees the result, which is NULL for want of memory.
 */
char *effective_value(const struct compiler *compiler, const struct key *key,
                      const union any_draft *draft, const struct section *written);
