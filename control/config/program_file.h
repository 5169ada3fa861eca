/* Reads one of the files of a P4 program: its source, its spec, or entries. */
#pragma once

#include <stddef.h>

#include "control/config/config.h"
#include "p4/stage/content.h"
#include "pipeline/base/error.h"

/* The bytes and a NUL after them, which the caller frees. The error holds the cause alone. */
char *program_file_read(const char *path, size_t *length, struct error *error);

/* Where p4c writes a table's constant entries, from malloc; or NULL. */
char *program_file_of_table(const char *spec_path, const char *table);

/* Whether that file is the compiler's. Only its text decides, so no edit of a switch changes it. */
bool program_file_is_constant(const char *text, size_t length);

/* Of such files as would be the compiler's but for blanks, and that `bundle` does not have. */
void program_file_warn_of_unloaded(struct p4_bundle bundle, const struct p4_catalog *catalog,
                                   const struct warning_sink *warnings);
