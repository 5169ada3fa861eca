/* The file that a page goes to. It appears whole or not at all. */
#pragma once

#include "tools/sim/output_folder.h"
#include "tools/sim/report/page.h"

/* A page names files without their folders: those are no part of a run, and it may be sent on. */
const char *base_name(const char *path);

/* Refuses a name that is not a page's, since whatever has that name will be replaced. */
bool page_file_check_name(const char *path, struct error *error);

/* Before a run; see whole_file_prepare. */
bool page_file_prepare(const char *path, const struct protected_files *inputs, struct error *error);

bool page_file_write(const char *path, struct page *page, const struct page_heading *heading,
                     struct error *error);
