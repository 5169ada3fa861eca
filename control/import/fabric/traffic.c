#include "control/import/fabric/traffic.h"

#include "control/import/fabric/cabling.h"

#define DEFAULT_TIME_LIMIT_PS (60 * PS_PER_S)

static const struct import_place nowhere;

bool traffic_add(struct imported_traffic *traffic, struct import *import,
                 const struct imported_flow *flow)
{
    if (!GROW(traffic->flows, traffic->count, traffic->room, import->error))
        return false;
    traffic->flows[traffic->count++] = *flow;
    traffic->last_start_ps = RTE_MAX(traffic->last_start_ps, flow->start_ps);
    return true;
}

bool traffic_write_time_limit(const struct imported_traffic *traffic, struct import *import)
{
    uint64_t limit_ps = RTE_MIN(traffic->last_start_ps + DEFAULT_TIME_LIMIT_PS, MAX_DURATION_PS);

    return traffic->last_start_ps < DEFAULT_TIME_LIMIT_PS / 2 ||
           import_key(import, nowhere, "time_limit", "%s", FORMATTED(duration_format, limit_ps));
}

static bool write_example(struct import *import)
{
    return import_section(import, nowhere, "job example") &&
           import_comment(import, "The input has no flows. Put your own jobs in place of this.") &&
           import_key(import, nowhere, "pattern", "permutation") &&
           import_key(import, nowhere, "size", "1MB");
}

static bool write_signals(struct import *import, const struct imported_flow *flow)
{
    uint32_t first = flow->signals[0] ?: flow->signals[1];

    if (flow->signals[0] && flow->signals[1])
        return import_key(import, flow->place, "signal", "t%u, t%u", first, flow->signals[1]);
    return !first || import_key(import, flow->place, "signal", "t%u", first);
}

static bool write_flow(struct import *import, const struct imported_flow *flow, uint64_t first_ps)
{
    struct import_place place = flow->place;

    return import_section(import, place, "flow " TRAFFIC_JOB " %u", flow->number) &&
           import_key(import, place, "src", "%u", flow->source) &&
           import_key(import, place, "dst", "%u", flow->destination) &&
           (!flow->size_bytes ||
            import_key(import, place, "size", "%s", FORMATTED(size_format, flow->size_bytes))) &&
           (flow->dscp == TRAFFIC_DSCP || import_key(import, place, "dscp", "%u", flow->dscp)) &&
           (flow->after ? import_key(import, place, "after", "t%u", flow->after) &&
                              import_key(import, place, "after_count", "%u", flow->after_count)
                        : flow->start_ps == first_ps ||
                              import_key(import, place, "start", "%s",
                                         FORMATTED(duration_format, flow->start_ps - first_ps))) &&
           write_signals(import, flow);
}

/* The job starts with its first flow, so that its completion time has no idle wait in it. */
bool traffic_write(const struct imported_traffic *traffic, struct import *import)
{
    uint64_t first_ps = traffic->last_start_ps;
    bool has_endless = false;

    if (!traffic->count)
        return write_example(import);
    for (uint32_t index = 0; index < traffic->count; index++) {
        const struct imported_flow *flow = &traffic->flows[index];

        if (!flow->after && flow->start_ps < first_ps)
            first_ps = flow->start_ps;
        has_endless |= !flow->size_bytes;
    }

    struct import_place place = traffic->flows[0].place;
    bool ok = import_section(import, place, "job " TRAFFIC_JOB) &&
              import_key(import, place, "pattern", "list") &&
              (!first_ps ||
               import_key(import, place, "start", "%s", FORMATTED(duration_format, first_ps))) &&
              (!has_endless || import_key(import, place, "size", ENDLESS_STAND_IN));

    for (uint32_t index = 0; ok && index < traffic->count; index++)
        ok = write_flow(import, &traffic->flows[index], first_ps);
    return ok;
}
