/* The few that matter most, out of any number. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define MAX_RANKED 16

/* Start it as {.most = N}. */
struct ranking {
    size_t most;
    size_t count;
    size_t offered; /* with a score above 0 */
    struct ranked {
        uint32_t subject;
        double score;
    } of[MAX_RANKED];
};

/* Keeps the highest first; of equals, the one offered first. A score of 0 is ignored. */
void ranking_offer(struct ranking *ranking, uint32_t subject, double score);

void ranking_sort_by_subject(struct ranking *ranking);

#define FOR_EACH_RANKED(item, ranking)                                                           \
    for (const struct ranked *(item) = (ranking)->of; (item) < (ranking)->of + (ranking)->count; \
         (item)++)
