/* A drop or a notice with all that explains it, in a form that outlasts the switch's plan. */
#pragma once

#include <jansson.h>

#include "pipeline/drop/notices.h"
#include "pipeline/packet/packet.h"
#include "pipeline/params.h"

#define EVENT_FRAME_BYTES 128

/* Drop reasons, and after them the kinds of notice. */
#define EVENT_CAUSE_COUNT (DROP_REASON_COUNT + NOTICE_KIND_COUNT)
#define CAUSE_OF_NOTICE(kind) (DROP_REASON_COUNT + (kind))

/* Ports are named, as their numbers can change. What does not apply is empty or 0. */
struct wjh_event {
    uint64_t sequence; /* from 1, once it is in a log */
    uint64_t unix_time_ns;
    uint64_t skipped; /* of its cause, that got no record since the last that did */
    uint16_t cause;
    uint16_t wjh_id;
    uint8_t priority; /* or service level */
    bool is_infiniband;
    char own_name[DROP_NAME_BYTES]; /* what a P4 program calls it */
    char in_port[NAME_BYTES];
    char out_port[NAME_BYTES]; /* or the port of a notice */

    struct refusal refusal;
    char refusing_port[NAME_BYTES];
    char refusing_pool[NAME_BYTES];
    char acl[NAME_BYTES];
    uint32_t acl_rule;

    /* As in struct notice. */
    uint8_t queue;
    uint64_t occupancy_bytes;
    uint64_t duration_ps;
    uint64_t threshold;

    uint32_t frame_bytes; /* 0 for a notice that is about no packet */
    uint32_t stored_bytes;
    uint8_t bytes[EVENT_FRAME_BYTES];
};

/* Each takes the arguments of a driver's callback, and leaves the time and sequence 0. */
void event_of_drop(struct wjh_event *event, const struct switch_params *params,
                   const struct packet *packet, const struct drop_record *record);
void event_of_notice(struct wjh_event *event, const struct switch_params *params,
                     const struct packet *packet, const struct notice *notice);

static inline bool cause_is_notice(unsigned cause)
{
    return cause >= DROP_REASON_COUNT;
}

const struct drop_reason_info *cause_info(unsigned cause);
/* DROP_NONE if there is no such drop reason or notice. */
unsigned cause_named(const char *name);
const char *event_name(const struct wjh_event *event);

static inline bool event_is_about_queue(const struct wjh_event *event)
{
    return cause_is_notice(event->cause) && cause_info(event->cause)->group == DROP_GROUP_BUFFER;
}

/* Its "kind", "wjh_id", "group", "severity", "description" and "advice". */
json_t *cause_json(unsigned cause);

/* docs/wjh.md lists the fields. NULL if memory runs out. */
json_t *event_json(const struct wjh_event *event);
/* The reverse. False if it is not what event_json makes. */
bool event_from_json(struct wjh_event *event, const json_t *json, bool is_infiniband);

#define EVENT_TEXT_BYTES 1024

/*
 * Both write text with a NUL, and return its length. The detail is the quota, rule or threshold,
 * and the queue pair; it may be empty. The comment starts with the name, and holds the detail.
 */
size_t event_write_detail(const struct wjh_event *event, char text[EVENT_TEXT_BYTES]);
size_t event_write_comment(const struct wjh_event *event, char text[EVENT_TEXT_BYTES]);
