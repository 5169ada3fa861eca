/* One step of time, for every node that has a part in it. */
#pragma once

#include "tools/sim/fabric/network/state.h"

/* From now_ps up to step_end_ps, which must both be within the calendar's present slot. */
void network_step(struct network *network);
