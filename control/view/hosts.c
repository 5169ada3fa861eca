/* What the switch knows of the hosts around it: the MAC table and the neighbor table. */
#include <stdlib.h>

#include "control/view/format.h"

static bool list_sorted(struct view_cursor *cursor, const void *entries, size_t count, size_t size,
                        int (*compare)(const void *, const void *))
{
    if (count == 0)
        return true;
    cursor->items = reallocarray(NULL, count, size);
    if (!cursor->items)
        return false;
    cursor->item_count = count;
    qsort(memcpy(cursor->items, entries, count * size), count, size, compare);
    return true;
}

static json_t *age_json(bool is_static, uint64_t age_ps)
{
    return is_static ? json_null() : json_integer((json_int_t)(age_ps / PS_PER_MS));
}

static int compare_macs(const void *first, const void *second)
{
    const struct fdb_snapshot *a = first;
    const struct fdb_snapshot *b = second;

    return a->vlan != b->vlan ? a->vlan - b->vlan : memcmp(a->mac.bytes, b->mac.bytes, MAC_BYTES);
}

static bool list_macs(struct view_cursor *cursor)
{
    const struct snapshot *snapshot = cursor->source.snapshot;

    return list_sorted(cursor, snapshot->fdb, snapshot->fdb_count, sizeof(*snapshot->fdb),
                       compare_macs);
}

static json_t *take_mac(struct view_cursor *cursor)
{
    const struct fdb_snapshot *entry = (const struct fdb_snapshot *)cursor->items + cursor->next++;
    const char *type = entry->is_static ? "static" : "learned";
    char mac[MAC_TEXT_BYTES];

    return BUILD_OBJECT(COUNTER(entry, vlan), TEXT("mac", mac_format(&entry->mac, mac)),
                        TEXT("port", port_name(cursor->source.snapshot->params, entry->port)),
                        TEXT("type", entry->port == NO_PORT ? "discard" : type),
                        VALUE("age_ms", age_json(entry->is_static, entry->age_ps)));
}

static json_t *fdb_fields(const struct view_source *source)
{
    return BUILD_OBJECT(COUNTER(source->snapshot, macs_not_learned));
}

static int compare_neighbors(const void *first, const void *second)
{
    const struct neighbor_snapshot *a = first;
    const struct neighbor_snapshot *b = second;
    int order =
        ip_prefix_compare(&(struct ip_prefix){a->address, 0}, &(struct ip_prefix){b->address, 0});

    return order ? order : a->interface - b->interface;
}

static bool list_neighbors(struct view_cursor *cursor)
{
    const struct snapshot *snapshot = cursor->source.snapshot;

    return list_sorted(cursor, snapshot->neighbors, snapshot->neighbor_count,
                       sizeof(*snapshot->neighbors), compare_neighbors);
}

static json_t *take_neighbor(struct view_cursor *cursor)
{
    static const char *const states[] = {
        [NEIGHBOR_STATIC] = "static",       [NEIGHBOR_INCOMPLETE] = "incomplete",
        [NEIGHBOR_REACHABLE] = "reachable", [NEIGHBOR_STALE] = "stale",
        [NEIGHBOR_FAILED] = "failed",
    };
    const struct switch_params *params = cursor->source.snapshot->params;
    const struct neighbor_snapshot *entry =
        (const struct neighbor_snapshot *)cursor->items + cursor->next++;
    bool is_blackhole =
        entry->state == NEIGHBOR_STATIC && mac_equal(&entry->mac, &(struct mac){{0}});
    bool has_mac =
        entry->state != NEIGHBOR_INCOMPLETE && entry->state != NEIGHBOR_FAILED && !is_blackhole;
    const char *origin = entry->state == NEIGHBOR_STATIC ? "config" : "learned";
    char address[IP_TEXT_BYTES];
    char mac[MAC_TEXT_BYTES];
    char name[NAME_BYTES];

    return BUILD_OBJECT(TEXT("address", ip_format(&entry->address, address)),
                        TEXT("mac", has_mac ? mac_format(&entry->mac, mac) : NULL),
                        TEXT("interface", interface_format(params, entry->interface, name)),
                        TEXT("state", is_blackhole ? "blackhole" : states[entry->state]),
                        TEXT("origin", entry->from_kernel ? "kernel" : origin),
                        VALUE("age_ms", age_json(entry->state == NEIGHBOR_STATIC, entry->age_ps)));
}

static const struct table_spec fdb_table = {
    .rows = {"fdb", "*"},
    .if_none = "The MAC table is empty.",
    .columns =
        {
            {"VLAN", "vlan", &as_count, 0},
            {"MAC", "mac", &as_text, 0},
            {"PORT", "port", &as_text, 0},
            {"TYPE", "type", &as_text, 0},
            {"AGE", "age_ms", &as_time_ms, 0},
        },
};

static const struct table_spec not_learned_table = {
    .rows = {"macs_not_learned"},
    .columns = {{"NOT LEARNED: TABLE FULL", FIELD_ROW, &as_count, COLUMN_ACTIVITY}},
};

static const struct table_spec neighbors_table = {
    .rows = {"neighbors", "*"},
    .if_none = "There are no neighbors.",
    .columns =
        {
            {"ADDRESS", "address", &as_text, 0},
            {"MAC", "mac", &as_text, 0},
            {"INTERFACE", "interface", &as_text, 0},
            {"STATE", "state", &as_text, 0},
            {"ORIGIN", "origin", &as_text, 0},
            {"AGE", "age_ms", &as_time_ms, 0},
        },
};

const struct view_format fdb_format = {
    fdb_fields,
    .rows = {"fdb", list_macs, take_mac},
    .tables = {&fdb_table, &not_learned_table},
};

const struct view_format neighbors_format = {
    .rows = {"neighbors", list_neighbors, take_neighbor},
    .tables = {&neighbors_table},
};
