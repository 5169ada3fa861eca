/* The elements of the report's long lists. Each is NULL if memory runs out. */
#pragma once

#include <jansson.h>

#include "tools/sim/fabric/simulation.h"

#define MICROSECONDS(key, ps) VALUE(key, json_real(ps_to_us(ps)))

/* To six places, which for microseconds loses nothing. */
json_t *real_json(double value);

json_t *flow_json(const struct job_flow *flow);
json_t *host_json(const struct simulation *simulation, uint32_t host);

/* This end comes first in each of its pairs. */
json_t *link_json(const struct simulation *simulation, uint32_t end);
json_t *label_json(const struct topology *topology, uint32_t node);
json_t *port_name_json(const struct simulation *simulation, uint32_t end);
