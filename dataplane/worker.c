#include "dataplane/worker.h"

#include <pthread.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>

#include "dataplane/host_io.h"
#include "dataplane/management_io.h"
#include "dataplane/rest.h"
#include "pipeline/base/bits.h"

/* After this long without a frame, whatever else wants the CPU may have it between polls. */
#define REST_AFTER_PS (50 * PS_PER_US)

/*
 * Serving an egress port costs much the same for few frames as for many, so a worker with few
 * inputs takes up to so many bursts in a round. Not one of several, whose accounts others see once
 * a round.
 */
#define MOST_ROUND_BURSTS 4

#define LEAST_PATIENCE_PS (50 * PS_PER_US)
#define MOST_PATIENCE_PS (800 * PS_PER_US)

_Static_assert(MAX_LIVE_PORTS <= 32, "sets of ports have a bit for each");

static struct packet *allocate_packet(void *context, uint32_t bytes)
{
    struct worker *worker = context;

    worker->shared.may_send_pause |= bytes == PAUSE_FRAME_BYTES;
    return packet_pool_allocate(worker->pool, bytes);
}

/* A live frame has all of its bytes. */
static struct packet *allocate_frame(void *context, uint32_t stored_bytes, uint32_t frame_bytes)
{
    (void)stored_bytes;
    return packet_pool_allocate_chain(((struct worker *)context)->pool, frame_bytes);
}

static struct packet *copy_packet(void *context, const struct packet *packet)
{
    struct rte_mempool *mempool = packet_pool_mempool(((struct worker *)context)->pool);

    return (struct packet *)rte_pktmbuf_copy(&packet->mbuf, mempool, 0, UINT32_MAX);
}

void worker_free_released(struct worker *worker)
{
    if (worker->released_count)
        rte_mempool_put_bulk(worker->released_to, worker->released, worker->released_count);
    worker->released_count = 0;
}

NOT_INLINE void release_slowly(struct worker *worker, struct packet *packet)
{
    worker_free_released(worker);
    worker->released_to = packet->mbuf.pool;
    packet_free(packet);
}

/* A storm's packets are mostly of one pool, and need nothing undone before they go back to it. */
static void release_packet(void *context, struct packet *packet)
{
    struct worker *worker = context;
    struct rte_mbuf *mbuf = &packet->mbuf;

    if (USUALLY(mbuf->pool == worker->released_to && !mbuf->next && RTE_MBUF_DIRECT(mbuf) &&
                rte_mbuf_refcnt_read(mbuf) == 1 &&
                worker->released_count < RTE_DIM(worker->released)))
        worker->released[worker->released_count++] = mbuf;
    else
        release_slowly(worker, packet);
}

static bool transmit_packets(void *context, uint16_t port, struct packet **packets, unsigned count)
{
    struct worker *worker = context;

    if (live_port_transmit(&worker->ports[port], packets, count))
        return true;
    worker->backlogged |= UINT64_C(1) << port;
    return false;
}

static void record_drop(void *context, const struct packet *packet,
                        const struct drop_record *record)
{
    const struct port_owner *shared = &((struct worker *)context)->shared;

    event_ring_add_drop(shared->events, plan_params(shared->plan), packet, record);
}

static void record_notice(void *context, const struct packet *packet, const struct notice *notice)
{
    const struct port_owner *shared = &((struct worker *)context)->shared;

    event_ring_add_notice(shared->events, plan_params(shared->plan), packet, notice);
}

static bool punt_packet(void *context, uint16_t port, const struct packet *packet)
{
    struct live_port *live = &((struct worker *)context)->ports[port];

    return live->is_infiniband ? management_io_punt(live, packet) : host_io_punt(live, packet);
}

struct pipeline_driver worker_driver(struct worker *worker)
{
    return (struct pipeline_driver){
        .context = worker,
        .allocate = allocate_packet,
        .allocate_frame = allocate_frame,
        .copy = copy_packet,
        .release = release_packet,
        .transmit = transmit_packets,
        .dropped = record_drop,
        .samples_drops = true,
        .noticed = record_notice,
        .punt = punt_packet,
    };
}

void worker_wake(struct worker *worker)
{
    if (atomic_exchange(&worker->asleep, false))
        eventfd_write(worker->wake_fd, 1); /* fails only if a signal is waiting already */
}

static void retry_backlogs(struct worker *worker)
{
    for (uint64_t left = worker->backlogged; left; left &= left - 1) {
        struct live_port *port = &worker->ports[__builtin_ctzll(left)];

        if (port->backlog_count)
            live_port_retry(port);
        if (port->backlog_count == 0)
            worker->backlogged &= ~(UINT64_C(1) << port->index);
    }
}

/* The frames of one round arrive at one instant, so each round starts at another port. */
static unsigned poll_ports(struct worker *worker)
{
    unsigned received = 0, count = worker->receiver_count;
    unsigned bursts = worker->has_company || count > MOST_ROUND_BURSTS / 2
                          ? 1
                          : MOST_ROUND_BURSTS / RTE_MAX(count, 1U);

    if (++worker->first_receiver >= count)
        worker->first_receiver = 0;
    for (unsigned polled = 0, next = worker->first_receiver; polled < count; polled++) {
        received += live_port_poll(worker->receivers[next], bursts);
        next = next + 1 == count ? 0 : next + 1;
    }
    return received;
}

/* Returns whether it was longer than headroom allows for. */
static bool note_gap(struct worker *worker, uint64_t gap_ps)
{
    worker->longest_gap_ps = RTE_MAX(worker->longest_gap_ps, gap_ps);
    if (USUALLY(gap_ps <= worker->allowed_gap_ps))
        return false;
    worker->long_gaps++;
    FOR_EACH_BIT (port, worker->own_ports)
        holdback_excuse(&worker->ports[port].holdback, gap_ps);
    return true;
}

/* Returns whether any came or went. */
static bool exchange_mail(struct worker *worker)
{
    struct exchange exchange = crew_exchange(worker->crew, worker->index);

    if (exchange.backed_up && !worker->backed_up)
        worker->backed_up_ps = worker->shared.now_ps;
    else if (worker->backed_up && !exchange.backed_up)
        note_gap(worker, worker->shared.now_ps - worker->backed_up_ps);
    worker->backed_up = exchange.backed_up;
    FOR_EACH_BIT (other, exchange.mailed)
        worker_wake(&worker->all[other]);
    return exchange.mailed || (exchange.busy && !exchange.backed_up);
}

void worker_catch_up(struct worker *worker)
{
    struct port_owner *shared = &worker->shared;
    uint64_t now_ps = time_later(shared->now_ps, clock_now_ps(&shared->clock));

    if (RARELY(note_gap(worker, now_ps - time_earlier(worker->gap_start_ps, now_ps))))
        FOR_EACH_BIT (port, worker->own_ports)
            pipeline_skip_stall(shared->pipeline, (uint16_t)port, now_ps, LOSSLESS_CATCH_UP_PS);
    worker->gap_start_ps = shared->now_ps = now_ps;
    pipeline_advance(shared->pipeline, now_ps);
}

static void run_round(struct worker *worker)
{
    worker_catch_up(worker);
    if (worker->backlogged)
        retry_backlogs(worker);

    bool busy = !worker->backed_up && poll_ports(worker);

    if (worker->has_company)
        busy |= exchange_mail(worker);
    if (RARELY(worker->shared.is_managed))
        FOR_EACH_BIT (port, worker->own_ports)
            management_io_tell(&worker->ports[port]);
    worker_free_released(worker);
    if (busy)
        worker->last_busy_ps = worker->shared.now_ps;
    else if (worker->shared.now_ps - worker->last_busy_ps > REST_AFTER_PS)
        worker_rest(worker);
}

/*
 * Another worker may have lost its CPU in the middle of a round. This one forwards between tries,
 * and waits longer each time, so that the tries of many workers come to overlap.
 */
static void attend_meeting(struct worker *worker)
{
    uint64_t now_ps = clock_now_ps(&worker->shared.clock), until_ps;
    bool begun;

    if (worker->next_stand_ps - now_ps <= MOST_PATIENCE_PS)
        return;
    worker->patience_ps = RTE_MAX(worker->patience_ps, LEAST_PATIENCE_PS);
    until_ps = now_ps + worker->patience_ps;
    meeting_stand(worker->meeting);
    while (!(begun = meeting_try_job(worker->meeting)) &&
           time_before(clock_now_ps(&worker->shared.clock), until_ps))
        rte_pause();
    meeting_resume(worker->meeting);
    worker->next_stand_ps = begun ? now_ps : until_ps + worker->patience_ps;
    worker->patience_ps = begun ? 0 : RTE_MIN(2 * worker->patience_ps, MOST_PATIENCE_PS);
}

int worker_run(void *context)
{
    struct worker *worker = context;

    /* Both are only wishes. Linux would otherwise end every sleep 50 us late. */
    pthread_setname_np(pthread_self(), "sluice-worker");
    prctl(PR_SET_TIMERSLACK, 1UL);
    while (!worker->stopping) {
        if (worker->crew)
            run_round(worker);
        else
            worker_rest(worker);
        if (meeting_is_called(worker->meeting))
            attend_meeting(worker);
    }
    meeting_stand(worker->meeting);
    return 0;
}
