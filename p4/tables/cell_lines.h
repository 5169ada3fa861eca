/* Reads the lines of selectors, registers, counters and meters. */
#pragma once

#include "p4/tables/inspect.h"
#include "p4/tables/table_lines.h"

#define P4_PROFILE_NAME_BYTES 32
#define P4_MAX_WEIGHT 65535
#define P4_MAX_METER_FIGURE UINT64_C(1000000000000000) /* of a rate or a burst */

/* A selector's entry. Its payload is the weight, in 64 bits. */
struct p4_member_key {
    uint32_t group, member;
};

enum p4_cell_line_kind {
    P4_CELLS_BY_INDEX,
    P4_CELLS_BY_KEY,
    P4_CELLS_PROFILE,
};

/* The start of an entry's key. By key, the owner's key and mask take the place of the union. */
struct p4_cell_key {
    uint64_t kind;
    union {
        struct p4_range range;
        char profile[P4_PROFILE_NAME_BYTES];
    };
};

/* An entry's payload. */
struct p4_cell_setting {
    uint64_t value;
    struct p4_meter_rates rates;
    char profile[P4_PROFILE_NAME_BYTES]; /* if not empty, where the rates are */
};

uint32_t p4_cell_key_bytes(const struct p4_object *object);

static inline const struct p4_cell_key *p4_cell_key_of(const struct p4_entry *entry)
{
    return (const struct p4_cell_key *)entry->words;
}

/* Of a line by key: laid out as the identity of an entry of the owner. */
static inline uint8_t *p4_owner_key_of(const struct p4_entry *entry)
{
    return p4_entry_key(entry) + sizeof(uint64_t);
}

bool p4_selector_line_read(const struct p4_object *selector, struct p4_words *words,
                           struct p4_line *line, struct error *error);
bool p4_cell_line_read(const struct p4_object *object, struct p4_words *words, struct p4_line *line,
                       struct error *error);
/* The first part of such a line: "index 0-3", "7", "*" or "match KEY". */
bool p4_cell_key_read(const struct p4_object *object, struct p4_words *words,
                      struct p4_entry *entry, struct error *error);

/* The setting in force for a line, which for a meter may be a profile's; NULL if that is gone. */
const struct p4_cell_setting *p4_cell_setting_of(const struct p4_entries *set,
                                                 const struct p4_entry *entry);
