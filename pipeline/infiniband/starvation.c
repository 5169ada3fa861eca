#include "pipeline/infiniband/starvation.h"

static uint64_t elapsed_ps(uint64_t since_ps, uint64_t now_ps)
{
    return time_before(since_ps, now_ps) ? now_ps - since_ps : 0;
}

uint64_t starvation_unwound_wait_ps(const struct port *port, uint64_t now_ps)
{
    const struct link *link = port->link;
    uint64_t since_ps = now_ps;

    FOR_EACH_BIT (number, link->starved)
        since_ps = time_earlier(since_ps, link->lanes[number].starved_since_ps);
    return elapsed_ps(time_later(since_ps, time_later(link->wait_wound_ps, port->wire_free_ps)),
                      now_ps);
}

void starvation_wind_wait(struct port *port, uint64_t now_ps)
{
    uint64_t wait_ps = starvation_unwound_wait_ps(port, now_ps);

    port->link->wait_ps += wait_ps;
    port->link->wait_bps_ps += (total_t)wait_ps * port->wire.speed_bps;
    port->link->wait_wound_ps = now_ps;
}

uint64_t starvation_unwound_ps(const struct link *link, unsigned lane, uint64_t now_ps)
{
    return link->starved >> lane & 1 ? elapsed_ps(link->lanes[lane].starved_since_ps, now_ps) : 0;
}

void starvation_set(struct port *port, unsigned number, bool starved, uint64_t now_ps)
{
    struct link *link = port->link;
    struct lane *lane = &link->lanes[number];
    uint64_t starved_ps = starvation_unwound_ps(link, number, now_ps);

    starvation_wind_wait(port, now_ps);
    if (starved_ps) {
        lane->starved_ps += starved_ps;
        lane->starved_until_ps = now_ps;
    }
    link->starved = (uint16_t)((link->starved & ~(1U << number)) | (unsigned)starved << number);
    /* Credit that comes while the lane's own last packet is still leaving has cost nothing. */
    if (starved)
        lane->starved_since_ps =
            time_later(now_ps, time_later(lane->line.head->departure_ps, lane->head_since_ps));
    port->accounts_touched = true;
}
