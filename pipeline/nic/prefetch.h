/* Does for many NICs what pipeline/prefetch.h does for switches. It changes no result. */
#pragma once

#include "pipeline/nic/nic.h"

/* What a NIC is about to be given: these frames, with in_port set. */
struct coming_nic_call {
    const struct nic *nic;
    struct packet **packets;
    unsigned packet_count;
};

void nics_prefetch(const struct coming_nic_call *calls, unsigned count);
