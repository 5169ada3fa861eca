#include "tools/sim/capture/recall.h"

#include <stdlib.h>
#include <string.h>

#define SETS 2048
#define WAYS 8

/* A set is in order of use, the latest first. */
static struct recalled *use(struct recall *recall, uint64_t key, bool adds)
{
    struct recalled *set = recall->entries + key % SETS * WAYS;
    struct recalled entry = {.key = key | 1}; /* never that of an empty one */
    unsigned way = 0;

    while (way < WAYS - 1 && set[way].key != entry.key)
        way++;
    if (set[way].key == entry.key)
        entry = set[way];
    else if (!adds)
        return NULL;
    memmove(set + 1, set, way * sizeof(*set));
    *set = entry;
    return set;
}

struct recalled *recall_find(struct recall *recall, uint64_t key)
{
    return recall->entries ? use(recall, key, false) : NULL;
}

struct recalled *recall_add(struct recall *recall, uint64_t key, struct error *error)
{
    if (!recall->entries)
        recall->entries = calloc((size_t)SETS * WAYS, sizeof(*recall->entries));
    if (recall->entries)
        return use(recall, key, true);
    FAIL_NO_MEMORY(error);
    return NULL;
}

void recall_free(struct recall *recall)
{
    free(recall->entries);
}
