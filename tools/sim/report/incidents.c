#include "tools/sim/report/incidents.h"

#include <stdio.h>
#include <string.h>

#define MAX_PLACES (PLACE_SLOTS * 3 / 4)

/* Ports run one after another, so what they report is not quite in order of time. */
static void count(struct occurrences *occurrences, uint64_t more, uint64_t time_ns)
{
    if (!occurrences->count || time_ns < occurrences->first_ns)
        occurrences->first_ns = time_ns;
    if (time_ns > occurrences->last_ns)
        occurrences->last_ns = time_ns;
    occurrences->count += more;
}

static unsigned cause_of(struct incidents *incidents, const struct drop_record *record)
{
    unsigned own = 0;

    if (!record->own_name)
        return record->reason;
    while (own < incidents->own_count && strcmp(incidents->own_names[own], record->own_name) != 0)
        own++;
    if (own == MAX_OWN_CAUSES)
        return record->reason;
    if (own == incidents->own_count)
        snprintf(incidents->own_names[incidents->own_count++], DROP_NAME_BYTES, "%s",
                 record->own_name);
    return DROP_REASON_COUNT + own;
}

static struct place_key key_of(const struct drop_record *record, unsigned cause)
{
    const struct refusal *refusal = &record->refusal;
    struct place_key key = {.cause = (uint16_t)cause, .quota = refusal->quota};
    bool is_pool = key.quota == REFUSED_BY_EGRESS_POOL || key.quota == REFUSED_BY_INGRESS_POOL;
    bool is_port = key.quota == REFUSED_BY_EGRESS_PORT || key.quota == REFUSED_BY_INGRESS_PORT;

    if (refusal->quota) {
        key.port = is_pool ? NO_PORT : refusal->port;
        key.number = is_pool || is_port ? 0 : refusal->number;
        key.pool = refusal->pool;
        return key;
    }
    key.is_egress = record->out_port != NO_PORT;
    key.port = key.is_egress ? record->out_port : record->in_port;
    if (record->acl_name) {
        memcpy(key.acl, record->acl_name, strnlen(record->acl_name, sizeof(key.acl) - 1));
        key.acl_rule = record->acl_rule;
    }
    return key;
}

static struct place *find_place(struct incidents *incidents, const struct place_key *key)
{
    uint32_t slot = ((key->acl_rule * 31 + key->cause) * 31 + key->number) * 1031 + key->port;

    for (;; slot++) {
        struct place *place = &incidents->places[slot % PLACE_SLOTS];

        if (!place->packets || memcmp(&place->key, key, sizeof(*key)) == 0)
            return place;
    }
}

unsigned incidents_add_drop(struct incidents *incidents, const struct drop_record *record,
                            uint64_t time_ns)
{
    unsigned cause = cause_of(incidents, record);
    struct place_key key = key_of(record, cause);
    struct place *place = find_place(incidents, &key);

    count(&incidents->drops[cause], 1 + record->skipped, time_ns);
    if (place->packets) {
        place->packets++;
    } else if (incidents->place_count < MAX_PLACES) {
        *place = (struct place){key, 1, record->refusal};
        incidents->place_count++;
    }
    return cause;
}

void incidents_add_notice(struct incidents *incidents, const struct notice *notice,
                          uint64_t time_ns)
{
    struct occurrences *occurrences = &incidents->notices[notice->kind];

    if (!occurrences->count || time_ns < occurrences->first_ns)
        incidents->first_notices[notice->kind] = *notice;
    count(occurrences, 1 + notice->skipped, time_ns);
}

const struct drop_reason_info *incidents_cause_info(unsigned cause)
{
    return drop_reason_info(cause < DROP_REASON_COUNT ? cause : DROP_P4_DROP);
}

const char *incidents_cause_name(const struct incidents *incidents, unsigned cause)
{
    return cause < DROP_REASON_COUNT ? drop_reason_info(cause)->name
                                     : incidents->own_names[cause - DROP_REASON_COUNT];
}
