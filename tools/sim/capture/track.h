/* A capture as it is to be sent: some of its frames, at other times, and perhaps many times over.
 */
#pragma once

#include "pipeline/base/address.h"
#include "tools/sim/capture/reader.h"

/* Each time is worked out from the frame's own, never from the last, so that nothing drifts. */
struct retiming {
    uint64_t first_ns; /* of the capture's first frame, */
    uint64_t start_ns; /* which goes at this time */
    uint64_t loops;
    /* From one loop's start to the next: period_ns and spare_ns / spare_divisor. */
    uint64_t period_ns;
    uint64_t spare_ns;
    uint64_t spare_divisor;
    /* The speed is their ratio. Each is at most 2^40. */
    uint64_t speed_numerator;
    uint64_t speed_denominator;
};

/* Read only, once it is made. */
struct treatment {
    bool (*takes)(const void *context, const struct capture_frame *frame); /* NULL for all */
    const void *context;
    struct retiming timing; /* unless `loops` is 0 */

    /* Unicast frames then go to `router`, and from `host` if their source would be refused. */
    bool readdresses;
    struct mac router;
    struct mac host;
};

struct track {
    struct source *source;             /* kept, if it is a stream that is looped */
    const struct treatment *treatment; /* NULL to leave it as it is */
    struct cleanup *cleanup;           /* or NULL */
};

/* Of the frame that is so long after the first. False if it is past what pcap can hold. */
bool retiming_time(const struct retiming *timing, uint64_t loop, uint64_t elapsed_ns,
                   uint64_t *time_ns);

/* One thread owns it. Others than track.c only read `frame`. */
struct track_reader {
    const struct capture_frame *frame; /* NULL after the last */
    struct track track;
    enum capture_kind kind;
    struct capture_reader *reader;
    uint64_t earlier_bytes; /* read in earlier loops */

    struct capture_frame treated;
    struct frame_room copy;
    uint64_t loop;
    uint64_t latest_ns; /* in the capture, in this loop */
    bool has_given;
};

/* Stands on the first frame, if there is one. */
struct track_reader *track_reader_open(const struct track *track, enum capture_kind kind,
                                       struct error *error);
void track_reader_close(struct track_reader *reader);

/* Moves on, if need be, to a frame that is to be sent. */
bool track_reader_settle(struct track_reader *reader, struct error *error);

static inline bool track_reader_advance(struct track_reader *reader, struct error *error)
{
    return capture_reader_advance(reader->reader, error) &&
           ((!reader->track.treatment && !reader->reader->ended) ||
            track_reader_settle(reader, error));
}

/* Of the source, shared out over the loops. */
uint64_t track_reader_bytes(const struct track_reader *reader);
