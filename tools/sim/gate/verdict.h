/* The outcome of each check of a run, for people and for CI systems. */
#pragma once

#include <stdio.h>

#include "pipeline/base/error.h"

enum outcome {
    OUTCOME_PASSED,
    OUTCOME_FAILED,
    OUTCOME_ERROR, /* it could not be checked */
    OUTCOME_SKIPPED,
};

/* Its texts belong to whoever made it, and may hold any bytes. */
struct verdict {
    enum outcome outcome;
    const char *kind; /* "expectations" or "golden" */
    const char *name;
    const char *expression; /* NULL if the name says it all */
    const char *file;       /* that it was written in, or NULL */
    unsigned line;
    char *detail; /* lines that say why it did not pass; or NULL */
};

size_t verdicts_count(const struct verdict *verdicts, size_t count, enum outcome outcome);

/* Those that failed, and a line of totals. The caller checks `out` for errors. */
void verdicts_print(const struct verdict *verdicts, size_t count, FILE *out);

/* Refuses a file that holds anything but JUnit XML. */
bool junit_check_replaceable(const char *path, struct error *error);

/* JUnit XML, in which nothing depends on the clock, as a whole_file. */
bool verdicts_write_junit(const struct verdict *verdicts, size_t count, const char *suite,
                          const char *path, struct error *error);
