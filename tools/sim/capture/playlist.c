#include "tools/sim/capture/playlist.h"

#include <string.h>

#include "tools/sim/capture/record.h"
#include "tools/sim/files.h"

#define ALL_LANES ((1U << PLAYLIST_LANES) - 1)

bool playlist_find_own_frame(const struct playlist *playlist, struct cursor *cursor,
                             struct error *error)
{
    while (playlist->params.lane_of && cursor->merge->frame) {
        cursor->lane = playlist->params.lane_of(playlist->params.context, cursor->merge->frame);
        if (cursor->lanes >> cursor->lane & 1)
            break;
        if (!capture_merge_advance(cursor->merge, error))
            return false;
    }
    return true;
}

/* libpcap cannot seek, so a cursor gets to `position` by reading. */
static bool add_cursor(struct playlist *playlist, unsigned lanes, uint64_t position,
                       struct error *error)
{
    const struct playlist_params *params = &playlist->params;
    struct capture_merge *merge =
        capture_merge_open(params->tracks, params->track_count, params->kind, error);

    if (!merge)
        return false;

    struct cursor *cursor = &playlist->cursors[playlist->cursor_count++];

    *cursor = (struct cursor){.merge = merge, .lanes = lanes};
    while (merge->frame && merge->position < position)
        if (!capture_merge_advance(merge, error))
            return false;
    return playlist_find_own_frame(playlist, cursor, error);
}

bool playlist_let_others_pass(struct playlist *playlist, struct cursor *held, struct error *error)
{
    unsigned others = held->lanes & ~(1U << held->lane);

    held->lanes = 1U << held->lane;
    return !others || add_cursor(playlist, others, held->merge->position, error);
}

/* As memcmp would order their records in a nanosecond pcap. */
static int compare_frames(const struct capture_frame *a, const struct capture_frame *b)
{
    struct record_header of_a = record_header_of(a), of_b = record_header_of(b);
    int order = memcmp(&of_a, &of_b, sizeof(of_a));

    return order ? order : memcmp(a->data, b->data, a->stored_bytes);
}

static bool compare_tracks(const struct track *first, const struct track *second,
                           enum capture_kind kind, int *order, struct error *error)
{
    *order = 0;
    if (file_is_same(source_status(first->source), source_status(second->source)))
        return true;

    struct capture_reader *a =
        capture_reader_open_cleaned(first->source, kind, first->cleanup, error);
    struct capture_reader *b =
        a ? capture_reader_open_cleaned(second->source, kind, second->cleanup, error) : NULL;
    bool is_read = b != NULL;

    while (is_read && !a->ended && !b->ended && !(*order = compare_frames(&a->frame, &b->frame)))
        is_read = capture_reader_advance(a, error) && capture_reader_advance(b, error);
    if (is_read && !*order)
        *order = b->ended - a->ended;
    capture_reader_close(a);
    capture_reader_close(b);
    return is_read;
}

/* By content, so that frames of equal time go in an order that no flag, name or format changes. */
static bool sort_tracks(struct track *tracks, size_t count, enum capture_kind kind,
                        struct error *error)
{
    for (size_t sorted = 1; sorted < count; sorted++) {
        struct track track = tracks[sorted];
        size_t low = 0;

        for (size_t high = sorted; low < high;) {
            size_t middle = (low + high) / 2;
            int order;

            if (!compare_tracks(&track, &tracks[middle], kind, &order, error))
                return false;
            if (order < 0)
                high = middle;
            else
                low = middle + 1;
        }
        memmove(tracks + low + 1, tracks + low, (sorted - low) * sizeof(*tracks));
        tracks[low] = track;
    }
    return true;
}

bool playlist_open(struct playlist *playlist, const struct playlist_params *params,
                   struct error *error)
{
    *playlist = (struct playlist){.params = *params};
    if (params->lane_of || params->track_count > 1)
        for (size_t index = 0; index < params->track_count; index++)
            if (!source_keep(params->tracks[index].source, params->scratch_folder, error))
                return false;
    if (!sort_tracks(params->tracks, params->track_count, params->kind, error) ||
        !add_cursor(playlist, ALL_LANES, 0, error))
        return false;
    playlist->start_ns = playlist->cursors[0].merge->time_ns;
    return true;
}

void playlist_close(struct playlist *playlist)
{
    for (unsigned index = 0; index < playlist->cursor_count; index++)
        capture_merge_close(playlist->cursors[index].merge);
    playlist->cursor_count = 0;
}

uint64_t playlist_read_bytes(const struct playlist *playlist)
{
    uint64_t least_bytes = UINT64_MAX;

    for (unsigned index = 0; index < playlist->cursor_count; index++) {
        uint64_t bytes = capture_merge_read_bytes(playlist->cursors[index].merge);

        least_bytes = bytes < least_bytes ? bytes : least_bytes;
    }
    return least_bytes;
}
