/*
 * Drives a pipeline as a live worker does, but by a clock of its own, so that every run takes the
 * same instructions. Each round, the first port gets the capture's next frames at one instant.
 * It starts no P4 program.
 *
 * Usage: burst-feeder CONFIG CAPTURE ROUND_NS
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "pipeline/snapshot.h"
#include "tools/sim/capture/reader.h"
#include "tools/sim/replay/command.h"
#include "tools/sim/replay/feed.h"

#define ROUND_BURSTS 4

struct feeder {
    struct arena *arena;
    struct plan *plan;
    struct pipeline *pipeline;
    struct source *source;
    struct capture_reader *reader;
};

static struct packet *allocate(void *arena, uint32_t bytes)
{
    return arena_allocate(arena, (uint16_t)bytes, bytes);
}

static struct packet *copy(void *arena, const struct packet *packet)
{
    return arena_copy(arena, packet);
}

static void release(void *arena, struct packet *packet)
{
    arena_release(arena, packet);
}

static bool transmit(void *arena, uint16_t port, struct packet **packets, unsigned count)
{
    (void)port;
    for (unsigned each = 0; each < count; each++)
        arena_release(arena, packets[each]);
    return true;
}

static bool feeder_open(struct feeder *feeder, const char *config, const char *capture,
                        struct error *error)
{
    feeder->arena = arena_create();
    if (!feeder->arena)
        return FAIL_NO_MEMORY(error);

    const struct pipeline_driver driver = {.context = feeder->arena,
                                           .allocate = allocate,
                                           .copy = copy,
                                           .release = release,
                                           .transmit = transmit,
                                           .samples_drops = true};

    feeder->plan = replay_load_plan(config, NULL, 0, error);
    feeder->pipeline = feeder->plan ? pipeline_create(feeder->plan, &driver, error) : NULL;
    feeder->source = feeder->pipeline ? source_open(capture, error) : NULL;
    if (!feeder->source)
        return false;
    feeder->reader = capture_reader_open(
        feeder->source,
        is_infiniband(&plan_params(feeder->plan)->global) ? CAPTURE_INFINIBAND : CAPTURE_ETHERNET,
        error);
    return feeder->reader != NULL;
}

static void feeder_close(struct feeder *feeder)
{
    if (feeder->reader)
        capture_reader_close(feeder->reader);
    if (feeder->source)
        source_close(feeder->source);
    if (feeder->pipeline)
        pipeline_destroy(feeder->pipeline);
    if (feeder->plan)
        plan_free(feeder->plan);
    arena_destroy(feeder->arena);
}

static bool feed_burst(struct feeder *feeder, uint64_t now_ps, struct error *error)
{
    struct packet *packets[BURST_PACKETS];
    unsigned count = 0;

    for (; count < BURST_PACKETS && !feeder->reader->ended; count++) {
        packets[count] = packet_of_frame(&feeder->reader->frame, 0, feeder->arena, error);
        if (!packets[count] || !capture_reader_advance(feeder->reader, error))
            return false;
        packets[count]->arrival_ps = now_ps;
    }
    pipeline_receive(feeder->pipeline, packets, count);
    return true;
}

static bool feed(struct feeder *feeder, uint64_t round_ps, struct error *error)
{
    for (uint64_t now_ps = round_ps; !feeder->reader->ended; now_ps += round_ps) {
        pipeline_advance(feeder->pipeline, now_ps);
        for (unsigned burst = 0; burst < ROUND_BURSTS && !feeder->reader->ended; burst++)
            if (!feed_burst(feeder, now_ps, error))
                return false;
    }
    return true;
}

/* In the shape of a replay's report. */
static bool report(const struct feeder *feeder, struct error *error)
{
    const struct switch_params *params = plan_params(feeder->plan);
    struct snapshot *snapshot = pipeline_snapshot(feeder->pipeline, 0);

    if (!snapshot)
        return FAIL_NO_MEMORY(error);
    printf("{\"packets\": {\"received\": %" PRIu64 ", \"sent\": %" PRIu64 ", \"dropped\": %" PRIu64
           "}, \"ports\": {",
           snapshot->totals.received, snapshot->totals.sent, snapshot->totals.dropped);
    for (uint32_t port = 0; port < params->port_count; port++)
        printf("%s\"%s\": {\"ecn_marked\": %" PRIu64 ", \"pfc_sent\": %" PRIu64 "}",
               port ? ", " : "", params->ports[port].name,
               snapshot->ports[port].counters.ecn_marked, snapshot->ports[port].counters.pfc_sent);
    printf("}}\n");
    snapshot_free(snapshot);
    return fflush(stdout) == 0 || FAIL(error, STATUS_SYSTEM, "cannot write the report");
}

int main(int argc, char **argv)
{
    struct feeder feeder = {0};
    struct error error;
    uint64_t round_ns = argc == 4 ? strtoull(argv[3], NULL, 10) : 0;

    if (round_ns == 0 || round_ns > PS_PER_S / PS_PER_NS) {
        fprintf(stderr, "usage: burst-feeder CONFIG CAPTURE ROUND_NS, which is up to a second\n");
        return STATUS_BAD_INPUT;
    }

    bool has_run = feeder_open(&feeder, argv[1], argv[2], &error) &&
                   feed(&feeder, round_ns * PS_PER_NS, &error) && report(&feeder, &error);

    feeder_close(&feeder);
    if (has_run)
        return STATUS_OK;
    fprintf(stderr, "burst-feeder: %s\n", error.message);
    return (int)error.status;
}
