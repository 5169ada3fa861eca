/* Every format that can be imported. Each is also a row of the table in import.c. */
#pragma once

#include "control/import/import.h"

extern const struct import_format import_dot, import_hpcc, import_htsim;
extern const struct import_format import_nvue, import_sonic;
