#include "tools/sim/replay/talkers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pipeline/base/address.h"
#include "pipeline/base/random.h"
#include "pipeline/infiniband/format.h"

#define MAX_TALKERS 16384 /* any more are taken for strays */
#define SLOTS (2 * MAX_TALKERS)

struct talker {
    uint64_t address; /* its bytes, and then zeros */
    uint64_t frames;
    size_t rank; /* by its first frame */
};

static bool read_address(const struct capture_frame *frame, enum capture_kind kind,
                         uint64_t *address)
{
    size_t at = kind == CAPTURE_INFINIBAND ? LRH_SLID_AT : ETHERNET_SOURCE_AT;
    size_t bytes = kind == CAPTURE_INFINIBAND ? sizeof(uint16_t) : MAC_BYTES;

    *address = 0;
    return frame->stored_bytes >= at + bytes && memcpy(address, frame->data + at, bytes);
}

static bool count_frames(const struct replay_input *input, enum capture_kind kind,
                         struct talker *slots, struct error *error)
{
    struct capture_reader *reader =
        capture_reader_open_cleaned(input->source, kind, input->cleanup, error);
    bool is_read = reader != NULL;
    size_t count = 0;

    for (uint64_t address; is_read && !reader->ended;
         is_read = capture_reader_advance(reader, error)) {
        if (!read_address(&reader->frame, kind, &address))
            continue;

        size_t slot = hash_mix(address, 0) % SLOTS;

        while (slots[slot].frames && slots[slot].address != address)
            slot = (slot + 1) % SLOTS;
        if (slots[slot].frames)
            slots[slot].frames++;
        else if (count < MAX_TALKERS)
            slots[slot] = (struct talker){address, 1, count++};
    }
    capture_reader_close(reader);
    return is_read;
}

static int by_rank(const void *first, const void *second)
{
    const struct talker *a = first;
    const struct talker *b = second;

    return (a->rank > b->rank) - (a->rank < b->rank);
}

static int by_frames(const void *first, const void *second)
{
    const struct talker *a = first;
    const struct talker *b = second;

    return a->frames == b->frames ? by_rank(a, b)
                                  : (a->frames < b->frames) - (a->frames > b->frames);
}

bool talkers_find(const struct replay_input *input, enum capture_kind kind,
                  char (*filters)[TALKER_FILTER_BYTES], size_t *count, struct error *error)
{
    struct talker *slots = calloc(SLOTS, sizeof(*slots));
    char mac[MAC_TEXT_BYTES];

    if (!slots || !count_frames(input, kind, slots, error)) {
        if (!slots)
            FAIL_NO_MEMORY(error);
        free(slots);
        return false;
    }
    qsort(slots, SLOTS, sizeof(*slots), by_frames);
    while (*count && !slots[*count - 1].frames)
        --*count;
    qsort(slots, *count, sizeof(*slots), by_rank);
    for (size_t index = 0; index < *count; index++) {
        const void *address = &slots[index].address;

        if (kind == CAPTURE_INFINIBAND)
            snprintf(filters[index], TALKER_FILTER_BYTES, "slid %u", load_be16(address));
        else
            snprintf(filters[index], TALKER_FILTER_BYTES, "ether src %s", mac_format(address, mac));
    }
    free(slots);
    return true;
}
