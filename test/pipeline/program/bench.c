#include "test/pipeline/program/bench.h"

#include <stdlib.h>

#include "test/pipeline/rig/workers.h"

_Static_assert(offsetof(struct bench, driver) == 0, "the rig's callbacks take the same context");

static struct logged *log_frame(struct bench *bench, enum fate fate, uint16_t port,
                                const struct packet *packet)
{
    REQUIRE(bench->log_count < BENCH_LOG_FRAMES);

    struct logged *logged = &bench->log[bench->log_count++];

    *logged = (struct logged){fate,
                              port,
                              packet->priority,
                              packet->departure_ps,
                              "",
                              packet_length(packet),
                              0,
                              malloc(packet_length(packet) + 1)};
    REQUIRE(logged->bytes);
    logged->stored_bytes = packet_read(packet, logged->bytes, logged->length + 1);
    REQUIRE(logged->stored_bytes <= logged->length);
    return logged;
}

static bool transmit(void *context, uint16_t port, struct packet **packets, unsigned count)
{
    struct bench *bench = context;

    for (unsigned i = 0; i < count; i++) {
        log_frame(bench, FATE_SENT, port, packets[i]);
        driver_release(&bench->driver, packets[i]);
    }
    return !bench->driver.full[port];
}

static void dropped(void *bench, const struct packet *packet, const struct drop_record *record)
{
    struct logged *logged = log_frame(bench, FATE_DROPPED, record->out_port, packet);

    logged->reason = drop_record_name(record);
    logged->time_ps = record->time_ps;
    logged->priority = record->priority;
}

static bool punt(void *bench, uint16_t port, const struct packet *packet)
{
    log_frame(bench, FATE_PUNTED, port, packet)->time_ps = 0;
    return true;
}

static struct packet *allocate_frame(void *context, uint32_t stored_bytes, uint32_t frame_bytes)
{
    struct driver *driver = context;
    uint32_t snap_bytes = driver->snap_bytes;
    struct frame rubbish = {.length = frame_bytes};

    REQUIRE(stored_bytes <= frame_bytes && frame_bytes <= MAX_FRAME_BYTES);
    if (driver->out_of_memory)
        return NULL;
    memset(rubbish.bytes, 0xa5, stored_bytes);
    driver->snap_bytes = stored_bytes;

    struct packet *packet = driver_make_packet(driver, &rubbish, 0xa5a5, 0xa5a5);

    driver->snap_bytes = snap_bytes;
    return packet;
}

static struct plan *build_plan(const struct bench *bench, struct switch_params *params,
                               uint8_t owners[MAX_PORTS])
{
    struct error error;
    struct plan *plan = plan_build(params, &error);

    REQUIRE(plan);
    workers_assign(&(struct workers){.count = bench->worker_count}, plan_params(plan), owners);
    return plan;
}

struct bench *bench_start(struct switch_params *params, unsigned worker_count)
{
    struct bench *bench = calloc(1, sizeof(*bench));
    struct pipeline_driver drivers[MAX_TEST_WORKERS];
    uint8_t owners[MAX_PORTS];
    struct error error;

    REQUIRE(bench);
    bench->driver.rubbish = 0xff;
    bench->worker_count = worker_count;
    bench->plan = build_plan(bench, params, owners);
    for (unsigned worker = 0; worker < worker_count; worker++) {
        drivers[worker] = driver_callbacks(&bench->driver, true);
        drivers[worker].allocate_frame = allocate_frame;
        drivers[worker].transmit = transmit;
        drivers[worker].dropped = dropped;
        drivers[worker].punt = punt;
    }
    bench->crew = crew_create(bench->plan, owners, drivers, worker_count, &error);
    REQUIRE(bench->crew);
    return bench;
}

void bench_commit(struct bench *bench, struct switch_params *params)
{
    uint8_t owners[MAX_PORTS];
    struct plan *plan = build_plan(bench, params, owners);
    struct error error;

    REQUIRE(crew_commit(bench->crew, plan, owners, &error));
    plan_free(bench->plan);
    bench->plan = plan;
}

void bench_finish(struct bench *bench)
{
    bench_look(bench);
    snapshot_free(bench->snapshot);
    crew_destroy(bench->crew);
    CHECK_EQUAL(bench->driver.live_packets, 0);
    plan_free(bench->plan);
    bench_forget(bench);
    driver_forget(&bench->driver);
    free(bench);
}

static void run(void *context, struct pipeline *pipeline, struct packet *const *packets,
                unsigned count, struct program_decision *decisions)
{
    struct bench *bench = context;

    REQUIRE(count >= 1 && count <= BURST_PACKETS);
    bench->longest_run = count > bench->longest_run ? count : bench->longest_run;
    for (unsigned i = 0; i < count; i++) {
        decisions[i] = (struct program_decision){.port = 1, .priority = PROGRAM_KEEP_PRIORITY};
        bench->head = bench->heads[i];
        bench->script(bench, pipeline, packets[i], &decisions[i]);
        bench->seen++;
    }
}

static void release(void *bench)
{
    ((struct bench *)bench)->releases++;
}

void bench_load(struct bench *bench, script_function *script, bool reads_switch,
                const char *const *reasons)
{
    struct program program = {bench, run, release, bench, reads_switch, reasons, 0};
    struct error error;

    while (reasons && reasons[program.reason_count])
        program.reason_count++;
    bench->script = script;
    for (unsigned worker = 0; worker < bench->worker_count; worker++) {
        struct program_stage *stage = script ? program_stage_create(&program, &error) : NULL;

        REQUIRE(stage || !script);
        pipeline_set_program(crew_pipeline(bench->crew, worker), stage);
    }
}

void as_wanted(struct bench *bench, struct pipeline *pipeline, const struct packet *packet,
               struct program_decision *decision)
{
    (void)pipeline, (void)packet;
    *decision = bench->wanted;
}

/* Every worker reaches the moment, and all mail is delivered. */
static void gather(struct bench *bench)
{
    for (unsigned round = 0; round < 3; round++) {
        for (unsigned worker = 0; worker < bench->worker_count; worker++) {
            pipeline_advance(crew_pipeline(bench->crew, worker), bench->now_ps);
            crew_exchange(bench->crew, worker);
        }
    }
}

void bench_receive_packets(struct bench *bench, struct packet **packets, unsigned count)
{
    unsigned owner =
        host_on_port(plan_params(bench->plan), packets[0]->in_port) % bench->worker_count;

    bench->now_ps = packets[count - 1]->arrival_ps;
    pipeline_receive(crew_pipeline(bench->crew, owner), packets, count);
    if (bench->worker_count > 1)
        gather(bench);
}

void bench_receive(struct bench *bench, uint16_t port, struct frame frame)
{
    struct packet *packet = driver_make_packet(&bench->driver, &frame, port, bench->now_ps);

    bench_receive_packets(bench, &packet, 1);
}

void bench_wait(struct bench *bench, uint64_t duration_ps)
{
    bench->now_ps += duration_ps;
    gather(bench);
}

void bench_forget(struct bench *bench)
{
    while (bench->log_count)
        free(bench->log[--bench->log_count].bytes);
}

const struct logged *bench_offer(struct bench *bench, uint16_t port, struct frame frame)
{
    bench_forget(bench);
    bench_receive(bench, port, frame);
    bench_wait(bench, SETTLE_PS);
    REQUIRE(CHECK_EQUAL(bench->log_count, 1));
    return bench->log;
}

const struct snapshot *bench_look(struct bench *bench)
{
    snapshot_free(bench->snapshot);
    bench->snapshot = crew_snapshot(bench->crew, 0);
    REQUIRE(bench->snapshot);

    const struct packet_totals *totals = &bench->snapshot->totals;
    uint64_t named = 0;

    for (unsigned reason = DROP_NONE + 1; reason < DROP_REASON_COUNT; reason++)
        named += bench->snapshot->drops[reason];
    for (uint32_t index = 0; index < bench->snapshot->own_drop_count; index++)
        named += bench->snapshot->own_drops[index].packets;
    REQUIRE(CHECK_EQUAL(totals->received + totals->generated,
                        totals->sent + totals->dropped + totals->consumed + totals->queued));
    REQUIRE(CHECK_EQUAL(totals->dropped, named));
    REQUIRE(CHECK_EQUAL(totals->queued, bench->driver.live_packets));
    return bench->snapshot;
}

uint64_t bench_own_drops(struct bench *bench, const char *name)
{
    const struct snapshot *snapshot = bench_look(bench);

    for (uint32_t index = 0; index < snapshot->own_drop_count; index++)
        if (strcmp(snapshot->own_drops[index].name, name) == 0)
            return snapshot->own_drops[index].packets;
    return 0;
}

unsigned bench_count(const struct bench *bench, enum fate fate, uint16_t port)
{
    unsigned count = 0;

    for (unsigned i = 0; i < bench->log_count; i++)
        count += bench->log[i].fate == fate && bench->log[i].port == port;
    return count;
}

struct frame frame_spliced(struct frame frame, uint32_t cut_bytes, const uint8_t *head,
                           uint32_t head_bytes)
{
    struct frame spliced = {.length = frame.length - cut_bytes + head_bytes};

    memcpy(spliced.bytes, head, head_bytes);
    memcpy(spliced.bytes + head_bytes, frame.bytes + cut_bytes, frame.length - cut_bytes);
    return spliced;
}

bool logged_is(const struct logged *logged, struct frame frame)
{
    return logged->length == frame.length &&
           memcmp(logged->bytes, frame.bytes, logged->stored_bytes) == 0;
}
