#include "control/config/labels.h"

#include <stdlib.h>
#include <string.h>

bool grow_array(void *items_pointer, uint32_t count, uint32_t *room, size_t item_bytes,
                struct error *error)
{
    uint64_t wanted = (uint64_t)count + count / 2 + 16;
    char *items;

    if (count < *room)
        return true;
    memcpy(&items, items_pointer, sizeof(items));
    items = wanted <= UINT32_MAX ? reallocarray(items, wanted, item_bytes) : NULL;
    if (!items)
        return FAIL_NO_MEMORY(error);
    memset(items + *room * item_bytes, 0, (wanted - *room) * item_bytes);
    memcpy(items_pointer, &items, sizeof(items));
    *room = (uint32_t)wanted;
    return true;
}

static uint32_t hash_of(const char *text)
{
    return (uint32_t)hash_bytes(0, text, strlen(text));
}

uint32_t labels_find(const struct labels *labels, const char *text)
{
    uint32_t hash = hash_of(text), cursor = 0, item;

    while ((item = hash_index_next(&labels->index, hash, &cursor)) != NO_ITEM)
        if (strcmp(labels->items[item], text) == 0)
            break;
    return item;
}

bool labels_add(struct labels *labels, const char *text, uint32_t *item, struct error *error)
{
    *item = labels_find(labels, text);
    if (*item != NO_ITEM)
        return true;
    if (!GROW(labels->items, labels->count, labels->room, error))
        return false;
    labels->items[labels->count] = strdup(text);
    if (!labels->items[labels->count])
        return FAIL_NO_MEMORY(error);
    *item = labels->count++;
    return hash_index_add(&labels->index, hash_of(text), *item, error);
}

void labels_free(struct labels *labels)
{
    for (uint32_t item = 0; item < labels->count; item++)
        free(labels->items[item]);
    free(labels->items);
    hash_index_free(&labels->index);
}
