/* Writes pcapng, which libpcap cannot. One thread at a time may write a file. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define PCAPNG_COMMENT_BYTES 1024

/* As the low bits of a packet's flags. */
enum pcapng_direction {
    PCAPNG_NO_DIRECTION,
    PCAPNG_INBOUND,
    PCAPNG_OUTBOUND,
};

struct pcapng_packet {
    uint32_t interface; /* counted from 0, as they were written */
    uint64_t time_ns;   /* since 1970 */
    const uint8_t *data;
    uint32_t stored_bytes;
    uint32_t frame_bytes;
    bool is_infiniband; /* it is then put in an ERF record */
    enum pcapng_direction direction;
    const char *comment;
    size_t comment_bytes; /* 0 for none */
};

/* Each returns false with errno set if the file would not take the bytes. */
bool pcapng_put_section(FILE *file);
bool pcapng_put_interface(FILE *file, const char *name, bool is_infiniband);
bool pcapng_put_packet(FILE *file, const struct pcapng_packet *packet);
/* How many packets the capture missed on an interface. */
bool pcapng_put_statistics(FILE *file, uint32_t interface, uint64_t time_ns, uint64_t missed);
