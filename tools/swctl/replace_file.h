/* Replaces a file so that, whatever happens, it is wholly the old one or wholly the new. */
#pragma once

#include <stddef.h>

#include "pipeline/base/error.h"

/* Follows symbolic links, keeps the mode and owner, and returns once the new file is on disk. */
bool replace_file(const char *path, const char *bytes, size_t length, struct error *error);

/* The same, but a stream (tools/sim/files.h) is written as it is. */
bool write_output(const char *path, const char *bytes, size_t length, struct error *error);
