/*
 * What an operator can name in a program: tables, learners, selectors, registers, counters and
 * meters. Made once from a spec, which must outlive it, and then read by any thread.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "pipeline/base/error.h"

struct p4_spec;

#define P4_MAX_KEY_BYTES 256
#define P4_MAX_ARGUMENT_BYTES 1024 /* of one action, together */

/* Bits, so that a search can take several kinds. */
enum p4_object_kind {
    P4_OBJECT_TABLE = 1,
    P4_OBJECT_LEARNER = 2,
    P4_OBJECT_SELECTOR = 4,
    P4_OBJECT_REGISTER = 8,
    P4_OBJECT_COUNTER = 16, /* register arrays that the program only adds to */
    P4_OBJECT_METER = 32,
    P4_OBJECT_ANY = 63,
};

enum p4_key_kind {
    P4_KEY_EXACT,
    P4_KEY_LPM,
    P4_KEY_TERNARY,
};

/* How a value is written out, guessed from its width and name. Any form can be read. */
enum p4_notation {
    P4_NOTATION_DECIMAL,
    P4_NOTATION_HEX,
    P4_NOTATION_MAC,
    P4_NOTATION_IPV4,
    P4_NOTATION_IPV6,
};

/* A field of a key, or an argument of an action. */
struct p4_param {
    const char *spec_name; /* "h.ipv4.dstAddr" */
    const char *name;      /* its shortest ending that is unique: "dstAddr" */
    uint32_t bytes;
    uint32_t offset;        /* in an entry's key or arguments, which are packed and big-endian */
    uint32_t struct_offset; /* in the header, metadata or arguments that the program sees */
    bool is_big_endian;     /* there */
    enum p4_key_kind match;
    enum p4_notation notation;
};

/* An action as one table offers it. */
struct p4_choice {
    const char *spec_name;
    const char *name; /* without the suffix that p4c adds, if that leaves it unique */
    uint32_t action;  /* among the spec's actions */
    const struct p4_param *params;
    uint32_t param_count;
    uint32_t bytes;
    bool for_entries, for_default;
};

struct p4_object {
    enum p4_object_kind kind;
    const char *spec_name;
    const char *name;    /* without the suffix that p4c adds, if that leaves it unique */
    uint32_t index;      /* in the catalog */
    uint32_t spec_index; /* among the spec's tables, learners, selectors, registers or meters */
    uint32_t size;       /* the most entries or groups; or the number of cells */

    /* Tables and learners. A selector's keys are the fields that it hashes. */
    const struct p4_param *keys;
    uint32_t key_count, key_bytes;
    uint32_t struct_bytes; /* of the header or metadata that holds the keys */
    bool key_in_header;
    enum p4_key_kind match; /* of the whole: ternary if entries need priorities */
    const struct p4_choice *choices;
    uint32_t choice_count;
    uint32_t argument_bytes;  /* of the largest action */
    const char *default_text; /* the program's own: "action NAME ARGUMENT VALUE..." */
    bool default_is_constant;

    /* Learners. */
    const uint32_t *timeouts_s;
    uint32_t timeout_count;

    /* Selectors. */
    uint32_t member_limit;

    /* Registers and counters: a register array for each column. Only a counter has two. */
    struct {
        const char *title; /* "packets", "bytes" or "value" */
        const char *array;
    } columns[2];
    uint32_t column_count;
    uint64_t initial_value;

    /*
     * A direct register, counter or meter has a cell for each entry of its owner, a table or
     * learner: cell 0 is for misses, and cell id + 1 for the entry with that id. Else NULL.
     */
    const struct p4_object *owner;
};

struct p4_catalog {
    const struct p4_spec *spec;
    struct p4_object *objects; /* tables, learners, selectors, meters, then the rest */
    uint32_t object_count;
    struct p4_catalog_block *blocks; /* the memory behind all of it */
};

struct p4_catalog *p4_catalog_create(const struct p4_spec *spec, struct error *error);
void p4_catalog_free(struct p4_catalog *catalog);

/* By either name, among the `kinds`. A refusal lists the names that there are. */
const struct p4_object *p4_catalog_find(const struct p4_catalog *catalog, unsigned kinds,
                                        const char *name, struct error *error);

/* "table", "learner", "selector", "register", "counter" or "meter"; "exact", "lpm" or "ternary". */
const char *p4_object_kind_name(enum p4_object_kind kind);
const char *p4_key_kind_name(enum p4_key_kind kind);
