#include "pipeline/queue/watchdog.h"

#include "pipeline/buffer/admission.h"

void watchdog_hear(struct port *port, uint8_t queues, uint64_t now_ps)
{
    FOR_EACH_BIT (queue, queues)
        port->watchdog.heard_ps[queue] = now_ps;
}

uint8_t watchdog_filter(struct port *port, uint8_t queues, uint64_t now_ps)
{
    struct watchdog *watchdog = &port->watchdog;

    FOR_EACH_BIT (queue, queues & ~watchdog->held & ~watchdog->stormed)
        watchdog->since_ps[queue] = now_ps;
    watchdog->held = queues;
    return port->params->watchdog.action == WATCHDOG_ALERT ? queues : queues & ~watchdog->stormed;
}

static unsigned suspects(const struct port *port)
{
    return port->params->watchdog.detect_ps
               ? port->watchdog.held & port->backlogged & ~port->watchdog.stormed
               : 0;
}

static uint64_t stuck_since_ps(const struct port *port, unsigned queue)
{
    return time_later(port->watchdog.since_ps[queue], port->queues[queue].line.head->departure_ps);
}

/* A pause can outlast the restoration time. The storm is not over while one is in force. */
static unsigned convalescents(const struct port *port)
{
    return port->watchdog.stormed & ~port->watchdog.held;
}

/* Storms that a commit has ended, or given another action. */
static unsigned overruled(const struct port *port)
{
    bool drops = port->params->watchdog.action == WATCHDOG_DROP;
    unsigned queues = 0;

    if (!port->up || !port->params->watchdog.detect_ps)
        return port->watchdog.stormed;
    FOR_EACH_BIT (queue, port->watchdog.stormed)
        queues |= (unsigned)(port->queues[queue].discards != drops) << queue;
    return queues;
}

void watchdog_hasten(const struct port *port, uint64_t *next_ps)
{
    const struct watchdog_params *params = &port->params->watchdog;

    FOR_EACH_BIT (queue, overruled(port))
        *next_ps = time_earlier(*next_ps, port->watchdog.since_ps[queue]);
    FOR_EACH_BIT (queue, suspects(port))
        *next_ps = time_earlier(*next_ps, stuck_since_ps(port, queue) + params->detect_ps);
    FOR_EACH_BIT (queue, convalescents(port))
        *next_ps = time_earlier(*next_ps, port->watchdog.heard_ps[queue] + params->restore_ps);
}

static void tell(struct pipeline *pipeline, const struct port *port, unsigned queue,
                 enum notice_kind kind, uint64_t since_ps)
{
    const struct watchdog_params *params = &port->params->watchdog;

    post_notice(
        pipeline, NULL,
        &(struct notice){
            .kind = kind,
            .port = port->index,
            .queue = (uint8_t)queue,
            .occupancy_bytes = (uint64_t)port->queues[queue].account.own.used[CELLS] *
                               pipeline->global->cell_bytes,
            .duration_ps = pipeline->now_ps - since_ps,
            .threshold = kind == NOTICE_STORM_DETECTED ? params->detect_ps : params->restore_ps,
        });
}

void watchdog_discard(struct pipeline *pipeline, struct port *port, unsigned queue)
{
    while (port->backlogged >> queue & 1) {
        port->queues[queue].counters.watchdog_dropped++;
        drop_packet(pipeline, dequeue(pipeline, port, queue), DROP_PFC_WATCHDOG, port->index);
    }
}

static void settle_discarding(struct pipeline *pipeline, struct port *port, unsigned number)
{
    struct queue *queue = &port->queues[number];

    queue->discards =
        port->watchdog.stormed >> number & 1 && port->params->watchdog.action == WATCHDOG_DROP;
    queue_settle_quiet(port, queue);
    port->accounts_touched = true;
    if (queue->discards)
        watchdog_discard(pipeline, port, number);
}

static void end_storm(struct pipeline *pipeline, struct port *port, unsigned queue)
{
    port->watchdog.stormed &= ~(1U << queue);
    port->queues[queue].counters.storms_ended++;
    tell(pipeline, port, queue, NOTICE_STORM_ENDED, port->watchdog.since_ps[queue]);
    port->watchdog.since_ps[queue] = pipeline->now_ps;
    settle_discarding(pipeline, port, queue);
}

bool watchdog_run(struct pipeline *pipeline, struct port *port)
{
    const struct watchdog_params *params = &port->params->watchdog;
    struct watchdog *watchdog = &port->watchdog;
    uint64_t now_ps = pipeline->now_ps;
    uint8_t stormed = watchdog->stormed;

    FOR_EACH_BIT (queue, overruled(port)) {
        if (port->up && params->detect_ps)
            settle_discarding(pipeline, port, queue);
        else
            end_storm(pipeline, port, queue);
    }
    FOR_EACH_BIT (queue, convalescents(port))
        if (!time_before(now_ps, watchdog->heard_ps[queue] + params->restore_ps))
            end_storm(pipeline, port, queue);
    FOR_EACH_BIT (queue, suspects(port)) {
        if (time_before(now_ps, stuck_since_ps(port, queue) + params->detect_ps))
            continue;
        watchdog->stormed |= 1U << queue;
        port->queues[queue].counters.storms++;
        tell(pipeline, port, queue, NOTICE_STORM_DETECTED, stuck_since_ps(port, queue));
        watchdog->since_ps[queue] = now_ps;
        settle_discarding(pipeline, port, queue);
    }
    return watchdog->stormed != stormed;
}

/*
 * Callbacks in a commit are read by the old port numbers, which are gone by now. So what a commit
 * changes is left to watchdog_run, which is then due at once.
 */
void watchdog_review(struct pipeline *pipeline, struct port *port)
{
    FOR_EACH_BIT (queue, port->link_up ? 0 : port->watchdog.stormed)
        end_storm(pipeline, port, queue);
}

void watchdog_keep_times_near(struct watchdog *watchdog, uint64_t now_ps)
{
    for (unsigned queue = 0; queue < QUEUE_COUNT; queue++) {
        time_keep_near(&watchdog->since_ps[queue], now_ps);
        time_keep_near(&watchdog->heard_ps[queue], now_ps);
    }
}
