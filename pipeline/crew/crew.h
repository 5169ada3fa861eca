/*
 * One switch run by several workers. Each has a pipeline of its own, called only from its thread,
 * and owns some of the ports: it alone receives on them, sends on them and pauses their senders.
 *
 * The worker that receives a packet forwards and admits it, and mails it to the egress port's
 * owner. It judges by its own copy of the other workers' accounts, which is what they last reported
 * plus what it has mailed since. So headroom is exact, and with it losslessness, while a threshold
 * can be passed by what the others have admitted and not yet reported: at most a round of polling
 * and a full mailbox for each. A crew of one is exact, and costs nothing.
 */
#pragma once

#include "pipeline/snapshot.h"

#define MAX_CREW_WORKERS 32
#define MAX_CREW_PORTS 64
#define CREW_MAILBOX_PACKETS 1024 /* from one worker to another */

struct crew;

/* `drivers` has one for each worker, and `owners` the worker of each port. */
struct crew *crew_create(const struct plan *plan, const uint8_t *owners,
                         const struct pipeline_driver *drivers, unsigned worker_count,
                         struct error *error);

/*
 * For receiving, advancing, unblocking and counting losses, on the ports that the worker owns. A
 * program is given to every worker's at once, while they stand still.
 */
struct pipeline *crew_pipeline(const struct crew *crew, unsigned worker);

struct exchange {
    uint32_t mailed; /* bit n: worker n has been sent something, and must not sleep through it */
    bool backed_up;  /* a mailbox is full of packets: receive no more until it has room */
    bool busy;       /* something came, or has yet to go */
};

/* Reads and sends mail. Each worker calls it from its own thread, once for each round of polling.
 */
struct exchange crew_exchange(struct crew *crew, unsigned worker);

/* For a worker's own thread, before it sleeps. */
bool crew_has_mail(const struct crew *crew, unsigned worker);

/*
 * The rest are as for one pipeline, and need every worker to be standing still. They may call any
 * worker's callbacks other than transmit, and may leave any worker with something due.
 */

/* A port keeps its worker for as long as it exists. */
bool crew_commit(struct crew *crew, const struct plan *plan, const uint8_t *owners,
                 struct error *error);
void crew_set_link(struct crew *crew, uint16_t port, bool up);
void crew_clear_watermarks(struct crew *crew);
void crew_clear_telemetry(struct crew *crew);
void crew_set_pause_storm(struct crew *crew, uint16_t port, uint8_t priorities);
void crew_set_error_rate(struct crew *crew, uint16_t port, uint64_t rate);
struct snapshot *crew_snapshot(struct crew *crew, unsigned parts);
void crew_destroy(struct crew *crew);
