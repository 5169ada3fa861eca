#include "dataplane/drop_log.h"

#include <string.h>

#include "control/config/live_params.h"

void drop_log_add(struct drop_log *log, const struct packet *packet,
                  const struct drop_record *record)
{
    size_t slot = log->added++ % DROP_LOG_ENTRIES;
    struct drop_sample *sample = &log->samples[slot];

    log->records[slot] = *record;
    sample->frame_bytes = packet_length(packet);
    sample->stored_bytes = packet_read(packet, sample->bytes, DROP_SAMPLE_BYTES);
}

static uint64_t oldest_kept(const struct drop_log *log)
{
    return log->added > DROP_LOG_ENTRIES ? log->added - DROP_LOG_ENTRIES : 0;
}

static void name_port(char name[NAME_BYTES], const struct switch_params *params, uint16_t port)
{
    if (port == NO_PORT)
        name[0] = '\0';
    else
        memcpy(name, params->ports[port].name, NAME_BYTES);
}

void drop_log_name_ports(struct drop_log *log, const struct switch_params *params)
{
    if (log->named < oldest_kept(log))
        log->named = oldest_kept(log);
    for (; log->named < log->added; log->named++) {
        size_t slot = log->named % DROP_LOG_ENTRIES;

        name_port(log->samples[slot].in_port, params, log->records[slot].in_port);
        name_port(log->samples[slot].out_port, params, log->records[slot].out_port);
    }
}

/* Which log has the latest drop that is left. Each has `left` of them, and some log has one. */
static unsigned latest_log(const struct drop_log *const *logs, unsigned log_count,
                           const uint64_t *left, uint64_t now_ps)
{
    uint64_t least_age_ps = UINT64_MAX;
    unsigned latest = 0;

    for (unsigned each = 0; each < log_count; each++) {
        const struct drop_log *log = logs[each];
        size_t slot = (oldest_kept(log) + left[each] - 1) % DROP_LOG_ENTRIES;

        if (left[each] && now_ps - log->records[slot].time_ps <= least_age_ps) {
            least_age_ps = now_ps - log->records[slot].time_ps;
            latest = each;
        }
    }
    return latest;
}

size_t drop_log_read(const struct drop_log *const *logs, unsigned log_count, uint64_t now_ps,
                     uint64_t now_unix_ns, struct drop_sample samples[DROP_LOG_ENTRIES])
{
    uint64_t left[MAX_WORKERS] = {0};
    size_t count = 0;

    for (unsigned each = 0; each < log_count; each++) {
        uint64_t oldest = oldest_kept(logs[each]);

        left[each] = logs[each]->named > oldest ? logs[each]->named - oldest : 0;
        count += left[each];
    }
    if (count > DROP_LOG_ENTRIES)
        count = DROP_LOG_ENTRIES;
    for (size_t index = count; index-- > 0;) {
        unsigned latest = latest_log(logs, log_count, left, now_ps);
        size_t slot = (oldest_kept(logs[latest]) + --left[latest]) % DROP_LOG_ENTRIES;
        const struct drop_record *record = &logs[latest]->records[slot];

        samples[index] = logs[latest]->samples[slot];
        samples[index].reason = record->reason;
        *stpncpy(samples[index].own_name, record->own_name ? record->own_name : "",
                 DROP_NAME_BYTES - 1) = '\0';
        samples[index].priority = record->priority;
        samples[index].unix_time_ns = now_unix_ns - (now_ps - record->time_ps) / PS_PER_NS;
    }
    return count;
}
