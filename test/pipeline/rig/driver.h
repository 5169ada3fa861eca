/*
 * The driver that tests give a pipeline. Every segment is a malloc of its exact size, so ASan sees
 * a read past a frame, and whatever the pipeline must set itself starts as rubbish.
 */
#pragma once

#include "pipeline/pipeline.h"
#include "test/pipeline/rig/frames.h"

struct sent_frame {
    uint64_t time_ps;
    uint64_t arrival_ps;
    uint32_t serial; /* received frames count from 1; the switch's own have 0 */
    uint32_t length;
    uint32_t stored_bytes;
    uint16_t port;
    uint16_t in_port;
    uint8_t *bytes;
};

struct dropped_frame {
    struct drop_record record;
    uint32_t serial;
    bool changed; /* by a link's bit errors */
    char acl_name[ACL_NAME_BYTES];
};

struct noticed {
    struct notice notice;
    uint32_t serial; /* of its packet, or 0 */
};

/* The pipeline's callbacks write it. Tests set the first four fields and read the rest. */
struct driver {
    bool out_of_memory; /* which fails host interfaces too */
    bool full[MAX_PORTS];
    uint32_t segment_bytes; /* chains received frames, unless 0 */
    uint32_t snap_bytes;    /* stores no more of a received frame, unless 0 */

    bool infiniband;
    uint8_t rubbish;
    uint32_t last_serial;
    uint64_t live_packets;
    uint64_t transmitted; /* ever, unlike sent_count */
    uint64_t punted;
    struct sent_frame *sent;
    size_t sent_count;
    struct dropped_frame *dropped;
    size_t dropped_count;
    struct noticed *noticed;
    size_t noticed_count;
};

struct pipeline_driver driver_callbacks(struct driver *driver, bool cut_through);
struct packet *driver_make_packet(struct driver *driver, const struct frame *frame, uint16_t port,
                                  uint64_t arrival_ps);
void driver_release(void *context, struct packet *packet);

/* Not among those callbacks, unless a rig's options ask for it. */
struct packet *driver_allocate_frame(void *context, uint32_t stored_bytes, uint32_t frame_bytes);

/* Empties `sent`, `dropped` and `noticed`. */
void driver_forget(struct driver *driver);

uint64_t digest_bytes(uint64_t digest, const void *bytes, size_t count);
