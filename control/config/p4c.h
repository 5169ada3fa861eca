/* Runs p4c-dpdk, from PATH, in a temporary directory. */
#pragma once

#include <limits.h>
#include <stddef.h>

#include "pipeline/base/error.h"

#define P4C_SPEC_NAME "program.spec"

/* It holds P4C_SPEC_NAME, and a TABLE.txt for each table with constant entries. */
struct p4c_output {
    char directory[PATH_MAX];
};

/* `path` is absolute. Remove the output even after a failure. */
bool p4c_compile(const char *path, struct p4c_output *output, struct error *error);
void p4c_output_remove(struct p4c_output *output);

/* The text of p4/sluice.p4, so that a program is compiled against this very build's. */
extern const unsigned char sluice_p4[];
extern const size_t sluice_p4_bytes;
