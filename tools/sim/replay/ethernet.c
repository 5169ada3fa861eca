/*
 * Senders and switch form a closed loop, as what the switch sends changes what arrives. The loop
 * has a delay, though: a pause must cross the cable, and the frame that it would have held must
 * cross it back. So if the switch is known to be silent until some moment, every arrival before
 * that moment plus the delay is certain, and a burst may hold them all.
 */
#include "tools/sim/replay/arrivals.h"
#include "tools/sim/replay/run.h"
#include "tools/sim/replay/sender.h"

struct hosts {
    struct sender *senders[MAX_PORTS];
    struct arrivals arrivals;
    bool can_be_paused;
    uint64_t least_reaction_ps; /* of those that can */
};

static void update_arrival(struct hosts *hosts, uint16_t port, const struct offer *offer)
{
    moment_t time = offer->exists ? offer->arrival : MOMENT_NEVER;

    if (!arrivals_update_alone(&hosts->arrivals, port, time, offer->lot, offer->holding))
        arrivals_update(&hosts->arrivals,
                        &(struct arrival){time, offer->lot, port, offer->holding});
}

static bool add(struct run *run, const struct feed *feed)
{
    struct hosts *hosts = run->hosts;

    if (!feed->track_count)
        return true;

    struct sender *sender = sender_create(feed, run->error);

    if (!sender)
        return false;

    const struct offer *offer = sender_offer(sender);

    hosts->senders[feed->port] = sender;
    run->playlists[feed->port] = sender_playlist(sender);
    update_arrival(hosts, feed->port, offer);
    if (offer->exists && offer->reaction_ps != UINT64_MAX &&
        (!hosts->can_be_paused || offer->reaction_ps < hosts->least_reaction_ps)) {
        hosts->can_be_paused = true;
        hosts->least_reaction_ps = offer->reaction_ps;
    }
    return true;
}

static bool hear(struct run *run, uint16_t port, const struct packet *packet)
{
    struct hosts *hosts = run->hosts;
    struct sender *sender = hosts->senders[port];
    struct pause_request request;

    if (packet->in_port != NO_PORT || !sender ||
        !pause_decode(packet_data(packet), packet->mbuf.data_len, &request))
        return true;
    if (!sender_hear(sender, &request, run_moment_of(run, packet->departure_ps), run->now,
                     run->error))
        return false;
    update_arrival(hosts, port, sender_offer(sender));
    return true;
}

/* Whether the first arrival stays first, and at its time, whatever the switch sends later. */
static bool is_certain(const struct hosts *hosts, const struct offer *first, moment_t silence_end)
{
    if (hosts->arrivals.holding_count)
        return first->arrival < silence_end + hosts->least_reaction_ps;
    return !first->pausable || first->arrival < silence_end + first->reaction_ps;
}

/* Takes the arrivals that are certain, and moves the clock to the last of them. */
static unsigned gather(struct run *run, moment_t silence_end, struct packet **burst)
{
    struct hosts *hosts = run->hosts;
    moment_t latest = run->now + MAX_IDLE_PS;
    moment_t now = run->now;
    unsigned count = 0;

    for (const struct arrival *first;
         count < run->params->burst_packets && (first = arrivals_first(&hosts->arrivals));) {
        struct sender *sender = hosts->senders[first->port];
        const struct offer *offer = sender_offer(sender);

        if (first->time > latest || first->time >= run->next_fault ||
            !is_certain(hosts, offer, silence_end))
            break;
        burst[count] = sender_take(sender, run->arena, run->error);
        if (!burst[count]) {
            run->failed = true;
            break;
        }
        now = first->time;
        burst[count++]->arrival_ps = run_pipeline_time_ps(run, now);
        update_arrival(hosts, first->port, offer);
    }
    run_set_clock(run, now);
    return count;
}

static bool step(struct run *run, moment_t first_arrival)
{
    const struct hosts *hosts = run->hosts;
    /* The switch sends nothing before this. It is asked only if that can matter to a sender. */
    moment_t silence_end =
        hosts->can_be_paused ? moment_earlier(first_arrival, run_next_event(run)) : first_arrival;
    struct packet *burst[BURST_PACKETS];
    unsigned count = gather(run, silence_end, burst);

    if (count)
        return run_receive(run, burst, count);
    if (run->failed)
        return false;
    /* A pause only makes arrivals later, but a resume can make one earlier. */
    if (hosts->arrivals.holding_count)
        first_arrival = moment_earlier(first_arrival, silence_end + hosts->least_reaction_ps);
    return first_arrival < run->next_fault ? run_advance(run, first_arrival)
                                           : run_change_faults(run);
}

static bool drive(struct run *run)
{
    const struct hosts *hosts = run->hosts;

    for (;;) {
        const struct arrival *first = arrivals_first(&hosts->arrivals);
        moment_t next = first ? first->time : run_next_event(run);
        bool is_done;

        if (first)
            is_done = step(run, next);
        else if (next < run->next_fault)
            is_done = run_advance(run, next);
        else if (run->next_fault != MOMENT_NEVER)
            is_done = run_change_faults(run);
        else
            return true;
        if (!is_done || !run_count_step(run))
            return false;
    }
}

static bool suffer(struct run *run, uint16_t port, bool flaps)
{
    struct hosts *hosts = run->hosts;
    struct sender *sender = hosts->senders[port];

    if (!sender || !flaps)
        return true;
    if (!sender_forget_pauses(sender, run->now, run->error))
        return false;
    update_arrival(hosts, port, sender_offer(sender));
    return true;
}

static void remove_all(struct run *run)
{
    struct hosts *hosts = run->hosts;

    for (unsigned port = 0; port < MAX_PORTS; port++)
        sender_destroy(hosts->senders[port]);
}

const struct host_kind ethernet_hosts = {
    sizeof(struct hosts), add, drive, hear, suffer, remove_all};
