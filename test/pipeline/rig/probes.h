/* Builds Sluice's congestion signals as docs/congestion.md lays them out. */
#pragma once

#include "test/pipeline/rig/frames.h"

#define WANTS_REPORTS 1
#define BODY_AT 54 /* in an untagged IPv4 frame */

#define PROBE(flags, room, ...) frame_probe((struct frame_spec){__VA_ARGS__}, flags, room)

/* A RoCE packet with this body, and an ICRC of zeros. */
struct frame frame_signal(struct frame_spec spec, const uint8_t *body, uint32_t body_bytes);
struct frame frame_probe(struct frame_spec spec, uint8_t flags, uint8_t room);
struct frame frame_notification(unsigned host, const char *destination, uint8_t grade);

/* Whether the IP packet, with no options or extensions, ends in its ICRC. */
bool icrc_is_right(const uint8_t *ip);
