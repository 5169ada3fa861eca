/*
 * An InfiniBand crew on real threads, for ThreadSanitizer to watch. Host n is on worker n's one
 * port, keeps to its credits, and sends to the next host and now and then to all.
 */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "test/pipeline/infiniband/links.h"

#define WORKERS 4
#define PACKETS 10000
#define PACKETS_PER_MULTICAST 10
#define DELIVERIES (PACKETS + (WORKERS - 2) * (PACKETS / PACKETS_PER_MULTICAST))
#define LANE_BLOCKS 300
#define TICK_PS (20 * PS_PER_NS)

/* A leak of credit would otherwise hang the test. */
#define PATIENCE_S 120

/* Packets are made by one driver and released by another, so only the sum of the counts is 0. */
#define LIVE_PACKETS_BIAS (UINT64_C(1) << 32)

/* Relaxed, so that the test orders nothing that the crew should. */
struct shared {
    struct crew *crew;
    time_t deadline;
    _Atomic uint64_t clock_ps;
    _Atomic unsigned finished;
};

/* Only its own thread touches it. */
struct worker {
    struct shared *shared;
    struct driver driver;
    struct frame packets[LANES][2]; /* of one block: to the next host, and to all */
    uint32_t fctbs[LANES];
    uint32_t fccl[LANES];
    uint32_t last_serial[WORKERS][LANES];
    unsigned delivered;
    unsigned faults;
    uint16_t number;
};

static uint32_t credit_of(const struct worker *worker, unsigned lane)
{
    return (worker->fccl[lane] - worker->fctbs[lane]) % 4096;
}

static void read_output(struct worker *worker)
{
    for (size_t i = 0; i < worker->driver.sent_count; i++) {
        const struct sent_frame *sent = &worker->driver.sent[i];
        unsigned lane = sent_lane(sent);

        if (is_update(sent)) {
            worker->fccl[lane] = (uint32_t)read_number(sent->bytes + 2, 2) % 4096;
            continue;
        }
        worker->faults += sent->serial <= worker->last_serial[sent->in_port][lane];
        worker->last_serial[sent->in_port][lane] = sent->serial;
        worker->delivered++;
    }
    worker->faults += (unsigned)worker->driver.dropped_count;
    driver_forget(&worker->driver);
}

static bool poll_once(struct worker *worker, bool backed_up)
{
    struct shared *shared = worker->shared;
    struct pipeline *pipeline = crew_pipeline(shared->crew, worker->number);
    uint64_t now_ps = atomic_fetch_add_explicit(&shared->clock_ps, TICK_PS, memory_order_relaxed);
    uint32_t serial = worker->driver.last_serial;
    unsigned lane = serial / 7 % LANES;
    bool sends = serial < PACKETS && credit_of(worker, lane) && !backed_up;

    if (sends) {
        struct packet *packet = driver_make_packet(
            &worker->driver, &worker->packets[lane][serial % PACKETS_PER_MULTICAST == 0],
            worker->number, now_ps);

        worker->fctbs[lane]++;
        pipeline_receive(pipeline, &packet, 1);
    }
    pipeline_advance(pipeline, now_ps);

    struct exchange exchange = crew_exchange(shared->crew, worker->number);

    read_output(worker);
    if (!sends && now_ps % (64 * TICK_PS) == 0)
        sched_yield();
    return exchange.backed_up;
}

static bool has_finished(const struct worker *worker)
{
    for (unsigned lane = 0; lane < LANES; lane++)
        if (credit_of(worker, lane) != LANE_BLOCKS)
            return false;
    return worker->driver.last_serial == PACKETS && worker->delivered >= DELIVERIES;
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    _Atomic unsigned *finished = &worker->shared->finished;
    bool backed_up = false;
    bool done = false;

    while (atomic_load_explicit(finished, memory_order_relaxed) < WORKERS) {
        backed_up = poll_once(worker, backed_up);
        if (worker->faults || time(NULL) > worker->shared->deadline)
            atomic_store_explicit(finished, WORKERS, memory_order_relaxed);
        if (!done && has_finished(worker)) {
            done = true;
            atomic_fetch_add_explicit(finished, 1, memory_order_relaxed);
        }
    }
    return NULL;
}

static struct plan *slow_switch(void)
{
    struct switch_params *params = params_infiniband(WORKERS);
    struct error error;

    params_add_lid(params, GROUP_LID, PORT_BIT(WORKERS) - 1);
    params->global.infiniband.fecn_threshold = 15;
    for (uint16_t port = 0; port < WORKERS; port++) {
        params->ports[port].speed_bps = 4 * GBPS;
        params_set_lanes(params, port, LANES, LANE_BLOCKS);
    }

    struct plan *plan = plan_build(params, &error);

    REQUIRE(plan);
    return plan;
}

static void prepare(struct worker *worker, struct shared *shared, uint16_t number)
{
    worker->shared = shared;
    worker->number = number;
    worker->driver.live_packets = LIVE_PACKETS_BIAS;
    worker->driver.infiniband = true;
    for (uint8_t lane = 0; lane < LANES; lane++) {
        worker->fccl[lane] = LANE_BLOCKS;
        worker->packets[lane][0] = PACKET(.to = (number + 1) % WORKERS, ON_LANE(lane));
        worker->packets[lane][1] = PACKET(.dlid = GROUP_LID, ON_LANE(lane));
    }
}

TEST(threads_deliver_every_packet_in_order_and_give_all_credit_back)
{
    static struct worker workers[WORKERS];
    struct pipeline_driver drivers[WORKERS];
    pthread_t threads[WORKERS];
    struct plan *plan = slow_switch();
    struct shared shared = {.deadline = time(NULL) + PATIENCE_S};
    uint64_t live_packets = 0;
    struct error error;

    for (uint16_t i = 0; i < WORKERS; i++) {
        prepare(&workers[i], &shared, i);
        drivers[i] = driver_callbacks(&workers[i].driver, false);
    }
    shared.crew = crew_create(plan, (uint8_t[]){0, 1, 2, 3}, drivers, WORKERS, &error);
    REQUIRE(shared.crew);
    for (unsigned i = 0; i < WORKERS; i++)
        REQUIRE(pthread_create(&threads[i], NULL, work, &workers[i]) == 0);
    for (unsigned i = 0; i < WORKERS; i++)
        REQUIRE(pthread_join(threads[i], NULL) == 0);
    crew_destroy(shared.crew);
    for (unsigned i = 0; i < WORKERS; i++) {
        CHECK(has_finished(&workers[i]));
        CHECK_EQUAL(workers[i].delivered, DELIVERIES);
        CHECK_EQUAL(workers[i].faults, 0);
        live_packets += workers[i].driver.live_packets - LIVE_PACKETS_BIAS;
    }
    CHECK_EQUAL(live_packets, 0);
    plan_free(plan);
}
