/* The forwarding tables: runs of LIDs, and the sets of ports that they share. */
#include <stdlib.h>

#include "control/config/compiler.h"

#define NO_PORT_SET UINT32_MAX

struct lid_builder {
    struct compiler *compiler;
    struct hash_index set_index;
    size_t member_capacity;
    struct lid_draft defaults;
    struct lid_draft draft;
    uint16_t members[MAX_PORTS]; /* of the LID at hand */
    const struct section *sections[PERMISSIVE_LID];
};

static bool resolve_members(struct lid_builder *builder, struct place via)
{
    const struct port_list *ports = &builder->draft.ports;
    bool is_listed[MAX_PORTS] = {false};

    for (uint32_t index = 0; index < ports->count; index++) {
        uint16_t *member = &builder->members[index];

        if (!compiler_find_port(builder->compiler, ports->items[index], via, member))
            return false;
        if (is_listed[*member])
            return REFUSE_AT(builder->compiler, via, "via lists %s twice", ports->items[index]);
        is_listed[*member] = true;
    }
    return true;
}

static bool is_same_set(const struct lid_builder *builder, const struct port_set_params *set)
{
    const struct lid_draft *draft = &builder->draft;

    return set->member_count == draft->ports.count && set->balance == draft->balance &&
           set->eligible == draft->eligible &&
           memcmp(&builder->compiler->params->set_members[set->first_member], builder->members,
                  set->member_count * sizeof(*builder->members)) == 0;
}

static bool add_set(struct lid_builder *builder)
{
    struct switch_params *params = builder->compiler->params;
    uint32_t count = builder->draft.ports.count;

    if (params->set_member_count + count > builder->member_capacity) {
        size_t capacity = 2 * builder->member_capacity + count;
        uint16_t *members = reallocarray(params->set_members, capacity, sizeof(*members));

        if (!members)
            return FAIL_NO_MEMORY(builder->compiler->error);
        params->set_members = members;
        builder->member_capacity = capacity;
    }
    params->port_sets[params->port_set_count++] = (struct port_set_params){
        .first_member = params->set_member_count,
        .member_count = (uint16_t)count,
        .balance = builder->draft.balance,
        .eligible = builder->draft.eligible,
    };
    memcpy(&params->set_members[params->set_member_count], builder->members,
           count * sizeof(*builder->members));
    params->set_member_count += count;
    return true;
}

static bool find_or_add_set(struct lid_builder *builder, uint32_t *set)
{
    const struct switch_params *params = builder->compiler->params;
    uint32_t hash = (uint32_t)hash_bytes(0, builder->members,
                                         builder->draft.ports.count * sizeof(*builder->members));
    uint32_t cursor = 0;

    while ((*set = hash_index_next(&builder->set_index, hash, &cursor)) != NO_ITEM)
        if (is_same_set(builder, &params->port_sets[*set]))
            return true;
    *set = params->port_set_count;
    return add_set(builder) &&
           hash_index_add(&builder->set_index, hash, *set, builder->compiler->error);
}

static bool compile_set(struct lid_builder *builder, const struct section *section, uint16_t lid,
                        uint32_t *set)
{
    struct compiler *compiler = builder->compiler;
    struct lid_draft *draft = &builder->draft;
    struct place balance =
        place_later(place_of_key(section, "balance"), place_of_key(section, "eligible"));

    /* The list is too large to copy for every LID. */
    draft->balance = builder->defaults.balance;
    draft->eligible = builder->defaults.eligible;
    if (!require_keys(compiler, section) || !draft_apply(compiler, section, draft))
        return false;
    if (lid_is_multicast(lid) && balance.entry)
        warn_at(
            compiler, balance,
            "%s has no effect on the multicast LID 0x%04x, whose packets go to all of its ports",
            entry_key(section, balance.entry)->name, lid);
    *set = NO_PORT_SET;
    return !draft->ports.count || (resolve_members(builder, place_of_key(section, "via")) &&
                                   find_or_add_set(builder, set));
}

static void add_lid(struct switch_params *params, uint16_t lid, uint16_t set)
{
    struct lid_params *end = params->lids + params->lid_count;

    if (params->lid_count && end[-1].last_lid == lid - 1 && end[-1].port_set == set &&
        lid != FIRST_MULTICAST_LID)
        end[-1].last_lid = lid;
    else
        params->lids[params->lid_count++] = (struct lid_params){lid, lid, set};
}

static bool compile_in_order(struct lid_builder *builder)
{
    struct compiler *compiler = builder->compiler;
    const struct section *previous = NULL;
    uint32_t set = NO_PORT_SET;

    for (uint16_t lid = 1; lid < PERMISSIVE_LID; lid++) {
        const struct section *section = builder->sections[lid];

        if (lid == FIRST_MULTICAST_LID)
            previous = NULL;
        if (!section)
            continue;
        /* A range is read once, and not once for each LID. */
        if (!(previous && section_entries_equal(section, previous)) &&
            !compile_set(builder, section, lid, &set))
            return false;
        previous = section;
        if (set == NO_PORT_SET)
            continue;
        if (lid == compiler->params->global.infiniband.lid)
            warn_at(compiler, (struct place){section, NULL},
                    "the entry for LID %u has no effect, as that is the switch's own", lid);
        add_lid(compiler->params, lid, (uint16_t)set);
    }
    return true;
}

bool compile_lids(struct compiler *compiler)
{
    const struct section_list *list = &compiler->config->lists[SECTION_LID];
    struct switch_params *params = compiler->params;
    struct lid_builder *builder = compiler_allocate(compiler, 1, sizeof(*builder));

    params->lids = compiler_allocate(compiler, list->count, sizeof(*params->lids));
    params->port_sets = compiler_allocate(compiler, list->count, sizeof(*params->port_sets));
    params->set_members = compiler_allocate(compiler, 0, sizeof(*params->set_members));
    if (!builder)
        return false;
    builder->compiler = compiler;
    for (uint32_t index = 0; index < list->count; index++)
        builder->sections[strtoul(list->items[index]->name, NULL, 10)] = list->items[index];

    bool ok = params->lids && params->port_sets && params->set_members &&
              draft_start(compiler, SECTION_LID, &builder->defaults, sizeof(builder->defaults)) &&
              compile_in_order(builder);

    hash_index_free(&builder->set_index);
    free(builder);
    return ok;
}
