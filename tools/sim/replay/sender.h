/*
 * The host at the far end of an Ethernet port's cable. It puts that port's captures on a wire of
 * the port's speed, and may obey the switch's pauses. One thread owns it.
 */
#pragma once

#include "pipeline/packet/pause.h"
#include "tools/sim/replay/feed.h"

/* What a sender will do next, unless it hears of another pause or resume. */
struct offer {
    moment_t arrival; /* of the frame's first bit at the switch */
    uint64_t lot;     /* drawn for each frame, to settle ties with other senders */

    /*
     * From a pause's first bit leaving the switch to the first arrival that it can change, or
     * UINT64_MAX if none can.
     */
    uint64_t reaction_ps;

    bool exists;
    bool pausable; /* a pause could hold this frame */
    bool holding;  /* a pause is holding some frame, which a resume would let go sooner */
};

struct sender;

struct sender *sender_create(const struct feed *params, struct error *error);
void sender_destroy(struct sender *sender);

/* Stays at one address, and is changed by the calls below. */
const struct offer *sender_offer(const struct sender *sender);

/* Sends the frame on offer. The caller sets its arrival_ps. */
struct packet *sender_take(struct sender *sender, struct arena *arena, struct error *error);

/* Tells of a pause whose first bit left at `departure`, once all arrivals before `now` are taken.
 */
bool sender_hear(struct sender *sender, const struct pause_request *request, moment_t departure,
                 moment_t now, struct error *error);

/* The link has gone or returned at `now`, and all arrivals before that are taken. */
bool sender_forget_pauses(struct sender *sender, moment_t now, struct error *error);

const struct playlist *sender_playlist(const struct sender *sender);
