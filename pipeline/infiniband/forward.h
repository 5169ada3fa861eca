/* Finds the port or ports for a packet's destination LID. */
#pragma once

#include "pipeline/infiniband/link.h"

/* Takes a packet that its lane's receive buffer has been charged for. */
void forward(struct pipeline *pipeline, struct packet *packet);
