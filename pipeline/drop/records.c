#include "pipeline/drop/records.h"

#include "pipeline/base/bucket.h"
#include "pipeline/state.h"

bool sampler_try(struct sampler *sampler, const struct telemetry_params *params, uint64_t now_ps)
{
    if (!bucket_take(&sampler->full_ps, now_ps, params->records_per_s, params->record_burst))
        return false;

    /* With no token left, the next is there once the bucket lacks one less than all. */
    sampler->closed_ps =
        sampler->full_ps - (params->record_burst - 1) * (PS_PER_S / params->records_per_s);
    sampler->closed_ps = time_later(sampler->closed_ps, now_ps);
    return true;
}

void post_notice(struct pipeline *pipeline, const struct packet *packet, struct notice *notice)
{
    const struct pipeline_driver *driver = &pipeline->driver;

    pipeline->notices[notice->kind]++;
    if (!driver->noticed)
        return;
    if (!sampler_admits(&pipeline->records.notices[notice->kind], &pipeline->global->telemetry,
                        pipeline->now_ps, &notice->skipped)) {
        pipeline->unrecorded_notices[notice->kind]++;
        return;
    }
    notice->time_ps = pipeline->now_ps;
    if (!packet)
        notice->in_port = NO_PORT;
    driver->noticed(driver->context, packet, notice);
}

/* A bucket keeps its debt as a time, which at a higher rate would be for more than it holds. */
static void cap_debts(struct sampler *samplers, unsigned count, const struct pipeline *pipeline)
{
    const struct telemetry_params *params = &pipeline->global->telemetry;
    uint64_t gap_ps = PS_PER_S / params->records_per_s, now_ps = pipeline->now_ps;

    for (struct sampler *sampler = samplers; sampler < samplers + count; sampler++) {
        sampler->full_ps = time_earlier(sampler->full_ps, now_ps + params->record_burst * gap_ps);
        sampler->closed_ps = now_ps;
    }
}

void records_adopt_plan(struct pipeline *pipeline)
{
    if (!pipeline->global->telemetry.records_per_s)
        return;
    cap_debts(pipeline->records.drops, DROP_REASON_COUNT, pipeline);
    cap_debts(pipeline->records.notices, NOTICE_KIND_COUNT, pipeline);
}

static void keep_near(struct sampler *sampler, uint64_t now_ps)
{
    time_keep_near(&sampler->full_ps, now_ps);
    time_keep_near(&sampler->closed_ps, now_ps);
}

void records_keep_times_near(struct records *records, uint64_t now_ps)
{
    for (unsigned reason = 0; reason < DROP_REASON_COUNT; reason++)
        keep_near(&records->drops[reason], now_ps);
    for (unsigned kind = 0; kind < NOTICE_KIND_COUNT; kind++)
        keep_near(&records->notices[kind], now_ps);
}
