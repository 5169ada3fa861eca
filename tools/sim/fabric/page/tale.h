/* What the parts of a run's page share. run_page.c fills it in, and the parts only read it. */
#pragma once

#include "tools/sim/fabric/simulation.h"
#include "tools/sim/report/page.h"
#include "tools/sim/report/plot.h"
#include "tools/sim/report/ranking.h"

/* What became of a link. */
enum link_mark {
    MARK_CHANGED = 1, /* an event slowed it, gave it errors or took it down, if only for a while */
    MARK_DOWN = 2,    /* at the end */
    MARK_DEADLOCKED = 4,
};

struct tale {
    struct page *page;
    const struct simulation *simulation;
    const struct topology *topology;
    const uint8_t *marks; /* as topology->ends, and alike at both of a link's */
    double run_ns;
    double most_percent;  /* the busiest link's load */
    double full_percent;  /* the top of a scale of load: 100, or that if all would look idle */
    uint32_t event_count; /* that happened before the end */
    bool is_infiniband;
};

static inline double ps_to_ns(uint64_t ps)
{
    return (double)ps / PS_PER_NS;
}

struct words tale_node_name(const struct tale *tale, uint32_t node);
struct words tale_link_name(const struct tale *tale, uint32_t end); /* leaf0 → spine3 */

/* What the nodes of a level are called, such as "spine"; or "level 2" if their names differ. */
struct words tale_level_name(const struct tale *tale, unsigned level);

/* Levels above it count as it. */
#define TOP_LEVEL 6

static inline unsigned tale_level(const struct tale *tale, uint32_t node)
{
    unsigned level = tale->topology->nodes[node].level;

    return level < TOP_LEVEL ? level : TOP_LEVEL;
}

void tell_endings(const struct tale *tale);
void tell_congestion(const struct tale *tale);
void tell_events(const struct tale *tale);

/* These fail only for want of memory. */
bool tell_topology(const struct tale *tale, struct error *error);
bool tell_links(const struct tale *tale, struct error *error);
bool tell_jobs(const struct tale *tale, struct error *error);

void tell_throughput(const struct tale *tale);
