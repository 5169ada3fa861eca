/*
 * The P4 program and the files of entries that a running switch has read, kept beside its stored
 * configuration. A restart uses these, whatever has since become of the files themselves.
 */
#pragma once

#include "control/protocol/paths.h"
#include "p4/stage/bundle.h"

/* `files` must be empty, and stays so if none are stored. */
bool stored_program_read(const struct switch_paths *paths, struct p4_bundle_writer *files,
                         struct error *error);

/*
 * A change writes the next configuration, and then the next files. Renaming the configuration
 * commits both, so next files without a next configuration are the ones in force.
 */
bool stored_program_write_next(const struct switch_paths *paths, struct p4_bundle files,
                               struct error *error);

/* Puts the next files in place or removes them, by that rule. */
bool stored_program_settle(const struct switch_paths *paths, struct error *error);
