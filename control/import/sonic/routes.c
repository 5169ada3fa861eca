/* STATIC_ROUTE and NEIGH. */
#include <strings.h>

#include "control/import/sonic/sonic.h"

/* Each is a list, with an item for each next hop. */
enum column {
    NEXT_HOP,
    INTERFACE,
    DISTANCE,
    VRF,
    BLACKHOLE,
    COLUMN_COUNT
};

static void read_hop(struct sonic *sonic, struct row *row, const char *prefix,
                     const char *const items[COLUMN_COUNT])
{
    struct sketch *sketch = &sonic->db.sketch;
    struct sketch_interface *interface = sonic_find_interface(sonic, items[INTERFACE]);
    const char *via = items[NEXT_HOP];
    uint64_t distance = 0;

    if (items[DISTANCE][0] && !sketch_number(sketch, row->part->place, "distance", items[DISTANCE],
                                             0, UINT8_MAX, &distance))
        return;
    distance += !distance; /* 0 leaves it to FRR, whose static routes have 1 */
    if (strcasecmp(items[BLACKHOLE], "true") == 0 || strcasecmp(via, "blackhole") == 0 ||
        strcasecmp(items[INTERFACE], "null") == 0)
        sketch_add_hop(sketch, prefix, NULL, NULL, (unsigned)distance, row->part);
    else if (items[VRF][0] && strcmp(items[VRF], "default") != 0)
        part_judge(row->part, IMPORT_UNSUPPORTED, NO_VRFS);
    else if (!via[0] || strcmp(via, "0.0.0.0") == 0 || strcmp(via, "::") == 0 ||
             strncmp(via, "PortChannel", strlen("PortChannel")) == 0)
        part_judge(row->part, IMPORT_UNSUPPORTED, "a next hop needs an address");
    else if (items[INTERFACE][0] && !interface)
        part_judge(row->part, IMPORT_UNSUPPORTED, "the switch has no such interface");
    else
        sketch_add_hop(sketch, prefix, via, interface, (unsigned)distance, row->part);
}

static void read_route(struct sonic *sonic, struct row *row, const char *prefix)
{
    static const char *const names[COLUMN_COUNT] = {"nexthop", "ifname", "distance", "nexthop-vrf",
                                                    "blackhole"};
    struct db *db = &sonic->db;
    const char *items[COLUMN_COUNT];
    char *lists[COLUMN_COUNT];

    for (unsigned column = 0; column < COLUMN_COUNT; column++)
        lists[column] = sketch_text(&db->sketch, "%s", row_text(db, row, names[column], ""));
    while (lists[NEXT_HOP] || lists[BLACKHOLE]) {
        for (unsigned column = 0; column < COLUMN_COUNT; column++)
            items[column] = db_take_item(&lists[column]) ?: "";
        read_hop(sonic, row, prefix, items);
    }
    if (lists[INTERFACE] && lists[INTERFACE][strspn(lists[INTERFACE], ", ")])
        part_judge(row->part, IMPORT_UNSUPPORTED, "a next hop needs an address");
    row_expect(db, row, "bfd", "false", "Sluice has no BFD");
}

void sonic_read_routes(struct sonic *sonic)
{
    struct db *db = &sonic->db;
    char *rest;

    FOR_EACH_ROW (row, db, "STATIC_ROUTE") {
        const char *first = row_split_key(db, row, &rest);

        if (!rest || strcmp(first, "default") == 0)
            read_route(sonic, row, rest ?: first);
        else if (strcmp(first, "mgmt") == 0)
            part_judge(row->part, IMPORT_IGNORED, ONLY_MANAGEMENT);
        else
            part_judge(row->part, IMPORT_UNSUPPORTED, NO_VRFS);
    }
    FOR_EACH_ROW (row, db, "NEIGH") {
        struct sketch_interface *interface =
            sonic_find_interface(sonic, row_split_key(db, row, &rest));
        const char *mac = row_text(db, row, "neigh", NULL);

        if (!interface || !rest)
            part_judge(row->part, IMPORT_UNSUPPORTED, "the switch has no such interface");
        else if (!mac)
            part_judge(row->part, IMPORT_IGNORED, "it has no MAC address, so ARP or ND finds one");
        else
            sketch_add_neighbor(&db->sketch, interface, rest, mac, row->part);
    }
}
