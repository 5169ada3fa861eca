/* Compares a capture with a golden one, in one pass and in bounded memory. */
#pragma once

#include "tools/sim/gate/difference.h"

/*
 * If they differ, it writes to `out` which packet is the first to, and how. A `golden_path` of NULL
 * stands for a capture with no packets. Fails only if one cannot be read.
 */
bool captures_compare(const char *actual_path, const char *golden_path, enum capture_kind kind,
                      const struct leniency *leniency, bool *differ, FILE *out,
                      struct error *error);

/* Whether the file starts as a capture of this kind. */
bool capture_check(const char *path, enum capture_kind kind, struct error *error);
