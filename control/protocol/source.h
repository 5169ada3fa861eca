/* Remembers which file a switch was started from, for `swctl diff` and `swctl save`. */
#pragma once

#include "control/protocol/client.h"

/* A pipe is no file to return to. The stored configuration stands for what it came from. */
bool source_record(const struct switch_paths *paths, const struct config_file *file,
                   struct error *error);

/* Its absolute path, with no NUL. Fails if the switch was not started from a file. */
bool source_recall(const struct switch_paths *paths, struct payload *path, struct error *error);

/* Whether a file of this name, in this directory, is the switch's stored configuration. */
bool source_is_stored_config(const struct switch_paths *paths, const char *name,
                             const char *directory);
