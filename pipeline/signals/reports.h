/* The inside of queue reports, for a probe that has a choice of ports. */
#pragma once

#include "pipeline/ethernet/frame.h"
#include "pipeline/port.h"

/* A queue is reported if more than this waits in it. */
int32_t report_quiet_cells(const struct pipeline *pipeline, const struct queue *queue);

/* For a frame of which report_is_wanted. */
void report_send(struct pipeline *pipeline, const struct frame *frame, const struct port *port,
                 int32_t waiting_cells, unsigned load_permille);
