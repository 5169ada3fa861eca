/* Tells the control process of a port's VL15 packets and link. Only its worker calls these. */
#pragma once

#include "dataplane/live_port.h"

/* As pipeline_driver's punt. */
bool management_io_punt(const struct live_port *port, const struct packet *packet);

/* For a managed switch. Does nothing if the link is as the control process was last told. */
void management_io_tell(struct live_port *port);
