/* Which lanes lack the credit for their first packet, and the time that this has cost. */
#pragma once

#include "pipeline/infiniband/link.h"

/* For how long the wire has stood idle, with a starved packet ready, since it was last wound. */
uint64_t starvation_unwound_wait_ps(const struct port *port, uint64_t now_ps);

/* Adds that to PortXmitWait. Needed before the wire is taken, while any lane is starved. */
void starvation_wind_wait(struct port *port, uint64_t now_ps);

/* For how long a lane has been starved since it was last reviewed. */
uint64_t starvation_unwound_ps(const struct link *link, unsigned lane, uint64_t now_ps);

void starvation_set(struct port *port, unsigned lane, bool starved, uint64_t now_ps);

/* After any change to a lane's first packet, or to its credit. */
HOT_INLINE void starvation_review(struct port *port, unsigned number, uint64_t now_ps)
{
    const struct link *link = port->link;
    const struct lane *lane = &link->lanes[number];
    bool starved =
        lane->line.head && number != MANAGEMENT_LANE &&
        (!(link->served >> number & 1) ||
         (lane->line.head->cells > credit_available_blocks(&lane->credit) && link->needs_credit));

    if (RARELY(starved || link->starved >> number & 1))
        starvation_set(port, number, starved, now_ps);
}
