/* Bit errors on one direction of a link. Each bit is hit or spared apart from every other. */
#pragma once

#include "pipeline/base/random.h"
#include "pipeline/packet/packet.h"

/* Bit error rates count errors in this many bits. */
#define ERROR_RATE_BITS UINT64_C(1000000000000000000)
#define MAX_ERROR_RATE (ERROR_RATE_BITS / 100)

struct noise {
    uint64_t rate;
    uint64_t clean_bits; /* before the next error */
    struct random random;
};

void noise_set_rate(struct noise *noise, uint64_t rate);

/* Lets so many bytes pass, and returns how many bits were hit. They are flipped in any `packet`. */
uint32_t noise_cross(struct noise *noise, uint32_t bytes, struct packet *packet);
