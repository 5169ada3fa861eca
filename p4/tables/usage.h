/* What a program's instructions show about its registers and meters, which a spec does not say. */
#pragma once

#include "p4/spec/spec.h"

struct p4_usage {
    bool is_added_to;
    bool is_read_or_written;
    bool adds_only_ones;
    uint32_t owner; /* the one table whose entry ids are its only indexes, or P4_NONE */
    bool has_no_owner;
};

/* Fills one for each of the spec's registers, and one for each of its meters. */
void p4_usage_find(const struct p4_spec *spec, struct p4_usage *registers, struct p4_usage *meters);
