/* Tells of what in a finished replay was probably not meant. */
#pragma once

#include "tools/sim/replay/inputs.h"

#define WARNING "swctl: warning: "

void warnings_print(const struct replay_params *params, const struct inputs *inputs,
                    const struct replay_result *result, FILE *out);
