/* The kinds of cell that tables of events share. */
#pragma once

#include "control/view/table.h"

extern const struct cell_type as_time_of_day; /* to the millisecond */
extern const struct cell_type as_moment;      /* to the microsecond; with the date, unless today */
extern const struct cell_type as_source, as_destination; /* of FIELD_ROW */
extern const struct cell_type as_hex_word, as_lid_number, as_detail;
