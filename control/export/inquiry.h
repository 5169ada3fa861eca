/*
 * A request that changes nothing, made from an event loop without waiting. A ping goes first, so a
 * hung process is found soon, and no work piles up for it. The loop's thread owns it.
 */
#pragma once

#include "control/protocol/message.h"
#include "control/protocol/paths.h"

#define INQUIRY_PING_S 3
#define INQUIRY_WORK_S 60

struct event_base;

struct inquiry {
    /* The owner sets these, and zeros beside. */
    struct event_base *events;
    /* `failure` is NULL for success. The payload is only lent. It may start the next inquiry. */
    void (*done)(void *context, struct payload payload, const struct error *failure);
    void *context;

    const struct daemon_paths *to; /* NULL unless one is under way */
    struct message request;
    struct message_writer writer;
    struct message_reader reader;
    struct event *ready;
    int fd;
    bool is_pinging;
    bool is_writing;
};

/* Takes `request`; NULL means that memory ran out. `done` may be called before this returns. */
void inquiry_start(struct inquiry *inquiry, const struct daemon_paths *to, json_t *request);

/* Gives up the one under way, if any, without calling `done`. */
void inquiry_cancel(struct inquiry *inquiry);

static inline bool inquiry_is_under_way(const struct inquiry *inquiry)
{
    return inquiry->to != NULL;
}
