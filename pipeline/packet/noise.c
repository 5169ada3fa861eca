#include "pipeline/packet/noise.h"

#include <math.h>

#define LONGEST_GAP_BITS 0x1p63

/* Gaps are geometric, so a clean packet costs a subtraction and no random number. */
static uint64_t draw_gap_bits(struct noise *noise)
{
    double uniform = (double)((random_next(&noise->random) >> 11) + 1) * 0x1p-53;
    double bits = log(uniform) / log1p(-(double)noise->rate / (double)ERROR_RATE_BITS);

    return (uint64_t)(bits < LONGEST_GAP_BITS ? bits : LONGEST_GAP_BITS);
}

void noise_set_rate(struct noise *noise, uint64_t rate)
{
    if (rate == noise->rate)
        return;
    noise->rate = rate;
    noise->clean_bits = rate ? draw_gap_bits(noise) : 0;
}

static void flip(struct packet *packet, uint64_t bit)
{
    uint64_t byte = bit / 8;
    struct rte_mbuf *part = &packet->mbuf;

    for (; part && byte >= part->data_len; part = part->next)
        byte -= part->data_len;
    if (part)
        ((uint8_t *)part->buf_addr)[part->data_off + byte] ^= 1U << bit % 8;
}

uint32_t noise_cross(struct noise *noise, uint32_t bytes, struct packet *packet)
{
    uint64_t bits = 8 * (uint64_t)bytes;
    uint32_t hits = 0;

    if (!noise->rate)
        return 0;
    for (; noise->clean_bits < bits; hits++) {
        if (packet)
            flip(packet, noise->clean_bits);
        noise->clean_bits += 1 + draw_gap_bits(noise);
    }
    noise->clean_bits -= bits;
    return hits;
}
