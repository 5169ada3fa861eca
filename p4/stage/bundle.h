/*
 * A P4 program and its entries as one run of bytes, which is what switch_params carries. It holds
 * the text of every file, so whoever runs it opens none. The configuration compiler writes it.
 *
 * The spec comes first. The other parts take effect kind by kind, in the order below, and those of
 * one kind as they come. A "table" here is anything that takes entries: a selector or a meter too.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "pipeline/params.h"

#define MAX_P4_BUNDLE_BYTES ((size_t)512 << 20)

enum p4_part_kind {
    P4_PART_SPEC,      /* `path` is the program as it was named, which may be a .p4 */
    P4_PART_CONSTANTS, /* the TABLE.txt that the compiler left beside the spec */
    P4_PART_FILE,      /* of entries */
    P4_PART_REMOVAL,   /* the key of an entry to take out, if a file gave it */
    P4_PART_ENTRY,     /* one line, from the configuration, which adds or replaces */
    P4_PART_KIND_COUNT,
};

/* In a part that has been read, the strings point into the bundle, and `text` ends in a NUL too. */
struct p4_part {
    enum p4_part_kind kind;
    const char *table; /* as the configuration or the spec names it; "" for the spec */
    const char *path;  /* the file that the text is from; "" for a setting */
    uint32_t line;     /* where in that the text starts; 0 for a setting */
    const char *text;
    size_t text_bytes;
};

/* Starts as zeros. `bytes` is from malloc, so switch_params can take it. */
struct p4_bundle_writer {
    uint8_t *bytes;
    size_t length;
    size_t capacity;
};

bool p4_bundle_add(struct p4_bundle_writer *writer, const struct p4_part *part,
                   struct error *error);

/* Frees its bytes, and leaves it empty. */
void p4_bundle_clear(struct p4_bundle_writer *writer);

/* Borrowed bytes. A length of 0 means no program. */
struct p4_bundle {
    const uint8_t *bytes;
    size_t length;
};

static inline struct p4_bundle p4_bundle_written(const struct p4_bundle_writer *writer)
{
    return (struct p4_bundle){writer->bytes, writer->length};
}

static inline struct p4_bundle p4_bundle_of(const struct switch_params *params)
{
    return (struct p4_bundle){params->program, params->program_bytes};
}

/* Whether it is all whole parts, of which the first and no other is a spec. */
bool p4_bundle_check(struct p4_bundle bundle, struct error *error);

/* Reads the part at `*offset`, which starts as 0, and moves on. False at the end, or at a fault. */
bool p4_bundle_next(struct p4_bundle bundle, size_t *offset, struct p4_part *part);

/* Finds the first part of this kind that was read from `path`. */
bool p4_bundle_find(struct p4_bundle bundle, enum p4_part_kind kind, const char *path,
                    struct p4_part *part);

/* The first part. Its strings are empty if there is none. */
struct p4_part p4_bundle_spec(struct p4_bundle bundle);
