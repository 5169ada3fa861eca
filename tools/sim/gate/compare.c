#include "tools/sim/gate/compare.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/sim/capture/reader.h"

/* How far a packet is looked for, to tell one that is missing or extra from one that changed. */
#define LOOK_AHEAD_PACKETS 4096

struct side {
    struct source *source;
    struct capture_reader *reader;
    const struct capture_frame *frame; /* NULL after the last */
    uint64_t number;                   /* of the frame, as Wireshark has it */
    uint64_t count;                    /* of those that were not skipped, with this one */
    uint64_t origin_ns;

    /* From the first difference on. */
    struct capture_frame kept;
    uint64_t kept_number;    /* 0 if this side had ended */
    uint64_t other_found_at; /* the number of the packet that is like the other side's kept one */
    uint64_t passed;         /* the packets before that one */
};

struct comparison {
    enum capture_kind kind;
    const struct leniency *leniency;
    struct side actual;
    struct side golden;
    struct error *error;
};

static bool settle(const struct comparison *comparison, struct side *side)
{
    struct capture_reader *reader = side->reader;

    for (side->number++; !reader->ended && comparison->leniency->skips_flow_control &&
                         frame_is_flow_control(&reader->frame, comparison->kind);
         side->number++)
        if (!capture_reader_advance(reader, comparison->error))
            return false;
    side->frame = reader->ended ? NULL : &reader->frame;
    side->count += !reader->ended;
    return true;
}

static bool advance(const struct comparison *comparison, struct side *side)
{
    return capture_reader_advance(side->reader, comparison->error) && settle(comparison, side);
}

static bool open_side(const struct comparison *comparison, struct side *side, const char *path)
{
    if (!path)
        return true;
    side->source = source_open(path, comparison->error);
    if (side->source)
        side->reader = capture_reader_open(side->source, comparison->kind, comparison->error);
    if (!side->reader || !settle(comparison, side))
        return false;
    if (side->frame && comparison->leniency->tolerances[FIELD_START])
        side->origin_ns = side->frame->time_ns;
    return true;
}

static void close_side(struct side *side)
{
    free((void *)side->kept.data);
    capture_reader_close(side->reader);
    source_close(side->source);
}

static bool times_differ(const struct comparison *comparison, const struct capture_frame *actual,
                         const struct capture_frame *golden, FILE *out)
{
    int64_t late_ns = (int64_t)(actual->time_ns - comparison->actual.origin_ns -
                                (golden->time_ns - comparison->golden.origin_ns));
    uint64_t apart_ns = (uint64_t)llabs(late_ns);

    if (apart_ns <= comparison->leniency->tolerances[FIELD_TIME])
        return false;
    if (out)
        fprintf(out,
                "time is %" PRIu64 " ns %s: %" PRIu64 ".%09" PRIu64 "; the golden has %" PRIu64
                ".%09" PRIu64 "\n",
                apart_ns, late_ns < 0 ? "early" : "late", actual->time_ns / NS_PER_S,
                actual->time_ns % NS_PER_S, golden->time_ns / NS_PER_S, golden->time_ns % NS_PER_S);
    return true;
}

static bool contents_differ(const struct comparison *comparison, const struct capture_frame *actual,
                            const struct capture_frame *golden, FILE *out)
{
    return frames_differ(actual, golden, comparison->kind, comparison->leniency, out);
}

static bool keep(const struct comparison *comparison, struct side *side)
{
    if (!side->frame)
        return true;

    uint8_t *copy = malloc(side->frame->stored_bytes + 1);

    if (!copy)
        return FAIL_NO_MEMORY(comparison->error);
    side->kept = *side->frame;
    side->kept.data = memcpy(copy, side->frame->data, side->frame->stored_bytes);
    side->kept_number = side->number;
    return true;
}

/* Counts the rest, and looks among the next for the packet at which the other side stopped. */
static bool read_rest(const struct comparison *comparison, struct side *side,
                      const struct side *other)
{
    bool is_actual = side == &comparison->actual;

    for (uint64_t passed = 0; side->frame; passed++) {
        if (other->kept_number && !side->other_found_at && passed <= LOOK_AHEAD_PACKETS &&
            !contents_differ(comparison, is_actual ? side->frame : &other->kept,
                             is_actual ? &other->kept : side->frame, NULL)) {
            side->other_found_at = side->number;
            side->passed = passed;
        }
        if (!advance(comparison, side))
            return false;
    }
    return true;
}

static void print_packet(const struct comparison *comparison, const char *before,
                         const struct side *side, const char *after, FILE *out)
{
    fprintf(out, "%s %" PRIu64 " %s (", before, side->kept_number, after);
    frame_describe(&side->kept, comparison->kind, out);
    fputc(')', out);
}

static void print_change(const struct comparison *comparison, FILE *out)
{
    const struct side *actual = &comparison->actual;
    const struct side *golden = &comparison->golden;

    fprintf(out, "packet %" PRIu64, actual->kept_number);
    if (golden->kept_number != actual->kept_number)
        fprintf(out, " (%" PRIu64 " of the golden)", golden->kept_number);
    fputs(": ", out);
    contents_differ(comparison, &actual->kept, &golden->kept, out);
    times_differ(comparison, &actual->kept, &golden->kept, out);
    if (actual->passed && golden->passed && actual->count == golden->count)
        fprintf(out,
                "the order may have changed: it is like packet %" PRIu64 " of the golden, whose "
                "packet %" PRIu64 " is like packet %" PRIu64 "\n",
                golden->other_found_at, golden->kept_number, actual->other_found_at);
    fputs("the packet has ", out);
    frame_describe(&actual->kept, comparison->kind, out);
}

static void print_difference(const struct comparison *comparison, FILE *out)
{
    const struct side *actual = &comparison->actual;
    const struct side *golden = &comparison->golden;

    if (!actual->kept_number ||
        (golden->passed && !actual->passed && golden->count > actual->count))
        print_packet(comparison, "packet", golden, "of the golden is missing", out);
    else if (!golden->kept_number ||
             (actual->passed && !golden->passed && actual->count > golden->count))
        print_packet(comparison, "packet", actual, "is extra", out);
    else
        print_change(comparison, out);
    fputc('\n', out);
    if (actual->count != golden->count)
        fprintf(out, "the run has %" PRIu64 " packet%s, and the golden %" PRIu64 "\n",
                actual->count, actual->count == 1 ? "" : "s", golden->count);
}

static bool compare(struct comparison *comparison, bool *differ, FILE *out)
{
    struct side *actual = &comparison->actual;
    struct side *golden = &comparison->golden;

    while (actual->frame && golden->frame &&
           !times_differ(comparison, actual->frame, golden->frame, NULL) &&
           !contents_differ(comparison, actual->frame, golden->frame, NULL))
        if (!advance(comparison, actual) || !advance(comparison, golden))
            return false;
    *differ = actual->frame || golden->frame;
    if (!*differ)
        return true;
    if (!keep(comparison, actual) || !keep(comparison, golden) ||
        !read_rest(comparison, actual, golden) || !read_rest(comparison, golden, actual))
        return false;
    print_difference(comparison, out);
    return true;
}

bool captures_compare(const char *actual_path, const char *golden_path, enum capture_kind kind,
                      const struct leniency *leniency, bool *differ, FILE *out, struct error *error)
{
    struct comparison comparison = {.kind = kind, .leniency = leniency, .error = error};
    bool compared = open_side(&comparison, &comparison.actual, actual_path) &&
                    open_side(&comparison, &comparison.golden, golden_path) &&
                    compare(&comparison, differ, out);

    close_side(&comparison.actual);
    close_side(&comparison.golden);
    return compared;
}

bool capture_check(const char *path, enum capture_kind kind, struct error *error)
{
    struct comparison comparison = {
        .kind = kind, .leniency = &(struct leniency){.skips_flow_control = false}, .error = error};
    bool is_capture = open_side(&comparison, &comparison.golden, path);

    close_side(&comparison.golden);
    return is_capture;
}
