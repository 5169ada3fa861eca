/*
 * SONiC's configuration database as rows of fields, however the file spells it. A row is a part of
 * the report. So is each field of an applied row that was not read, or was judged by itself.
 */
#pragma once

#include "control/import/switch/sketch.h"

#define SONIC_MAX_VALUES 4000000 /* in one file, of every JSON type */
#define SONIC_MAX_FIELDS 2048    /* in one row */

struct field {
    const char *name;
    const char *value; /* a list has commas */
    struct import_place place;
    struct part *part; /* NULL unless it is judged by itself */
    bool is_read;
    struct field *next;
};

struct row {
    const char *table;
    const char *key; /* "Ethernet0|3-4" */
    struct part *part;
    struct field *fields; /* in order, so that of two with one name the later holds */
    struct field *last_field;
    uint32_t field_count;
    uint32_t number; /* in the input */
};

struct table {
    struct row *rows;
    struct row *end;
};

struct db {
    struct sketch sketch;
    struct sketch_list rows; /* by table and key, once sorted */
    /* Returns why a table is ignored, or NULL. Such a table's keys and values may be secrets. */
    const char *(*why_ignored)(const char *table);
};

void db_load(struct db *db, const struct import_input *input);
/* After the last file. Rows with one key become one, as with `config load`. */
void db_sort(struct db *db);

struct table db_table(const struct db *db, const char *name);
struct row *db_row(const struct db *db, const char *table, const char *key);

#define FOR_EACH_ROW(each, db, name)                                                          \
    for (struct row * (each) = db_table(db, name).rows, *each##_end = db_table(db, name).end; \
         (each) < each##_end && !(db)->sketch.failed; (each)++)

/* These mark the field as read. `row` may be NULL. An empty value counts as none. */
struct field *row_field(struct db *db, struct row *row, const char *name);
const char *row_text(struct db *db, struct row *row, const char *name, const char *fallback);
/* Leaves *number and returns false if there is no such field. */
bool row_number(struct db *db, struct row *row, const char *name, uint64_t min, uint64_t max,
                uint64_t *number);
/* The index of the value among `choices`, which end with NULL. */
unsigned row_choice(struct db *db, struct row *row, const char *name, const char *const *choices,
                    unsigned fallback);
/* The row that "NAME" or "[TABLE|NAME]" stands for, or NULL. */
struct row *db_follow(const struct db *db, const char *table, const char *reference);
/* Follows a field, and judges it if it leads nowhere. "NULL" is no reference. */
struct row *row_follow(struct db *db, struct row *row, const char *name, const char *table);

/* `field` may be NULL. */
void field_judge(struct db *db, const struct row *row, struct field *field,
                 enum import_verdict verdict, const char *detail);
/* Judges the field as unsupported, unless it is missing or has this value. */
void row_expect(struct db *db, struct row *row, const char *name, const char *value,
                const char *detail);

/* Cuts the next item off a list with commas, and trims it. NULL after the last. */
char *db_take_item(char **rest);
/* Returns a copy of the key up to its first '|', and in *rest what follows, or NULL. */
char *row_split_key(struct db *db, const struct row *row, char **rest);
