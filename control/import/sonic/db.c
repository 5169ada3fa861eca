/* Finding rows and reading their fields. */
#include "control/import/sonic/db.h"

#include <stdlib.h>
#include <strings.h>

#include "control/config/text.h"

static int compare_keys(const void *a, const void *b)
{
    const struct row *ours = a;
    const struct row *theirs = b;

    return strcmp(ours->table, theirs->table) ?: strverscmp(ours->key, theirs->key);
}

static int compare_rows(const void *a, const void *b)
{
    return compare_keys(a, b)
               ?: (int)((const struct row *)a)->number - (int)((const struct row *)b)->number;
}

static void merge(struct row *row, const struct row *later)
{
    part_judge(later->part, IMPORT_APPLIED, "it adds to an earlier row with the same key");
    if (!later->fields)
        return;
    *(row->last_field ? &row->last_field->next : &row->fields) = later->fields;
    row->last_field = later->last_field;
    row->field_count += later->field_count;
}

void db_sort(struct db *db)
{
    struct row *rows = db->rows.items;
    uint32_t count = 0;

    if (db->rows.count)
        qsort(rows, db->rows.count, sizeof(*rows), compare_rows);
    for (size_t index = 0; index < db->rows.count; index++) {
        if (count && compare_keys(&rows[count - 1], &rows[index]) == 0)
            merge(&rows[count - 1], &rows[index]);
        else
            rows[count++] = rows[index];
        if (rows[count - 1].field_count > SONIC_MAX_FIELDS)
            sketch_refuse(&db->sketch, part_place(rows[index].part),
                          "a row may have at most %d fields", SONIC_MAX_FIELDS);
    }
    db->rows.count = count;
}

/* The first row whose table's name compares as at least `order` with `name`. */
static struct row *find_boundary(const struct db *db, const char *name, int order)
{
    struct row *rows = db->rows.items;
    size_t low = 0;

    for (size_t high = db->rows.count; low < high;) {
        size_t middle = (low + high) / 2;

        if (strcmp(rows[middle].table, name) < order)
            low = middle + 1;
        else
            high = middle;
    }
    return rows ? rows + low : NULL;
}

struct table db_table(const struct db *db, const char *name)
{
    return (struct table){find_boundary(db, name, 0), find_boundary(db, name, 1)};
}

struct row *db_row(const struct db *db, const char *table, const char *key)
{
    return db->rows.count ? bsearch(&(struct row){.table = table, .key = key}, db->rows.items,
                                    db->rows.count, sizeof(struct row), compare_keys)
                          : NULL;
}

void field_judge(struct db *db, const struct row *row, struct field *field,
                 enum import_verdict verdict, const char *detail)
{
    if (!field)
        return;
    field->is_read = true;
    if (!field->part)
        field->part = sketch_part(&db->sketch, field->place,
                                  sketch_text(&db->sketch, "%s|%s %s=%s", row->table,
                                              EXCERPT(row->key), field->name, field->value));
    part_judge(field->part, verdict, detail);
}

struct field *row_field(struct db *db, struct row *row, const char *name)
{
    struct field *found = NULL;

    for (struct field *field = row ? row->fields : NULL; field; field = field->next) {
        if (strcasecmp(field->name, name) != 0)
            continue;
        field_judge(db, row, found, IMPORT_IGNORED, "a later value replaces it");
        field->is_read = true;
        found = field;
    }
    return found && found->value[0] ? found : NULL;
}

const char *row_text(struct db *db, struct row *row, const char *name, const char *fallback)
{
    const struct field *field = row_field(db, row, name);

    return field ? field->value : fallback;
}

bool row_number(struct db *db, struct row *row, const char *name, uint64_t min, uint64_t max,
                uint64_t *number)
{
    const struct field *field = row_field(db, row, name);
    char what[2 * EXCERPT_BYTES];

    if (!field)
        return false;
    snprintf(what, sizeof(what), "%s of %s", name, EXCERPT(row->part->item));
    return sketch_number(&db->sketch, field->place, what, field->value, min, max, number);
}

unsigned row_choice(struct db *db, struct row *row, const char *name, const char *const *choices,
                    unsigned fallback)
{
    const struct field *field = row_field(db, row, name);
    char what[2 * EXCERPT_BYTES];

    if (!field)
        return fallback;
    snprintf(what, sizeof(what), "%s of %s", name, EXCERPT(row->part->item));
    (void)sketch_choice(&db->sketch, field->place, what, field->value, choices, &fallback);
    return fallback;
}

void row_expect(struct db *db, struct row *row, const char *name, const char *value,
                const char *detail)
{
    struct field *field = row_field(db, row, name);

    if (field && strcasecmp(field->value, value) != 0)
        field_judge(db, row, field, IMPORT_UNSUPPORTED, detail);
}

struct row *db_follow(const struct db *db, const char *table, const char *reference)
{
    const char *bar = reference[0] == '[' ? strpbrk(reference, "|:") : NULL;
    char name[2 * LIST_ITEM_BYTES];

    if (!bar)
        return db_row(db, table, reference);
    snprintf(name, sizeof(name), "%.*s", (int)strcspn(bar + 1, "]"), bar + 1);
    return db_row(db, table, name);
}

struct row *row_follow(struct db *db, struct row *row, const char *name, const char *table)
{
    struct field *field = row_field(db, row, name);

    if (!field || strcmp(field->value, "NULL") == 0 || strcmp(field->value, "[]") == 0)
        return NULL;

    struct row *found = db_follow(db, table, field->value);

    if (!found && !field->part)
        field_judge(db, row, field, IMPORT_UNSUPPORTED,
                    sketch_text(&db->sketch, "%s has no such row", table));
    return found;
}

char *db_take_item(char **rest)
{
    char *item = strsep(rest, ",");

    return item ? text_trim(item) : NULL;
}

char *row_split_key(struct db *db, const struct row *row, char **rest)
{
    *rest = sketch_text(&db->sketch, "%s", row->key);
    return strsep(rest, "|");
}
