/*
 * Everything that the control plane gives a program, ready for lookups. It is built away from the
 * workers and never changes, so any number of engines may share it: a change builds another, which
 * takes its place between bursts. One thread builds and frees. None of this needs DPDK.
 */
#pragma once

#include "p4/tables/entries.h"

struct p4_source {
    const char *object; /* either of its names */
    unsigned kinds;     /* what it may be; 0 for any kind */
    enum p4_edit edit;  /* usually P4_EDIT_ADD, or P4_EDIT_CONSTANT for p4c's files */
    struct p4_text text;
};

struct p4_tables;

/* Refuses what p4_tables_build would, but builds no lookups. */
bool p4_tables_check(const struct p4_catalog *catalog, const struct p4_source *sources,
                     size_t count, struct error *error);

/*
 * An object may have several sources; constant ones apply first, and the rest in order. Nothing of
 * them is kept. `previous` is NULL, or the tables in use with the same catalog: an entry that stays
 * then keeps its id, and an object whose sources are the same is shared instead of built again.
 */
struct p4_tables *p4_tables_build(const struct p4_catalog *catalog, const struct p4_source *sources,
                                  size_t count, const struct p4_tables *previous,
                                  struct error *error);

/* Once no engine uses them. In any order with the tables that were built from them. */
void p4_tables_free(struct p4_tables *tables);

/* For counting and dumping. */
const struct p4_entries *p4_tables_entries(const struct p4_tables *tables,
                                           const struct p4_object *object);
