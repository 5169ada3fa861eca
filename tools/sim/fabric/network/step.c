/*
 * Runs the nodes that have a part in a step. Few of them are in the processor's cache, so they go
 * in convoys: all that a convoy will touch is fetched at once, and then its nodes run.
 */
#include "tools/sim/fabric/network/step.h"

#include "pipeline/base/prefetch.h"
#include "pipeline/nic/prefetch.h"
#include "pipeline/prefetch.h"
#include "tools/sim/fabric/network/connections.h"
#include "tools/sim/fabric/network/stations.h"
#include "tools/sim/fabric/network/tasks.h"

#define CONVOY_VISITS 32
#define CONVOY_TASKS 96
#define FETCHED_OUTLETS 64
#define LEAST_PREFETCHED_ENDS 512 /* a smaller fabric stays in the cache */

/* Some of a node's tasks, in order. One with more than a convoy holds has several visits. */
struct visit {
    uint32_t node;
    uint32_t task_count;
    const struct task *tasks;
    bool is_last;
};

struct convoy {
    unsigned visit_count;
    unsigned task_count;
    struct visit visits[CONVOY_VISITS];
};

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
}

HOT_INLINE void run_visit(struct network *network, const struct visit *visit)
{
    const struct station *station = &network->stations[visit->node];
    bool is_host = visit->node < network->host_count;

    if (is_host)
        run_host(network, station, visit->tasks, visit->task_count);
    else
        run_switch(network, station, visit->tasks, visit->task_count);
    if (!visit->is_last)
        return;
    station_advance(network, visit->node, network->step_end_ps - 1);
    if (is_host && RARELY(nic_is_out_of_memory(station->nic)))
        network_fail_for_memory(network);
    station_set_wake(network, visit->node);
}

/* Writes the visit's frames to `packets`, and returns how many there are. */
HOT_INLINE unsigned fetch_frames(const struct visit *visit, struct packet **packets)
{
    unsigned count = 0;

    FOR_EACH (task, visit->tasks, visit->task_count) {
        struct packet *packet = task->entry.subject;

        prefetch_line(packet);
        if (RARELY(task->entry.kind != ENTRY_FRAME))
            continue;
        prefetch_line(&packet->arrival_ps);
        packets[count++] = packet;
    }
    return count;
}

static void fetch_convoy(const struct network *network, const struct convoy *convoy)
{
    struct coming_call switches[CONVOY_VISITS];
    struct coming_nic_call hosts[CONVOY_VISITS];
    struct packet *packets[CONVOY_TASKS], **next = packets;
    unsigned switch_count = 0, host_count = 0;

    FOR_EACH (visit, convoy->visits, convoy->visit_count) {
        const struct station *station = &network->stations[visit->node];
        unsigned count = fetch_frames(visit, next);

        if (visit->node < network->host_count) {
            hosts[host_count++] = (struct coming_nic_call){station->nic, next, count};
            FOR_EACH (packet, next, count)
                prefetch_line((*packet)->mbuf.dynfield1);
        } else {
            switches[switch_count++] = (struct coming_call){
                station->pipeline, next, count,
                visit->is_last ? network->step_end_ps - 1
                               : visit->tasks[visit->task_count - 1].entry.time_ps};
        }
        prefetch_bytes(
            station->outlets,
            (station->port_count < FETCHED_OUTLETS ? station->port_count : FETCHED_OUTLETS) *
                sizeof(struct outlet));
        next += count;
    }
    nics_prefetch(hosts, host_count);
    FOR_EACH (visit, convoy->visits, convoy->visit_count)
        FOR_EACH (task, visit->tasks, visit->node < network->host_count ? 0 : visit->task_count)
            ((struct packet *)task->entry.subject)->in_port = task->entry.port;
    pipelines_prefetch(switches, switch_count);
}

static void run_convoy(struct network *network, struct convoy *convoy)
{
    if (network->topology->end_count >= LEAST_PREFETCHED_ENDS)
        fetch_convoy(network, convoy);
    FOR_EACH (visit, convoy->visits, convoy->visit_count)
        run_visit(network, visit);
    convoy->visit_count = convoy->task_count = 0;
}

HOT_INLINE void join_convoy(struct network *network, struct convoy *convoy, struct visit visit)
{
    if (convoy->visit_count == CONVOY_VISITS ||
        convoy->task_count + visit.task_count > CONVOY_TASKS)
        run_convoy(network, convoy);
    convoy->visits[convoy->visit_count++] = visit;
    convoy->task_count += visit.task_count;
}

void network_step(struct network *network)
{
    struct convoy convoy;
    uint32_t first = 0;

    convoy.visit_count = convoy.task_count = 0;
    tasks_gather(network);
    FOR_EACH (node, network->active_nodes, network->active_count) {
        uint32_t end = network->stations[*node].task_mark;

        network->stations[*node].task_mark = 0;
        if (end - first > 1)
            tasks_sort(network, network->tasks.items + first, end - first);
        for (; end - first > CONVOY_TASKS; first += CONVOY_TASKS)
            join_convoy(network, &convoy,
                        (struct visit){*node, CONVOY_TASKS, network->tasks.items + first, false});
        join_convoy(network, &convoy,
                    (struct visit){*node, end - first, network->tasks.items + first, true});
        first = end;
    }
    run_convoy(network, &convoy);
    if (network->notes.count)
        network_tell_client(network);
}
