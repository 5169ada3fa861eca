/* A file of results that appears whole or not at all. */
#pragma once

#include <stdio.h>

#include "tools/sim/output_folder.h"

/* Until it is closed, it is a hidden file beside `path`, which no other process has. */
struct whole_file {
    const char *path;
    char *hidden_path;
    FILE *file;
};

/*
 * Before a run: makes the file's folder, removes the file of an earlier run, and fails if no new
 * one could be written, or if the path is one of the run's inputs. `option` is for messages.
 */
bool whole_file_prepare(const char *option, const char *path, const struct protected_file *inputs,
                        size_t input_count, struct error *error);

bool whole_file_open(struct whole_file *draft, const char *path, struct error *error);

/* Gives it its name, or removes it: if it is not complete, a write failed or an interrupt came. */
bool whole_file_close(struct whole_file *draft, bool is_complete, struct error *error);
