/*
 * Behind every port is a host that receives, and sends if it has captures. Each runs one cable's
 * delay behind the switch, so what it sends reaches the switch at once and is never stored. It is
 * told ahead of time what the switch has sent. Hosts and switch take turns, the earliest first.
 */
#include <stdlib.h>

#include "pipeline/base/random.h"
#include "tools/sim/replay/arrivals.h"
#include "tools/sim/replay/player.h"
#include "tools/sim/replay/run.h"

struct host {
    struct adapter adapter;
    struct player player;
    uint64_t cable_ps;
    struct random random;
    struct arrival turn; /* its lot is drawn anew for each packet */
};

struct hosts {
    struct host *of_port[MAX_PORTS];
    struct arrivals turns;
};

static void book_turn(struct hosts *hosts, struct host *host)
{
    moment_t next = moment_earlier(adapter_next_event(&host->adapter), host->player.next_start);
    moment_t time = next == MOMENT_NEVER ? next : next + host->cable_ps;

    if (time == host->turn.time)
        return;
    host->turn.time = time;
    arrivals_update(&hosts->turns, &host->turn);
}

static bool add(struct run *run, const struct feed *feed)
{
    const struct switch_params *params = plan_params(feed->plan);
    const struct port_params *port = &params->ports[feed->port];
    struct hosts *hosts = run->hosts;
    struct host *host = calloc(1, sizeof(*host));

    if (!host)
        return FAIL_NO_MEMORY(run->error);
    hosts->of_port[feed->port] = host;
    host->cable_ps = port->cable_mm * CABLE_PS_PER_MM;
    host->random = random_make(params->global.seed, LOT_STREAM_OF_PORT_0 + feed->port);
    host->turn = (struct arrival){MOMENT_NEVER, random_next(&host->random), feed->port, false};
    adapter_start(&host->adapter, port, feed->obeys_flow_control);
    if (!player_open(&host->player, feed, &host->adapter, run->error))
        return false;
    if (feed->track_count)
        run->playlists[feed->port] = &host->player.playlist;
    book_turn(hosts, host);
    return true;
}

static bool hear(struct run *run, uint16_t port, const struct packet *packet)
{
    struct hosts *hosts = run->hosts;
    struct host *host = hosts->of_port[port];

    if (!adapter_expect(&host->adapter, packet_data(packet), packet->mbuf.data_len,
                        packet_length(packet),
                        run_moment_of(run, packet->departure_ps) + host->cable_ps))
        return FAIL_NO_MEMORY(run->error);
    book_turn(hosts, host);
    return true;
}

static bool pass_updates(struct run *run, struct host *host)
{
    for (struct credit_update update; adapter_take_update(&host->adapter, &update);) {
        if (!run_advance(run, run->now))
            return false;
        pipeline_hear_credit(run->pipeline, host->turn.port, &update);
    }
    return !run->failed;
}

static bool pass_packet(struct run *run, struct host *host)
{
    struct packet *packet = player_take(&host->player, run->arena, run->error);

    if (!packet)
        return false;
    packet->arrival_ps = run_pipeline_time_ps(run, run->now);
    host->turn.lot = random_next(&host->random);
    return run_receive(run, &packet, 1);
}

/* Updates go first, since they must not count a packet that the switch has yet to see. */
static bool take_turn(struct run *run, struct host *host)
{
    moment_t now = host->turn.time - host->cable_ps;

    run_set_clock(run, host->turn.time);
    if (!adapter_advance(&host->adapter, now))
        return FAIL_NO_MEMORY(run->error);
    if (!player_choose(&host->player, now, run->error) || !pass_updates(run, host) ||
        (host->player.next_start == now && !pass_packet(run, host)))
        return false;
    book_turn(run->hosts, host);
    return true;
}

static bool suffer(struct run *run, uint16_t port, bool flaps)
{
    struct hosts *hosts = run->hosts;
    struct host *host = hosts->of_port[port];
    const struct port_params *params = &plan_params(run->params->plan)->ports[port];
    const struct port_faults *faults = &run->port_faults[port];
    moment_t now = run->now - moment_earlier(run->now, host->cable_ps);

    adapter_set_noisy(&host->adapter, faults->error_rate || params->link.error_rate);
    if (flaps && params->enabled)
        adapter_set_link(&host->adapter, !faults->link_down, now);
    if (!player_choose(&host->player, now, run->error))
        return false;
    book_turn(hosts, host);
    return true;
}

static bool report_senders(struct run *run)
{
    const struct hosts *hosts = run->hosts;
    uint32_t port_count = plan_params(run->params->plan)->port_count;

    run->result.senders = calloc(port_count, sizeof(*run->result.senders));
    if (!run->result.senders)
        return FAIL_NO_MEMORY(run->error);
    for (uint32_t port = 0; port < port_count; port++) {
        struct sender_result *sender = &run->result.senders[port];
        struct player *player = &hosts->of_port[port]->player;

        sender->exists = run->playlists[port] != NULL;
        sender->credit_wait_ns = (uint64_t)(player->credit_wait_ps / PS_PER_NS);
        if (!player_count_unsent(player, &sender->unsent_packets, run->error))
            return false;
    }
    return true;
}

static bool drive(struct run *run)
{
    struct hosts *hosts = run->hosts;

    for (;;) {
        const struct arrival *first = arrivals_first(&hosts->turns);
        moment_t turn = first ? first->time : MOMENT_NEVER;
        moment_t next = moment_earlier(turn, moment_later(run_next_event(run), run->now));

        if (next == MOMENT_NEVER && run->next_fault == MOMENT_NEVER)
            return report_senders(run);
        if (run->next_fault <= next) {
            if (!run_change_faults(run) || !run_count_step(run))
                return false;
            continue;
        }

        bool is_hosts = first && turn == next && turn <= run->now + MAX_IDLE_PS;

        if (!(is_hosts ? take_turn(run, hosts->of_port[first->port]) : run_advance(run, next)) ||
            !run_count_step(run))
            return false;
    }
}

static void remove_all(struct run *run)
{
    struct hosts *hosts = run->hosts;

    for (unsigned port = 0; port < MAX_PORTS && hosts->of_port[port]; port++) {
        player_close(&hosts->of_port[port]->player);
        adapter_free(&hosts->of_port[port]->adapter);
        free(hosts->of_port[port]);
    }
}

const struct host_kind infiniband_hosts = {
    sizeof(struct hosts), add, drive, hear, suffer, remove_all};
