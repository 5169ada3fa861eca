/* The files that a run reads, which none of its outputs may replace, by any name or link. */
#pragma once

#include <jansson.h>

#include "pipeline/base/error.h"

struct config;

/* All zeros is empty. One thread owns it. */
struct protected_files {
    json_t *names; /* by device and inode */
};

/* "-" is also standard input. What is not a plain file has nothing to lose, and is passed over. */
bool protected_files_add(struct protected_files *files, const char *path, struct error *error);

/* All that the configuration names. */
bool protected_files_add_named(struct protected_files *files, const struct config *config,
                               struct error *error);

/* The name of the input that `path` leads to, or NULL. */
const char *protected_files_find(const struct protected_files *files, const char *path);

/* Refuses a path that leads to one. `option` is for the message. */
bool protected_files_check(const struct protected_files *files, const char *option,
                           const char *path, struct error *error);

void protected_files_free(struct protected_files *files);
