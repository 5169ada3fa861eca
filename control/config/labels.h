/* Numbers distinct texts in the order of their first mention, and grows the arrays beside them. */
#pragma once

#include "control/config/hash_index.h"

/* All zeros is an empty set. */
struct labels {
    char **items;
    uint32_t count;
    uint32_t room;
    struct hash_index index;
};

/* NO_ITEM if it is not there. */
uint32_t labels_find(const struct labels *labels, const char *text);
/* Finds it, or adds a copy at the end. */
bool labels_add(struct labels *labels, const char *text, uint32_t *item, struct error *error);
void labels_free(struct labels *labels);

/* Makes room for item `count`, and fills what is new with zeros. */
#define GROW(items, count, room, error) \
    grow_array(&(items), count, &(room), sizeof(*(items)), error)
bool grow_array(void *items_pointer, uint32_t count, uint32_t *room, size_t item_bytes,
                struct error *error);
