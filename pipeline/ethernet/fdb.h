/* The MAC table. An entry that has aged out counts as absent until room is needed. */
#pragma once

#include "pipeline/base/table.h"
#include "pipeline/params.h"

struct fdb_entry {
    uint64_t key;
    uint64_t seen_ps;
    uint64_t announced_ps; /* when the other workers were last told */
    uint16_t port;         /* NO_PORT discards */
    bool is_static;
};

struct fdb {
    struct table table;
    uint64_t ageing_ps;
    uint64_t purge_ps; /* a full table is not searched for aged entries before this */
    uint64_t not_learned;
    uint32_t capacity; /* with the static entries, which come on top of the configured size */
};

static inline uint64_t fdb_key_of_number(uint16_t vlan, uint64_t mac_number)
{
    return (uint64_t)vlan << 48 | mac_number;
}

static inline uint64_t fdb_key(uint16_t vlan, const struct mac *mac)
{
    return fdb_key_of_number(vlan, mac_to_number(mac));
}

static inline uint16_t fdb_entry_vlan(const struct fdb_entry *entry)
{
    return (uint16_t)(entry->key >> 48);
}

struct mac fdb_entry_mac(const struct fdb_entry *entry);

HOT_INLINE bool fdb_entry_aged(const struct fdb *fdb, const struct fdb_entry *entry,
                               uint64_t now_ps)
{
    return !entry->is_static && fdb->ageing_ps && now_ps - entry->seen_ps >= fdb->ageing_ps;
}

HOT_INLINE const struct fdb_entry *fdb_find_key(const struct fdb *fdb, uint64_t key,
                                                uint64_t now_ps)
{
    const struct fdb_entry *entry = table_find(&fdb->table, &key, sizeof(key));

    return entry && !fdb_entry_aged(fdb, entry, now_ps) ? entry : NULL;
}

HOT_INLINE const struct fdb_entry *fdb_find(const struct fdb *fdb, uint16_t vlan,
                                            const struct mac *mac, uint64_t now_ps)
{
    return fdb_find_key(fdb, fdb_key(vlan, mac), now_ps);
}

/* What fdb_learn mostly does. Returns false, and does nothing, unless the address is known there.
 */
HOT_INLINE bool fdb_see_again(struct fdb *fdb, uint64_t key, uint16_t port, uint64_t now_ps)
{
    struct fdb_entry *entry = table_find(&fdb->table, &key, sizeof(key));

    if (RARELY(!entry || entry->port != port || entry->is_static ||
               fdb_entry_aged(fdb, entry, now_ps)))
        return false;
    entry->seen_ps = now_ps;
    return true;
}

/* Returns the address's entry unless it is static or there is no room. `news`: is it new, or moved?
 */
struct fdb_entry *fdb_learn(struct fdb *fdb, uint16_t vlan, const struct mac *mac, uint16_t port,
                            uint64_t now_ps, bool *news);

/* Takes what another worker saw, unless we know better. Returns whether it was news. */
bool fdb_hear(struct fdb *fdb, uint16_t vlan, const struct mac *mac, uint16_t port,
              uint64_t seen_ps, uint64_t now_ps);

void fdb_forget_port(struct fdb *fdb, uint16_t port);
void fdb_keep_times_near(struct fdb *fdb, uint64_t now_ps);

/*
 * Makes the table for `params`, with what still holds of `old`. `new_ports` gives each old port's
 * new number, or NO_PORT. Free the table also when this fails.
 */
bool fdb_rebuild(struct fdb *fdb, const struct switch_params *params, const struct fdb *old,
                 const uint16_t *new_ports, uint64_t now_ps);
