/*
 * Link flow control for one data lane, at one end of a link: a switch port or a host. It keeps no
 * time. Whoever holds it sends an update when there is news, and every so often in any case.
 *
 * To initialise, an end calls with init packets until it hears one. It answers that one, and later
 * any second one in a row, with an init packet and then a normal one. Credit is taken only from
 * normal packets that follow an init packet, since only those count from our own FCTBS. So either
 * end may restart at any time, and any packet may be lost.
 */
#pragma once

#include "pipeline/drop/reasons.h"
#include "pipeline/infiniband/format.h"

#define CREDIT_MASK 0xfff
#define MAX_CREDIT_BLOCKS 2048 /* half of what the counters hold */

#define CREDIT_PERIOD_SYMBOLS 65536 /* after which an update is repeated */

/* A lane's updates are spaced by the time that so much takes, so that they cost little wire. */
static inline uint32_t credit_update_gap_bytes(uint32_t buffer_bytes)
{
    enum {
        UPDATES_PER_BUFFER = 8,
        LONGEST_GAP_BYTES = 4096
    };
    uint32_t gap_bytes = buffer_bytes / UPDATES_PER_BUFFER;

    return gap_bytes < LONGEST_GAP_BYTES ? gap_bytes : LONGEST_GAP_BYTES;
}

/* What a flow-control packet says. */
struct credit_update {
    uint16_t fctbs; /* blocks that its sender has sent */
    uint16_t fccl;  /* the FCTBS up to which its sender can receive */
    uint8_t lane;
    bool is_init;
};

void credit_update_encode(const struct credit_update *update, uint8_t bytes[CREDIT_PACKET_BYTES]);

/* DROP_NONE, or what is wrong with it. */
enum drop_reason credit_update_decode(const uint8_t bytes[CREDIT_PACKET_BYTES],
                                      struct credit_update *update);

/* All zeros is a lane that has yet to be initialised. Its holder sets size_blocks, at any time. */
struct credit {
    /* Receiving. */
    uint32_t size_blocks;
    uint32_t used_blocks;
    uint16_t promised_blocks; /* that the far end may still send, by what it has been told */
    uint16_t abr;
    uint16_t told_fccl;

    /* Sending. */
    uint16_t fctbs;
    uint16_t fccl;

    bool heard_init;
    bool last_heard_init;
    bool owes_init;
    bool owes_normal;
};

/* Forgets the link, but not what is in the buffer. */
void credit_reset(struct credit *credit);

/* Skips initialisation, as if both ends had told each other of their empty buffers. */
void credit_start_full(struct credit *credit, uint32_t far_size_blocks);

/* Returns how many blocks the far end has sent that never arrived. */
uint32_t credit_hear(struct credit *credit, const struct credit_update *update);

/* The update to send now. It must not overtake a packet that has been charged. */
struct credit_update credit_tell(struct credit *credit, unsigned lane);

static inline uint32_t credit_available_blocks(const struct credit *credit)
{
    uint32_t blocks = (uint32_t)(credit->fccl - credit->fctbs) & CREDIT_MASK;

    return blocks <= MAX_CREDIT_BLOCKS ? blocks : 0;
}

static inline void credit_charge(struct credit *credit, uint32_t blocks)
{
    credit->fctbs = (credit->fctbs + blocks) & CREDIT_MASK;
}

/* For a packet that came and is not kept. Its sender gets the credit back. */
static inline void credit_pass(struct credit *credit, uint32_t blocks)
{
    credit->abr = (credit->abr + blocks) & CREDIT_MASK;
    credit->promised_blocks -= blocks < credit->promised_blocks ? blocks : credit->promised_blocks;
}

/* Keeps a packet if there is room, and else passes it. A promise outlives a shrunk buffer. */
static inline bool credit_admit(struct credit *credit, uint32_t blocks)
{
    bool fits =
        blocks <= credit->promised_blocks || credit->used_blocks + blocks <= credit->size_blocks;

    credit_pass(credit, blocks);
    credit->used_blocks += fits ? blocks : 0;
    return fits;
}

static inline void credit_release(struct credit *credit, uint32_t blocks)
{
    credit->used_blocks -= blocks;
}

/* What an update would promise now. */
static inline uint32_t credit_offer_blocks(const struct credit *credit)
{
    uint32_t free_blocks =
        credit->size_blocks > credit->used_blocks ? credit->size_blocks - credit->used_blocks : 0;
    uint32_t blocks = free_blocks < MAX_CREDIT_BLOCKS ? free_blocks : MAX_CREDIT_BLOCKS;

    return blocks > credit->promised_blocks ? blocks : credit->promised_blocks;
}

static inline bool credit_has_news(const struct credit *credit)
{
    return credit->owes_init || credit->owes_normal ||
           (credit->heard_init &&
            ((credit->abr + credit_offer_blocks(credit)) & CREDIT_MASK) != credit->told_fccl);
}
