/* Buffer pools, and the profiles that bind groups, queues and ports to them. */
#include <inttypes.h>

#include "control/config/text.h"
#include "control/import/sonic/sonic.h"

#define SHARED_HEADROOM "Sluice has no shared headroom pool, so each group has its own headroom"
#define AUTOMATIC_HEADROOM "priority groups with automatic headroom"

struct pool {
    struct row *row;
    const char *name;
    enum side side;
    bool has_size;
    bool is_reached; /* by some priority */
    bool shares_headroom;
    uint64_t size_bytes;
    uint64_t percent;
};

struct buffer {
    struct sonic *sonic;
    struct db *db;
    struct pool pools[SKETCH_MAX_POOLS];
    size_t pool_count;
    const struct pool *usual[SIDE_COUNT]; /* for a group or queue that has no profile */
    bool has_headroom;
};

static const char *const sides[] = {
    [SIDE_INGRESS] = "ingress", [SIDE_EGRESS] = "egress", "both", NULL};

static struct target target_of_pool(const struct buffer *buffer, const struct pool *pool)
{
    return (struct target){&buffer->db->sketch, NULL, SKETCH_POOL, pool->name};
}

static void read_pool(struct buffer *buffer, struct pool *pool)
{
    struct db *db = buffer->db;
    struct row *row = pool->row;
    struct error ignored;
    uint64_t headroom_bytes = 0;

    /* Sluice's own two pools have their sides already. */
    pool->name = name_check(row->key, &ignored) && strcmp(row->key, sides[!pool->side]) != 0
                     ? row->key
                     : sketch_text(&db->sketch, "sonic-pool%zu", buffer->pool_count);
    pool->has_size = row_number(db, row, "size", 0, MAX_BUFFER_BYTES, &pool->size_bytes);
    (void)row_number(db, row, "percentage", 0, 100, &pool->percent);
    (void)row_choice(db, row, "mode", (const char *const[]){"static", "dynamic", NULL}, 0);
    (void)row_number(db, row, "xoff", 0, MAX_BUFFER_BYTES, &headroom_bytes);
    row_expect(db, row, "xoff", "0", SHARED_HEADROOM);
    pool->shares_headroom = headroom_bytes;
    target_put(target_of_pool(buffer, pool), row->part, "side", "%s", sides[pool->side]);
    target_put(target_of_pool(buffer, pool), row->part, "size", "rest");
    part_judge(row->part, IMPORT_APPLIED, "buffer pools");
}

/* NULL if the row is no pool of that side. */
static const struct pool *use_pool(struct buffer *buffer, struct row *row, enum side side)
{
    if (!row || row_choice(buffer->db, row, "type", sides, SIDE_COUNT) != side)
        return NULL;
    for (size_t index = 0; index < buffer->pool_count; index++)
        if (buffer->pools[index].row == row)
            return &buffer->pools[index];
    if (buffer->pool_count == SKETCH_MAX_POOLS) {
        sketch_refuse(&buffer->db->sketch, row->part->place,
                      "%s is one pool too many: profiles may use at most %d", EXCERPT(row->key),
                      SKETCH_MAX_POOLS);
        return NULL;
    }

    struct pool *pool = &buffer->pools[buffer->pool_count++];

    *pool = (struct pool){.row = row, .side = side};
    read_pool(buffer, pool);
    return pool;
}

static const struct pool *pool_of_profile(struct buffer *buffer, struct row *user,
                                          struct row *profile, enum side side)
{
    const struct pool *pool =
        use_pool(buffer, row_follow(buffer->db, profile, "pool", "BUFFER_POOL"), side);

    if (!pool)
        part_judge(user->part, IMPORT_UNSUPPORTED,
                   "its profile is missing, or has no pool of this side");
    return pool;
}

static bool put_alpha(struct db *db, struct row *row, const char *name, struct target target)
{
    const struct field *field = row_field(db, row, name);
    bool is_negative = field && field->value[0] == '-';
    struct error ignored;
    uint64_t log2;

    if (!row || !field)
        return false;
    if (!integer_parse(field->value + is_negative, &log2, &ignored) || log2 > 7U + is_negative)
        return sketch_refuse(&db->sketch, field->place,
                             "%s of %s is '%s'; expected a whole number from -8 to 7", name,
                             EXCERPT(row->part->item), EXCERPT(field->value));
    target_put_alpha(target, row->part, is_negative ? -(int)log2 : (int)log2);
    return true;
}

/*
 * SONiC's xoff is the room after the pause, and Sluice's threshold is the level that sends it. With
 * a shared headroom pool, that room is not a part of `size`.
 */
static void put_headroom(struct buffer *buffer, struct row *profile, const struct pool *pool,
                         uint64_t size_bytes, uint64_t xoff_bytes, struct target target)
{
    struct db *db = buffer->db;

    if (pool->shares_headroom || size_bytes < xoff_bytes)
        size_bytes += xoff_bytes;
    target_put_size(target, profile->part, "headroom", size_bytes);
    target_put_size(target, profile->part, "xoff_threshold", size_bytes - xoff_bytes);
    buffer->has_headroom = true;
    row_expect(db, profile, "xon_offset", "0",
               "a group resumes as soon as its headroom is empty and it is within its limit");
}

static void put_profile(struct buffer *buffer, struct row *profile, const struct pool *pool,
                        struct target target)
{
    struct db *db = buffer->db;
    uint64_t size_bytes = 0;
    uint64_t xoff_bytes = 0;
    uint64_t limit_bytes = 0;
    uint64_t xon_bytes;

    (void)row_number(db, profile, "size", 0, MAX_BUFFER_BYTES, &size_bytes);
    (void)row_number(db, profile, "xoff", 0, MAX_BUFFER_BYTES, &xoff_bytes);
    row_expect(db, profile, "headroom_type", "static", "only a priority group has headroom");
    (void)row_number(db, profile, "xon", 0, MAX_BUFFER_BYTES, &xon_bytes); /* a part of `size` */
    if (target.kind != SKETCH_PORT_POOL)
        target_put(target, profile->part, "pool", "%s", pool->name);
    if (!put_alpha(db, profile, "dynamic_th", target)) {
        /* In SAI, a static threshold of 0 is none. */
        if (row_number(db, profile, "static_th", 0, MAX_BUFFER_BYTES, &limit_bytes) && limit_bytes)
            target_put_size(target, profile->part, "limit", limit_bytes);
        else
            target_put(target, profile->part, "alpha", "inf");
    }
    if (xoff_bytes && target.kind == SKETCH_GROUP)
        put_headroom(buffer, profile, pool, size_bytes, xoff_bytes, target);
    else if (size_bytes)
        target_put_size(target, profile->part, "reserve", size_bytes);
    row_expect(db, profile, "packet_discard_action", "drop", "Sluice does not trim packets");
    part_judge(profile->part, IMPORT_APPLIED, "buffer profiles");
}

static const struct pool *use_lossless_pool(struct buffer *buffer)
{
    return use_pool(buffer, db_row(buffer->db, "BUFFER_POOL", "ingress_lossless_pool"),
                    SIDE_INGRESS);
}

static bool has_dynamic_headroom(struct db *db, struct row *profile)
{
    return row_choice(db, profile, "headroom_type",
                      (const char *const[]){"static", "dynamic", NULL}, 0);
}

/*
 * With buffer_model = dynamic, SONiC works out the headroom, by the sum that Sluice uses too.
 * `profile` may be NULL, and gives only the pool and alpha.
 */
static void put_automatic_group(struct buffer *buffer, struct row *row, struct row *profile,
                                struct port_selection *selection)
{
    static const char *const worked_out[] = {"size", "xon", "xoff"};
    struct db *db = buffer->db;
    struct table defaults = db_table(db, "DEFAULT_LOSSLESS_BUFFER_PARAMETER");
    struct row *parameters = defaults.rows < defaults.end ? defaults.rows : NULL;
    const struct pool *pool =
        use_pool(buffer, row_follow(db, profile, "pool", "BUFFER_POOL"), SIDE_INGRESS)
            ?: use_lossless_pool(buffer);
    struct target group;

    for (unsigned number = 0;
         selection_next(&db->sketch, selection, SKETCH_GROUP, &number, &group);) {
        if (pool)
            target_put(group, row->part, "pool", "%s", pool->name);
        if (!put_alpha(db, parameters, "default_dynamic_th", group))
            target_put_alpha(group, row->part, 0);
        (void)put_alpha(db, profile, "dynamic_th", group);
    }
    selection_apply(&db->sketch, selection);
    for (size_t index = 0; index < COUNT_OF(worked_out); index++)
        field_judge(db, profile, row_field(db, profile, worked_out[index]), IMPORT_IGNORED,
                    "with headroom_type = dynamic, SONiC works it out");
    row_expect(db, parameters, "over_subscribe_ratio", "0", SHARED_HEADROOM);
    part_judge(parameters ? parameters->part : NULL, IMPORT_APPLIED, AUTOMATIC_HEADROOM);
    part_judge(profile ? profile->part : NULL, IMPORT_APPLIED, AUTOMATIC_HEADROOM);
    part_judge(row->part, IMPORT_APPLIED, AUTOMATIC_HEADROOM);
    buffer->has_headroom = true;
}

/*
 * With the traditional model, SONiC itself adds a row of BUFFER_PG for each of pfc_enable, from a
 * table of the platform's. So a file that no switch has saved lacks them.
 */
static void add_lossless_groups(struct buffer *buffer)
{
    struct db *db = buffer->db;
    struct sketch *sketch = &db->sketch;
    struct row *metadata = db_row(db, "DEVICE_METADATA", "localhost");
    bool is_added = false;

    if (strcmp(row_text(db, metadata, "buffer_model", ""), "dynamic") == 0)
        return;
    for (size_t index = 0; index < sketch->port_count; index++) {
        struct sketch_interface *port = sketch->ports[index];

        if (!sketch_is_enabled(sketch, port) ||
            target_get(target_of_interface(sketch, port), "flow_control"))
            continue;
        for (unsigned number = 0; number < GROUP_COUNT; number++) {
            struct target group = target_of_class(sketch, port, SKETCH_GROUP, number);
            bool is_missing = buffer->sonic->lossless >> number & 1 &&
                              !target_get(group, "alpha") && !target_get(group, "limit");
            const struct pool *pool = is_missing ? use_lossless_pool(buffer) : NULL;

            if (!pool)
                continue;
            target_put(group, pool->row->part, "pool", "%s", pool->name);
            target_put_alpha(group, pool->row->part, 0);
            is_added = true;
        }
    }
    if (is_added)
        sketch_warn(
            sketch, "",
            "lossless groups with no row in BUFFER_PG get automatic headroom and alpha = 1; "
            "SONiC would take both from the platform's pg_profile_lookup.ini");
}

static void read_classes(struct buffer *buffer, const char *table, enum side side)
{
    enum sketch_kind kind = side == SIDE_INGRESS ? SKETCH_GROUP : SKETCH_QUEUE;
    struct db *db = buffer->db;
    struct port_selection selection;
    struct target target;

    FOR_EACH_ROW (row, db, table) {
        if (!sonic_select(buffer->sonic, row, true, &selection))
            continue;

        const char *name = row_text(db, row, "profile", "NULL");
        struct row *profile = db_follow(db, "BUFFER_PROFILE", name);

        if (side == SIDE_INGRESS &&
            (strcmp(name, "NULL") == 0 || has_dynamic_headroom(db, profile))) {
            put_automatic_group(buffer, row, profile, &selection);
            continue;
        }

        const struct pool *pool = pool_of_profile(buffer, row, profile, side);

        if (!pool)
            continue;
        for (unsigned number = 0; selection_next(&db->sketch, &selection, kind, &number, &target);)
            put_profile(buffer, profile, pool, target);
        selection_apply(&db->sketch, &selection);
        if (selection.classes & 1 && !buffer->usual[side] && (pool->size_bytes || !pool->has_size))
            buffer->usual[side] = pool;
        part_judge(row->part, IMPORT_APPLIED,
                   side == SIDE_INGRESS ? "the buffers of priority groups"
                                        : "the buffers of queues");
    }
}

static void read_port_profiles(struct buffer *buffer, const char *table, enum side side)
{
    struct db *db = buffer->db;
    struct port_selection selection;

    FOR_EACH_ROW (row, db, table) {
        char *names = sketch_text(&db->sketch, "%s", row_text(db, row, "profile_list", ""));
        unsigned pools_taken = 0;

        if (!sonic_select(buffer->sonic, row, false, &selection))
            continue;
        for (const char *name; (name = db_take_item(&names));) {
            struct row *profile = db_follow(db, "BUFFER_PROFILE", name);
            const struct pool *pool = name[0] ? pool_of_profile(buffer, row, profile, side) : NULL;

            if (!pool)
                continue;
            if (pools_taken >> (pool - buffer->pools) & 1) {
                part_judge(row->part, IMPORT_UNSUPPORTED, "a port has one profile for each pool");
                continue;
            }
            pools_taken |= 1U << (pool - buffer->pools);
            put_profile(
                buffer, profile, pool,
                (struct target){&db->sketch, &selection.pattern, SKETCH_PORT_POOL, pool->name});
        }
        selection_apply(&db->sketch, &selection);
        part_judge(row->part, IMPORT_APPLIED, "the ports' shares of pools");
    }
}

/* Sluice's own pool would have no room beside SONiC's. So what has no profile joins class 0. */
static void put_usual_pool(struct buffer *buffer, enum side side)
{
    const struct pool *pool = buffer->usual[side];

    for (size_t index = 0; !pool && index < buffer->pool_count; index++)
        if (buffer->pools[index].side == side)
            pool = &buffer->pools[index];
    for (unsigned number = 0; pool && number < QUEUE_COUNT; number++)
        target_put(target_of_class(&buffer->db->sketch, NULL,
                                   side == SIDE_INGRESS ? SKETCH_GROUP : SKETCH_QUEUE, number),
                   NULL, "pool", "%s", pool->name);
}

static uint64_t sum_sizes(const struct buffer *buffer, enum side side, const struct pool *but)
{
    uint64_t bytes = 0;

    for (const struct pool *pool = buffer->pools; pool < buffer->pools + buffer->pool_count; pool++)
        if (pool->side == side && pool->is_reached && pool != but)
            bytes += pool->has_size ? pool->size_bytes : SKETCH_LEAST_POOL_BYTES;
    return bytes;
}

/*
 * SONiC lets pools add up to more than the buffer, and Sluice does not. Its usual lossless egress
 * pool is as large as all the ingress pools or more, and so leaves the limit to them.
 */
static const struct pool *find_unlimited(const struct buffer *buffer, uint64_t shared_bytes)
{
    uint64_t ingress_bytes = sum_sizes(buffer, SIDE_INGRESS, NULL);
    const struct pool *largest = NULL;

    for (const struct pool *pool = buffer->pools; pool < buffer->pools + buffer->pool_count; pool++)
        if (pool->side == SIDE_EGRESS && pool->is_reached && pool->has_size &&
            pool->size_bytes >= ingress_bytes &&
            (!largest || pool->size_bytes > largest->size_bytes))
            largest = pool;
    return largest && sum_sizes(buffer, SIDE_EGRESS, NULL) > shared_bytes &&
                   (sum_sizes(buffer, SIDE_EGRESS, largest) || largest->size_bytes > ingress_bytes)
               ? largest
               : NULL;
}

/*
 * Where two ingress pools have no size, SONiC gives half of what is shared to each pool without
 * one, on both sides. Here that holds if the side has room.
 */
static bool takes_half(const struct buffer *buffer, enum side side, const struct pool *unlimited)
{
    unsigned sizeless[SIDE_COUNT] = {0};

    for (const struct pool *pool = buffer->pools; pool < buffer->pools + buffer->pool_count;
         pool++) {
        if (pool->side == side && pool != unlimited &&
            (pool->has_size ? pool->size_bytes : pool->percent))
            return false;
        sizeless[pool->side] += !pool->has_size;
    }
    return sizeless[SIDE_INGRESS] == 2 && sizeless[side] <= 2;
}

static void put_sizes(struct buffer *buffer, const struct pool *unlimited)
{
    for (const struct pool *pool = buffer->pools; pool < buffer->pools + buffer->pool_count;
         pool++) {
        struct target target = target_of_pool(buffer, pool);

        if (pool == unlimited)
            target_put(target, pool->row->part, "size", "unlimited");
        else if (pool->has_size)
            target_put_size(target, pool->row->part, "size", pool->size_bytes);
        else if (pool->percent)
            target_put(target, pool->row->part, "size", "%" PRIu64 "%%", pool->percent);
        else if (takes_half(buffer, pool->side, unlimited))
            target_put(target, pool->row->part, "size", "50%%");
    }
}

/* Thresholds follow the pools' sizes, so those are kept, and the buffer gives way. */
static void size_pools(struct buffer *buffer)
{
    struct sonic *sonic = buffer->sonic;
    struct sketch *sketch = &buffer->db->sketch;
    uint64_t chip_bytes = profiles[sonic->chip].buffer_bytes;
    uint64_t aside_bytes = 0;
    struct switch_params *params = sketch_measure(sketch, &aside_bytes);
    bool all_have_sizes = buffer->usual[SIDE_INGRESS];

    if (!params)
        return;
    for (struct pool *pool = buffer->pools; pool < buffer->pools + buffer->pool_count; pool++) {
        for (unsigned index = 0; index < params->global.pool_count; index++)
            pool->is_reached |= strcmp(params->global.pools[index].name, pool->name) == 0;
        all_have_sizes &= pool->has_size;
    }
    switch_params_free(params);

    /* Of another chip, the pools are all that is known. */
    bool pools_decide = !sonic->is_spectrum && all_have_sizes;
    const struct pool *unlimited = find_unlimited(
        buffer, pools_decide || aside_bytes > chip_bytes ? 0 : chip_bytes - aside_bytes);
    uint64_t shared_bytes = SKETCH_LEAST_POOL_BYTES;

    for (enum side side = 0; side < SIDE_COUNT; side++)
        if (sum_sizes(buffer, side, unlimited) > shared_bytes)
            shared_bytes = sum_sizes(buffer, side, unlimited);
    put_sizes(buffer, unlimited);
    if (pools_decide)
        target_put_size(target_of_switch(sketch), NULL, "buffer", aside_bytes + shared_bytes);
    else
        sketch_need_buffer(sketch, sonic->chip, aside_bytes + shared_bytes);
}

void sonic_read_buffer(struct sonic *sonic)
{
    struct buffer buffer = {.sonic = sonic, .db = &sonic->db};

    read_classes(&buffer, "BUFFER_PG", SIDE_INGRESS);
    add_lossless_groups(&buffer);
    read_classes(&buffer, "BUFFER_QUEUE", SIDE_EGRESS);
    read_port_profiles(&buffer, "BUFFER_PORT_INGRESS_PROFILE_LIST", SIDE_INGRESS);
    read_port_profiles(&buffer, "BUFFER_PORT_EGRESS_PROFILE_LIST", SIDE_EGRESS);
    put_usual_pool(&buffer, SIDE_INGRESS);
    put_usual_pool(&buffer, SIDE_EGRESS);
    size_pools(&buffer);
    if (buffer.has_headroom && !sonic->lossless)
        sketch_warn(&sonic->db.sketch, "",
                    "groups have headroom, but nothing is lossless, as no row of PORT_QOS_MAP has "
                    "pfc_enable");
    FOR_EACH_ROW (row, &sonic->db, "LOSSLESS_TRAFFIC_PATTERN") {
        const char *reason =
            "automatic headroom is for a lossless MTU of 1024, and all small packets";

        row_expect(&sonic->db, row, "mtu", "1024", reason);
        row_expect(&sonic->db, row, "small_packet_percentage", "100", reason);
        part_judge(row->part, IMPORT_APPLIED, AUTOMATIC_HEADROOM);
    }
}
