/* What a port puts on its wire, and when. */
#pragma once

#include "pipeline/infiniband/link.h"

/* Frees the room of the packet that the port was sending. */
void transmit_finish(struct pipeline *pipeline, struct link *link);
