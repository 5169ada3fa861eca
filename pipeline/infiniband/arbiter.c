#include "pipeline/infiniband/arbiter.h"

static void configure_table(struct arbiter_table *table, const struct arbitration_params *params,
                            unsigned data_lanes)
{
    uint16_t lanes = 0;

    for (unsigned entry = 0; entry < params->count; entry++)
        if (params->entries[entry].weight_blocks)
            lanes |= data_lanes & 1U << params->entries[entry].lane;
    if (lanes != table->lanes || table->entry >= params->count)
        *table = (struct arbiter_table){lanes, params->count ? params->count - 1 : 0, 0};
}

uint16_t arbiter_configure(struct arbiter *arbiter, const struct link_params *params)
{
    uint16_t data_lanes = (uint16_t)((1U << params->lane_count) - 1);

    arbiter->has_tables = params->high.count || params->low.count;
    configure_table(&arbiter->high, &params->high, data_lanes);
    configure_table(&arbiter->low, &params->low, data_lanes);
    return arbiter->has_tables ? arbiter->high.lanes | arbiter->low.lanes : data_lanes;
}

/* Ties go round, from the lane after the last to send. */
static unsigned choose_fairly(const struct arbiter *arbiter, unsigned ready)
{
    unsigned first = arbiter->last_lane + 1U, chosen = 0;
    uint64_t least_bytes = UINT64_MAX;

    FOR_EACH_BIT (step, (uint16_t)((ready | ready << LANE_COUNT) >> first)) {
        unsigned lane = (first + step) % LANE_COUNT;

        if (arbiter_start_bytes(arbiter, lane) < least_bytes) {
            least_bytes = arbiter_start_bytes(arbiter, lane);
            chosen = lane;
        }
    }
    return chosen;
}

static unsigned choose_in_table(struct arbiter_table *table,
                                const struct arbitration_params *params, unsigned ready)
{
    while (table->left_blocks <= 0 || !(ready >> params->entries[table->entry].lane & 1)) {
        table->entry = table->entry + 1 < params->count ? table->entry + 1 : 0;
        table->left_blocks = params->entries[table->entry].weight_blocks;
    }
    return params->entries[table->entry].lane;
}

unsigned arbiter_choose_among(struct arbiter *arbiter, const struct link_params *params,
                              unsigned ready)
{
    if (!arbiter->has_tables)
        return choose_fairly(arbiter, ready);

    bool lows_turn = params->high_limit != HIGH_LIMIT_NONE && arbiter->high_bytes &&
                     arbiter->high_bytes >= params->high_limit * (uint32_t)HIGH_LIMIT_UNIT_BYTES;

    if (lows_turn)
        arbiter->high_bytes = 0;
    if (ready & arbiter->high.lanes && !(lows_turn && ready & arbiter->low.lanes)) {
        arbiter->serving = &arbiter->high;
        return choose_in_table(&arbiter->high, &params->high, ready);
    }
    arbiter->serving = &arbiter->low;
    return choose_in_table(&arbiter->low, &params->low, ready);
}
