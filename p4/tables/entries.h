/*
 * The entries of one object, read from text and written back as text. docs/p4-entries.md has the
 * syntax, in which every kind of object has lines of its own:
 *
 *   table      match 10.0.0.0/8 action forward port 1
 *              default action drop                       (a learner takes only this)
 *   selector   group 1 member 7 weight 2
 *   register   index 0-3 value 1                         (a counter too)
 *   meter      index 0-15 cir 125000 cbs 3000 pir 250000 pbs 6000
 *
 * A set has one owner, and keeps its entries in the order in which they were added.
 */
#pragma once

#include <stdio.h>

#include "p4/tables/catalog.h"

enum p4_edit {
    P4_EDIT_ADD,     /* refuses a key that is there */
    P4_EDIT_CHANGE,  /* refuses a key that is not; keeps the priority if it gives none */
    P4_EDIT_SET,     /* adds or changes, as DPDK's own `add` does */
    P4_EDIT_DELETE,  /* needs only the key; `default` restores the program's default action */
    P4_EDIT_DISCARD, /* deletes, and takes no offence at a key that is not there */
    P4_EDIT_DEFAULT, /* sets the default action from "ACTION ARGUMENTS" */
    /* The TABLE.txt that p4c leaves beside a spec; never written out, changed or deleted. */
    P4_EDIT_CONSTANT,
};

/* Lines of text for one object. */
struct p4_text {
    const char *bytes; /* need not end in a NUL */
    size_t length;
    const char *origin;  /* errors begin "ORIGIN:LINE: "; with NULL they name no place */
    uint32_t first_line; /* 0 means 1 */
};

struct p4_entries;

/* An empty set. The object must outlive it. */
struct p4_entries *p4_entries_create(const struct p4_object *object, struct error *error);
void p4_entries_free(struct p4_entries *entries);

/* Applies each line in turn. After a failure the earlier lines stand, so throw the set away. */
bool p4_entries_edit(struct p4_entries *entries, enum p4_edit edit, const struct p4_text *text,
                     struct error *error);

/* Constant entries count; the default action does not. */
uint32_t p4_entries_count(const struct p4_entries *entries);

/*
 * Writes a line for each entry but the constant ones, which P4_EDIT_ADD reads back the same. False
 * without memory.
 */
bool p4_entries_write(const struct p4_entries *entries, FILE *out);

/*
 * Writes "- LINE" for each entry that only `before` has, and "+ LINE" for each that only `after`
 * has; a changed entry gets both. Both sets are of one object. False without memory.
 */
bool p4_entries_diff(const struct p4_entries *before, const struct p4_entries *after, FILE *out,
                     size_t *line_count);

/*
 * Whether a TABLE.txt that lies beside a spec is as p4c writes it: nothing but `match` lines with
 * every number in hex, and priorities that count down. A file of that name that is not so is
 * somebody's own, and loads only when named.
 */
bool p4_text_is_from_p4c(const struct p4_text *text);

/* One entry as text, for a table of them or JSON. It lasts until the visitor returns. */
struct p4_entry_view {
    const char *line;
    /* Its halves: "match 1 priority 2" and "action drop"; "group 1 member 7" and "weight 1". */
    const char *key, *value;
    bool is_constant;
    /* The rest is for tables and learners. */
    bool is_default;         /* then there are no keys and no id */
    uint32_t id;             /* in a running switch; see `owner` in struct p4_object */
    const char *const *keys; /* one for each of the object's keys */
    uint32_t priority;       /* in a ternary table; the lowest wins */
    const struct p4_choice *choice;
    const char *const *arguments; /* one for each of the choice's params */
    uint64_t expires_in_ms;       /* in a learner */
};

/* Returns false to stop. */
typedef bool p4_entry_visitor(void *context, const struct p4_entry_view *view);

/*
 * Shows every entry after the first `skip`, and last the default action in force. False without
 * memory.
 */
bool p4_entries_visit(const struct p4_entries *entries, size_t skip, p4_entry_visitor *visitor,
                      void *context);

/*
 * Shows the entry that has the key of `line`, which need go no further than its key. A priority is
 * no part of a key. Refuses a key that is not there, and says whether that was why.
 */
bool p4_entries_find(const struct p4_entries *entries, const char *line, p4_entry_visitor *visitor,
                     void *context, bool *is_absent, struct error *error);

/* Shows one line as it would be written, with no set. With `key_only`, the value is "". */
bool p4_line_describe(const struct p4_object *object, const char *line, bool key_only,
                      p4_entry_visitor *visitor, void *context, struct error *error);
