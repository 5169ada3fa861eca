/* What a replay is in either mode: the switch, its clock, and what is recorded of it. */
#pragma once

#include "tools/sim/progress.h"
#include "tools/sim/recorder.h"
#include "tools/sim/replay/feed.h"
#include "tools/sim/replay/replay.h"

#define STEPS_PER_CHECK 256 /* for an interrupt, and whether to show progress */

struct run;

/* The hosts at the far ends of the cables, which differ by mode. They keep their state in `hosts`.
 */
struct host_kind {
    size_t state_bytes; /* zeros at first */

    /* Called for every port, also with no sources. It sets the port's entry in `playlists`. */
    bool (*add)(struct run *run, const struct feed *feed);
    /* Runs the switch until nothing more will happen. */
    bool (*drive)(struct run *run);
    /* Shows a packet that the switch sends. It must not call the pipeline. */
    bool (*hear)(struct run *run, uint16_t port, const struct packet *packet);
    /* Tells that the port's error rate has just changed, or with `flaps` its link's state. */
    bool (*suffer)(struct run *run, uint16_t port, bool flaps);
    void (*remove)(struct run *run);
};

extern const struct host_kind ethernet_hosts;
extern const struct host_kind infiniband_hosts;

/* One thread owns a run. */
struct run {
    const struct replay_params *params;
    const struct host_kind *kind;
    void *hosts;
    struct pipeline *pipeline;
    struct p4_instance *program; /* the pipeline's, or NULL */
    struct arena *arena;
    struct recorder *recorder;
    struct track *tracks; /* in order of port */
    const struct playlist *playlists[MAX_PORTS];

    moment_t start;     /* the pipeline's time 0 */
    moment_t now;       /* the last time given to it */
    uint64_t anchor_ns; /* a moment before all that the pipeline can still report */
    uint64_t anchor_ps; /* the same on the pipeline's clock */
    struct replay_result result;

    moment_t
        next_fault; /* when one begins or ends, which comes before any arrival of that moment */
    struct port_faults port_faults[MAX_PORTS];

    struct progress progress;
    uint64_t frames;
    uint64_t steps;

    /* Callbacks cannot fail, so they leave the first failure here. */
    struct error *error;
    bool failed;
};

static inline uint64_t run_pipeline_time_ps(const struct run *run, moment_t moment)
{
    return (uint64_t)(moment - run->start);
}

static inline moment_t run_moment_of(const struct run *run, uint64_t time_ps)
{
    return moment_of_ns(run->anchor_ns) + (time_ps - run->anchor_ps);
}

/* The same in nanoseconds, without a 128-bit division for each frame. */
static inline uint64_t run_timestamp_ns(const struct run *run, uint64_t time_ps)
{
    return run->anchor_ns + (time_ps - run->anchor_ps) / PS_PER_NS;
}

/* `now` is at most MAX_IDLE_PS later than the last. */
static inline void run_set_clock(struct run *run, moment_t now)
{
    run->now = now;
    if (run_pipeline_time_ps(run, now) - run->anchor_ps > 3 * MAX_IDLE_PS) {
        run->anchor_ps += MAX_IDLE_PS;
        run->anchor_ns += MAX_IDLE_PS / PS_PER_NS;
    }
}

static inline void run_note_activity(struct run *run, uint64_t time_ps)
{
    uint64_t time_ns = run_timestamp_ns(run, time_ps);

    if (time_ns > run->result.end_ns)
        run->result.end_ns = time_ns;
}

/* When the switch next has something to do, or MOMENT_NEVER. */
static inline moment_t run_next_event(const struct run *run)
{
    uint64_t event_ps;

    return pipeline_next_event(run->pipeline, &event_ps) ? run_moment_of(run, event_ps)
                                                         : MOMENT_NEVER;
}

/* Goes as far towards `to` as the pipeline can in one call. */
static inline bool run_advance(struct run *run, moment_t to)
{
    run_set_clock(run, moment_earlier(to, run->now + MAX_IDLE_PS));
    if (run->params->recording)
        recording_reach(run->params->recording, run->pipeline, run->now - run->start);
    pipeline_advance(run->pipeline, run_pipeline_time_ps(run, run->now));
    return !run->failed;
}

/* One at a time, as the recording may have to read the switch between any two. */
void run_receive_recorded(struct run *run, struct packet **packets, unsigned count);

/* The clock stands at the last packet's arrival. */
static inline bool run_receive(struct run *run, struct packet **packets, unsigned count)
{
    run->frames += count;
    run_note_activity(run, packets[count - 1]->arrival_ps);
    if (run->params->recording)
        run_receive_recorded(run, packets, count);
    else
        pipeline_receive(run->pipeline, packets, count);
    return !run->failed;
}

/* Goes towards `next_fault`, with no arrival before it, and makes the change if it gets there. */
bool run_change_faults(struct run *run);

/* Shows progress if that is due, and fails if the run was interrupted. */
bool run_look_up(struct run *run);

static inline bool run_count_step(struct run *run)
{
    return ++run->steps % STEPS_PER_CHECK != 0 || run_look_up(run);
}
