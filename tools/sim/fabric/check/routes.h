/* Reads from a routing how one of its planes forwards, alike for Ethernet and InfiniBand. */
#pragma once

#include "tools/sim/fabric/check/paths.h"
#include "tools/sim/fabric/routing.h"

/* The routing must have converged, and outlive it. Free it also after a failure. */
bool plane_routes_make(struct plane_routes *routes, struct routing *routing, uint32_t plane,
                       struct error *error);
void plane_routes_free(struct plane_routes *routes);
