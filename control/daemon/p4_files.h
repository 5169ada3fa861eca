/* Which P4 files a change of configuration takes as the switch last read them. */
#pragma once

#include "control/config/config.h"
#include "p4/stage/bundle.h"

/* Adds to `files` the parts of `bundle` that came from files: all but the single entries. */
bool p4_files_take(struct p4_bundle_writer *files, struct p4_bundle bundle, struct error *error);

/* Whether that would take the same from both. */
bool p4_files_equal(struct p4_bundle a, struct p4_bundle b);

/*
 * As p4_files_take, but for the files that `edited`, a changed copy of `original`, has been given
 * anew. Naming a file, even by the same name, is what has it read again.
 */
bool p4_files_keep(struct p4_bundle_writer *files, struct p4_bundle bundle,
                   const struct config *original, const struct config *edited, struct error *error);

/* Names each spec and file of entries that is no longer on disk as the bundle has it. */
void p4_files_warn_of_changes(struct p4_bundle bundle, const struct warning_sink *warnings);
