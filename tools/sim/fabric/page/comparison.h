/* The page of a sweep, with its variants side by side. Its memory does not grow with the runs. */
#pragma once

#include <stdint.h>

#include <jansson.h>

#include "pipeline/base/error.h"

struct comparison;

struct comparison *comparison_create(struct error *error);
void comparison_free(struct comparison *comparison);

/*
 * Keeps a digest of one run's report, which is NULL if the run gave none. Any field may be absent.
 * Variants appear in the order in which they first came.
 */
bool comparison_add(struct comparison *comparison, const char *variant, uint64_t seed,
                    const json_t *report, struct error *error);

bool comparison_write(const struct comparison *comparison, const char *page_path,
                      const char *fabric_path, struct error *error);
