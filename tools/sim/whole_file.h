/*
 * A file of results that appears whole or not at all. Links are followed, and a stream (files.h) is
 * written as it is.
 */
#pragma once

#include <limits.h>
#include <stdio.h>

#include "tools/sim/protected_files.h"

struct whole_file {
    const char *path;
    char target[PATH_MAX];
    char hidden_path[PATH_MAX]; /* where it is until it is closed; empty for a stream */
    FILE *file;
};

/*
 * Before a run: makes the file's folder, removes the file of an earlier run, and fails if no new
 * one could be written, or if the path is one of the run's inputs. `option` is for messages.
 */
bool whole_file_prepare(const char *option, const char *path, const struct protected_files *inputs,
                        struct error *error);

/* Makes its folder if need be. */
bool whole_file_open(struct whole_file *draft, const char *path, struct error *error);

/* Gives it its name, or removes it: if it is not complete, a write failed or an interrupt came. */
bool whole_file_close(struct whole_file *draft, bool is_complete, struct error *error);
