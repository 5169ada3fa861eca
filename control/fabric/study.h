/* What a fabric's file says for a sweep. Each configuration is FOR_FABRIC. */
#pragma once

#include <jansson.h>

#include "control/config/config.h"

/*
 * {"title", "source", "seeds", "variants": [NAME], "results": [{"name", "place", "value", "unit",
 * "title", "published", "note"}]}. All values are text, and null where the file has none.
 */
json_t *study_describe(const struct config *config, struct error *error);

/* Applies the variant's settings. After a failure the configuration may only be freed. */
bool study_apply_variant(struct config *config, const char *name, struct error *error);

/* Of all that can change a run, with the bytes of the files that it names but not their paths. */
bool study_fingerprint(const struct config *config, uint64_t *fingerprint, struct error *error);

/* Adds the path of each file that it names to an object, as a key. */
bool study_list_files(const struct config *config, json_t *paths, struct error *error);
