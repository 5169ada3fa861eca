/*
 * One capture of live traffic. Each worker copies the frames that pass the filter into a ring of
 * its own, or counts them as missed if that is full, and the main thread makes pcapng of the rings.
 */
#pragma once

#include <stdio.h>

#include "control/config/live_params.h"
#include "control/events/pcapng.h"
#include "pipeline/packet/packet.h"
#include "pipeline/params.h"

#define MAX_CAPTURES 4
#define MAX_SNAP_BYTES 65000
#define CAPTURE_RING_BYTES (4U << 20)

struct capture_wish {
    const char *ports; /* as in port_list.h */
    const char *filter;
    unsigned directions; /* PCAPNG_INBOUND, PCAPNG_OUTBOUND or their sum */
    uint32_t snap_bytes;
    uint64_t most_packets; /* 0 for no limit */
    uint64_t duration_ps;  /* likewise */
};

struct capture;

/* Where one port's frames go. Only the port's worker uses it. */
struct capture_tap {
    const struct capture *capture;
    struct capture_ring *ring;
    uint8_t interface;
    uint8_t directions;
};

struct capture *capture_create(const struct capture_wish *wish, const struct switch_params *params,
                               unsigned worker_count, struct error *error);
/* Before its first tap is made. The two times are the same moment. */
void capture_begin(struct capture *capture, uint64_t now_ps, uint64_t now_unix_ns);
/* Once no port has a tap of it. Takes NULL. */
void capture_free(struct capture *capture);

/* False if the capture is not of this port. */
bool capture_make_tap(struct capture *capture, const char *port, unsigned worker,
                      struct capture_tap *tap);

/* For the worker. */
void capture_copy(const struct capture_tap *tap, enum pcapng_direction direction,
                  struct packet *const *packets, unsigned count, uint64_t now_ps);

/* Each returns false if the file would not take the bytes. The first call writes the header too. */
bool capture_write(struct capture *capture, FILE *file);
bool capture_write_ending(const struct capture *capture, uint64_t now_ps, FILE *file);

struct capture_progress {
    uint64_t packets; /* that have been written */
    uint64_t missed;
    bool is_complete; /* its count or its time has been reached */
};

struct capture_progress capture_progress(const struct capture *capture, uint64_t now_ps);
