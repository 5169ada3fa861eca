/* One `--vary 'fabric balance=hash,adaptive'`: a key, and the values that it takes in turn. */
#pragma once

#include <jansson.h>

#include "pipeline/base/error.h"

struct sweep_axis {
    char *name;       /* "fabric balance" */
    const char *key;  /* the last word of that */
    json_t *values;   /* texts, without quotes */
    json_t *settings; /* for each value, as config_set takes it */
};

/* Free it also after a failure. */
bool sweep_axis_parse(struct sweep_axis *axis, const char *text, struct error *error);
void sweep_axis_free(struct sweep_axis *axis);
