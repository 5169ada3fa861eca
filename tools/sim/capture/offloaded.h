/*
 * A host captures its frames before its NIC has cut them and finished their checksums, or after
 * they were joined again. This decides which frames are such, and has the segmenter do the rest.
 */
#pragma once

#include "pipeline/packet/segmenter.h"
#include "tools/sim/capture/cleanup.h"
#include "tools/sim/capture/frame.h"
#include "tools/sim/capture/recall.h"

/* One thread owns it. */
struct offloaded {
    const struct cleanup_rules *rules;
    uint32_t least_mtu_bytes; /* no smaller packet with a finished checksum is cut */
    struct recall handshakes;
    struct frame_room room;
    struct segmenter segmenter;
    uint32_t stored_bytes; /* of the frame that is being cut */
};

/* `offloaded` is all zeros. */
void offloaded_start(struct offloaded *offloaded, const struct cleanup_rules *rules);
void offloaded_free(struct offloaded *offloaded);

/*
 * Takes a frame of which is_suspect_frame holds. It may replace it with a finished one, or with its
 * first segment, and either lasts until the next call.
 */
bool offloaded_take(struct offloaded *offloaded, struct capture_frame *frame,
                    struct capture_changes *changes, struct error *error);

static inline bool offloaded_has_more(const struct offloaded *offloaded)
{
    return offloaded->segmenter.next_segment < offloaded->segmenter.segment_count;
}

/* Replaces the last segment with the next, at the same time. */
void offloaded_next(struct offloaded *offloaded, struct capture_frame *frame);
