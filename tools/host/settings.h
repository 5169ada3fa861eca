/* The NIC's settings at a live speed. */
#pragma once

#include "tools/host/options.h"

bool settings_load(const struct host_options *options, struct nic_params *params,
                   struct error *error);

/* Of the longest frame, from its IP header on. */
uint32_t settings_packet_bytes(const struct nic_params *params);

/* What such a frame takes on the host's link. */
uint64_t settings_packet_ps(const struct host_options *options, const struct nic_params *params);
