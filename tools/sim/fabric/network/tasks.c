#include "tools/sim/fabric/network/tasks.h"

#include <stdlib.h>

#include "pipeline/base/prefetch.h"
#include "tools/sim/fabric/network/connections.h"

#define MAX_INSERTION_SORT_TASKS 24

HOT_INLINE struct station *activate(struct network *network, uint32_t node)
{
    struct station *station = &network->stations[node];

    network->active_nodes[network->active_count] = node;
    network->active_count += !station->is_active;
    station->is_active = true;
    return station;
}

HOT_INLINE void take_entry(struct network *network, const struct entry *entry)
{
    if (RARELY(entry->time_ps >= network->step_end_ps)) {
        network_schedule(network, *entry);
    } else if (entry->kind == ENTRY_FRAME || entry->kind == ENTRY_POST) {
        if (HAS_ROOM(network, network->entries)) {
            activate(network, entry->node)->task_mark++;
            network->entries.items[network->entries.count++] = *entry;
        }
    } else if (entry->kind == ENTRY_WAKE) {
        if (entry->time_ps == network->stations[entry->node].wake_ps)
            activate(network, entry->node)->wake_ps = NO_TIME_PS;
    } else if (entry->kind == ENTRY_FAR_WAKE) {
        if (entry->time_ps == network->stations[entry->node].far_wake_ps)
            activate(network, entry->node)->far_wake_ps = NO_TIME_PS;
    } else {
        network_add_note(network, (struct note){.time_ps = entry->time_ps,
                                                .subject = entry->subject,
                                                .kind = NOTE_ALARM});
    }
}

static void take_slot(struct network *network)
{
    network->entries.count = network->active_count = 0;
    for (struct page *page = calendar_take_slot(&network->calendar); page;
         page = calendar_give_back(&network->calendar, page)) {
        if (page->next)
            prefetch_bytes(page->next, sizeof(*page));
        FOR_EACH (entry, page->entries, page->count)
            prefetch_line(&network->stations[entry->node].task_mark);
        FOR_EACH (entry, page->entries, page->count)
            take_entry(network, entry);
    }
}

void tasks_gather(struct network *network)
{
    uint32_t first = 0;

    take_slot(network);
    while (network->tasks.room < network->entries.count) {
        if (!network_grow(network, &network->tasks.items, &network->tasks.room,
                          sizeof(struct task))) {
            network->active_count = 0;
            return;
        }
    }
    FOR_EACH (node, network->active_nodes, network->active_count) {
        struct station *station = &network->stations[*node];
        uint32_t count = station->task_mark;

        station->task_mark = first;
        station->is_active = false;
        first += count;
    }
    for (uint32_t index = 0; index < network->entries.count; index++) {
        const struct entry *entry = &network->entries.items[index];

        network->tasks.items[network->stations[entry->node].task_mark++].entry = *entry;
    }
}

/* Posts keep their order. Frames of one moment get a new order each time, which favours no port. */
HOT_INLINE uint32_t rank_of(const struct network *network, const struct entry *entry)
{
    if (RARELY(entry->kind == ENTRY_POST))
        return ((const struct post *)entry->subject)->order;
    return (uint32_t)hash_mix(hash_mix(network->spec->seed, entry->time_ps),
                              (uint64_t)entry->node << 16 | entry->port);
}

HOT_INLINE bool goes_before(const struct task *a, const struct task *b)
{
    if (a->entry.time_ps != b->entry.time_ps)
        return a->entry.time_ps < b->entry.time_ps;
    if (a->entry.kind != b->entry.kind)
        return a->entry.kind < b->entry.kind;
    return a->rank != b->rank ? (int32_t)(a->rank - b->rank) < 0 : a->entry.port < b->entry.port;
}

static int compare_tasks(const void *left, const void *right)
{
    return goes_before(left, right) ? -1 : 1;
}

void tasks_sort(const struct network *network, struct task *tasks, uint32_t count)
{
    /* Half the range, so that comparing by difference, as posts need, is still an order. */
    for (uint32_t index = 0; index < count; index++) {
        tasks[index].rank = rank_of(network, &tasks[index].entry);
        tasks[index].rank >>= tasks[index].entry.kind == ENTRY_FRAME;
    }
    if (count > MAX_INSERTION_SORT_TASKS) {
        qsort(tasks, count, sizeof(*tasks), compare_tasks);
        return;
    }
    for (uint32_t sorted = 1; sorted < count; sorted++) {
        struct task task = tasks[sorted];
        uint32_t index = sorted;

        for (; index && goes_before(&task, &tasks[index - 1]); index--)
            tasks[index] = tasks[index - 1];
        tasks[index] = task;
    }
}
