/* Loads text as the fabric's file f.ini. What these return lasts until the next load. */
#pragma once

#include "control/fabric/spec.h"
#include "test/support/unit.h"

#define GBPS UINT64_C(1000000000)
#define FABRIC "[fabric]\n"

/* Each takes the text, and then any settings. The first ends the test if it fails. */
#define SPEC(...) spec_of((const char *[]){__VA_ARGS__, NULL})
#define REFUSAL(...) refusal_of((const char *[]){__VA_ARGS__, NULL})

const struct fabric_spec *spec_of(const char *const *words);
/* The error's message, or "accepted". */
const char *refusal_of(const char *const *words);

/* All warnings of the last load, one a line. */
const char *warnings(void);

/* A switch of the last spec, with a port of 400G and 5m, and one of 100G and 2km. */
const struct switch_params *a_switch(void);
