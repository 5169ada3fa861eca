#include "tools/sim/capture/track.h"

#include <stdlib.h>
#include <string.h>

#include "pipeline/packet/formats.h"

#define LAST_NS ((CAPTURE_MAX_SECONDS + UINT64_C(1)) * NS_PER_S - 1)

typedef unsigned __int128 wide_t;

bool retiming_time(const struct retiming *timing, uint64_t loop, uint64_t elapsed_ns,
                   uint64_t *time_ns)
{
    wide_t since_ns = (wide_t)loop * timing->period_ns + elapsed_ns;
    wide_t scaled;

    if (__builtin_mul_overflow(since_ns, (wide_t)timing->speed_denominator, &scaled) ||
        scaled >> 126)
        return false;
    if (loop && timing->spare_ns) {
        wide_t spare_ns = (wide_t)loop * timing->spare_ns;

        scaled +=
            spare_ns / timing->spare_divisor * timing->speed_denominator +
            spare_ns % timing->spare_divisor * timing->speed_denominator / timing->spare_divisor;
    }
    scaled = timing->start_ns + scaled / timing->speed_numerator;
    *time_ns = (uint64_t)scaled;
    return scaled <= LAST_NS;
}

static bool readdress(struct track_reader *reader, struct error *error)
{
    static const struct mac no_mac;
    const struct treatment *treatment = reader->track.treatment;
    struct capture_frame *frame = &reader->treated;

    if (frame->stored_bytes < ETHERNET_HEADER_BYTES)
        return true;
    if (!frame_room_reserve(&reader->copy, frame->stored_bytes, error))
        return false;
    frame->data = memcpy(reader->copy.bytes, frame->data, frame->stored_bytes);

    struct mac *destination = (struct mac *)(reader->copy.bytes + ETHERNET_DESTINATION_AT);
    struct mac *source = (struct mac *)(reader->copy.bytes + ETHERNET_SOURCE_AT);

    if (!(destination->bytes[0] & 1))
        *destination = treatment->router;
    if (mac_equal(source, &treatment->router) || mac_equal(source, &no_mac))
        *source = treatment->host;
    return true;
}

static bool treat(struct track_reader *reader, struct error *error)
{
    const struct treatment *treatment = reader->track.treatment;
    const struct retiming *timing = &treatment->timing;

    reader->treated = reader->reader->frame;
    reader->treated.time_ns = reader->latest_ns;
    reader->frame = &reader->treated;
    reader->has_given = true;
    if (timing->loops && !retiming_time(timing, reader->loop, reader->latest_ns - timing->first_ns,
                                        &reader->treated.time_ns))
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: it would be sent after February 2106, and pcap can hold no later time",
                    source_name(reader->track.source));
    return !treatment->readdresses || readdress(reader, error);
}

static bool start_loop(struct track_reader *reader, struct error *error)
{
    const struct treatment *treatment = reader->track.treatment;

    reader->earlier_bytes += reader->reader ? capture_reader_bytes(reader->reader) : 0;
    capture_reader_close(reader->reader);
    reader->reader = capture_reader_open_cleaned(reader->track.source, reader->kind,
                                                 reader->track.cleanup, error);
    reader->latest_ns = treatment ? treatment->timing.first_ns : 0;
    return reader->reader != NULL;
}

bool track_reader_settle(struct track_reader *reader, struct error *error)
{
    const struct treatment *treatment = reader->track.treatment;

    reader->frame = reader->reader->ended ? NULL : &reader->reader->frame;
    while (treatment) {
        const struct capture_frame *frame = &reader->reader->frame;

        if (reader->reader->ended) {
            reader->frame = NULL;
            if (!reader->has_given || ++reader->loop >= treatment->timing.loops)
                break;
            if (!start_loop(reader, error))
                return false;
            continue;
        }
        if (frame->time_ns > reader->latest_ns)
            reader->latest_ns = frame->time_ns;
        if (!treatment->takes || treatment->takes(treatment->context, frame))
            return treat(reader, error);
        if (!capture_reader_advance(reader->reader, error))
            return false;
    }
    return true;
}

struct track_reader *track_reader_open(const struct track *track, enum capture_kind kind,
                                       struct error *error)
{
    struct track_reader *reader = malloc(sizeof(*reader));

    if (!reader) {
        FAIL_NO_MEMORY(error);
        return NULL;
    }
    *reader = (struct track_reader){.track = *track, .kind = kind};
    if (start_loop(reader, error) && track_reader_settle(reader, error))
        return reader;
    track_reader_close(reader);
    return NULL;
}

void track_reader_close(struct track_reader *reader)
{
    capture_reader_close(reader->reader);
    free(reader->copy.bytes);
    free(reader);
}

uint64_t track_reader_bytes(const struct track_reader *reader)
{
    const struct treatment *treatment = reader->track.treatment;

    return (reader->earlier_bytes + capture_reader_bytes(reader->reader)) /
           (treatment && treatment->timing.loops ? treatment->timing.loops : 1);
}
