#include "p4/engine/engine.h"

#include <stdlib.h>

#include "p4/engine/library.h"
#include "p4/engine/listing.h"

/* SWX runs as many instructions as it is told, and spends those that no packet needs waiting. */
#define INSTRUCTIONS_PER_PACKET 8
#define INSTRUCTIONS_PER_FUSED_BURST 3 /* a test, the call and a jump */

/* Only the pages that packets reach ever take memory. */
static bool make_room_for_outcomes(struct p4_engine *engine, struct error *error)
{
    size_t passes = BURST_PACKETS * (engine->spec->recirculates ? P4_MAX_PASSES : 1);

    engine->heads = malloc(passes * MAX_PROGRAM_HEAD_BYTES + EMIT_BLOCK_BYTES);
    engine->copies =
        calloc(engine->spec->mirrors ? passes * (P4_MIRROR_SLOTS + 1) : 1, sizeof(*engine->copies));
    return (engine->heads && engine->copies) || FAIL_NO_MEMORY(error);
}

static bool has_rare_endings(const struct p4_plan *plan)
{
    const struct p4_operand *roles = plan->roles;

    for (uint32_t block = 0; block < plan->block_count; block++) {
        for (uint32_t i = 0; i < plan->blocks[block].count; i++) {
            if (plan->blocks[block].instructions[i].opcode == P4_RECIRCULATE)
                return true;
        }
    }
    return plan->spec->mirrors || roles[P4_ROLE_CLASS].kind != P4_ABSENT ||
           roles[P4_ROLE_RESUBMIT].kind != P4_ABSENT ||
           roles[P4_ROLE_MULTICAST_GROUP].kind != P4_ABSENT;
}

struct p4_engine *p4_engine_from_plan(const struct p4_plan *plan, const struct p4_objects *objects,
                                      const struct p4_host *host, struct error *error)
{
    struct p4_engine *engine = calloc(1, sizeof(*engine));
    struct listing listing;

    if (!engine) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    engine->spec = plan->spec;
    engine->objects = *objects;
    engine->host = *host;
    engine->has_rare_endings = has_rare_endings(plan);

    bool ok = listing_make(&listing, plan, engine, error) && swx_build(&listing, error) &&
              make_room_for_outcomes(engine, error);

    listing_free(&listing);
    if (ok)
        return engine;
    p4_engine_free(engine);
    return NULL;
}

struct p4_engine *p4_engine_create(const struct p4_spec *spec, const struct p4_objects *objects,
                                   const struct p4_host *host, struct error *error)
{
    struct p4_engine *engine = NULL;
    struct p4_plan plan;

    if (p4_plan_make(&plan, spec, error) && p4_plan_optimise(&plan, error))
        engine = p4_engine_from_plan(&plan, objects, host, error);
    p4_plan_free(&plan);
    return engine;
}

void p4_engine_free(struct p4_engine *engine)
{
    if (!engine)
        return;
    if (engine->swx)
        swx_library.free(engine->swx);
    for (uint32_t i = 0; i < engine->site_count; i++) {
        free(engine->sites[i].emits);
        free(engine->sites[i].pieces);
        free(engine->sites[i].gathered);
    }
    free(engine->sites);
    free(engine->fused);
    free(engine->fused_actions);
    free(engine->headers);
    free(engine->bases[BASE_HEADERS]);
    free(engine->bases[BASE_NUMBERS]);
    free(engine->heads);
    free(engine->copies);
    free(engine);
}

void p4_engine_run(struct p4_engine *engine, struct packet *const *packets, uint32_t count,
                   struct p4_outcome *outcomes)
{
    if (!count)
        return;
    engine->packet = packets;
    engine->packets_end = packets + count;
    engine->outcome = outcomes;
    engine->next_head = engine->heads;
    engine->next_copy = engine->copies;
    p4_begin_packet(engine);
    do {
        uint32_t left = (uint32_t)(engine->packets_end - engine->packet);

        swx_library.run(engine->swx, engine->fused_actions ? INSTRUCTIONS_PER_FUSED_BURST
                                                           : INSTRUCTIONS_PER_PACKET * left);
    } while (engine->controls[CONTROL_RUNNING]);
}

uint64_t p4_engine_bad_indexes(const struct p4_engine *engine)
{
    return __atomic_load_n(&engine->bad_indexes, __ATOMIC_RELAXED);
}
