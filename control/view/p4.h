/* How to print what a switch says of its P4 program. These are no WHAT of `swctl show`. */
#pragma once

#include "control/view/view.h"

/* Three cuts of the one page that describes a program. */
extern const struct view p4_program_view, p4_tables_view, p4_actions_view;

/* Entries have no table: their text is printed as it is, so that it loads again. */
extern const struct view p4_entries_view;
extern const struct view p4_cells_view;
