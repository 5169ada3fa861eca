/* Reads one of the files of a P4 program: its source, its spec, or entries. */
#pragma once

#include <stddef.h>

#include "pipeline/base/error.h"

/* The bytes and a NUL after them, which the caller frees. The error holds the cause alone. */
char *program_file_read(const char *path, size_t *length, struct error *error);
