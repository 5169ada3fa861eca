/* Turns the records of a capture, one after another, into the frames that a wire carried. */
#pragma once

#include "tools/sim/capture/cooked.h"
#include "tools/sim/capture/offloaded.h"
#include "tools/sim/capture/record.h"

/* One thread owns it. */
struct cleaner {
    const struct cleanup_rules *rules;
    enum capture_kind kind;
    struct capture_changes changes;
    uint64_t latest_ns;
    bool is_cooked; /* the latest record */
    struct cooked cooked;
    struct offloaded offloaded;
};

/* `cleaner` is all zeros, which may also be freed. */
void cleaner_start(struct cleaner *cleaner, enum capture_kind kind,
                   const struct cleanup_rules *rules);
void cleaner_free(struct cleaner *cleaner);

bool link_type_suits(int link_type, enum capture_kind kind);
const char *link_type_name(int link_type);
/* Says why it does not suit, and returns false. */
bool link_type_refuse(int link_type, enum capture_kind kind, struct error *error);

/*
 * `frame` is the record's, and may become another, or one of 0 bytes that is left out. Segments may
 * follow it.
 */
bool cleaner_take(struct cleaner *cleaner, const struct capture_record *record,
                  struct capture_frame *frame, struct error *error);

static inline bool cleaner_has_more(const struct cleaner *cleaner)
{
    return offloaded_has_more(&cleaner->offloaded);
}

/* Replaces the frame with the next segment, which may be left out likewise. */
bool cleaner_next(struct cleaner *cleaner, struct capture_frame *frame, struct error *error);

/* At the end: refuses a capture of which every packet was left out. */
bool cleaner_finish(const struct cleaner *cleaner, struct error *error);
