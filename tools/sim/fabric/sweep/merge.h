/* The result files of runs that were made one by one, perhaps on other machines. */
#pragma once

#include "tools/sim/fabric/sweep/sweep.h"

/* Makes the run, and leaves its record in the folder, whole or not at all. */
bool merge_make_file(const struct sweep_plan *plan, uint32_t run, const char *folder,
                     struct error *error);

/*
 * Each path is a result file or a folder of them. Returns an array with each run's file, and
 * refuses a run that is missing or there twice, and a result of another sweep.
 */
json_t *merge_find_files(const struct sweep *sweep, const struct word_list *paths,
                         struct error *error);

/* Gives the sweep the records in those files. */
bool merge_take_files(struct sweep *sweep, const json_t *files, struct error *error);
