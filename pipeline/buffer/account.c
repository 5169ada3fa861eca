#include "pipeline/buffer/account.h"

#include "pipeline/buffer/layout.h"

#define ALPHA_SCALE_BITS (-MIN_ALPHA_LOG2)
#define UNBOUNDED INT32_MAX

/* Alpha times 128, which is whole. */
static int64_t scaled_alpha(const struct quota *quota)
{
    return INT64_C(1) << (quota->alpha_log2 + ALPHA_SCALE_BITS);
}

/* A static limit counts cells only: the pool alone bounds its descriptors. */
static int64_t static_limit(const struct quota *quota, enum resource resource)
{
    return resource == CELLS ? quota->limit_cells : UNBOUNDED;
}

static int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static amount_t held_above_reserve(const struct account *account)
{
    return amount_above(account->own.used - account->outside, account->own.reserve);
}

void quota_configure(struct quota *quota, const struct global_params *global,
                     const struct quota_params *params)
{
    quota->reserve = buffer_layout_reserve(global, params);
    quota->limit_cells = (int32_t)(params->limit_bytes / global->cell_bytes);
    quota->kind = params->kind;
    quota->alpha_log2 = params->alpha_log2;
}

/* Solves x = alpha * (room - x), where `room` is the free space with x at zero. */
static double settle(const struct quota *quota, enum resource resource, double room)
{
    if (quota->kind == QUOTA_STATIC)
        return (double)static_limit(quota, resource);
    if (quota->kind == QUOTA_UNLIMITED)
        return room;

    double alpha = (double)scaled_alpha(quota) / (1 << ALPHA_SCALE_BITS);

    return room * alpha / (1 + alpha);
}

static double lesser(double a, double b)
{
    return a < b ? a : b;
}

/* Where the account would stop growing, given what others hold of its pool and of its port. */
static int32_t settle_nested(const struct account *account, enum resource resource,
                             double pool_room, double port_others)
{
    const struct quota *port = account->port, *own = &account->own;
    double room = pool_room, most;

    if (port->kind == QUOTA_STATIC)
        room = lesser(room, (double)static_limit(port, resource) - port_others);
    if (port->kind != QUOTA_DYNAMIC) {
        most = lesser(room, settle(own, resource, room));
    } else {
        double p = (double)scaled_alpha(port) / (1 << ALPHA_SCALE_BITS);
        double q = (double)scaled_alpha(own) / (1 << ALPHA_SCALE_BITS);
        double port_room = p * pool_room - port_others;

        most = own->kind == QUOTA_DYNAMIC
                   ? q * port_room / (p * q + q + 1)
                   : lesser(port_room / (1 + p), settle(own, resource, pool_room));
    }
    return most > 0 ? (int32_t)most : 0;
}

void account_link(struct account *account, struct quota *port, struct pool_account *pool)
{
    amount_t port_before = amount_above(port->used, port->reserve);

    account->port = port;
    account->pool = pool;
    account->has_reserve = amount_any(account->own.reserve) || amount_any(port->reserve);
    port->used += held_above_reserve(account);
    pool->used += amount_above(port->used, port->reserve) - port_before;

    /* At worst all that the pool holds is this account's. With a reserve, the verdict may differ.
     */
    for (int resource = 0; resource < RESOURCE_COUNT; resource++)
        account->uncontended[resource] =
            account->has_reserve ? 0 : settle_nested(account, resource, pool->size[resource], 0);
}

amount_t account_limit(const struct account *account)
{
    const struct quota *port = account->port;
    amount_t port_held = amount_above(port->used, port->reserve);
    amount_t port_others = amount_above(port->used - held_above_reserve(account), port->reserve);
    amount_t port_spare = amount_above(port->reserve, port->used - held_above_reserve(account));
    amount_t pool_room = account->pool->size - account->pool->used + port_held - port_others;
    amount_t limit;

    /* What is left of the port's reserve acts as room that the port has not used. */
    for (int resource = 0; resource < RESOURCE_COUNT; resource++)
        limit[resource] =
            settle_nested(account, resource, (double)pool_room[resource] + port_spare[resource],
                          port->kind == QUOTA_STATIC ? port_others[resource] - port_spare[resource]
                                                     : port_others[resource]);
    return limit;
}

amount_t port_quota_limit(const struct quota *port, const struct pool_account *pool)
{
    amount_t room = amount_above(pool->size + amount_above(port->used, port->reserve), pool->used);
    amount_t limit;

    for (int resource = 0; resource < RESOURCE_COUNT; resource++)
        limit[resource] = (int32_t)lesser(room[resource], settle(port, resource, room[resource]));
    return limit;
}

/* `scaled_free` is the free space times 128, so that no fraction of a threshold is lost. */
HOT_INLINE bool quota_allows(const struct quota *quota, enum resource resource, int64_t held,
                             int64_t need, int64_t scaled_free)
{
    if (quota->kind == QUOTA_UNLIMITED)
        return true;
    if (quota->kind == QUOTA_STATIC)
        return held + need <= static_limit(quota, resource);
    return held << 2 * ALPHA_SCALE_BITS < scaled_free * scaled_alpha(quota);
}

/* Under a port's own maximum, a group or queue shares what is left of that, not of the pool. */
HOT_INLINE int64_t scaled_free_under(const struct quota *port, enum resource resource,
                                     int64_t port_held, int64_t pool_free)
{
    if (port->kind == QUOTA_DYNAMIC)
        return pool_free * scaled_alpha(port) - (port_held << ALPHA_SCALE_BITS);
    if (port->kind == QUOTA_STATIC)
        pool_free = smaller(pool_free, static_limit(port, resource) - port_held);
    return pool_free * (1 << ALPHA_SCALE_BITS);
}

/* What a quota allows above its reserve at this moment. A dynamic one admits while under it. */
static int64_t threshold_of(const struct quota *quota, enum resource resource, int64_t scaled_free)
{
    int64_t scaled = scaled_free * scaled_alpha(quota), whole = INT64_C(1) << 2 * ALPHA_SCALE_BITS;

    if (quota->kind == QUOTA_STATIC)
        return static_limit(quota, resource);
    return scaled > 0 ? (scaled + whole - 1) / whole : 0;
}

/* `objection` is NULL where only the verdict is wanted, and that part then compiles away. */
HOT_INLINE enum verdict judge(const struct account *account, amount_t need,
                              struct objection *objection)
{
    const struct quota *port = account->port, *own = &account->own;
    const struct pool_account *pool = account->pool;
    amount_t held = held_above_reserve(account);
    amount_t port_need = amount_above(own->used - account->outside + need, own->reserve) - held;
    amount_t port_held = amount_above(port->used, port->reserve);
    amount_t pool_need = amount_above(port->used + port_need, port->reserve) - port_held;
    amount_t pool_free = pool->size - pool->used;

    if (!amount_any(pool_need))
        return VERDICT_RESERVED;
    for (int resource = 0; resource < RESOURCE_COUNT; resource++) {
        int64_t free = pool_free[resource], port_free = free * (1 << ALPHA_SCALE_BITS);

        if (pool_need[resource] == 0)
            continue;
        if (pool_need[resource] > free) {
            if (objection)
                *objection = (struct objection){OBJECTION_POOL, resource, pool->used[resource],
                                                pool->size[resource]};
            return VERDICT_REFUSED;
        }
        if (!quota_allows(port, resource, port_held[resource], pool_need[resource], port_free)) {
            if (objection)
                *objection = (struct objection){OBJECTION_PORT, resource, port->used[resource],
                                                port->reserve[resource] +
                                                    threshold_of(port, resource, port_free)};
            return VERDICT_REFUSED;
        }

        int64_t own_free = scaled_free_under(port, resource, port_held[resource], free);

        if (!quota_allows(own, resource, held[resource], port_need[resource], own_free)) {
            if (objection)
                *objection = (struct objection){
                    OBJECTION_OWN, resource, own->used[resource] - account->outside[resource],
                    own->reserve[resource] + threshold_of(own, resource, own_free)};
            return VERDICT_REFUSED;
        }
    }
    return VERDICT_ALLOWED;
}

NOT_INLINE enum verdict judge_nested(const struct account *account, amount_t need)
{
    return judge(account, need, NULL);
}

HOT_INLINE bool allows_plainly(const struct account *account, enum resource resource, int64_t need)
{
    int64_t free = account->pool->size[resource] - account->pool->used[resource];

    return need <= free && quota_allows(&account->own, resource,
                                        account->own.used[resource] - account->outside[resource],
                                        need, free * (1 << ALPHA_SCALE_BITS));
}

/* With no reserve and no limit on the port, only the pool and the account's own quota have a say.
 */
enum verdict account_judge_contended(const struct account *account, amount_t need)
{
    if (account->has_reserve || account->port->kind != QUOTA_UNLIMITED)
        return judge_nested(account, need);
    return allows_plainly(account, CELLS, need[CELLS]) &&
                   allows_plainly(account, DESCRIPTORS, need[DESCRIPTORS])
               ? VERDICT_ALLOWED
               : VERDICT_REFUSED;
}

struct objection account_object(const struct account *account, amount_t need)
{
    struct objection objection = {0};

    judge(account, need, &objection);
    return objection;
}

bool account_within_limit(const struct account *account)
{
    const struct quota *port = account->port;
    amount_t held = held_above_reserve(account);
    amount_t port_held = amount_above(port->used, port->reserve);
    amount_t pool_free = account->pool->size - account->pool->used;

    for (int resource = 0; resource < RESOURCE_COUNT; resource++)
        if (held[resource] && port_held[resource] &&
            !quota_allows(
                &account->own, resource, held[resource], 0,
                scaled_free_under(port, resource, port_held[resource], pool_free[resource])))
            return false;
    return true;
}

void account_shift_reserved(struct account *account, amount_t change)
{
    struct quota *port = account->port;
    amount_t held_before = held_above_reserve(account);
    amount_t port_before = amount_above(port->used, port->reserve);

    account->own.used += change;
    port->used += held_above_reserve(account) - held_before;
    account->pool->used += amount_above(port->used, port->reserve) - port_before;
}

void account_set(struct account *account, amount_t used, amount_t outside)
{
    account_note_peaks(account);
    account_shift(account, used - outside - (account->own.used - account->outside));
    account->own.used = used;
    account->outside = outside;
}
