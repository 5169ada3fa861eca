/* Replaces a file so that, whatever happens, it is wholly the old one or wholly the new. */
#pragma once

#include <stdio.h>

#include "pipeline/base/error.h"

/* Follows symbolic links, keeps the mode and owner, and returns once the new file is on disk. */
bool replace_file(const char *path, const char *bytes, size_t length, struct error *error);

/* The same for what `print` writes, but a stream (tools/sim/files.h) is written as it is. */
bool write_output(const char *path, bool (*print)(const void *subject, FILE *, struct error *),
                  const void *subject, struct error *error);
