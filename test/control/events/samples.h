/* Events for the tests of this folder. */
#pragma once

#include "control/events/event.h"

#define SOURCE_PORT_AT 54

/* RoCE over IPv6, from fd00::1 to fd00::2, for queue pair 17 with PSN 5. */
static inline struct wjh_event roce_event(unsigned cause, uint16_t source_port)
{
    struct wjh_event event = {
        .cause = (uint16_t)cause,
        .wjh_id = cause_info(cause)->wjh_id,
        .in_port = "swp1",
        .out_port = "swp3",
        .priority = 3,
        .frame_bytes = 162,
        .stored_bytes = 74,
        .bytes = "\x02\0\0\0\0\x01\x02\0\0\0\0\xaa\x86\xdd"
                 "\x60\0\0\0\0\x6c\x11\x40"
                 "\xfd\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x01\xfd\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x02"
                 "\0\0\x12\xb7\0\x6c\0\0"
                 "\x07\0\xff\xff\0\0\0\x11\x80\0\0\x05",
    };

    store_be16(event.bytes + SOURCE_PORT_AT, source_port);
    return event;
}

static inline json_int_t number_of(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}
