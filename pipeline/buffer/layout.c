#include "pipeline/buffer/layout.h"

#include <inttypes.h>

#include "pipeline/base/random.h"
#include "pipeline/buffer/headroom.h"

/* Sums are taken in 64 bits until they are known to fit the buffer. */
struct wide_amount {
    uint64_t cells;
    uint64_t descriptors;
};

struct wide_headroom {
    struct wide_amount size;
    uint64_t xoff_cells;
    uint64_t xon_cells;
};

struct set_aside {
    struct wide_amount headroom;
    uint64_t reserved_cells;
    uint64_t largest_headroom_cells;
    uint64_t largest_frame_cells;
    unsigned lossless_groups;
    uint16_t largest_headroom_port;
};

static bool group_is_lossless(const struct global_params *global, const struct port_params *port,
                              unsigned group)
{
    uint8_t lossless = port_lossless_priorities(global, port);

    for (unsigned priority = 0; priority < PRIORITY_COUNT; priority++)
        if (lossless >> priority & 1 && global->priorities[priority].group == group)
            return true;
    return false;
}

static struct wide_headroom size_headroom(const struct global_params *global,
                                          const struct port_params *port, unsigned group)
{
    const struct group_params *params = &port->groups[group];
    struct wide_headroom headroom = {0};

    if (!group_is_lossless(global, port, group))
        return headroom;

    struct headroom_sum sum = headroom_compute(global, port);
    uint32_t cell_bytes = global->cell_bytes;
    uint64_t after_cells = cells_for(sum.after_pause_bytes, cell_bytes);
    bool automatic_xoff = params->xoff_threshold_bytes == BYTES_AUTO;

    if (params->headroom_bytes != BYTES_AUTO)
        headroom.size.cells = cells_for(params->headroom_bytes, cell_bytes);
    else if (automatic_xoff)
        headroom.size.cells = cells_for(sum.total_bytes, cell_bytes);
    else
        headroom.size.cells = cells_for(params->xoff_threshold_bytes, cell_bytes) + after_cells;

    if (!automatic_xoff)
        headroom.xoff_cells = cells_for(params->xoff_threshold_bytes, cell_bytes);
    else if (headroom.size.cells > after_cells)
        headroom.xoff_cells = headroom.size.cells - after_cells;
    headroom.xon_cells = cells_for(params->xon_threshold_bytes, cell_bytes);

    /* Room past the automatic size is for a slower peer, and needs descriptors in proportion. */
    uint64_t room_cells =
        headroom.size.cells > headroom.xoff_cells ? headroom.size.cells - headroom.xoff_cells : 0;
    uint64_t room_descriptors =
        room_cells < sum.after_pause_descriptors ? room_cells
        : room_cells <= after_cells
            ? sum.after_pause_descriptors
            : (uint64_t)((unsigned __int128)sum.after_pause_descriptors * room_cells / after_cells);

    headroom.size.descriptors = headroom.xoff_cells + room_descriptors;
    return headroom;
}

/* A frame takes at least one cell, so as many descriptors as cells never run out first. */
static amount_t descriptor_per_cell(uint64_t cells)
{
    return (amount_t){(int32_t)cells, (int32_t)cells};
}

struct headroom_layout buffer_layout_headroom(const struct global_params *global,
                                              const struct port_params *port, unsigned group)
{
    struct wide_headroom headroom = size_headroom(global, port, group);

    return (struct headroom_layout){
        .size = {(int32_t)headroom.size.cells, (int32_t)headroom.size.descriptors},
        .xoff_threshold = descriptor_per_cell(headroom.xoff_cells),
        .xon_threshold = descriptor_per_cell(headroom.xon_cells),
    };
}

amount_t buffer_layout_reserve(const struct global_params *global, const struct quota_params *quota)
{
    return descriptor_per_cell(cells_for(quota->reserve_bytes, global->cell_bytes));
}

static bool check_thresholds(const struct global_params *global, const struct port_params *port,
                             unsigned group, const struct wide_headroom *headroom,
                             struct error *error)
{
    uint64_t cell_bytes = global->cell_bytes;

    if (headroom->xoff_cells && headroom->xoff_cells >= headroom->size.cells)
        return FAIL(error, STATUS_BAD_INPUT,
                    "priority group %u of %s would never pause: its xoff_threshold of %" PRIu64
                    " B must be under its headroom of %" PRIu64 " B",
                    group, port->name, headroom->xoff_cells * cell_bytes,
                    headroom->size.cells * cell_bytes);
    if (headroom->xon_cells > headroom->xoff_cells)
        return FAIL(error, STATUS_BAD_INPUT,
                    "priority group %u of %s would resume before it pauses: its xon_threshold of "
                    "%" PRIu64 " B must be at most its xoff_threshold of %" PRIu64 " B",
                    group, port->name, headroom->xon_cells * cell_bytes,
                    headroom->xoff_cells * cell_bytes);
    return true;
}

static bool add_port(const struct switch_params *params, uint16_t index, struct set_aside *aside,
                     struct layout_fault *fault, struct error *error)
{
    const struct global_params *global = &params->global;
    const struct port_params *port = &params->ports[index];
    uint64_t frame_cells = cells_for(port->mtu_bytes + FRAME_HEADER_MAX_BYTES, global->cell_bytes);

    for (unsigned group = 0; group < GROUP_COUNT; group++) {
        struct wide_headroom headroom = size_headroom(global, port, group);

        *fault = (struct layout_fault){LAYOUT_FAULT_GROUP, .port = index, .group = (uint8_t)group};
        if (!check_thresholds(global, port, group, &headroom, error))
            return false;
        aside->headroom.cells += headroom.size.cells;
        aside->headroom.descriptors += headroom.size.descriptors;
        aside->lossless_groups += headroom.size.cells != 0;
        if (headroom.size.cells > aside->largest_headroom_cells) {
            aside->largest_headroom_cells = headroom.size.cells;
            aside->largest_headroom_port = index;
        }
        aside->reserved_cells +=
            cells_for(port->groups[group].quota.reserve_bytes, global->cell_bytes);
    }
    for (unsigned queue = 0; queue < QUEUE_COUNT; queue++)
        aside->reserved_cells +=
            cells_for(port->queues[queue].quota.reserve_bytes, global->cell_bytes);
    for (unsigned pool = 0; pool < global->pool_count; pool++)
        aside->reserved_cells +=
            cells_for(port->pool_quotas[pool].reserve_bytes, global->cell_bytes);
    if (frame_cells > aside->largest_frame_cells)
        aside->largest_frame_cells = frame_cells;
    return true;
}

static bool check_cells(const struct switch_params *params, const struct set_aside *aside,
                        struct error *error)
{
    const struct global_params *global = &params->global;
    uint64_t cell_bytes = global->cell_bytes;
    uint64_t needed_cells =
        aside->headroom.cells + aside->reserved_cells + aside->largest_frame_cells;

    if (needed_cells <= global->buffer_bytes / cell_bytes)
        return true;
    error_format(error, STATUS_BAD_INPUT,
                 "the buffer of %" PRIu64 " B is too small: headroom %" PRIu64
                 " B + reserves %" PRIu64 " B + one full-sized frame %" PRIu64 " B = %" PRIu64 " B",
                 global->buffer_bytes, aside->headroom.cells * cell_bytes,
                 aside->reserved_cells * cell_bytes, aside->largest_frame_cells * cell_bytes,
                 needed_cells * cell_bytes);
    if (aside->lossless_groups)
        error_append(error,
                     ". The headroom is that of %u lossless priority groups, up to %" PRIu64
                     " B each (on %s); it grows with speed, cable and mtu",
                     aside->lossless_groups, aside->largest_headroom_cells * cell_bytes,
                     params->ports[aside->largest_headroom_port].name);
    return false;
}

static uint64_t pool_cells(const struct global_params *global, const struct pool_params *pool,
                           const struct buffer_layout *layout)
{
    if (pool->sizing == POOL_BYTES)
        return pool->size_bytes / global->cell_bytes;
    return (uint64_t)layout->shared[CELLS] * pool->share_ppm / PPM_CERTAIN;
}

static bool refuse_pools(const struct global_params *global, const struct buffer_layout *layout,
                         unsigned last, uint64_t sum_cells, struct error *error)
{
    uint64_t cell_bytes = global->cell_bytes;
    uint8_t side = global->pools[last].side;
    unsigned count = 0;

    error_format(error, STATUS_BAD_INPUT,
                 "the %s pools are too large: ", side == SIDE_INGRESS ? "ingress" : "egress");
    for (unsigned index = 0; index <= last; index++) {
        const struct pool_params *pool = &global->pools[index];

        if (pool->side != side || pool->sizing == POOL_WHOLE_BUFFER || pool->sizing == POOL_REST)
            continue;
        error_append(error, "%s%s %" PRIu64 " B", count++ ? " + " : "", pool->name,
                     pool_cells(global, pool, layout) * cell_bytes);
    }
    if (count > 1)
        error_append(error, " = %" PRIu64 " B", sum_cells * cell_bytes);
    error_append(error,
                 ", but they share buffer %" PRIu64 " B - headroom %" PRIu64
                 " B - reserves %" PRIu64 " B = %" PRIu64 " B",
                 layout->total[CELLS] * cell_bytes, layout->headroom[CELLS] * cell_bytes,
                 layout->reserved[CELLS] * cell_bytes, layout->shared[CELLS] * cell_bytes);
    if (count > 1)
        error_append(
            error,
            ". Make one smaller, or give it size = unlimited to leave its limit to the other side");
    return false;
}

static amount_t pool_of_cells(const struct buffer_layout *layout, uint64_t cells)
{
    return (amount_t){(int32_t)cells, (int32_t)(cells * (uint64_t)layout->shared[DESCRIPTORS] /
                                                (uint64_t)layout->shared[CELLS])};
}

static bool share_rest(const struct global_params *global, struct buffer_layout *layout,
                       const uint64_t side_cells[SIDE_COUNT], struct layout_fault *fault,
                       struct error *error)
{
    unsigned takers[SIDE_COUNT] = {0};
    uint8_t last_sized[SIDE_COUNT] = {0};

    for (uint8_t index = 0; index < global->pool_count; index++) {
        const struct pool_params *pool = &global->pools[index];

        takers[pool->side] += pool->sizing == POOL_REST;
        if (pool->sizing == POOL_BYTES || pool->sizing == POOL_SHARE)
            last_sized[pool->side] = index;
    }
    for (unsigned index = 0; index < global->pool_count; index++) {
        const struct pool_params *pool = &global->pools[index];

        if (pool->sizing != POOL_REST)
            continue;
        layout->pools[index] =
            pool_of_cells(layout, ((uint64_t)layout->shared[CELLS] - side_cells[pool->side]) /
                                      takers[pool->side]);
        fault->pool = last_sized[pool->side];
        if (layout->pools[index][CELLS] == 0)
            return FAIL(error, STATUS_BAD_INPUT,
                        "nothing is left for pool %s: the other pools of its side take %" PRIu64
                        " B of the %" PRIu64 " B that they share. Give %s a smaller size",
                        pool->name, side_cells[pool->side] * global->cell_bytes,
                        (uint64_t)layout->shared[CELLS] * global->cell_bytes,
                        global->pools[fault->pool].name);
    }
    return true;
}

static bool size_pools(const struct global_params *global, struct buffer_layout *layout,
                       struct layout_fault *fault, struct error *error)
{
    uint64_t shared_cells = (uint64_t)layout->shared[CELLS];
    uint64_t side_cells[SIDE_COUNT] = {0};
    int whole_pool[SIDE_COUNT] = {-1, -1};

    for (unsigned index = 0; index < global->pool_count; index++) {
        const struct pool_params *pool = &global->pools[index];

        *fault = (struct layout_fault){LAYOUT_FAULT_POOL, .pool = (uint8_t)index};
        if (pool->sizing == POOL_WHOLE_BUFFER) {
            int other = whole_pool[!pool->side];

            if (other >= 0)
                return FAIL(error, STATUS_BAD_INPUT,
                            "pools %s and %s are both unlimited, so nothing would keep packets "
                            "within the buffer: one side must have sizes",
                            global->pools[other].name, pool->name);
            whole_pool[pool->side] = (int)index;
            layout->pools[index] = layout->total;
            continue;
        }

        uint64_t cells = pool->sizing == POOL_REST ? 0 : pool_cells(global, pool, layout);

        side_cells[pool->side] += cells;
        if (side_cells[pool->side] > shared_cells)
            return refuse_pools(global, layout, index, side_cells[pool->side], error);
        layout->pools[index] = pool_of_cells(layout, cells);
    }
    return share_rest(global, layout, side_cells, fault, error);
}

bool buffer_layout_compute(const struct switch_params *params, struct buffer_layout *layout,
                           struct layout_fault *fault, struct error *error)
{
    const struct global_params *global = &params->global;
    struct set_aside aside = {.largest_frame_cells = 1};

    /* InfiniBand has a buffer for each lane, and nothing to share. */
    if (is_infiniband(global)) {
        *layout = (struct buffer_layout){0};
        return true;
    }

    for (uint32_t port = 0; port < params->port_count; port++)
        if (!add_port(params, (uint16_t)port, &aside, fault, error))
            return false;
    *fault = (struct layout_fault){.kind = LAYOUT_FAULT_BUFFER};
    if (!check_cells(params, &aside, error))
        return false;

    /* What is set aside brings its own descriptors, so they never limit cables or reserves. */
    *layout = (struct buffer_layout){
        .total = {(int32_t)(global->buffer_bytes / global->cell_bytes),
                  (int32_t)(global->descriptors + aside.headroom.descriptors +
                            aside.reserved_cells)},
        .headroom = {(int32_t)aside.headroom.cells, (int32_t)aside.headroom.descriptors},
        .reserved = descriptor_per_cell(aside.reserved_cells),
    };
    layout->shared = layout->total - layout->headroom - layout->reserved;
    return size_pools(global, layout, fault, error);
}
