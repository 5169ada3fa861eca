/*
 * Stands in for a subnet administrator where no OpenSM is running, for PathRecord only. Tools ask
 * for that to turn a GUID into a LID, and ibqueryerrors does before anything else.
 */
#pragma once

#include <infiniband/umad_sa.h>

#include "control/subnet/subnet.h"

/* The whole answer to a request of the SA class, which the caller frees. NULL without memory. */
struct umad_sa_packet *path_records_answer(const struct subnet *subnet, const struct mad *request,
                                           size_t *bytes);
