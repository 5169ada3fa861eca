/*
 * Dropped frames as pcapng. Each port is an interface, and one more stands for the switch itself.
 * A frame's comment starts with the name of its reason.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "control/events/event.h"

/* The caller fills this in, owns what it points to, and writes from one thread. */
struct drop_capture {
    FILE *file;
    const char *const *port_names;
    uint16_t port_count;
    bool is_infiniband; /* packets are then put in ERF records */
};

struct dropped_frame {
    uint64_t time_ns; /* since 1970; stands in for the record's own time */
    const uint8_t *data;
    uint32_t stored_bytes;
    uint32_t frame_bytes;
};

/* Both return false with errno set if the file would not take the bytes. */
bool drop_capture_start(const struct drop_capture *capture);
bool drop_capture_add_event(const struct drop_capture *capture, const struct wjh_event *event,
                            const struct dropped_frame *frame);
