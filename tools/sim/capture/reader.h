/*
 * Goes through one capture from its start, checking each record. It is pcap or pcapng, or for
 * InfiniBand also a bare ERF file, and gzip may have compressed it.
 */
#pragma once

#include "tools/sim/capture/cleanup.h"
#include "tools/sim/capture/frame.h"
#include "tools/sim/capture/source.h"

/* Twice the most that Linux hands to a device for segmentation. */
#define CAPTURE_MAX_FRAME_BYTES 1048000
/* What ERF can hold, and eight times what an LRH can claim. */
#define CAPTURE_MAX_INFINIBAND_BYTES 65535

/* One thread owns a reader. Others than reader.c only read these fields. */
struct capture_reader {
    struct capture_frame frame; /* its bytes last until the next advance */
    bool ended;                 /* and so there is no frame */
};

/*
 * Stands on the first frame, or has ended if the capture is only a file header. It gives the frames
 * that a wire carried, and at the end tells `cleanup` what that took.
 */
struct capture_reader *capture_reader_open_cleaned(struct source *source, enum capture_kind kind,
                                                   struct cleanup *cleanup, struct error *error);

/* With no `cleanup` to tell, it finishes no offloads, and refuses a packet that it would leave out.
 */
static inline struct capture_reader *
capture_reader_open(struct source *source, enum capture_kind kind, struct error *error)
{
    return capture_reader_open_cleaned(source, kind, NULL, error);
}

void capture_reader_close(struct capture_reader *reader);

bool capture_reader_advance(struct capture_reader *reader, struct error *error);

/* Of the packet that the frame came from, counting from 1 as Wireshark does. */
uint64_t capture_reader_number(const struct capture_reader *reader);

/* How much of the source it has read. */
uint64_t capture_reader_bytes(const struct capture_reader *reader);
