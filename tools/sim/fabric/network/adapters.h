/* Gives the NICs of an InfiniBand fabric what the subnet managers have set. */
#pragma once

#include "tools/sim/fabric/network/state.h"

/* A book of LIDs for each plane. False if memory runs out. */
bool adapters_prepare(struct network *network);
void adapters_free(struct network *network);
uint64_t adapters_bytes(const struct topology *topology);

/* Notes every node's LID, once the switches have their plans. */
void adapters_note_lids(struct network *network);

/* As of the network's present. */
void adapter_configure(struct network *network, uint32_t host);

/* A link that has come up stays in LINK_INIT until a sweep has seen that. */
static inline bool link_awaits_sweep(const struct network *network, uint32_t end)
{
    uint64_t up_since_ps = network->histories[end].up_since_ps;

    return up_since_ps && up_since_ps != NO_TIME_PS &&
           network->now_ps < up_since_ps + network->spec->routing.convergence_ps;
}

/* Refuses what a real adapter would not open a queue pair for. */
bool adapter_check_job(const struct network *network, const struct job_spec *job, uint32_t host,
                       struct error *error);
