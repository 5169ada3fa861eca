/* The sum behind `headroom = auto`, term by term, for `swctl headroom`. */
#pragma once

#include "control/view/view.h"

/* Of an Ethernet switch. Ports that have the same figures share an element of `headroom`. */
json_t *view_headroom(const struct switch_params *params, struct error *error);

/* What view_print takes to print it. */
extern const struct view headroom_view;
