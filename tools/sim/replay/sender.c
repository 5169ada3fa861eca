#include "tools/sim/replay/sender.h"

#include <stdlib.h>
#include <string.h>

#include "pipeline/base/random.h"
#include "pipeline/base/wire.h"
#include "tools/sim/replay/pause_timer.h"

/* A lane is what one pause timer holds: a priority, or the whole link as lane 0. */
#define LANE_NEVER_HELD PRIORITY_COUNT

struct sender {
    struct offer offer;
    struct cursor *chosen; /* whose frame is on offer */
    struct feed feed;
    struct random random;
    struct playlist playlist;

    struct wire wire;
    uint64_t cable_ps;
    uint64_t pause_delay_ps; /* from its first bit leaving to its last bit being here */
    moment_t wire_free;

    bool can_be_paused;
    uint8_t lane_of_priority[PRIORITY_MAC_CONTROL + 1];
    struct pause_timer timers[PRIORITY_COUNT];
};

static bool is_pausable(const struct sender *sender, const struct cursor *cursor)
{
    return sender->can_be_paused && cursor->lane != LANE_NEVER_HELD;
}

/* Of the frames that can start soonest, offers the one that comes first in the captures. */
static bool make_offer(struct sender *sender, struct error *error)
{
    struct cursor *chosen = NULL;
    moment_t soonest = 0;

    sender->offer.holding = false;
    for (unsigned index = 0; index < sender->playlist.cursor_count; index++) {
        struct cursor *cursor = &sender->playlist.cursors[index];

        if (!cursor->merge->frame)
            continue;

        moment_t ready = moment_later(sender->wire_free, moment_of_ns(cursor->merge->time_ns));
        moment_t start = ready;

        if (is_pausable(sender, cursor)) {
            pause_timer_settle(&sender->timers[cursor->lane], ready);
            start = pause_timer_release(&sender->timers[cursor->lane], ready);
        }
        if (start != ready) {
            sender->offer.holding = true;
            if (!playlist_let_others_pass(&sender->playlist, cursor, error))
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
    sender->offer.pausable = chosen && is_pausable(sender, chosen);
    return true;
}

struct packet *sender_take(struct sender *sender, struct arena *arena, struct error *error)
{
    struct cursor *cursor = sender->chosen;
    const struct capture_frame *frame = cursor->merge->frame;
    struct packet *packet = packet_of_frame(frame, sender->feed.port, arena, error);

    if (!packet)
        return NULL;
    sender->wire_free = sender->offer.arrival - sender->cable_ps +
                        wire_send_ps(&sender->wire, ethernet_wire_bytes(frame->frame_bytes));
    sender->offer.lot = random_next(&sender->random);
    if (playlist_advance(&sender->playlist, cursor, error) && make_offer(sender, error))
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

bool sender_forget_pauses(struct sender *sender, moment_t now, struct error *error)
{
    for (unsigned lane = 0; lane < PRIORITY_COUNT; lane++)
        pause_timer_cancel(&sender->timers[lane], now - moment_earlier(now, sender->cable_ps));
    return make_offer(sender, error);
}

static unsigned lane_of(const void *context, const struct capture_frame *frame)
{
    const struct sender *sender = context;

    return sender
        ->lane_of_priority[plan_frame_priority(sender->feed.plan, sender->feed.port, frame->data,
                                               frame->stored_bytes, frame->frame_bytes)];
}

static bool open_captures(struct sender *sender, struct error *error)
{
    const struct playlist_params params = {
        .kind = CAPTURE_ETHERNET,
        .tracks = sender->feed.tracks,
        .track_count = sender->feed.track_count,
        .scratch_folder = sender->feed.scratch_folder,
        .lane_of = sender->can_be_paused ? lane_of : NULL,
        .context = sender,
    };

    return playlist_open(&sender->playlist, &params, error);
}

static void assign_lanes(struct sender *sender, const struct global_params *global,
                         const struct port_params *port)
{
    uint8_t lossless = sender->feed.obeys_flow_control ? port_lossless_priorities(global, port) : 0;

    sender->can_be_paused = lossless != 0;
    memset(sender->lane_of_priority, LANE_NEVER_HELD, sizeof(sender->lane_of_priority));
    for (unsigned priority = 0; priority < PRIORITY_COUNT; priority++)
        if (lossless >> priority & 1)
            sender->lane_of_priority[priority] =
                port->flow_control == FLOW_CONTROL_PAUSE ? 0 : priority;
}

struct sender *sender_create(const struct feed *feed, struct error *error)
{
    const struct switch_params *switch_params = plan_params(feed->plan);
    const struct port_params *port = &switch_params->ports[feed->port];
    struct sender *sender = calloc(1, sizeof(*sender));

    if (!sender) {
        FAIL_NO_MEMORY(error);
        return NULL;
    }
    sender->feed = *feed;
    sender->random = random_make(switch_params->global.seed, LOT_STREAM_OF_PORT_0 + feed->port);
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
    playlist_close(&sender->playlist);
    for (unsigned lane = 0; lane < PRIORITY_COUNT; lane++)
        pause_timer_free(&sender->timers[lane]);
    free(sender);
}

const struct offer *sender_offer(const struct sender *sender)
{
    return &sender->offer;
}

const struct playlist *sender_playlist(const struct sender *sender)
{
    return &sender->playlist;
}
