/*
 * A sender's captures, as one queue for each lane that flow control can hold.
 *
 * Frames that wait are never stored: they stay in the file. A playlist starts with one cursor for
 * all lanes. When the frame under a cursor is held, that cursor stays with the frame's lane, and a
 * new one goes on with the others. So a capture is read once if nothing is held, and once more for
 * each lane that ever is.
 */
#pragma once

#include "tools/sim/capture/merge.h"

#define PLAYLIST_LANES 16

/* What it points to must outlive the playlist. */
struct playlist_params {
    enum capture_kind kind;
    struct track *tracks; /* one or more; the playlist puts them in order */
    size_t track_count;
    const char *scratch_folder; /* for streams that have to be read twice */

    /* Answers less than PLAYLIST_LANES. NULL if nothing is ever held, and then every lane is 0. */
    unsigned (*lane_of)(const void *context, const struct capture_frame *frame);
    const void *context;
};

/* One thread owns a playlist. Others than playlist.c only read it. */
struct playlist {
    struct playlist_params params;
    uint64_t start_ns; /* the earliest of the captures' first timestamps */
    unsigned cursor_count;
    struct cursor {
        struct capture_merge *merge; /* whose frame is NULL once the cursor has ended */
        unsigned lanes;              /* a bit for each lane whose frames it gives */
        unsigned lane;               /* of the frame under it */
    } cursors[PLAYLIST_LANES];
};

/* Close it also after a failure. All zeros may be closed, too. */
bool playlist_open(struct playlist *playlist, const struct playlist_params *params,
                   struct error *error);
void playlist_close(struct playlist *playlist);

/* Moves on, if need be, to a frame of one of the cursor's lanes. */
bool playlist_find_own_frame(const struct playlist *playlist, struct cursor *cursor,
                             struct error *error);

static inline bool playlist_advance(const struct playlist *playlist, struct cursor *cursor,
                                    struct error *error)
{
    return capture_merge_advance(cursor->merge, error) &&
           (!playlist->params.lane_of || playlist_find_own_frame(playlist, cursor, error));
}

/* Leaves the cursor with its frame's lane alone. It may add a cursor after the last. */
bool playlist_let_others_pass(struct playlist *playlist, struct cursor *held, struct error *error);

/* How much of the captures it is done with. */
uint64_t playlist_read_bytes(const struct playlist *playlist);
