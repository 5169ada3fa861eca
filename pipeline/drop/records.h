/* Shows the driver drops and notices, or as many of each kind as it has asked for. */
#pragma once

#include "pipeline/pipeline.h"

/* One for each kind, so that a storm of one hides no other. All zeros is ready at time 0. */
struct sampler {
    uint64_t full_ps;
    uint64_t closed_ps; /* no token comes before this, which spares a storm the arithmetic */
    uint64_t skipped;   /* since the last record */
};

struct records {
    struct sampler drops[DROP_REASON_COUNT];
    struct sampler notices[NOTICE_KIND_COUNT];
};

bool sampler_try(struct sampler *sampler, const struct telemetry_params *params, uint64_t now_ps);

/* Whether there is to be a record. If so it takes `skipped` from the sampler. */
HOT_INLINE bool sampler_admits(struct sampler *sampler, const struct telemetry_params *params,
                               uint64_t now_ps, uint64_t *skipped)
{
    if (time_before(now_ps, sampler->closed_ps) || !sampler_try(sampler, params, now_ps)) {
        sampler->skipped++;
        return false;
    }
    *skipped = sampler->skipped;
    sampler->skipped = 0;
    return true;
}

/* Counts it, fills in its time, and shows it if its turn has come. `packet` may be NULL. */
void post_notice(struct pipeline *pipeline, const struct packet *packet, struct notice *notice);

/* Must come before anything is dropped or noticed under the new plan. */
void records_adopt_plan(struct pipeline *pipeline);

void records_keep_times_near(struct records *records, uint64_t now_ps);
