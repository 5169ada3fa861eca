/* The routing engines. They fill in the tables of a map's switches, and send nothing. */
#pragma once

#include "control/subnet/manager/map.h"
#include "control/subnet/manager/params.h"

struct routing_outcome {
    uint8_t engine;       /* enum routing_engine; ENGINE_AUTO before the first routing */
    const char *fallback; /* why it is not what was asked for, or NULL */
};

/*
 * The present nodes must be connected, and have their LIDs. `outcome` is that of the last routing,
 * or zeros. After one by the same engine, an entry that is still among the engine's choices is
 * kept, unless there is a new link between switches, for which all are balanced anew.
 */
bool routes_make(struct subnet_map *map, const struct manager_params *params,
                 struct routing_outcome *outcome, struct error *error);
