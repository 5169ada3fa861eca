/* From the keys of a rule to matches of a value under a mask. */
#pragma once

#include "control/config/schema.h"

/* Its items come from malloc. */
struct match_list {
    struct acl_match_params *items;
    uint32_t count;
    uint32_t capacity;
};

enum acl_field_kind {
    ACL_FIELD_CONDITION,
    ACL_FIELD_NUMBERS,
    ACL_FIELD_PORTS,
    ACL_FIELD_NETWORKS,
    ACL_FIELD_MACS,
    ACL_FIELD_TCP_FLAGS,
};

/* Where one of a rule's keys looks in struct acl_key. */
struct acl_field {
    const char *key;
    enum acl_field_kind kind;
    uint8_t flags;  /* that a frame must have, to have the field */
    uint8_t offset; /* for ports, which end; for a condition, its flag */
    uint8_t bytes;  /* of the big-endian word that holds a number */
    uint8_t shift;
    uint8_t bits;
};

#define ACL_FIELD_COUNT 18

extern const struct acl_field acl_fields[ACL_FIELD_COUNT];
extern const struct acl_match_params match_everything;

/* These two fail only for want of memory. */
bool match_list_add(struct match_list *list, const struct acl_match_params *match);
/* Adds a match for each way to fit the field; none if the rule asks nothing of it. */
bool acl_field_expand(const struct acl_field *field, const struct acl_draft *draft,
                      struct match_list *ways);

/* Narrows `match` to the frames that fit `other` too. False if there can be none. */
bool match_narrow(struct acl_match_params *match, const struct acl_match_params *other);
/* Whether every frame that fits `narrow` plainly fits `wide`. */
bool match_covers(const struct acl_match_params *wide, const struct acl_match_params *narrow);
