/* What a frame meets before it is forwarded: bit errors, and its port's access list. */
#pragma once

#include "pipeline/state.h"

/* As pipeline_receive, while the pipeline `watches_arrivals`. */
void ingress_receive(struct pipeline *pipeline, struct packet **packets, unsigned count);

/* Takes packets on from there. Any `priorities` are what the list set, or ACL_KEEP_PRIORITY. */
void pipeline_forward(struct pipeline *pipeline, struct packet **packets, unsigned count,
                      const uint8_t *priorities);

HOT_INLINE void impose_priorities(struct packet **packets, unsigned count,
                                  const uint8_t *priorities)
{
    for (unsigned i = 0; RARELY(priorities) && i < count; i++)
        if (priorities[i] != ACL_KEEP_PRIORITY)
            packets[i]->priority = priorities[i];
}
