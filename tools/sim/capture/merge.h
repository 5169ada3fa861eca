/*
 * Several captures read as one, by time. Each keeps its own order: a frame whose timestamp steps
 * back takes the time of the one before it. Of equal times, the earlier source's comes first.
 */
#pragma once

#include "tools/sim/capture/track.h"

/* One thread owns a merge. Others than merge.c only read these fields. */
struct capture_merge {
    const struct capture_frame *frame; /* NULL after the last */
    uint64_t time_ns;                  /* the frame's, never falling */
    uint64_t position;                 /* how many frames came before it */
    uint64_t ended_bytes;
    size_t reader_count;
    struct merge_entry {
        struct track_reader *reader;
        size_t rank;
    } entries[]; /* those that have not ended, the next first */
};

/* Stands on the first frame, if there is one. `tracks` has at least one. */
struct capture_merge *capture_merge_open(const struct track *tracks, size_t count,
                                         enum capture_kind kind, struct error *error);
void capture_merge_close(struct capture_merge *merge);

bool capture_merge_advance(struct capture_merge *merge, struct error *error);
uint64_t capture_merge_read_bytes(const struct capture_merge *merge);
