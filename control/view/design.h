/* The parts of view_design. Private to this folder; NULL means that memory ran out. */
#pragma once

#include "control/view/format.h"

/* `distinct` starts as an empty object. Equal rows become one, which lists their `ports`. */
json_t *distinct_rows_add(json_t *distinct, json_t *row, const char *port);
json_t *distinct_rows_list(json_t *distinct);

json_t *infiniband_design_json(const struct switch_params *params);
/* Null if there is no program. */
json_t *program_design_json(const struct switch_params *params);

extern const struct table_spec program_design_table, program_objects_table, program_reasons_table;
extern const struct cell_type as_metres;
