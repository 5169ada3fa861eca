/* Says which quota refused a packet, and where that quota stood. */
#pragma once

#include "pipeline/pipeline.h"

/* For a packet that is being dropped now, before anything else has changed. */
struct refusal refusal_explain(const struct pipeline *pipeline, const struct packet *packet,
                               enum drop_reason reason, uint16_t out_port);
