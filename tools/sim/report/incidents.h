/* Where and when a switch dropped packets or gave notice of something, in bounded memory. */
#pragma once

#include "pipeline/drop/notices.h"
#include "pipeline/params.h"

#define MAX_OWN_CAUSES 1024 /* as many as a program can name */
/* A cause is a drop reason, or after those, a name that a program gives. */
#define CAUSE_COUNT (DROP_REASON_COUNT + MAX_OWN_CAUSES)
#define PLACE_SLOTS 4096

/* Times count from the start of the run. */
struct occurrences {
    uint64_t count;
    uint64_t first_ns;
    uint64_t last_ns;
};

/* It has no padding, and is zero wherever it does not apply. */
struct place_key {
    uint32_t acl_rule;
    uint16_t cause;
    uint16_t port; /* of the quota; else the egress port, if there was one; else the ingress */
    uint8_t is_egress;
    uint8_t quota; /* enum refuser */
    uint8_t number;
    uint8_t pool;
    char acl[NAME_BYTES];
};

struct place {
    struct place_key key;
    uint64_t packets;
    struct refusal first_refusal;
};

/* All zeros is an empty one. */
struct incidents {
    struct occurrences drops[CAUSE_COUNT];
    struct occurrences notices[NOTICE_KIND_COUNT];
    struct notice first_notices[NOTICE_KIND_COUNT];
    char own_names[MAX_OWN_CAUSES][DROP_NAME_BYTES];
    unsigned own_count;
    struct place places[PLACE_SLOTS]; /* a hash table; once it is full, new places go unnamed */
    unsigned place_count;
};

/* Returns its cause. */
unsigned incidents_add_drop(struct incidents *incidents, const struct drop_record *record,
                            uint64_t time_ns);
void incidents_add_notice(struct incidents *incidents, const struct notice *notice,
                          uint64_t time_ns);

const char *incidents_cause_name(const struct incidents *incidents, unsigned cause);
const struct drop_reason_info *incidents_cause_info(unsigned cause);
