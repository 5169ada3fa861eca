/*
 * What an operator can name in a program: tables, learners, selectors, registers, counters and
 * meters. Made once from a spec, which must outlive it, and then read by any thread.
 */
#pragma once

#include "p4/spec/spec.h"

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
    const char *name;      /* as near to the P4 source as can be told: "ipv4.dstAddr" */
    uint32_t bytes;
    uint32_t offset; /* in the key or the arguments */
    enum p4_match_kind match;
    enum p4_notation notation;
};

/* An action as one table offers it. */
struct p4_choice {
    const char *spec_name;
    const char *name; /* without the suffix that p4c adds, if that leaves it unique */
    uint32_t action;  /* among the spec's actions */
    const struct p4_param *params;
    uint32_t param_count;
    bool for_entries, for_default;
};

struct p4_object {
    enum p4_object_kind kind;
    const char *spec_name;
    const char *name;    /* without the suffix that p4c adds, if that leaves it unique */
    uint32_t index;      /* in the catalog */
    uint32_t spec_index; /* among the spec's tables, selectors, registers or meters */
    uint32_t size;       /* the most entries or groups; or the number of cells */

    /* Tables and learners. A selector's keys are the fields that it hashes. */
    const struct p4_param *keys;
    uint32_t key_count, key_bytes;
    enum p4_match_kind match; /* of the whole: P4_WILDCARD if entries have priorities */
    const struct p4_choice *choices;
    uint32_t choice_count;
    const struct p4_table *table;
    bool has_direct_cells; /* it is the owner of something */

    /* Selectors. */
    uint32_t member_limit;   /* of a group */
    uint32_t most_member_id; /* that the program has room for */

    /* Registers and counters: a register array for each column. Only a counter has two. */
    struct {
        const char *title; /* "packets", "bytes" or "value" */
        uint32_t spec_index;
    } columns[2];
    uint32_t column_count;

    /*
     * A direct register, counter or meter has a cell for each entry of its owner, a table or
     * learner: cell 0 is for misses, and any other for the entry with that id. Else NULL.
     */
    const struct p4_object *owner;
};

struct p4_catalog {
    const struct p4_spec *spec;
    struct p4_object *objects; /* the spec's tables, selectors and meters in order, then the rest */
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
const char *p4_match_kind_name(enum p4_match_kind kind);
