/* What the readers and writers of files have in common. */
#pragma once

#include <limits.h>
#include <stddef.h>
#include <stdio.h>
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

/* A pipe, a device, or the file of our standard output or error: none may be moved or removed. */
bool file_is_stream(const char *path);

/* A descriptor for writing to such a one, or -1 with errno set. `flags` are as for open. */
int file_open_stream(const char *path, int flags);

/*
 * Where an output is really written, whether or not that exists yet. False, with errno set, also if
 * it may not be written: a rename or an unlink would not ask.
 */
bool file_find_target(const char *path, char target[PATH_MAX]);

/*
 * Makes a hidden file beside `target`, to be renamed to it, with the owner and mode of what is
 * there now. Its name starts with `prefix`. Returns a descriptor, or -1 with errno set.
 */
int file_create_draft(const char *target, const char *prefix, char draft[PATH_MAX]);

typedef bool file_printer(const void *subject, FILE *out, struct error *error);

/* Fills a file that is not there yet. What a failure leaves is the caller's to remove. */
bool file_write_new(const char *folder, const char *name, file_printer *print, const void *subject,
                    struct error *error);

/* Puts `name` in place of the last part of `path`, or of all of it if `name` is absolute. */
bool file_set_last_part(char path[PATH_MAX], const char *name);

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
