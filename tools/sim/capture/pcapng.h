/*
 * Reads pcapng. libpcap refuses a file whose interfaces differ in link type or snap length, as
 * those of Wireshark do, and does not tell what a file says of the FCS.
 */
#pragma once

#include "tools/sim/capture/lookahead.h"
#include "tools/sim/capture/record.h"

#define PCAPNG_MAGIC 0x0a0d0d0a
#define PCAPNG_MAX_INTERFACES 65536      /* in one section */
#define PCAPNG_MAX_BLOCK_BYTES (2 << 20) /* of a packet or an interface; others may be any size */

/* All zeros is the start of a file. One thread owns it. */
struct pcapng {
    bool is_big_endian;
    struct pcapng_interface *interfaces; /* of this section */
    uint32_t interface_count;
    uint8_t *long_block; /* for one that the lookahead cannot hold */
};

/* Sets `ended`, or the record. A packet that has no time of its own keeps the one that is there. */
bool pcapng_read(struct pcapng *file, struct lookahead *ahead, struct capture_record *record,
                 bool *ended, struct error *error);
void pcapng_free(struct pcapng *file);
