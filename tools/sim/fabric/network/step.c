#include "tools/sim/fabric/network/step.h"

#include <stdlib.h>

#include "tools/sim/fabric/network/connections.h"
#include "tools/sim/fabric/network/stations.h"

#define MAX_INSERTION_SORT_TASKS 24
#define NO_TASK_YET UINT32_MAX /* as first_task, for a node that is only woken */

HOT_INLINE struct station *activate(struct network *network, uint32_t node)
{
    struct station *station = &network->stations[node];

    if (!station->first_task) {
        station->first_task = NO_TASK_YET;
        network->active_nodes[network->active_count++] = node;
    }
    return station;
}

HOT_INLINE void add_task(struct network *network, const struct entry *entry)
{
    if (!HAS_ROOM(network, network->tasks))
        return;

    struct station *station = activate(network, entry->node);

    network->tasks.items[network->tasks.count++] = (struct task){*entry, station->first_task, 0};
    station->first_task = network->tasks.count;
}

HOT_INLINE void take_entry(struct network *network, const struct entry *entry)
{
    if (RARELY(entry->time_ps >= network->step_end_ps)) {
        network_schedule(network, *entry);
    } else if (entry->kind == ENTRY_FRAME) {
        __builtin_prefetch(entry->subject);
        __builtin_prefetch(&((struct packet *)entry->subject)->arrival_ps);
        __builtin_prefetch((uint8_t *)((struct packet *)entry->subject + 1) +
                           PACKET_MIN_HEADROOM_BYTES);
        __builtin_prefetch((uint8_t *)((struct packet *)entry->subject + 1) + 64);
        add_task(network, entry);
    } else if (entry->kind == ENTRY_WAKE) {
        if (entry->time_ps == network->stations[entry->node].wake_ps)
            activate(network, entry->node)->wake_ps = NO_TIME_PS;
    } else if (entry->kind == ENTRY_FAR_WAKE) {
        if (entry->time_ps == network->stations[entry->node].far_wake_ps)
            activate(network, entry->node)->far_wake_ps = NO_TIME_PS;
    } else if (entry->kind == ENTRY_POST) {
        add_task(network, entry);
    } else {
        network_add_note(network, (struct note){.time_ps = entry->time_ps,
                                                .subject = entry->subject,
                                                .kind = NOTE_ALARM});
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

static void sort_tasks(const struct network *network, struct task *tasks, uint32_t count)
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

/* The node's tasks in order, until the next call. */
HOT_INLINE const struct task *gather_tasks(struct network *network, uint32_t first, uint32_t *count)
{
    *count = first != NO_TASK_YET;
    if (first == NO_TASK_YET)
        return NULL;
    if (network->tasks.items[first - 1].next == NO_TASK_YET)
        return &network->tasks.items[first - 1];

    network->sorted_tasks.count = 0;
    for (uint32_t task = first; task != NO_TASK_YET && HAS_ROOM(network, network->sorted_tasks);
         task = network->tasks.items[task - 1].next)
        network->sorted_tasks.items[network->sorted_tasks.count++] = network->tasks.items[task - 1];
    *count = network->sorted_tasks.count;
    sort_tasks(network, network->sorted_tasks.items, *count);
    return network->sorted_tasks.items;
}

/* Or NULL, if its link went down under it. */
HOT_INLINE struct packet *arrive(struct network *network, const struct station *station,
                                 const struct entry *entry)
{
    struct packet *packet = entry->subject;

    packet->arrival_ps = entry->time_ps;
    packet->in_port = entry->port;
    return RARELY(station->has_had_link_down) && link_has_lost(network, entry->node, packet)
               ? NULL
               : packet;
}

HOT_INLINE void run_host(struct network *network, const struct station *station,
                         const struct task *tasks, uint32_t count)
{
    for (uint32_t index = 0; index < count; index++) {
        const struct entry *entry = &tasks[index].entry;

        if (RARELY(entry->kind == ENTRY_POST)) {
            post_carry_out(network, entry->subject, entry->time_ps);
            continue;
        }

        struct packet *packet = arrive(network, station, entry);

        if (USUALLY(packet))
            nic_receive(station->nic, packet);
    }
    nic_advance(station->nic, network->step_end_ps - 1);
    if (RARELY(nic_is_out_of_memory(station->nic)))
        network_fail_for_memory(network);
}

HOT_INLINE void run_switch(struct network *network, const struct station *station,
                           const struct task *tasks, uint32_t count)
{
    struct packet *burst[BURST_PACKETS];
    unsigned burst_count = 0;

    for (uint32_t index = 0; index < count; index++) {
        burst[burst_count] = arrive(network, station, &tasks[index].entry);
        burst_count += burst[burst_count] != NULL;
        if (burst_count == BURST_PACKETS || (index + 1 == count && burst_count)) {
            pipeline_receive(station->pipeline, burst, burst_count);
            burst_count = 0;
        }
    }
    pipeline_advance(station->pipeline, network->step_end_ps - 1);
}

void network_step(struct network *network)
{
    network->tasks.count = network->active_count = 0;
    for (struct page *page = calendar_take_slot(&network->calendar); page;
         page = calendar_give_back(&network->calendar, page))
        for (uint32_t index = 0; index < page->count; index++)
            take_entry(network, &page->entries[index]);

    for (uint32_t index = 0; index < network->active_count; index++) {
        uint32_t node = network->active_nodes[index], count;
        struct station *station = &network->stations[node];
        const struct task *tasks = gather_tasks(network, station->first_task, &count);

        station->first_task = 0;
        if (node < network->host_count)
            run_host(network, station, tasks, count);
        else
            run_switch(network, station, tasks, count);
        station_set_wake(network, node);
    }
    if (network->notes.count)
        network_tell_client(network);
}
