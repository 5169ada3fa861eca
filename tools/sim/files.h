/* What the readers and writers of files have in common. */
#pragma once

#include <stddef.h>
#include <sys/stat.h>

#include "pipeline/base/error.h"

/*
 * Says "cannot ACTION PATH" and why, from errno, and returns false. A path that leads nowhere is
 * bad input; anything else is the system's refusal.
 */
bool file_failed(struct error *error, const char *action, const char *path);

/* False, with errno set, unless every byte was written. */
bool file_write_all(int descriptor, const void *bytes, size_t count);

/* Makes the folders before the last slash. */
bool file_make_parents(const char *path, struct error *error);

/* A new string, or NULL. */
char *file_join(const char *folder, const char *name, const char *suffix);

/* A new string with the path of `name` in the folder that this program is in, or NULL. */
char *file_beside_program(const char *name, struct error *error);

static inline bool file_is_same(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* False if `path` is NULL, or if either leads nowhere. */
bool file_paths_are_same(const char *path, const char *other_path);
