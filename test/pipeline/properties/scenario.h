/*
 * A random switch under random traffic and mishaps, run until it is empty again. What happens to it
 * depends on the seed alone, so one scenario can be delivered in several ways.
 */
#pragma once

#include "test/pipeline/rig/rig.h"
#include "test/pipeline/rig/seeds.h"

struct scenario {
    bool reserves;
    bool commits;
    bool commit_proof;    /* no pauses for a commit to refresh, or full MAC table for it to sweep */
    bool machine_trouble; /* full devices and failed allocations, whose effect depends on bursts */
    bool timeless;        /* no hop records or reports, whose time and load show the clock */
    bool trains; /* hosts send runs of like frames at one instant, as a live port sees them */
    bool deep;   /* far longer trains, into megabytes of buffer */
    void (*check)(struct rig *rig); /* after each step; for a crew, now and then */

    struct workers workers;
    uint64_t start_ps;
    unsigned burst_packets; /* 0 for 1 */
    bool by_every_rule;     /* for trains: thresholds that nothing reaches close the fast paths */
    bool extra_advances;
    bool idle_commits; /* of the params that are already in force */
    uint8_t rubbish;
};

/* Returns a digest of all that was sent and dropped, with times from start_ps, and the counters. */
uint64_t scenario_run(struct random random, const struct scenario *scenario);
