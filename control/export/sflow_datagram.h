/*
 * sFlow version 5 as it is on the wire, with the Dropped Packet Notification Structures. Samples
 * are gathered into datagrams. Sequence numbers are the caller's, but for the datagrams' own.
 */
#pragma once

#include "control/events/event.h"
#include "control/export/sflow_batch.h"

#define SFLOW_DATAGRAM_BYTES 1400

struct sflow_datagram {
    /* The owner sets these, and zeros beside. */
    void (*send)(void *context, const uint8_t *bytes, size_t length);
    void *context;
    struct ip_address agent;
    uint32_t uptime_ms;

    uint32_t sequence;
    uint32_t sample_count;
    size_t length; /* of the samples */
    uint8_t samples[SFLOW_DATAGRAM_BYTES];
};

/* A port's ifIndex is its number plus one. */
void sflow_add_packet(struct sflow_datagram *datagram, uint32_t sequence,
                      const struct sflow_batch *batch, const struct sflow_sample *sample);
/* `counters` is that port of the view `ports`. */
void sflow_add_counters(struct sflow_datagram *datagram, uint32_t sequence, uint16_t port,
                        const char *name, const json_t *counters);
/* `left_out` is how many drops have had no notification so far. */
void sflow_add_drop(struct sflow_datagram *datagram, uint32_t sequence, uint32_t left_out,
                    const struct sflow_batch *batch, const struct wjh_event *drop);

/* Sends what has been gathered, if anything. */
void sflow_flush(struct sflow_datagram *datagram);

/* sFlow's nearest drop_reason. */
uint32_t sflow_reason_code(enum drop_reason reason);
