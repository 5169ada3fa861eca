/* Whether a fabric will fit in this machine, judged before any of it is built. */
#pragma once

#include "tools/sim/fabric/network/state.h"

/* Sets `needed_bytes`. */
bool network_fits_memory(struct network *network, uint64_t extra_bytes, struct error *error);
