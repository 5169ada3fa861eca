/*
 * Makes Ethernet frames of what `tcpdump -i any` writes. Linux's cooked headers have the source MAC
 * and the type, but no destination; and a frame is there once for each interface that it passed.
 */
#pragma once

#include "tools/sim/capture/cleanup.h"
#include "tools/sim/capture/frame.h"
#include "tools/sim/capture/recall.h"

/* All zeros is the start of a file. One thread owns it. */
struct cooked {
    struct frame_room room;
    struct recall stations; /* the MAC that each IP address last sent from */
    struct recall frames;   /* where and when each was last seen */
    uint64_t place;         /* of the latest packet: its interface and direction; never 0 */
    bool names_interface;
};

/* Replaces the frame with one that lasts until the next call, or with one of 0 bytes. */
bool cooked_unwrap(struct cooked *cooked, int link_type, const struct cleanup_rules *rules,
                   struct capture_frame *frame, struct capture_changes *changes,
                   struct error *error);

/*
 * Gives a frame of that packet 0 bytes if it has been seen on another interface. It comes after the
 * offloads, since the host may have done some of them between the two.
 */
bool cooked_leave_out_copy(struct cooked *cooked, struct capture_frame *frame,
                           struct capture_changes *changes, struct error *error);

void cooked_free(struct cooked *cooked);
