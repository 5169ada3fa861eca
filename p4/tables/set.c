#include "p4/tables/set.h"

#include <stdlib.h>

#include "p4/tables/cell_lines.h"

#define FIRST_ROOM 4

struct p4_layout p4_layout_of(const struct p4_object *object)
{
    uint32_t key_bytes, payload_bytes;

    if (object->table) {
        key_bytes = object->key_bytes;
        payload_bytes = object->table->argument_bytes;
    } else if (object->kind == P4_OBJECT_SELECTOR) {
        key_bytes = sizeof(struct p4_member_key);
        payload_bytes = sizeof(uint64_t);
    } else {
        key_bytes = p4_cell_key_bytes(object);
        payload_bytes = sizeof(struct p4_cell_setting);
    }

    uint32_t key_words = p4_words_of(key_bytes);
    uint32_t identity_words =
        object->table && object->match != P4_EXACT ? 2 * key_words : key_words;

    return (struct p4_layout){
        .key_words = key_words,
        .identity_words = identity_words,
        .entry_bytes = sizeof(struct p4_entry) + 8 * (identity_words + p4_words_of(payload_bytes)),
    };
}

void p4_set_restore_default(struct p4_entries *set)
{
    const struct p4_object *object = set->object;
    struct p4_entry *entry = &set->fallback.entry;

    memset(&set->fallback, 0, sizeof(set->fallback));
    set->has_default = false;
    if (!object->table)
        return;
    entry->action = object->table->default_action;
    for (uint32_t i = 0; i < object->choice_count; i++)
        if (object->choices[i].action == entry->action)
            entry->choice = i;
    if (object->table->argument_bytes)
        memcpy(p4_entry_payload(&set->layout, entry), object->table->default_arguments,
               object->table->argument_bytes);
}

static void index_record(struct p4_entries *set, uint32_t index)
{
    uint64_t hash = p4_hash(0, p4_entry_key(p4_record(set, index)), set->layout.identity_words);
    uint32_t at = (uint32_t)(hash ^ hash >> 32);

    while (set->slots[at & set->slot_mask])
        at++;
    set->slots[at & set->slot_mask] = index + 1;
}

/* Drops the deleted records, and leaves room for `room` in all, a power of two. */
static bool rearrange(struct p4_entries *set, uint32_t room)
{
    size_t entry_bytes = set->layout.entry_bytes;
    uint32_t *slots = calloc(2 * (size_t)room, sizeof(*slots));
    /* An action reads a word past the last entry's arguments. */
    uint8_t *records = slots ? realloc(set->records, room * entry_bytes + 8) : NULL;
    uint32_t kept = 0;

    if (!records) {
        free(slots);
        return false;
    }
    free(set->slots);
    set->records = records;
    set->record_room = room;
    set->slots = slots;
    set->slot_mask = 2 * room - 1;
    for (uint32_t i = 0; i < set->record_count; i++) {
        if (p4_record(set, i)->is_deleted)
            continue;
        if (kept != i)
            memcpy(p4_record(set, kept), p4_record(set, i), entry_bytes);
        index_record(set, kept++);
    }
    set->record_count = kept;
    return true;
}

struct p4_entries *p4_entries_create(const struct p4_object *object, struct error *error)
{
    struct p4_entries *set = calloc(1, sizeof(*set));

    if (set) {
        set->object = object;
        set->layout = p4_layout_of(object);
        p4_set_restore_default(set);
        if (rearrange(set, FIRST_ROOM))
            return set;
    }
    p4_entries_free(set);
    (void)FAIL_NO_MEMORY(error);
    return NULL;
}

void p4_entries_free(struct p4_entries *entries)
{
    if (!entries)
        return;
    free(entries->records);
    free(entries->slots);
    free(entries->member_counts);
    free(entries);
}

uint32_t p4_entries_count(const struct p4_entries *entries)
{
    return entries->count;
}

struct p4_entry *p4_set_find(const struct p4_entries *set, const struct p4_entry *like)
{
    return p4_set_probe(set, p4_entry_key(like), set->layout.identity_words);
}

bool p4_set_append(struct p4_entries *set, const struct p4_entry *entry)
{
    if (set->record_count == set->record_room &&
        !rearrange(set,
                   set->count > set->record_room / 2 ? 2 * set->record_room : set->record_room))
        return false;

    uint8_t *record = (uint8_t *)p4_record(set, set->record_count);

    memcpy(record, entry, set->layout.entry_bytes);
    memset(record + set->layout.entry_bytes, 0, 8);
    index_record(set, set->record_count++);
    set->count++;
    return true;
}

void p4_set_remove(struct p4_entries *set, struct p4_entry *entry)
{
    entry->is_deleted = true;
    set->count--;
}

bool p4_set_compact(struct p4_entries *set)
{
    return set->count == set->record_count || rearrange(set, set->record_room);
}

bool p4_entry_same(const struct p4_layout *layout, const struct p4_entry *a,
                   const struct p4_entry *b)
{
    size_t payload_bytes = layout->entry_bytes - sizeof(*a) - 8 * layout->identity_words;

    return a->action == b->action && a->priority == b->priority &&
           memcmp(p4_entry_payload(layout, a), p4_entry_payload(layout, b), payload_bytes) == 0;
}
