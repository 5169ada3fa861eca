#include "tools/send/script.h"

#include <inttypes.h>
#include <stdlib.h>

#include "dataplane/host.h"
#include "pipeline/infiniband/crc.h"
#include "tools/sim/capture/reader.h"

/* What an LRH can claim. */
#define LONGEST_PACKET_BYTES (LRH_WORDS_MASK * 4 + VCRC_BYTES)
#define SHORTEST_SEALED_BYTES (LRH_BYTES + ICRC_BYTES + VCRC_BYTES)

/* A packet with a later time is sent then, as moments much further apart cannot be compared. */
#define LATEST_NS (30 * PS_PER_DAY / PS_PER_NS)

#define FIRST_ROOM 4096
#define UNASKED_BYTES (64 * MIB)

/* Returns the array, with room for `count` items; or NULL, and leaves it as it was. */
static void *make_room(void *items, size_t *room, size_t count, size_t item_bytes,
                       struct error *error)
{
    if (count <= *room)
        return items;

    size_t more = count / 4 + FIRST_ROOM;

    if (more * item_bytes > UNASKED_BYTES && !host_has_memory(more * item_bytes, error))
        return NULL;
    items = reallocarray(items, count + more, item_bytes);
    if (items)
        *room = count + more;
    else
        FAIL_NO_MEMORY(error);
    return items;
}

/* Bytes that were not captured are zeros, under CRCs that suit them. */
static void make_whole(uint8_t *packet, const struct capture_frame *frame)
{
    uint32_t bytes = frame->frame_bytes;

    memcpy(packet, frame->data, frame->stored_bytes);
    if (frame->stored_bytes == bytes)
        return;
    memset(packet + frame->stored_bytes, 0, bytes - frame->stored_bytes);
    if (bytes >= SHORTEST_SEALED_BYTES &&
        bytes >= lrh_bth_offset(packet) + BTH_BYTES + ICRC_BYTES + VCRC_BYTES)
        infiniband_seal(packet, bytes);
}

static uint64_t time_of(struct script *script, const struct capture_frame *frame)
{
    if (script->packet_count == 0)
        script->first_ns = frame->time_ns;
    if (frame->time_ns > script->first_ns) {
        uint64_t time_ps = RTE_MIN(frame->time_ns - script->first_ns, LATEST_NS) * PS_PER_NS;

        script->last_ps = RTE_MAX(script->last_ps, time_ps);
    }
    return script->last_ps;
}

bool script_add(struct script *script, const struct capture_frame *frame, struct error *error)
{
    uint32_t length = frame->frame_bytes;

    script->record_count++;
    if (length == CREDIT_PACKET_BYTES)
        return true;
    if (frame->stored_bytes == 0)
        return FAIL(error, STATUS_BAD_INPUT, "none of its bytes were captured");
    if (length > LONGEST_PACKET_BYTES)
        return FAIL(error, STATUS_BAD_INPUT, "it has %u bytes, and an LRH can count at most %d",
                    length, LONGEST_PACKET_BYTES);

    struct script_lane *lane = &script->lanes[lrh_lane(frame->data)];
    void *grown =
        make_room(script->bytes, &script->room_bytes, script->used_bytes + length, 1, error);

    if (!grown)
        return false;
    script->bytes = grown;
    grown = make_room(lane->packets, &lane->room, lane->count + 1, sizeof(*lane->packets), error);
    if (!grown)
        return false;
    lane->packets = grown;

    struct script_packet packet = {script->record_count, time_of(script, frame), script->used_bytes,
                                   length};

    make_whole(script->bytes + packet.offset, frame);
    lane->packets[lane->count++] = packet;
    script->used_bytes += length;
    script->packet_count++;
    if (length > script->longest.length)
        script->longest = packet;
    return true;
}

bool script_load(struct script *script, struct source *source, struct error *error)
{
    struct capture_reader *reader = capture_reader_open(source, CAPTURE_INFINIBAND, error);
    bool is_sound = reader != NULL;

    while (is_sound && !reader->ended) {
        is_sound = script_add(script, &reader->frame, error);
        if (!is_sound)
            error_prepend(error, "%s: packet %" PRIu64 ": ", source_name(source),
                          script->record_count);
        is_sound = is_sound && capture_reader_advance(reader, error);
    }
    if (reader)
        capture_reader_close(reader);
    return is_sound && (script->packet_count > 0 ||
                        FAIL(error, STATUS_BAD_INPUT, "%s has no packets but flow control, if any",
                             source_name(source)));
}

void script_free(struct script *script)
{
    for (unsigned lane = 0; lane < LANE_COUNT; lane++)
        free(script->lanes[lane].packets);
    free(script->bytes);
}
