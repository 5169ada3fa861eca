/*
 * One side's books. A packet is charged to a group or queue; what that holds above its reserve is
 * charged to its port; what the port holds above its own reserve is charged to the pool. Only sums
 * are kept, so releases may be added up and applied together.
 *
 * A peak is noted only as the level is about to fall, which a run of departures does once. So the
 * watermark is the greater of `peak` and `used`.
 */
#pragma once

#include "pipeline/base/bits.h"
#include "pipeline/buffer/amount.h"
#include "pipeline/params.h"

struct pool_account {
    amount_t used;
    amount_t peak;
    amount_t size;
};

struct quota {
    amount_t used;
    amount_t peak;
    amount_t reserve;
    int32_t limit_cells;
    uint8_t kind; /* enum quota_kind */
    int8_t alpha_log2;
};

/* A priority group or a queue. */
struct account {
    struct quota *port;
    struct pool_account *pool;
    amount_t uncontended; /* while the pool stays within this, no quota can refuse */
    amount_t outside;     /* of `own.used`, what the headroom or the other side's reserve holds */
    struct quota own;
    bool has_reserve; /* of its own, or its port's */
};

enum verdict {
    VERDICT_REFUSED,
    VERDICT_ALLOWED,
    VERDICT_RESERVED, /* which admits the packet whatever the other side says */
};

/* These keep what is held. Clear the port's and the pool's `used` before linking any account. */
void quota_configure(struct quota *quota, const struct global_params *global,
                     const struct quota_params *params);
void account_link(struct account *account, struct quota *port, struct pool_account *pool);

/* The most that could be held above the reserve, were all others to keep what they hold. */
amount_t account_limit(const struct account *account);
amount_t port_quota_limit(const struct quota *port, const struct pool_account *pool);
bool account_within_limit(const struct account *account);

/* Makes a copy of another worker's account hold what that one does. */
void account_set(struct account *account, amount_t used, amount_t outside);

enum verdict account_judge_contended(const struct account *account, amount_t need);

/* The level that refuses, with what it holds and what it could, reserves included. */
struct objection {
    enum {
        OBJECTION_NONE,
        OBJECTION_OWN,
        OBJECTION_PORT,
        OBJECTION_POOL
    } level;
    enum resource resource;
    int64_t used;
    int64_t limit;
};

/* Why account_judge refuses, if it does. */
struct objection account_object(const struct account *account, amount_t need);

/* Moves what the account holds inside by `change`, up or down, past any reserves. */
void account_shift_reserved(struct account *account, amount_t change);

/* Whether the packet is sure to be allowed, and the account has no reserve. */
HOT_INLINE bool account_is_uncontended(const struct account *account, amount_t need)
{
    return amount_sum_fits(account->pool->used, need, account->uncontended);
}

HOT_INLINE enum verdict account_judge(const struct account *account, amount_t need)
{
    if (USUALLY(account_is_uncontended(account, need)))
        return VERDICT_ALLOWED;
    return account_judge_contended(account, need);
}

HOT_INLINE bool verdicts_admit(enum verdict ingress, enum verdict egress)
{
    return (ingress != VERDICT_REFUSED && egress != VERDICT_REFUSED) ||
           ingress == VERDICT_RESERVED || egress == VERDICT_RESERVED;
}

HOT_INLINE void account_shift(struct account *account, amount_t change)
{
    struct quota *port = account->port;
    struct pool_account *pool = account->pool;

    if (RARELY(account->has_reserve)) {
        account_shift_reserved(account, change);
        return;
    }
    account->own.used += change;
    port->used += change;
    pool->used += change;
}

/* For an account with no reserve. */
HOT_INLINE void account_charge_pool(struct account *account, amount_t need)
{
    struct quota *port = account->port;
    struct pool_account *pool = account->pool;

    amount_add(&account->own.used, need);
    amount_add(&port->used, need);
    amount_add(&pool->used, need);
}

HOT_INLINE void account_charge(struct account *account, amount_t need, bool inside)
{
    if (USUALLY(inside)) {
        account_shift(account, need);
    } else {
        account->outside += need;
        account->own.used += need;
    }
}

HOT_INLINE void account_note_peaks(struct account *account)
{
    struct quota *port = account->port;
    struct pool_account *pool = account->pool;

    account->own.peak = amount_max(account->own.peak, account->own.used);
    port->peak = amount_max(port->peak, port->used);
    pool->peak = amount_max(pool->peak, pool->used);
}

/* Frees what is outside first, as if a packet there moved into the room that this one leaves. */
HOT_INLINE void account_release(struct account *account, amount_t amount)
{
    account_note_peaks(account);
    if (RARELY(amount_any(account->outside))) {
        amount_t from_outside = amount_min(amount, account->outside);

        account->outside -= from_outside;
        account->own.used -= from_outside;
        amount -= from_outside;
    }
    account_shift(account, -amount);
}
