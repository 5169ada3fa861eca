/* The stages that depend on the plan alone, and so may run across a whole burst. */
#pragma once

#include "pipeline/ethernet/frame.h"

void classify_burst(const struct plan *plan, struct packet **packets, unsigned count,
                    struct frame *frames);

/* Only gives each packet its priority. Bit n is set if packets[n] is one for a program to see. */
uint32_t classify_for_program(const struct plan *plan, struct packet *const *packets,
                              unsigned count);
