#include "pipeline/queue/stall.h"

#include <stdlib.h>

#include "pipeline/buffer/admission.h"

/* A copy of a port's ingress books, on which packets can be let go. */
struct books {
    struct quota pools[MAX_POOLS];
    struct account accounts[GROUP_COUNT];
    amount_t headroom_used[GROUP_COUNT];
    amount_t stuck[GROUP_COUNT];
};

bool stall_is_pausing(const struct pipeline *pipeline)
{
    return pipeline->pausing_groups != 0;
}

uint8_t stall_queues(const struct pipeline *pipeline, uint16_t port)
{
    return pipeline->ports[port].paused.queues & pipeline->ports[port].backlogged;
}

struct stall stall_of_queue(const struct pipeline *pipeline, uint16_t port, unsigned queue)
{
    const struct port *out = &pipeline->ports[port];
    struct stall stall = {
        .sent_packets = out->queues[queue].counters.tx_packets,
        .queued_bytes =
            (uint64_t)out->queues[queue].account.own.used[CELLS] * pipeline->global->cell_bytes,
        .pause_frames_received = out->counters.pfc_received + out->counters.pause_received,
    };

    FOR_EACH_BIT (priority, out->paused.priorities)
        if (pipeline->global->priorities[priority].queue == queue)
            stall.priorities |= 1U << priority;
    return stall;
}

struct pauses_sent stall_pauses_sent(const struct pipeline *pipeline, uint16_t port,
                                     uint8_t priorities)
{
    const struct port *in = &pipeline->ports[port];
    struct pauses_sent sent = {.frames = in->counters.pfc_sent + in->counters.pause_sent};

    FOR_EACH_BIT (priority, priorities)
        sent.resumes += in->priorities[priority].xon_sent;
    return sent;
}

static void add_up_stuck(const struct pipeline *pipeline, const uint8_t *stuck_queues,
                         struct books *books)
{
    for (uint32_t port = 0; port < pipeline->port_count; port++) {
        FOR_EACH_BIT (queue, stuck_queues[port]) {
            for (const struct packet *packet = pipeline->ports[port].queues[queue].line.head;
                 packet; packet = packet->next)
                if (packet->in_port != NO_PORT)
                    books[packet->in_port].stuck[packet->group] += packet_amount(packet);
        }
    }
}

static void release_the_rest(const struct port *port, struct books *books,
                             struct pool_account pools[MAX_POOLS])
{
    memcpy(books->pools, port->pools, sizeof(books->pools));
    for (unsigned number = 0; number < GROUP_COUNT; number++) {
        const struct group *group = &port->groups[number];
        struct account *account = &books->accounts[number];
        amount_t leaving = amount_above(group->account.own.used, books->stuck[number]);

        *account = group->account;
        account->port = &books->pools[port->params->groups[number].pool];
        account->pool = &pools[port->params->groups[number].pool];
        account_release(account, leaving);
        books->headroom_used[number] = amount_above(group->headroom_used, leaving);
    }
}

/* By the rule of flow_control_try_resume. */
static uint8_t lasting_priorities(const struct pipeline *pipeline, const struct port *port,
                                  const struct books *books)
{
    uint8_t groups = 0, priorities = 0;

    FOR_EACH_BIT (group, port->pausing.groups)
        if (!amount_fits(books->headroom_used[group], port->groups[group].headroom.xon_threshold) ||
            !account_within_limit(&books->accounts[group]))
            groups |= 1U << group;
    if (groups && port->params->flow_control == FLOW_CONTROL_PAUSE)
        return UINT8_MAX;
    FOR_EACH_BIT (priority, port->lossless)
        if (groups >> pipeline->global->priorities[priority].group & 1)
            priorities |= 1U << priority;
    return priorities;
}

bool stall_find_lasting_pauses(const struct pipeline *pipeline, const uint8_t *stuck_queues,
                               uint8_t *priorities)
{
    struct books *books = calloc(pipeline->port_count + 1, sizeof(*books));
    struct pool_account pools[MAX_POOLS];

    if (!books)
        return false;
    memcpy(pools, pipeline->pools, sizeof(pools));
    add_up_stuck(pipeline, stuck_queues, books);
    for (uint32_t port = 0; port < pipeline->port_count; port++)
        release_the_rest(&pipeline->ports[port], &books[port], pools);
    for (uint32_t port = 0; port < pipeline->port_count; port++)
        priorities[port] = lasting_priorities(pipeline, &pipeline->ports[port], &books[port]);
    free(books);
    return true;
}

bool stall_queue_holds(const struct pipeline *pipeline, uint16_t port, unsigned queue,
                       uint16_t in_port, uint8_t priorities)
{
    uint8_t groups = 0;

    FOR_EACH_BIT (priority, priorities)
        groups |= 1U << pipeline->global->priorities[priority].group;
    groups &= pipeline->ports[in_port].pausing.groups;
    if (pipeline->ports[in_port].params->flow_control == FLOW_CONTROL_PAUSE)
        groups = pipeline->ports[in_port].pausing.groups;
    for (const struct packet *packet = pipeline->ports[port].queues[queue].line.head; packet;
         packet = packet->next)
        if (packet->in_port == in_port && groups >> packet->group & 1)
            return true;
    return false;
}
