#include "tools/sim/capture/merge.h"

#include <stdlib.h>
#include <string.h>

static bool comes_before(const struct merge_entry *a, const struct merge_entry *b)
{
    uint64_t a_ns = a->reader->frame->time_ns;
    uint64_t b_ns = b->reader->frame->time_ns;

    return a_ns != b_ns ? a_ns < b_ns : a->rank < b->rank;
}

/* A sorted list, not a heap: a port has few captures, or many that follow one another. */
static void sort_first_entry(struct capture_merge *merge)
{
    struct merge_entry *entries = merge->entries;

    for (size_t at = 1; at < merge->reader_count && comes_before(&entries[at], &entries[at - 1]);
         at++) {
        struct merge_entry later = entries[at - 1];

        entries[at - 1] = entries[at];
        entries[at] = later;
    }
    merge->frame = merge->reader_count ? entries[0].reader->frame : NULL;
}

static void close_ended(struct capture_merge *merge, struct track_reader *reader)
{
    merge->ended_bytes += track_reader_bytes(reader);
    track_reader_close(reader);
}

struct capture_merge *capture_merge_open(const struct track *tracks, size_t count,
                                         enum capture_kind kind, struct error *error)
{
    struct capture_merge *merge = calloc(1, sizeof(*merge) + count * sizeof(merge->entries[0]));

    if (!merge) {
        FAIL_NO_MEMORY(error);
        return NULL;
    }
    for (size_t rank = 0; rank < count; rank++) {
        struct track_reader *reader = track_reader_open(&tracks[rank], kind, error);

        if (!reader) {
            capture_merge_close(merge);
            return NULL;
        }
        if (!reader->frame) {
            close_ended(merge, reader);
            continue;
        }
        memmove(merge->entries + 1, merge->entries,
                merge->reader_count * sizeof(merge->entries[0]));
        merge->entries[0] = (struct merge_entry){reader, rank};
        merge->reader_count++;
        sort_first_entry(merge);
        merge->time_ns = merge->entries[0].reader->frame->time_ns;
    }
    return merge;
}

void capture_merge_close(struct capture_merge *merge)
{
    for (size_t at = 0; merge && at < merge->reader_count; at++)
        track_reader_close(merge->entries[at].reader);
    free(merge);
}

bool capture_merge_advance(struct capture_merge *merge, struct error *error)
{
    struct track_reader *reader = merge->entries[0].reader;

    if (!track_reader_advance(reader, error))
        return false;

    bool has_ended = !reader->frame;

    if (has_ended) {
        close_ended(merge, reader);
        merge->reader_count--;
        memmove(merge->entries, merge->entries + 1,
                merge->reader_count * sizeof(merge->entries[0]));
    }
    /* A lone reader's frame stays at its address. */
    if (has_ended || merge->reader_count > 1)
        sort_first_entry(merge);
    merge->position++;
    if (merge->frame && merge->frame->time_ns > merge->time_ns)
        merge->time_ns = merge->frame->time_ns;
    return true;
}

uint64_t capture_merge_read_bytes(const struct capture_merge *merge)
{
    uint64_t bytes = merge->ended_bytes;

    for (size_t at = 0; at < merge->reader_count; at++)
        bytes += track_reader_bytes(merge->entries[at].reader);
    return bytes;
}
