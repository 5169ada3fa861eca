/* Reads a config_db.json: nested, with flat keys, or as a dump of Redis. */
#include <jansson.h>

#include "control/config/text.h"
#include "control/import/sonic/db.h"

/*
 * jansson keeps the order of keys but not their places. So a cursor steps through the text, from
 * key to key, beside the walk through the document.
 */
struct loader {
    struct db *db;
    const char *at;
    struct import_place place;
};

/* Returns the closing quote, or the end of the text. */
static const char *skip_string(const char *at)
{
    for (at++; *at && *at != '"'; at++)
        at += at[0] == '\\' && at[1];
    return at;
}

static void step_to_key(struct loader *loader)
{
    while (*loader->at) {
        loader->place.line += *loader->at == '\n';
        if (*loader->at != '"') {
            loader->at++;
            continue;
        }
        loader->at = skip_string(loader->at) + 1;
        if (loader->at[strspn(loader->at, " \t\r\n")] == ':')
            return;
    }
}

static void step_over(struct loader *loader, json_t *value)
{
    const char *key;
    json_t *member;

    for (size_t index = 0; index < json_array_size(value); index++)
        step_over(loader, json_array_get(value, index));
    json_object_foreach (value, key, member) {
        step_to_key(loader);
        step_over(loader, member);
    }
}

static const char *scalar_text(struct sketch *sketch, const json_t *value)
{
    if (json_is_string(value))
        return text_trim(sketch_text(sketch, "%s", json_string_value(value)));
    if (json_is_integer(value))
        return sketch_text(sketch, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    if (json_is_real(value))
        return sketch_text(sketch, "%.15g", json_real_value(value));
    if (json_is_boolean(value))
        return json_is_true(value) ? "true" : "false";
    return json_is_null(value) ? "" : "{...}";
}

static const char *value_text(struct sketch *sketch, const json_t *value)
{
    size_t count = json_array_size(value);
    size_t length = 1;

    if (!json_is_array(value))
        return scalar_text(sketch, value);

    const char **items = sketch_allocate(sketch, (count + 1) * sizeof(*items));

    for (size_t index = 0; items && index < count; index++) {
        items[index] = scalar_text(sketch, json_array_get(value, index));
        length += strlen(items[index]) + 1;
    }

    char *text = items ? sketch_allocate(sketch, length) : NULL;
    char *end = text;

    for (size_t index = 0; text && index < count; index++)
        end = stpcpy(stpcpy(end, index ? "," : ""), items[index]);
    return text ?: "";
}

static void load_field(struct loader *loader, struct row *row, const char *name, json_t *value)
{
    struct sketch *sketch = &loader->db->sketch;
    struct field *field = sketch_allocate(sketch, sizeof(*field));

    if (!field)
        return;
    /* In Redis, an @ marks a list. */
    field->name = sketch_text(sketch, "%.*s", (int)strcspn(name, "@"), name);
    field->value = value_text(sketch, value);
    field->place = loader->place;
    *(row->last_field ? &row->last_field->next : &row->fields) = field;
    row->last_field = field;
    row->field_count++;
}

static void load_fields(struct loader *loader, struct row *row, json_t *fields)
{
    const char *type = json_string_value(json_object_get(fields, "type"));
    json_t *dumped = type && strcmp(type, "hash") == 0 ? json_object_get(fields, "value") : NULL;
    const char *name;
    json_t *value;

    json_object_foreach (fields, name, value) {
        step_to_key(loader);
        if (value == dumped && json_is_object(dumped)) {
            load_fields(loader, row, value);
            continue;
        }
        /* NULL is how Redis holds a row with no fields. */
        if (!json_is_object(dumped) && strcmp(name, "NULL") != 0)
            load_field(loader, row, name, value);
        step_over(loader, value);
    }
}

static void leave_out(struct loader *loader, const char *item, json_t *value,
                      enum import_verdict verdict, const char *detail)
{
    part_judge(sketch_part(&loader->db->sketch, loader->place, item), verdict, detail);
    step_over(loader, value);
}

static void load_row(struct loader *loader, const char *table, const char *key, json_t *fields)
{
    struct db *db = loader->db;
    const char *item = sketch_text(&db->sketch, "%s|%s", table, key);

    if (!json_is_object(fields)) {
        leave_out(loader, item, fields, IMPORT_UNSUPPORTED, "it is not a row of fields");
        return;
    }

    struct part *part = sketch_part(&db->sketch, loader->place, item);
    struct row *row =
        db->sketch.failed ? NULL : sketch_append(&db->sketch, &db->rows, sizeof(*row));

    if (!row)
        return;
    *row = (struct row){table, item + strlen(table) + 1, part, .number = db->rows.count};
    load_fields(loader, row, fields);
}

static void load_table(struct loader *loader, const char *name, json_t *rows)
{
    struct sketch *sketch = &loader->db->sketch;
    const char *bar = strchrnul(name, '|');
    const char *table = sketch_text(sketch, "%.*s", (int)(bar - name), name);
    const char *reason = loader->db->why_ignored(table);
    const char *key;
    json_t *fields;

    if (bar - name >= LIST_ITEM_BYTES) {
        sketch_refuse(sketch, loader->place, "%s: a table's name has at most %d bytes",
                      EXCERPT(table), LIST_ITEM_BYTES - 1);
    } else if (reason) {
        leave_out(loader, table, rows, IMPORT_IGNORED, reason);
    } else if (*bar) {
        load_row(loader, table, bar + 1, rows);
    } else if (!json_is_object(rows)) {
        leave_out(loader, table, rows, IMPORT_UNSUPPORTED, "it is not a table of rows");
    } else if (!json_object_size(rows)) {
        leave_out(loader, table, rows, IMPORT_IGNORED, "the table is empty");
    } else {
        json_object_foreach (rows, key, fields) {
            step_to_key(loader);
            load_row(loader, table, key, fields);
        }
    }
}

/* Before jansson spends memory on them. Each value follows a bracket or a comma. */
static bool has_too_many_values(const char *text)
{
    size_t count = 0;

    for (; (text = strpbrk(text, "\"[{,")) && count <= SONIC_MAX_VALUES; text += *text != '\0') {
        if (*text == '"')
            text = skip_string(text);
        else
            count++;
    }
    return count > SONIC_MAX_VALUES;
}

static json_t *parse(struct sketch *sketch, const struct import_input *input)
{
    struct import_place place = {input->name, 0};
    json_error_t fault;

    if (has_too_many_values(input->text)) {
        sketch_refuse(sketch, place, "a file may have at most %d JSON values", SONIC_MAX_VALUES);
        return NULL;
    }

    json_t *root = json_loadb(input->text, input->length, JSON_REJECT_DUPLICATES, &fault);

    if (root)
        return root;
    place.line = fault.line > 0 ? (uint32_t)fault.line : 0;
    if (json_error_code(&fault) == json_error_duplicate_key)
        sketch_refuse(sketch, place, "%s: SONiC would drop the earlier one; merge the two",
                      fault.text);
    else if (!fault.text[0] || json_error_code(&fault) == json_error_out_of_memory)
        sketch->failed = !FAIL_NO_MEMORY(sketch->import->error);
    else
        sketch_refuse(sketch, place, "it is not JSON: %s", fault.text);
    return NULL;
}

void db_load(struct db *db, const struct import_input *input)
{
    struct loader loader = {db, input->text, {input->name, 1}};
    json_t *root = db->sketch.failed ? NULL : parse(&db->sketch, input);
    const char *name;
    json_t *rows;

    if (json_is_array(root))
        sketch_refuse(&db->sketch, (struct import_place){input->name, 0},
                      "it is a JSON list; expected an object of tables, such as PORT");
    json_object_foreach (root, name, rows) {
        step_to_key(&loader);
        load_table(&loader, name, rows);
    }
    json_decref(root);
}
