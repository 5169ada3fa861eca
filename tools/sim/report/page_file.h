/* The file that a page goes to. It appears whole or not at all. */
#pragma once

#include "tools/sim/output_folder.h"
#include "tools/sim/report/page.h"

/* A page names files without their folders: those are no part of a run, and it may be sent on. */
const char *base_name(const char *path);

/* Refuses a name that is not a page's, since whatever has that name will be replaced. */
bool page_file_check_name(const char *path, struct error *error);

/*
 * Before a run: makes the file's folder, removes the page of an earlier run, and fails if no new
 * one could be written, or if the path is one of the run's inputs.
 */
bool page_file_prepare(const char *path, const struct protected_file *inputs, size_t input_count,
                       struct error *error);

bool page_file_write(const char *path, struct page *page, const struct page_heading *heading,
                     struct error *error);
