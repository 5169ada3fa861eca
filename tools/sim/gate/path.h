/* Finds the values of a path in a report. */
#pragma once

#include "tools/sim/gate/expression.h"
#include "tools/sim/gate/shape.h"

/* Refuses a path that no run could have, and else gives the node its type and unit. */
bool path_bind(struct expression *expression, struct node *path, const struct report_shape *shape,
               struct error *error);

/* Of a bound path. What is null or missing gives no value. Fails only for want of memory. */
bool path_collect(struct node *path, json_t *report, struct error *error);

/* Refuses a word that the field can never say, if the shape knows its words. */
bool path_check_word(const struct report_shape *shape, const char *field, const char *word,
                     struct error *error);
