#include "p4/tables/writer.h"

#include <inttypes.h>
#include <stdlib.h>

#include "p4/tables/cell_lines.h"
#include "p4/tables/value.h"

enum part {
    PART_LINE,
    PART_KEY,
    PART_VALUES, /* each field and argument, ending in a NUL */
    PARTS,
};

/* For keywords, a priority, an action's name, and a meter's rates or profile. */
#define FIXED_TEXT_BYTES (P4_MAX_NAME_BYTES + 256)

static size_t text_bytes(const struct p4_param *params, uint32_t count)
{
    size_t bytes = 0;

    for (uint32_t i = 0; i < count; i++)
        bytes += strlen(params[i].name) + P4_VALUE_TEXT_BYTES(params[i].bytes) + 2;
    return bytes;
}

bool p4_writer_open(struct p4_writer *writer, const struct p4_object *object)
{
    const struct p4_object *keyed = object->owner ? object->owner : object;
    size_t longest_action = 0;

    for (uint32_t i = 0; i < object->choice_count; i++) {
        size_t bytes = text_bytes(object->choices[i].params, object->choices[i].param_count);

        longest_action = bytes > longest_action ? bytes : longest_action;
    }
    *writer = (struct p4_writer){
        .object = object,
        .layout = p4_layout_of(object),
        .part_bytes = FIXED_TEXT_BYTES + text_bytes(keyed->keys, keyed->key_count) + longest_action,
    };
    writer->letters = malloc(PARTS * writer->part_bytes);
    writer->values = calloc(keyed->key_count + P4_MAX_FIXED_BYTES, sizeof(*writer->values));
    if (writer->letters && writer->values)
        return true;
    p4_writer_close(writer);
    return false;
}

void p4_writer_close(struct p4_writer *writer)
{
    free(writer->letters);
    free(writer->values);
    *writer = (struct p4_writer){0};
}

/* Where the next text goes: in the line, and among the single values. */
struct pen {
    char *line;
    char *single;
    const char **value;
};

/* Takes the value that was just formatted at pen->single, and ends at `end`. */
static void put_value(struct pen *pen, char *end)
{
    *pen->line++ = ' ';
    pen->line = stpcpy(pen->line, pen->single);
    *pen->value++ = pen->single;
    pen->single = end + 1;
}

static void put_number(struct pen *pen, const char *before, uint64_t number)
{
    pen->line = p4_decimal_format(number, stpcpy(pen->line, before));
}

static void put_match(struct pen *pen, const struct p4_object *table, const uint8_t *key)
{
    const uint8_t *mask = key + 8 * p4_words_of(table->key_bytes);

    pen->line = stpcpy(pen->line, "match");
    for (uint32_t i = 0; i < table->key_count; i++) {
        const struct p4_param *field = &table->keys[i];

        put_value(pen, table->match == P4_EXACT
                           ? p4_value_format(field, key + field->offset, pen->single)
                           : p4_match_format(field, key + field->offset, mask + field->offset,
                                             pen->single));
    }
}

static void put_cell_key(struct pen *pen, const struct p4_object *object,
                         const struct p4_entry *entry)
{
    const struct p4_cell_key *key = p4_cell_key_of(entry);

    if (key->kind == P4_CELLS_BY_KEY) {
        put_match(pen, object->owner, p4_owner_key_of(entry));
    } else if (key->kind == P4_CELLS_PROFILE) {
        pen->line = stpcpy(stpcpy(pen->line, "profile "), key->profile);
    } else {
        put_number(pen, "index ", key->range.first);
        if (key->range.last != key->range.first)
            put_number(pen, "-", key->range.last);
    }
}

static void put_key(struct pen *pen, const struct p4_object *object, const struct p4_entry *entry)
{
    if (object->table) {
        put_match(pen, object, p4_entry_key(entry));
        if (object->match == P4_WILDCARD && entry->priority)
            put_number(pen, " priority ", entry->priority);
    } else if (object->kind == P4_OBJECT_SELECTOR) {
        struct p4_member_key key;

        memcpy(&key, entry->words, sizeof(key));
        put_number(pen, "group ", key.group);
        put_number(pen, " member ", key.member);
    } else {
        put_cell_key(pen, object, entry);
    }
}

static void put_action(struct pen *pen, const struct p4_choice *choice, const uint8_t *arguments)
{
    pen->line = stpcpy(stpcpy(pen->line, " action "), choice->name);
    for (uint32_t i = 0; i < choice->param_count; i++) {
        const struct p4_param *param = &choice->params[i];
        uint8_t value[P4_MAX_FIXED_BYTES];

        *pen->line++ = ' ';
        pen->line = stpcpy(pen->line, param->name);
        p4_argument_convert(param, arguments + param->offset, value);
        put_value(pen, p4_value_format(param, value, pen->single));
    }
}

static void put_setting(struct pen *pen, const struct p4_object *object, const uint8_t *payload)
{
    const struct p4_cell_setting *setting = (const struct p4_cell_setting *)payload;

    if (object->kind == P4_OBJECT_SELECTOR) {
        put_number(pen, " weight ", load_raw64(payload));
    } else if (object->kind != P4_OBJECT_METER) {
        put_number(pen, " value ", setting->value);
    } else if (setting->profile[0]) {
        pen->line = stpcpy(stpcpy(pen->line, " profile "), setting->profile);
    } else {
        put_number(pen, " cir ", setting->rates.committed_bytes_per_s);
        put_number(pen, " cbs ", setting->rates.committed_burst_bytes);
        put_number(pen, " pir ", setting->rates.peak_bytes_per_s);
        put_number(pen, " pbs ", setting->rates.peak_burst_bytes);
    }
}

struct p4_entry_view *p4_writer_view(struct p4_writer *writer, const struct p4_entry *entry,
                                     unsigned showing)
{
    const struct p4_object *object = writer->object;
    const uint8_t *payload = p4_entry_payload(&writer->layout, entry);
    char *line = writer->letters + PART_LINE * writer->part_bytes;
    char *key = writer->letters + PART_KEY * writer->part_bytes;
    struct pen pen = {line, writer->letters + PART_VALUES * writer->part_bytes, writer->values};
    struct p4_entry_view *view = &writer->view;

    *view = (struct p4_entry_view){
        .line = line,
        .key = key,
        .value = "",
        .is_constant = entry->is_constant,
        .is_default = showing & P4_SHOW_DEFAULT,
        .id = entry->id,
        .priority = object->match == P4_WILDCARD ? entry->priority : 0,
    };
    if (view->is_default) {
        view->is_constant = object->table->default_is_const;
        pen.line = stpcpy(line, "default");
    } else {
        view->keys = object->table ? writer->values : NULL;
        put_key(&pen, object, entry);
    }
    stpcpy(key, line);
    if (showing & P4_SHOW_KEY_ONLY)
        return view;
    view->value = pen.line + 1;
    if (object->table) {
        view->choice = &object->choices[entry->choice];
        view->arguments = pen.value;
        put_action(&pen, view->choice, payload);
    } else {
        put_setting(&pen, object, payload);
    }
    return view;
}

bool p4_entries_visit(const struct p4_entries *entries, size_t skip, p4_entry_visitor *visitor,
                      void *context)
{
    struct p4_writer writer;
    bool goes_on = skip <= entries->count;
    uint32_t index = 0;

    if (!p4_writer_open(&writer, entries->object))
        return false;
    if (goes_on && entries->count == entries->record_count) {
        index = (uint32_t)skip;
        skip = 0;
    }
    for (; goes_on && index < entries->record_count; index++) {
        const struct p4_entry *entry = p4_record(entries, index);

        if (!entry->is_deleted && skip)
            skip--;
        else if (!entry->is_deleted)
            goes_on = visitor(context, p4_writer_view(&writer, entry, P4_SHOW_ENTRY));
    }
    if (goes_on && entries->object->table)
        visitor(context, p4_writer_view(&writer, &entries->fallback.entry, P4_SHOW_DEFAULT));
    p4_writer_close(&writer);
    return true;
}

bool p4_entries_write(const struct p4_entries *entries, FILE *out)
{
    struct p4_writer writer;

    if (!p4_writer_open(&writer, entries->object))
        return false;
    for (uint32_t i = 0; i < entries->record_count; i++) {
        const struct p4_entry *entry = p4_record(entries, i);

        if (!entry->is_deleted && !entry->is_constant)
            fprintf(out, "%s\n", p4_writer_view(&writer, entry, P4_SHOW_ENTRY)->line);
    }
    if (entries->has_default)
        fprintf(out, "%s\n",
                p4_writer_view(&writer, &entries->fallback.entry, P4_SHOW_DEFAULT)->line);
    p4_writer_close(&writer);
    return true;
}

static void put_difference(struct p4_writer *writer, char sign, const struct p4_entry *entry,
                           unsigned showing, FILE *out, size_t *line_count)
{
    fprintf(out, "%c %s\n", sign, p4_writer_view(writer, entry, showing)->line);
    ++*line_count;
}

bool p4_entries_diff(const struct p4_entries *before, const struct p4_entries *after, FILE *out,
                     size_t *line_count)
{
    struct p4_writer writer;

    *line_count = 0;
    if (!p4_writer_open(&writer, before->object))
        return false;
    for (uint32_t i = 0; i < before->record_count; i++) {
        const struct p4_entry *old = p4_record(before, i), *new = p4_set_find(after, old);

        if (old->is_deleted || (new &&p4_entry_same(&before->layout, old, new)))
            continue;
        put_difference(&writer, '-', old, P4_SHOW_ENTRY, out, line_count);
        if (new)
            put_difference(&writer, '+', new, P4_SHOW_ENTRY, out, line_count);
    }
    for (uint32_t i = 0; i < after->record_count; i++) {
        const struct p4_entry *new = p4_record(after, i);

        if (!new->is_deleted && !p4_set_find(before, new))
            put_difference(&writer, '+', new, P4_SHOW_ENTRY, out, line_count);
    }
    if (!p4_entry_same(&before->layout, &before->fallback.entry, &after->fallback.entry)) {
        put_difference(&writer, '-', &before->fallback.entry, P4_SHOW_DEFAULT, out, line_count);
        put_difference(&writer, '+', &after->fallback.entry, P4_SHOW_DEFAULT, out, line_count);
    }
    p4_writer_close(&writer);
    return true;
}
