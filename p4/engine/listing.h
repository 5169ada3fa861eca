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
    uint32_t direct_sites;
    bool out_of_memory; /* so that each small step need not say */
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

/* sites.c. The `emit_count` instructions before `step` are emits that its site does first. */
void sites_add_tables(struct listing *listing);
uint32_t sites_add(struct listing *listing, site_function *run, const struct p4_instruction *step,
                   uint32_t emit_count);

/* swx.c. Leaves the engine's thread of SWX waiting for a packet. */
bool swx_build(const struct listing *listing, struct error *error);
