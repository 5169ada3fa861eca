/* Lists of InfiniBand nodes, such as "0-7, spine0-3, storage, 0x0002c90300a1b2c3". */
#pragma once

#include "control/config/values.h"

#define NODE_ITEM_BYTES 128

/* One item of a list. Bare numbers are hosts of a fabric. */
struct node_item {
    char text[NODE_ITEM_BYTES];
    bool is_all;
    uint64_t guid; /* or 0 */
    char stem[NAME_BYTES];
    uint64_t first; /* of the numbers after the stem, if `stride` is not 0 */
    uint64_t last;
    uint64_t stride;
};

/* Has no field, as the list stays text. */
extern const struct value_type type_node_list;

/* Reads the item at *rest and steps past it; after the last, *rest is NULL. */
bool node_list_take(const char **rest, struct node_item *item, struct error *error);

/* A node's name is the first word of its description, and its GUID that of its port. */
bool node_item_has(const struct node_item *item, const char *description, uint64_t guid);

/* A NULL list has none. */
bool node_list_has(const char *list, const char *description, uint64_t guid);
