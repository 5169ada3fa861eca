/* Makes the runs of sweeps on this machine, each in a process of its own. */
#pragma once

#include "tools/sim/fabric/sweep/sweep.h"

#define MAX_PROCESSES 512

/*
 * Gives each checked sweep all its records. `process_count` is the most at once, or 0 for one on
 * each CPU; fewer run if memory is short. A run that fails gets a record that says so. No child is
 * left when it returns, or if this process is killed.
 */
bool pool_run(struct sweep *sweeps, size_t sweep_count, unsigned process_count,
              struct error *error);

/* What is set aside for a run: queues that fill take more than a calm fabric's estimate. */
static inline uint64_t run_allowance_bytes(const struct checked_run *run)
{
    return 2 * run->needed_bytes;
}
