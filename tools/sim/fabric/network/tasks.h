/* Sorts what the calendar holds for a step by node, and each node's share by time. */
#pragma once

#include "tools/sim/fabric/network/state.h"

/*
 * Fills active_nodes, and `tasks` with their tasks, node after node. A station's task_mark is
 * then the end of its own, and must be cleared before the next step.
 */
void tasks_gather(struct network *network);

/* Puts one node's in order. */
void tasks_sort(const struct network *network, struct task *tasks, uint32_t count);
