/*
 * When Wireshark saves an ERF capture as pcapng, it adds an interface with a snap length of its own
 * for each direction. libpcap refuses a file whose interfaces differ in that.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PCAPNG_MAGIC 0x0a0d0d0a

/* How far a file has been gone through. All zeros is its start. */
struct pcapng_place {
    uint8_t head[12]; /* of the block: its type, its length, and a section's byte order */
    uint32_t offset;  /* in the block */
    bool is_big_endian;
};

/* Takes the file in pieces of any size, and sets every interface's snap length to "none". */
void pcapng_lift_snap_lengths(struct pcapng_place *place, uint8_t *bytes, size_t count);
