/* A router whose ports 1 and 2 both lead to FAR. A held port's queue has a depth that is known. */
#pragma once

#include "test/pipeline/rig/outcome.h"
#include "test/pipeline/rig/probes.h"

#define FAR "10.9.0.1"
#define FAR6 "fd09::1"
#define ECN_MIN_CELLS 20

/* Frames count from their arrival, and queue 3 marks all that find more than ECN_MIN_CELLS. */
struct switch_params *scene_params(struct signal_params signals);

/* Holds the port, and queues so many frames of one cell for it, from port 3. */
void scene_fill(struct rig *rig, uint16_t port, unsigned cells);

const struct signal_counters *scene_counters(struct rig *rig, uint16_t port);
