/* Bounds what the ranges of one file or setting stand for, since a few bytes can name thousands. */
#pragma once

#include "control/config/schema.h"

/* Start with zeros. */
struct expansion {
    uint64_t lines; /* the headers and keys that writing ranges out would add */
    uint64_t value_bytes;
    uint64_t hosts;
};

/* Each is for a header that stands for `section_count` sections. */
bool expansion_add_header(struct expansion *expansion, enum section_kind kind,
                          uint32_t section_count, struct error *error);
bool expansion_add_key(struct expansion *expansion, enum section_kind kind, uint32_t section_count,
                       const struct key *key, const char *value, struct error *error);
