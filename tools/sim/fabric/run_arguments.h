/* The command line of `swctl fabric run`. */
#pragma once

#include <stdio.h>

#include "tools/sim/gate/gate.h"

/* Its texts are those of argv. */
struct run_arguments {
    const char *path;
    const char *variant; /* may be NULL */
    const char **settings;
    size_t setting_count;
    const char **captures;
    size_t capture_count;
    uint64_t snap_bytes;     /* 0 if it was not given */
    const char *out_path;    /* may be NULL */
    const char *report_path; /* likewise */
    bool wants_json;
    bool wants_help;
};

/* The gate takes its own options. Free the arguments also after a failure. */
bool run_arguments_parse(struct run_arguments *arguments, struct gate *gate, int argc, char **argv,
                         struct error *error);
void run_arguments_free(struct run_arguments *arguments);
void run_arguments_print_help(FILE *out);
