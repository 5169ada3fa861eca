/*
 * Frames that a pause holds are never stored: they stay in the file. A sender starts with one
 * cursor for all priorities. When the frame under a cursor is held, that cursor stays with the
 * frame's priority, and a new one goes on with the others. So a capture is read once if nothing is
 * paused, and once more for each priority that ever is.
 */
#include "tools/sim/replay/sender.h"

#include <stdlib.h>
#include <string.h>

#include "pipeline/base/random.h"
#include "pipeline/base/wire.h"
#include "tools/sim/capture/merge.h"
#include "tools/sim/replay/pause_timer.h"

/* A lane is what one pause timer holds: a priority, or the whole link as lane 0. */
#define LANE_NEVER_HELD PRIORITY_COUNT
#define PAUSE_LANE_COUNT (LANE_NEVER_HELD + 1)
#define ALL_LANES ((1U << PAUSE_LANE_COUNT) - 1)

#define RANDOM_STREAM_OF_PORT_0 UINT64_C(0x73656e6465720000) /* apart from the switch's own */

struct cursor {
    struct capture_merge *merge;
    unsigned lanes; /* a bit for each lane whose frames it sends */
    unsigned lane;  /* of the frame under it */
};

struct sender {
    struct offer offer;
    struct cursor *chosen; /* whose frame is on offer */
    struct sender_params params;
    struct random random;
    uint64_t start_ns;

    struct wire wire;
    uint64_t cable_ps;
    uint64_t pause_delay_ps; /* from its first bit leaving to its last bit being here */
    moment_t wire_free;

    bool can_be_paused;
    uint8_t lane_of_priority[PRIORITY_MAC_CONTROL + 1];
    unsigned cursor_count;
    struct cursor cursors[PAUSE_LANE_COUNT];
    struct pause_timer timers[PAUSE_LANE_COUNT];
};

/* Moves on, if need be, to a frame of one of the cursor's lanes. */
static bool find_own_frame(const struct sender *sender, struct cursor *cursor, struct error *error)
{
    while (sender->can_be_paused && cursor->merge->frame) {
        const struct capture_frame *frame = cursor->merge->frame;

        cursor->lane = sender->lane_of_priority[plan_frame_priority(
            sender->params.plan, sender->params.port, frame->data, frame->stored_bytes,
            frame->frame_bytes)];
        if (cursor->lanes >> cursor->lane & 1)
            break;
        if (!capture_merge_advance(cursor->merge, error))
            return false;
    }
    return true;
}

/* libpcap cannot seek, so a cursor gets to `position` by reading. */
static bool add_cursor(struct sender *sender, unsigned lanes, uint64_t position,
                       struct error *error)
{
    struct capture_merge *merge = capture_merge_open(
        sender->params.sources, sender->params.source_count, CAPTURE_ETHERNET, error);

    if (!merge)
        return false;

    struct cursor *cursor = &sender->cursors[sender->cursor_count++];

    *cursor = (struct cursor){.merge = merge, .lanes = lanes, .lane = LANE_NEVER_HELD};
    while (merge->frame && merge->position < position)
        if (!capture_merge_advance(merge, error))
            return false;
    return find_own_frame(sender, cursor, error);
}

static bool let_others_pass(struct sender *sender, struct cursor *held, struct error *error)
{
    unsigned others = held->lanes & ~(1U << held->lane);

    held->lanes = 1U << held->lane;
    return !others || add_cursor(sender, others, held->merge->position, error);
}

/* Of the frames that can start soonest, offers the one that comes first in the captures. */
static bool make_offer(struct sender *sender, struct error *error)
{
    struct cursor *chosen = NULL;
    moment_t soonest = 0;

    sender->offer.holding = false;
    for (unsigned index = 0; index < sender->cursor_count; index++) {
        struct cursor *cursor = &sender->cursors[index];

        if (!cursor->merge->frame)
            continue;

        moment_t ready = moment_later(sender->wire_free, moment_of_ns(cursor->merge->time_ns));
        moment_t start = ready;

        if (cursor->lane != LANE_NEVER_HELD) {
            pause_timer_settle(&sender->timers[cursor->lane], ready);
            start = pause_timer_release(&sender->timers[cursor->lane], ready);
        }
        if (start != ready) {
            sender->offer.holding = true;
            if (!let_others_pass(sender, cursor, error))
                return false;
        }
        if (!chosen || start < soonest ||
            (start == soonest && cursor->merge->position < chosen->merge->position)) {
            chosen = cursor;
            soonest = start;
        }
    }
    sender->chosen = chosen;
    sender->offer.exists = chosen != NULL;
    sender->offer.arrival = soonest + sender->cable_ps;
    sender->offer.pausable = chosen && chosen->lane != LANE_NEVER_HELD;
    return true;
}

struct packet *sender_take(struct sender *sender, struct arena *arena, struct error *error)
{
    struct cursor *cursor = sender->chosen;
    const struct capture_frame *frame = cursor->merge->frame;
    /* Only a frame that is larger than any MTU, and so is dropped, can lose bytes here. */
    uint16_t stored_bytes = frame->stored_bytes < UINT16_MAX ? frame->stored_bytes : UINT16_MAX;
    struct packet *packet = arena_allocate(arena, stored_bytes, frame->frame_bytes);

    if (!packet) {
        FAIL_NO_MEMORY(error);
        return NULL;
    }
    memcpy(packet_data(packet), frame->data, stored_bytes);
    packet->in_port = sender->params.port;
    sender->wire_free = sender->offer.arrival - sender->cable_ps +
                        wire_send_ps(&sender->wire, ethernet_wire_bytes(frame->frame_bytes));
    sender->offer.lot = random_next(&sender->random);
    if (capture_merge_advance(cursor->merge, error) && find_own_frame(sender, cursor, error) &&
        make_offer(sender, error))
        return packet;
    arena_release(arena, packet);
    return NULL;
}

bool sender_hear(struct sender *sender, const struct pause_request *request, moment_t departure,
                 moment_t now, struct error *error)
{
    moment_t heard = departure + sender->pause_delay_ps;

    if (!sender->can_be_paused || !sender->offer.exists)
        return true;
    for (unsigned priority = 0; priority < PRIORITY_COUNT; priority++) {
        if (!(request->priorities >> priority & 1) ||
            sender->lane_of_priority[priority] != priority)
            continue;

        struct pause_timer *timer = &sender->timers[priority];
        uint64_t pause_ps =
            wire_time_ps(&sender->wire, request->quanta[priority] * PAUSE_QUANTUM_BYTES);

        pause_timer_settle(timer, now - moment_earlier(now, sender->cable_ps));
        if (!pause_timer_add(timer, (struct pause_span){heard, heard + pause_ps}))
            return FAIL_NO_MEMORY(error);
    }
    return make_offer(sender, error);
}

/* By content, so that frames of equal time go in an order that no flag or file name changes. */
static bool sort_sources(struct source **sources, size_t count, struct error *error)
{
    for (size_t sorted = 1; sorted < count; sorted++) {
        struct source *source = sources[sorted];
        size_t low = 0;

        for (size_t high = sorted; low < high;) {
            size_t middle = (low + high) / 2;
            int order;

            if (!source_compare(source, sources[middle], &order, error))
                return false;
            if (order < 0)
                high = middle;
            else
                low = middle + 1;
        }
        memmove(sources + low + 1, sources + low, (sorted - low) * sizeof(struct source *));
        sources[low] = source;
    }
    return true;
}

static bool open_captures(struct sender *sender, struct error *error)
{
    const struct sender_params *params = &sender->params;

    if (sender->can_be_paused || params->source_count > 1)
        for (size_t index = 0; index < params->source_count; index++)
            if (!source_keep(params->sources[index], params->scratch_folder, error))
                return false;
    if (!sort_sources(params->sources, params->source_count, error) ||
        !add_cursor(sender, ALL_LANES, 0, error))
        return false;
    sender->start_ns = sender->cursors[0].merge->time_ns;
    return true;
}

static void assign_lanes(struct sender *sender, const struct global_params *global,
                         const struct port_params *port)
{
    uint8_t lossless = sender->params.obeys_pauses ? port_lossless_priorities(global, port) : 0;

    sender->can_be_paused = lossless != 0;
    memset(sender->lane_of_priority, LANE_NEVER_HELD, sizeof(sender->lane_of_priority));
    for (unsigned priority = 0; priority < PRIORITY_COUNT; priority++)
        if (lossless >> priority & 1)
            sender->lane_of_priority[priority] =
                port->flow_control == FLOW_CONTROL_PAUSE ? 0 : priority;
}

struct sender *sender_create(const struct sender_params *params, struct error *error)
{
    const struct switch_params *switch_params = plan_params(params->plan);
    const struct port_params *port = &switch_params->ports[params->port];
    struct sender *sender = calloc(1, sizeof(*sender));

    if (!sender) {
        FAIL_NO_MEMORY(error);
        return NULL;
    }
    sender->params = *params;
    sender->random =
        random_make(switch_params->global.seed, RANDOM_STREAM_OF_PORT_0 + params->port);
    sender->wire = wire_make(port->speed_bps);
    sender->cable_ps = port->cable_mm * CABLE_PS_PER_MM;
    sender->pause_delay_ps =
        wire_time_ps(&sender->wire, ethernet_wire_bytes(PAUSE_FRAME_BYTES)) + sender->cable_ps;
    assign_lanes(sender, &switch_params->global, port);
    sender->offer.reaction_ps =
        sender->can_be_paused ? sender->pause_delay_ps + sender->cable_ps : UINT64_MAX;
    sender->offer.lot = random_next(&sender->random);
    if (open_captures(sender, error) && make_offer(sender, error))
        return sender;
    sender_destroy(sender);
    return NULL;
}

void sender_destroy(struct sender *sender)
{
    if (!sender)
        return;
    for (unsigned index = 0; index < sender->cursor_count; index++)
        capture_merge_close(sender->cursors[index].merge);
    for (unsigned lane = 0; lane < PAUSE_LANE_COUNT; lane++)
        pause_timer_free(&sender->timers[lane]);
    free(sender);
}

const struct offer *sender_offer(const struct sender *sender)
{
    return &sender->offer;
}

uint64_t sender_start_ns(const struct sender *sender)
{
    return sender->start_ns;
}

uint64_t sender_read_bytes(const struct sender *sender)
{
    uint64_t least_bytes = UINT64_MAX;

    for (unsigned index = 0; index < sender->cursor_count; index++) {
        uint64_t bytes = capture_merge_read_bytes(sender->cursors[index].merge);

        least_bytes = bytes < least_bytes ? bytes : least_bytes;
    }
    return least_bytes;
}
