/* How two hosts agree on a queue pair. The format is Sluice's own: see docs/live-host.md. */
#pragma once

#include "pipeline/nic/frames.h"
#include "tools/host/host.h"

enum greeting_kind {
    GREETING_ECHO,
    GREETING_OPEN,
    GREETING_CLOSE,
};

enum verdict {
    VERDICT_AGREED,
    VERDICT_NUMBER_TAKEN,
    VERDICT_OTHER_SETTINGS,
    VERDICT_FULL,
    VERDICT_COUNT,
};

struct greeting {
    bool is_answer;
    uint8_t kind;    /* enum greeting_kind */
    uint8_t verdict; /* enum verdict */
    bool is_complete;
    uint64_t asked_ps;               /* by the asker's clock */
    uint64_t placed_bytes;           /* at the end that says it */
    struct queue_pair_params params; /* but for is_source and the owner */

    /* Of the end that says it. greeting_send fills them in. */
    uint32_t payload_bytes;
    uint8_t transport;
};

void greeting_send(struct host *host, const struct greeting *greeting);

/* False unless it is a sound one. */
bool greeting_read(const struct heard *heard, struct greeting *greeting);
