/* The command lines of `swctl fabric sweep` and `swctl fabric published`. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "pipeline/base/error.h"

struct word_list {
    const char **items;
    size_t count;
};

/* Its texts are those of argv, and NULL or 0 stands for an option that was not given. */
struct sweep_arguments {
    struct word_list operands; /* a sweep's one file, or the names of experiments */

    /* These decide what the runs are. */
    struct word_list settings;
    struct word_list axes;
    struct word_list columns;
    const char *seeds;

    uint64_t process_count;
    const char *runner;  /* --print */
    uint64_t run_number; /* from 1 */
    const char *out_path;
    struct word_list merged_paths;

    const char *csv_path;
    const char *runs_csv_path;
    const char *report_path;
    bool wants_json;
    bool wants_markdown;
    bool wants_help;
};

/* Free the arguments also after a failure. */
bool sweep_arguments_parse(struct sweep_arguments *arguments, int argc, char **argv,
                           struct error *error);
bool published_arguments_parse(struct sweep_arguments *arguments, int argc, char **argv,
                               struct error *error);
void sweep_arguments_free(struct sweep_arguments *arguments);

extern const char sweep_help[];
extern const char published_help[];
