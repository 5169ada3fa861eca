#include "p4/tables/entries.h"

#include <stdlib.h>

#include "p4/tables/cell_lines.h"
#include "p4/tables/names.h"
#include "p4/tables/writer.h"

/* Of selectors, registers and meters, whose size does not bound them. */
#define MAX_LINES (1U << 24)

static bool read_line(const struct p4_object *object, const struct p4_layout *layout,
                      enum p4_edit edit, struct p4_words *words, struct p4_line *line,
                      struct error *error)
{
    line->key_is_enough = edit == P4_EDIT_DELETE || edit == P4_EDIT_DISCARD;
    line->is_from_p4c = edit == P4_EDIT_CONSTANT;
    line->is_default = line->gives_priority = false;
    memset(&line->buffer, 0, layout->entry_bytes);
    if (edit == P4_EDIT_DEFAULT && !object->table)
        return P4_REFUSE(error, "%s %s has no default action", p4_object_kind_name(object->kind),
                         object->name);
    if (edit == P4_EDIT_DEFAULT)
        return p4_default_read(object, words, line, error);
    if (object->table)
        return p4_table_line_read(object, words, line, error);
    if (object->kind == P4_OBJECT_SELECTOR)
        return p4_selector_line_read(object, words, line, error);
    return p4_cell_line_read(object, words, line, error);
}

/* "table routes PROBLEM 'match 10.0.0.0/8'ADVICE". */
static bool refuse_entry(const struct p4_object *object, const struct p4_entry *entry,
                         unsigned showing, const char *problem, const char *advice,
                         struct error *error)
{
    struct p4_writer writer;

    if (!p4_writer_open(&writer, object))
        return FAIL_NO_MEMORY(error);
    error_format(error, STATUS_BAD_INPUT, "%s %s %s '%s'%s", p4_object_kind_name(object->kind),
                 object->name, problem, p4_writer_view(&writer, entry, showing)->line, advice);
    p4_writer_close(&writer);
    return false;
}

static bool edit_default(struct p4_entries *set, enum p4_edit edit, const struct p4_entry *entry,
                         struct error *error)
{
    const struct p4_entry *present = &set->fallback.entry;

    if (edit == P4_EDIT_DELETE || edit == P4_EDIT_DISCARD) {
        p4_set_restore_default(set);
        return true;
    }
    if (set->object->table->default_is_const)
        return p4_entry_same(&set->layout, present, entry) ||
               refuse_entry(set->object, present, P4_SHOW_DEFAULT, "has the constant",
                            ", which only the program can change", error);
    if (edit == P4_EDIT_ADD && set->has_default)
        return refuse_entry(set->object, present, P4_SHOW_DEFAULT, "already has", "", error);
    memcpy(&set->fallback, entry, set->layout.entry_bytes);
    set->has_default = true;
    return true;
}

static uint32_t *member_count_of(const struct p4_entries *set, const struct p4_entry *entry)
{
    struct p4_member_key key;

    memcpy(&key, entry->words, sizeof(key));
    return &set->member_counts[key.group];
}

static bool add_entry(struct p4_entries *set, const struct p4_entry *entry, struct error *error)
{
    const struct p4_object *object = set->object;
    uint32_t limit = object->table ? object->size : MAX_LINES;

    if (set->count == limit)
        return P4_REFUSE(error, "%s %s is full: it holds %u %s%s",
                         p4_object_kind_name(object->kind), object->name, limit,
                         limit == 1 ? "entry" : "entries",
                         object->table ? ", its size in the program" : "");
    if (object->kind == P4_OBJECT_SELECTOR) {
        if (!set->member_counts)
            set->member_counts = calloc(object->size, sizeof(*set->member_counts));
        if (!set->member_counts)
            return FAIL_NO_MEMORY(error);
        if (*member_count_of(set, entry) == object->member_limit)
            return P4_REFUSE(error, "the group is full: selector %s holds %u members in each",
                             object->name, object->member_limit);
    }
    if (!p4_set_append(set, entry))
        return FAIL_NO_MEMORY(error);
    if (set->member_counts)
        ++*member_count_of(set, entry);
    return true;
}

static bool edit_entry(struct p4_entries *set, enum p4_edit edit, struct p4_entry *entry,
                       struct error *error)
{
    struct p4_entry *present = p4_set_find(set, entry);
    bool deletes = edit == P4_EDIT_DELETE || edit == P4_EDIT_DISCARD;

    if (!present && (edit == P4_EDIT_CHANGE || edit == P4_EDIT_DELETE))
        return refuse_entry(set->object, entry, P4_SHOW_KEY_ONLY, "has no entry", "", error);
    if (!present)
        return deletes || add_entry(set, entry, error);
    /* In P4 the first of two constant entries wins. */
    if (edit == P4_EDIT_CONSTANT)
        return true;
    if (present->is_constant) {
        /* Naming p4c's file as a table's entries repeats them, with p4c's priorities. */
        entry->priority = present->priority;
        return (!deletes && p4_entry_same(&set->layout, present, entry)) ||
               refuse_entry(set->object, present, P4_SHOW_ENTRY, "has the constant entry",
                            ", which only the program can change", error);
    }
    if (edit == P4_EDIT_ADD)
        return refuse_entry(set->object, present, P4_SHOW_ENTRY, "already has", "", error);
    if (!deletes) {
        memcpy(present, entry, set->layout.entry_bytes);
        return true;
    }
    if (set->member_counts)
        --*member_count_of(set, present);
    p4_set_remove(set, present);
    return true;
}

static bool edit_line(struct p4_entries *set, enum p4_edit edit, struct p4_words *words,
                      struct error *error)
{
    struct p4_line line;
    struct p4_entry *entry = &line.buffer.entry;

    if (!read_line(set->object, &set->layout, edit, words, &line, error))
        return false;
    if (line.is_default)
        return edit_default(set, edit, entry, error);
    entry->is_constant = edit == P4_EDIT_CONSTANT;
    /* P4 gives the earlier entry the win, and p4c the higher number, which to DPDK is the loss. */
    if (entry->is_constant && set->object->match == P4_WILDCARD)
        entry->priority = set->count + 1;
    if (edit == P4_EDIT_CHANGE && !line.gives_priority) {
        const struct p4_entry *present = p4_set_find(set, entry);

        entry->priority = present ? present->priority : 0;
    }
    return edit_entry(set, edit, entry, error);
}

bool p4_entries_edit(struct p4_entries *entries, enum p4_edit edit, const struct p4_text *text,
                     struct error *error)
{
    struct p4_splitter splitter = {0};
    struct p4_text rest = *text;
    size_t number = text->first_line ? text->first_line - 1 : 0, length;
    const char *line;
    bool done = true;

    while (done && p4_text_next_line(&rest, &line, &length)) {
        struct p4_words words;

        number++;
        done = p4_words_split(&splitter, line, length, &words, error) &&
               (!p4_words_left(&words) || edit_line(entries, edit, &words, error));
    }
    p4_splitter_free(&splitter);
    if (!done && text->origin && text->origin[0])
        error_prepend(error, "%s:%zu: ", text->origin, number);
    return done;
}

/* p4c writes every number in hex, and pads none with zeros. */
static bool has_p4c_numbers(const char *line, size_t length)
{
    for (size_t i = 1; i < length; i++) {
        bool starts_number =
            (line[i - 1] == ' ' || line[i - 1] == '/') && line[i] >= '0' && line[i] <= '9';

        if (strchr("#;:=", line[i]) ||
            (starts_number && (i + 2 >= length || memcmp(line + i, "0x", 2) != 0)) ||
            (starts_number && i + 3 < length && line[i + 2] == '0' && line[i + 3] >= '0'))
            return false;
    }
    return true;
}

/* 0 if the line has none. */
static unsigned long hex_priority_of(const char *line, size_t length)
{
    static const char word[] = " priority 0x";
    const char *found = memmem(line, length, word, strlen(word));
    const char *action = memmem(line, length, " action ", strlen(" action "));

    return found && action && found + strlen(word) < action
               ? strtoul(found + strlen(word), NULL, 16)
               : 0;
}

bool p4_text_is_from_p4c(const struct p4_text *text)
{
    struct p4_text rest = *text;
    unsigned long last_priority = 0;
    const char *line;
    size_t length;

    while (p4_text_next_line(&rest, &line, &length)) {
        if (!length)
            continue;
        if (length < strlen("match 0x") || memcmp(line, "match 0x", strlen("match 0x")) != 0 ||
            !has_p4c_numbers(line, length))
            return false;

        unsigned long priority = hex_priority_of(line, length);

        if (last_priority && priority != last_priority - 1)
            return false;
        last_priority = priority;
    }
    return true;
}

static bool read_one_line(const struct p4_object *object, const char *text, bool key_only,
                          struct p4_line *line, struct error *error)
{
    struct p4_layout layout = p4_layout_of(object);
    struct p4_splitter splitter = {0};
    struct p4_words words;
    bool done =
        p4_words_split(&splitter, text, strlen(text), &words, error) &&
        read_line(object, &layout, key_only ? P4_EDIT_DELETE : P4_EDIT_SET, &words, line, error);

    p4_splitter_free(&splitter);
    return done;
}

static bool show(const struct p4_object *object, const struct p4_entry *entry, unsigned showing,
                 p4_entry_visitor *visitor, void *context, struct error *error)
{
    struct p4_writer writer;

    if (!p4_writer_open(&writer, object))
        return FAIL_NO_MEMORY(error);
    visitor(context, p4_writer_view(&writer, entry, showing));
    p4_writer_close(&writer);
    return true;
}

bool p4_entries_find(const struct p4_entries *entries, const char *line, p4_entry_visitor *visitor,
                     void *context, bool *is_absent, struct error *error)
{
    const struct p4_object *object = entries->object;
    struct p4_line read;

    *is_absent = false;
    if (!read_one_line(object, line, true, &read, error))
        return false;
    if (read.is_default)
        return show(object, &entries->fallback.entry, P4_SHOW_DEFAULT, visitor, context, error);

    const struct p4_entry *entry = p4_set_find(entries, &read.buffer.entry);

    *is_absent = !entry;
    if (!entry)
        return refuse_entry(object, &read.buffer.entry, P4_SHOW_KEY_ONLY, "has no entry", "",
                            error);
    return show(object, entry, P4_SHOW_ENTRY, visitor, context, error);
}

bool p4_line_describe(const struct p4_object *object, const char *line, bool key_only,
                      p4_entry_visitor *visitor, void *context, struct error *error)
{
    struct p4_line read;

    return read_one_line(object, line, key_only, &read, error) &&
           show(object, &read.buffer.entry,
                (read.is_default ? P4_SHOW_DEFAULT : 0) | (key_only ? P4_SHOW_KEY_ONLY : 0),
                visitor, context, error);
}
