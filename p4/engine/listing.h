/*
 * A plan as the text that SWX takes, and where its operands are. Making it also gives the engine
 * its sites and the places of its headers and variables. It lives only while the engine is made.
 *
 * Names in the text: h.hN.fN and t.fN by their index in the spec, e.bN.vN for a variable in a bank,
 * e.sN.run for a site, and tN for a table.
 */
#pragma once

#include "p4/engine/machine.h"

#define SWX_NAME_BYTES 48
#define SWX_LINE_BYTES 128

/* A load that spans two recent stores waits for both, so no two variables share 8 bytes. */
#define SLOT_BYTES 8

/* SWX numbers its extern objects in 8 bits. The sites past these go through one more, e.any. */
#define DIRECT_SITES(bank_count) (255 - (bank_count))

struct listed_line {
    char text[SWX_LINE_BYTES];
    uint32_t spec_line;
};

struct listed_block {
    struct listed_line *lines;
    uint32_t count;
    uint32_t room;
};

struct slot {
    uint16_t bank_plus_one; /* 0 for a variable that nothing uses */
    uint16_t offset;
};

struct listing {
    const struct p4_plan *plan;
    struct p4_engine *engine;
    struct listed_block *blocks; /* as the plan's */
    struct slot *slots;          /* of each variable */
    uint32_t *order;             /* the variables in use, bank by bank */
    uint32_t used_count;
    uint32_t number_bytes;
    uint32_t direct_sites; /* that are left */
    bool out_of_memory;    /* so that each small step need not say */
};

/* listing.c */
bool listing_make(struct listing *listing, const struct p4_plan *plan, struct p4_engine *engine,
                  struct error *error);
void listing_free(struct listing *listing);

/* layout.c. The first gives a place to each header, and to each variable that the plan uses. */
bool p4_layout_make(struct listing *listing);
struct place p4_layout_place(struct listing *listing, const struct p4_operand *operand);
void p4_layout_name(const struct listing *listing, const struct p4_operand *operand,
                    char name[SWX_NAME_BYTES]);

/* sites.c. One call makes a run of emits and the tx after it, unless `is_target` cuts it short. */
void sites_add_tables(struct listing *listing);
uint32_t sites_last_of_call(const struct p4_block *block, uint32_t first, const bool *is_target);
uint32_t sites_add(struct listing *listing, const struct p4_block *block, uint32_t first,
                   uint32_t last);

/* gather.c. Gives the site its pieces, and the memory that they fill. */
void gather_prepare(struct listing *listing, struct site *site, const struct p4_plan_list *list);

/* fuse.c */
bool fuse_is_possible(const struct p4_plan *plan, const struct p4_block *block);
/* Marks the stretch that begins at `from`, with the tables that end it. Is it worth fusing? */
bool fuse_reach(const struct p4_block *block, uint32_t from, bool *reached);
const struct fused_step *fuse_block(struct listing *listing, const struct p4_block *block);

/* swx.c. Leaves the engine's thread of SWX waiting for a packet. */
bool swx_build(const struct listing *listing, struct error *error);
