/*
 * Faults that are injected, and when each holds. The live switch and replay read the same words:
 *
 *     pause-storm PORTS [priority=LIST]  |  bit-errors PORTS rate=RATE  |
 *     link-down PORTS  |  link-flap PORTS  |  link-up PORTS
 *
 * and then any of at=TIME, for=TIME, and every=TIME with count=N. Times are on the driver's clock.
 */
#pragma once

#include "control/events/port_list.h"

#define FAULT_TEXT_BYTES 320

enum fault_kind {
    FAULT_PAUSE_STORM,
    FAULT_BIT_ERRORS,
    FAULT_LINK_DOWN,
    FAULT_LINK_FLAP, /* a link-down that ends by itself */
    FAULT_LINK_UP,   /* ends those of the two above that began before it */
    FAULT_KIND_COUNT,
};

struct fault {
    enum fault_kind kind;
    char ports[PORT_LIST_BYTES];
    char text[FAULT_TEXT_BYTES]; /* as it was given */
    uint8_t priorities;          /* a bit for each; 0 for all that have PFC */
    uint64_t error_rate;         /* in ERROR_RATE_BITS */
    uint64_t at_ps;              /* when it first begins */
    uint64_t for_ps;             /* 0 for no end */
    uint64_t every_ps;           /* from one beginning to the next */
    uint32_t count;              /* of beginnings */
};

/* What the faults of one port come to: the arguments of the pipeline's three calls. */
struct port_faults {
    uint8_t storm_priorities;
    bool link_down;
    uint64_t error_rate;
};

const char *fault_kind_name(enum fault_kind kind);
bool fault_parse(struct fault *fault, const char *text, struct error *error);

/* Whether the switch has these ports, and the fault would do something to them. */
bool fault_check(const struct fault *fault, const struct switch_params *params,
                 struct error *error);

/* When its last round ends, counted from at_ps; 0 if it has no end. */
uint64_t fault_span_ps(const struct fault *fault);
bool fault_is_active(const struct fault *fault, uint64_t now_ps);
bool fault_is_over(const struct fault *fault, uint64_t now_ps);

struct port_faults faults_of_port(const struct fault *faults, size_t count,
                                  const struct switch_params *params, uint16_t port,
                                  uint64_t now_ps);

/* The first moment after `now_ps` at which one begins or ends; false if there is none. */
bool faults_next_change(const struct fault *faults, size_t count, uint64_t now_ps,
                        uint64_t *when_ps);
