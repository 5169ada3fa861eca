#include "tools/sim/report/recording.h"

#include <stdlib.h>

/* Calm traffic is read less often, so the start of congestion after it is blurred by this much. */
#define LONGEST_CALM_STEP_NS (FINEST_STEP_NS << 6)
#define READINGS_TO_CALM_DOWN 64

static uint32_t count_subjects(const struct switch_params *params, unsigned measure)
{
    switch (measure) {
    case MEASURE_POOL_PEAK:
        return params->global.pool_count;
    case MEASURE_PATH_BYTES:
        return params->path_count;
    case MEASURE_DROPS:
        return CAUSE_COUNT;
    default:
        return probe_subject(params->port_count, 0);
    }
}

static enum fold fold_of(unsigned measure)
{
    switch (measure) {
    case MEASURE_QUEUE_PEAK:
    case MEASURE_GROUP_PEAK:
    case MEASURE_HEADROOM_PEAK:
    case MEASURE_POOL_PEAK:
        return FOLD_MOST;
    case MEASURE_QUEUE_LIMIT:
    case MEASURE_GROUP_LIMIT:
        return FOLD_LEAST;
    default:
        return FOLD_SUM;
    }
}

static bool set_up(struct recording *recording, const struct switch_params *params)
{
    recording->params = params;
    recording->due = moment_of_ns(FINEST_STEP_NS);
    history_init(&recording->history);
    for (unsigned measure = 0; measure < MEASURE_COUNT; measure++) {
        uint32_t count = count_subjects(params, measure);

        recording->subject_counts[measure] = count;
        recording->series[measure] = calloc((size_t)count + 1, sizeof(struct series *));
        if (!recording->series[measure])
            return false;
    }
    recording->probe = probe_create(params);
    return recording->probe != NULL;
}

struct recording *recording_create(const struct switch_params *params, struct error *error)
{
    struct recording *recording = calloc(1, sizeof(*recording));

    if (recording && set_up(recording, params))
        return recording;
    recording_free(recording);
    FAIL_NO_MEMORY(error);
    return NULL;
}

void recording_free(struct recording *recording)
{
    if (!recording)
        return;
    probe_free(recording->probe);
    history_release(&recording->history);
    for (unsigned measure = 0; measure < MEASURE_COUNT; measure++)
        free(recording->series[measure]);
    free(recording);
}

static void note(struct recording *recording, unsigned measure, uint32_t subject, uint64_t value)
{
    struct series **series = &recording->series[measure][subject];

    if (!*series)
        *series = history_add_series(&recording->history, fold_of(measure));
    if (*series)
        history_note(&recording->history, *series, value);
    else
        recording->lacks_memory = true;
}

static enum interest interest_of(const struct recording *recording, const struct readings *readings,
                                 uint64_t length_ns)
{
    if (readings->packets || recording->has_new_drops)
        return readings->is_congested ? INTEREST_CONGESTED : INTEREST_CALM;
    /* A pause may also have come and gone. Clocks round down, so 1 ns is no sign of that. */
    for (const struct reading *item = readings->items; item < readings->items + readings->count;
         item++)
        if ((item->measure == MEASURE_HELD_NS || item->measure == MEASURE_HOLDING_NS) &&
            item->value + 1 < length_ns)
            return INTEREST_CALM;
    return readings->holds_changed ? INTEREST_CALM : INTEREST_IDLE;
}

/* Takes in all that has happened since the last time. */
static void read_until(struct recording *recording, struct pipeline *pipeline, uint64_t end_ns)
{
    struct history *history = &recording->history;
    const struct readings readings = probe_read(recording->probe, pipeline);

    recording->calm_readings = readings.is_congested ? 0 : recording->calm_readings + 1;
    history_extend(history, end_ns,
                   interest_of(recording, &readings, end_ns - history_end_ns(history)),
                   readings.packets);
    for (const struct reading *item = readings.items; item < readings.items + readings.count;
         item++)
        note(recording, item->measure, item->subject, item->value);
    for (unsigned cause = 0;
         recording->has_new_drops && cause < DROP_REASON_COUNT + recording->incidents.own_count;
         cause++) {
        if (recording->new_drops[cause])
            note(recording, MEASURE_DROPS, cause, recording->new_drops[cause]);
        recording->new_drops[cause] = 0;
    }
    recording->has_new_drops = false;
}

static void run_and_read_until(struct recording *recording, struct pipeline *pipeline,
                               uint64_t end_ns)
{
    recording->now = moment_of_ns(end_ns) - 1;
    pipeline_advance(pipeline, (uint64_t)recording->now);
    read_until(recording, pipeline, end_ns);
}

/* The pipeline's clock wraps, but what it tells of is never far from the present. */
static moment_t moment_near(const struct recording *recording, uint64_t time_ps)
{
    return recording->now + (moment_t)(__int128)(int64_t)(time_ps - (uint64_t)recording->now);
}

static uint64_t ns_of(moment_t moment)
{
    return moment >> 64 ? (uint64_t)(moment / PS_PER_NS) : (uint64_t)moment / PS_PER_NS;
}

static uint64_t next_step_ns(const struct recording *recording)
{
    const struct history *history = &recording->history;

    if (recording->calm_readings < READINGS_TO_CALM_DOWN || history->step_ns > LONGEST_CALM_STEP_NS)
        return history->step_ns;
    return history->calm_step_ns < LONGEST_CALM_STEP_NS ? history->calm_step_ns
                                                        : LONGEST_CALM_STEP_NS;
}

void recording_reach(struct recording *recording, struct pipeline *pipeline, moment_t elapsed)
{
    const struct history *history = &recording->history;

    while (elapsed >= recording->due) {
        moment_t next = elapsed;
        uint64_t event_ps;

        run_and_read_until(recording, pipeline, ns_of(recording->due));
        if (pipeline_next_event(pipeline, &event_ps))
            next = moment_earlier(next,
                                  moment_later(moment_near(recording, event_ps), recording->due));

        /* The steps before the next in which something happens are read as one. */
        uint64_t step_ns = next_step_ns(recording);
        uint64_t start_ns = ns_of(next) / step_ns * step_ns;

        if (start_ns > history_end_ns(history))
            run_and_read_until(recording, pipeline, start_ns);
        recording->due = moment_of_ns(start_ns) + moment_of_ns(step_ns);
    }
    recording->now = elapsed;
}

void recording_note_drop(struct recording *recording, const struct drop_record *record)
{
    uint64_t time_ns = ns_of(moment_near(recording, record->time_ps));

    recording->new_drops[incidents_add_drop(&recording->incidents, record, time_ns)] +=
        1 + record->skipped;
    recording->has_new_drops = true;
}

void recording_note_notice(struct recording *recording, const struct notice *notice)
{
    incidents_add_notice(&recording->incidents, notice,
                         ns_of(moment_near(recording, notice->time_ps)));
}

bool recording_finish(struct recording *recording, struct pipeline *pipeline, struct error *error)
{
    read_until(recording, pipeline, ns_of(recording->now) + 1);
    probe_finish(recording->probe, pipeline);
    return !recording->lacks_memory || FAIL_NO_MEMORY(error);
}
