#include "p4/stage/runner.h"

#include <stdlib.h>

#include "p4/engine/engine.h"
#include "pipeline/base/bits.h"

_Static_assert(P4_NONE == PROGRAM_KEEP_PRIORITY, "a class is passed on as it is");

struct p4_runner {
    struct p4_engine *engine;
    pthread_mutex_t *turn;
    struct pipeline *pipeline; /* during a run */
};

static uint64_t read_switch(void *context, enum p4_reading reading, uint32_t index,
                            const struct packet *packet)
{
    struct pipeline *pipeline = ((struct p4_runner *)context)->pipeline;

    switch (reading) {
    case P4_READ_TIME_NS:
        return program_arrival_ns(pipeline, packet);
    case P4_READ_PACKET_PRIORITY:
        return packet->priority;
    case P4_READ_QUEUE_BYTES:
        return program_queue_bytes(pipeline, index / PRIORITY_COUNT, index % PRIORITY_COUNT);
    case P4_READ_PORT_UTILIZATION:
        return program_port_utilization(pipeline, index);
    case P4_READ_PORT_TX_BYTES:
        return program_port_tx_bytes(pipeline, index);
    case P4_READ_PORT_SPEED_MBPS:
        return program_port_speed_mbps(pipeline, index);
    default:
        return 0;
    }
}

struct p4_runner *p4_runner_create(const struct p4_spec *spec, const struct p4_objects *objects,
                                   pthread_mutex_t *turn, struct error *error)
{
    struct p4_runner *runner = calloc(1, sizeof(*runner));

    if (!runner) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }

    /* The pipeline knows which ports there are, and they can change under a running program. */
    struct p4_host host = {.context = runner, .port_count = MAX_PORTS, .read = read_switch};

    runner->turn = turn;
    runner->engine = p4_engine_create(spec, objects, &host, error);
    if (!runner->engine) {
        p4_runner_free(runner);
        return NULL;
    }
    return runner;
}

void p4_runner_free(struct p4_runner *runner)
{
    if (!runner)
        return;
    if (runner->engine)
        p4_engine_free(runner->engine);
    free(runner);
}

uint64_t p4_runner_bad_indexes(const struct p4_runner *runner)
{
    return p4_engine_bad_indexes(runner->engine);
}

NOT_INLINE void take_verdict(const struct p4_outcome *outcome, struct program_decision *decision)
{
    static const struct {
        enum program_action action;
        enum drop_reason reason;
    } meanings[P4_VERDICTS] = {
        [P4_HAND_ON] = {PROGRAM_HAND_ON, DROP_NONE},
        [P4_TO_CPU] = {PROGRAM_TO_HOST, DROP_NONE},
        [P4_DROPPED] = {PROGRAM_DROP, DROP_P4_DROP},
        [P4_DROPPED_AS] = {PROGRAM_DROP_OWN, DROP_NONE},
        [P4_NO_SUCH_PORT] = {PROGRAM_DROP, DROP_P4_BAD_PORT},
        [P4_NO_MULTICAST] = {PROGRAM_DROP, DROP_P4_BAD_PORT},
        [P4_PACKET_TOO_SHORT] = {PROGRAM_DROP, DROP_P4_SHORT_PACKET},
        [P4_VARBIT_TOO_LONG] = {PROGRAM_DROP, DROP_P4_BAD_LENGTH},
        [P4_TOO_MANY_PASSES] = {PROGRAM_DROP, DROP_P4_LOOP},
        [P4_TOO_MANY_LOOPS] = {PROGRAM_DROP, DROP_P4_LOOP},
        [P4_OUTPUT_TOO_LONG] = {PROGRAM_DROP, DROP_P4_BAD_LENGTH},
        [P4_OUTPUT_TOO_SHORT] = {PROGRAM_DROP, DROP_P4_BAD_LENGTH},
    };

    decision->action = meanings[outcome->verdict].action;
    decision->reason =
        outcome->verdict == P4_DROPPED_AS ? outcome->drop_name : meanings[outcome->verdict].reason;
}

void p4_runner_run(void *context, struct pipeline *pipeline, struct packet *const *packets,
                   unsigned count, struct program_decision *decisions)
{
    struct p4_runner *runner = context;
    struct p4_outcome outcomes[BURST_PACKETS];

    runner->pipeline = pipeline;
    if (runner->turn)
        pthread_mutex_lock(runner->turn);
    p4_engine_run(runner->engine, packets, count, outcomes);
    if (runner->turn)
        pthread_mutex_unlock(runner->turn);
    for (unsigned i = 0; i < count; i++) {
        const struct p4_outcome *outcome = &outcomes[i];
        struct program_decision *decision = &decisions[i];

        decision->action = PROGRAM_SEND;
        decision->port = outcome->port;
        decision->priority = outcome->class_of_service;
        decision->rewrite = outcome->rewrite;
        decision->copies = outcome->copies;
        decision->copy_count = outcome->copy_count;
        if (RARELY(outcome->verdict != P4_SEND))
            take_verdict(outcome, decision);
    }
}
