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
