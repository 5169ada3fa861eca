/* Reads and checks what a rig has sent and dropped since it last forgot. */
#pragma once

#include "test/pipeline/rig/rig.h"

/* PORT_BIT of each port that sent anything. */
uint64_t sent_ports(const struct rig *rig);
unsigned sent_count(const struct rig *rig, uint16_t port);

/* Ends the test if the port has not sent that many. */
const struct sent_frame *sent_on(const struct rig *rig, uint16_t port, unsigned index);
const struct sent_frame *last_sent_on(const struct rig *rig, uint16_t port);

/* Offers the frame, which must leave by exactly one port, and returns that port. */
uint16_t port_taken(struct rig *rig, uint16_t in_port, struct frame frame);

/* Of an untagged IPv4 or IPv6 frame. */
uint8_t sent_dscp(const struct sent_frame *sent);
uint8_t sent_ecn(const struct sent_frame *sent);

/* The quanta for which a PFC or PAUSE frame stops the priority, or NO_PAUSE. */
#define NO_PAUSE (-1)
int sent_pause_quanta(const struct sent_frame *sent, unsigned priority);

unsigned dropped_count(const struct rig *rig, enum drop_reason reason);

/* The names of the reasons for which frames were dropped, in order, or "". */
const char *drop_names(const struct rig *rig);

unsigned notice_count(const struct rig *rig, enum notice_kind kind);

/* Ends the test if there were not that many of the kind. */
const struct noticed *noticed_of(const struct rig *rig, enum notice_kind kind, unsigned index);

/* Of all that an observer is told, but for pointers, with times from `start_ps`. */
uint64_t digest_drop(const struct dropped_frame *drop, uint64_t start_ps);
uint64_t digest_notice(const struct noticed *noticed, uint64_t start_ps);
uint64_t digest_telemetry(const struct snapshot *snapshot);

bool check_bytes(const struct sent_frame *sent, struct frame expected, const char *file,
                 unsigned line);

#define CHECK_BYTES(sent, expected) check_bytes(sent, expected, __FILE__, __LINE__)

/* The port sent this frame and no other. */
#define CHECK_SENT(rig, port, expected) \
    (void)(CHECK_EQUAL(sent_count(rig, port), 1) && CHECK_BYTES(sent_on(rig, port, 0), expected))

/* No other port sent anything, and nothing was dropped. */
#define CHECK_ONLY_SENT(rig, port, expected)                                        \
    (CHECK_TEXT(drop_names(rig), ""), CHECK_EQUAL(sent_ports(rig), PORT_BIT(port)), \
     CHECK_SENT(rig, port, expected))

/* One frame was dropped, for the reason of this name, and nothing was sent. */
#define CHECK_ONLY_DROPPED(rig, name) \
    (CHECK_TEXT(drop_names(rig), name), CHECK_EQUAL(sent_ports(rig), 0))
#define CHECK_NOTHING_HAPPENED(rig) CHECK_ONLY_DROPPED(rig, "")
