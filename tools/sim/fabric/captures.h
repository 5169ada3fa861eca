/* Captures of a fabric's links, a file for each with both directions. One thread owns them. */
#pragma once

#include <jansson.h>

#include "tools/sim/fabric/network.h"

#define MAX_CAPTURES 1024

struct captures;

/* Each choice is "NODE [NODE] [plane=N|all]". It writes nothing yet. */
struct captures *captures_choose(const struct topology *topology, const char *const *choices,
                                 size_t choice_count, uint32_t snap_bytes, struct error *error);
void captures_free(struct captures *captures);

/* Of the files, without their suffix. */
const char *const *captures_names(const struct captures *captures, size_t *count);

bool captures_start(struct captures *captures, struct network *network, const char *folder,
                    struct error *error);
bool captures_finish(struct captures *captures, struct error *error);

/* Which link each file is of. NULL if memory runs out. */
json_t *captures_json(const struct captures *captures);
