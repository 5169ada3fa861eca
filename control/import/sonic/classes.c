/* PORT_QOS_MAP and the maps that it names. SONiC's traffic class is Sluice's priority. */
#include "control/import/sonic/sonic.h"

enum map_kind {
    MAP_DSCP,
    MAP_PCP,
    MAP_QUEUE,
    MAP_GROUP,
    MAP_PFC_QUEUE,
    MAP_PFC_GROUP,
    MAP_COUNT
};

static const struct {
    const char *field;
    const char *table;
} maps[MAP_COUNT] = {
    [MAP_DSCP] = {"dscp_to_tc_map", "DSCP_TO_TC_MAP"},
    [MAP_PCP] = {"dot1p_to_tc_map", "DOT1P_TO_TC_MAP"},
    [MAP_QUEUE] = {"tc_to_queue_map", "TC_TO_QUEUE_MAP"},
    [MAP_GROUP] = {"tc_to_pg_map", "TC_TO_PRIORITY_GROUP_MAP"},
    [MAP_PFC_QUEUE] = {"pfc_to_queue_map", "MAP_PFC_PRIORITY_TO_QUEUE"},
    [MAP_PFC_GROUP] = {"pfc_to_pg_map", "PFC_PRIORITY_TO_PRIORITY_GROUP_MAP"},
};

struct classes {
    struct row *rows[MAX_PORTS];         /* each port's row of PORT_QOS_MAP, or NULL */
    struct class_map of_port[MAX_PORTS]; /* of the kind at hand */
    struct class_map chosen[MAP_COUNT];
    bool trusts[MAX_PORTS][MAP_PCP + 1];
};

/* What a map leaves out goes to 0, as in SAI. */
static struct class_map read_map(struct db *db, struct row *row, enum map_kind kind)
{
    struct class_map map = {.is_given = row};
    unsigned count = kind == MAP_DSCP ? DSCP_COUNT : PRIORITY_COUNT;
    uint64_t from;
    uint64_t to;

    for (struct field *field = row ? row->fields : NULL; field; field = field->next) {
        field->is_read = true;
        if (!sketch_number(&db->sketch, field->place, "a map's key", field->name, 0, DSCP_COUNT - 1,
                           &from) ||
            !sketch_number(&db->sketch, field->place, "a map's value", field->value, 0, UINT8_MAX,
                           &to))
            break;
        if (from < count && to < PRIORITY_COUNT)
            map.to[from] = (uint8_t)to;
        else
            field_judge(db, row, field, IMPORT_UNSUPPORTED,
                        "Sluice has only priorities, queues and groups 0 to 7; this goes to 0");
    }
    return map;
}

/* A port without a DSCP map of its own has that of the row `global`. */
static struct row *row_for(struct db *db, const struct classes *classes, size_t port,
                           enum map_kind kind)
{
    return kind != MAP_DSCP || row_field(db, classes->rows[port], maps[kind].field)
               ? classes->rows[port]
               : db_row(db, "PORT_QOS_MAP", "global");
}

static void choose_map(struct db *db, struct classes *classes, enum map_kind kind)
{
    struct sketch *sketch = &db->sketch;

    for (size_t port = 0; port < sketch->port_count; port++)
        classes->of_port[port] = read_map(
            db,
            row_follow(db, row_for(db, classes, port, kind), maps[kind].field, maps[kind].table),
            kind);
    classes->chosen[kind] = sketch_commonest_map(sketch, classes->of_port);
    for (size_t port = 0; port < sketch->port_count; port++) {
        struct row *row = row_for(db, classes, port, kind);
        struct row *map = row_follow(db, row, maps[kind].field, maps[kind].table);

        if (kind <= MAP_PCP)
            classes->trusts[port][kind] = map;
        if (map &&
            memcmp(&classes->of_port[port], &classes->chosen[kind], sizeof(struct class_map)) == 0)
            part_judge(map->part, IMPORT_APPLIED, "QoS maps");
        else if (map)
            field_judge(db, row, row_field(db, row, maps[kind].field), IMPORT_UNSUPPORTED, ONE_MAP);
    }
}

static uint8_t read_priorities(struct db *db, struct row *row, const char *name)
{
    const struct field *field = row_field(db, row, name);
    uint64_t bits = 0;

    if (field)
        (void)sketch_number_set(&db->sketch, field->place, name, field->value, PRIORITY_COUNT - 1,
                                &bits);
    return (uint8_t)bits;
}

/* Returns the lossless priorities. */
static uint8_t read_pfc(struct db *db, struct classes *classes)
{
    struct sketch *sketch = &db->sketch;

    for (size_t port = 0; port < sketch->port_count; port++) {
        uint8_t own = read_priorities(db, classes->rows[port], "pfc_enable");

        classes->of_port[port] = (struct class_map){{own}, own};
    }

    uint8_t lossless = sketch_commonest_map(sketch, classes->of_port).to[0];

    for (size_t port = 0; port < sketch->port_count; port++) {
        struct row *row = classes->rows[port];
        uint8_t own = classes->of_port[port].to[0];

        if (lossless && !own)
            target_put(target_of_interface(sketch, sketch->ports[port]), NULL, "flow_control",
                       "off");
        else if (own != lossless)
            field_judge(db, row, row_field(db, row, "pfc_enable"), IMPORT_UNSUPPORTED, ONE_PFC_SET);
        if (read_priorities(db, row, "pfcwd_sw_enable") != own)
            field_judge(db, row, row_field(db, row, "pfcwd_sw_enable"), IMPORT_UNSUPPORTED,
                        "a port's watchdog watches all of its lossless priorities");
    }
    return lossless;
}

/* In Sluice a pause is for the queue and the group of the priority with its number. */
static void check_pause_map(struct db *db, const struct classes *classes, enum map_kind kind,
                            enum map_kind usual, uint8_t lossless)
{
    for (unsigned priority = 0; priority < PRIORITY_COUNT; priority++) {
        if (!(lossless >> priority & 1) || !classes->chosen[kind].is_given ||
            classes->chosen[kind].to[priority] == classes->chosen[usual].to[priority])
            continue;
        FOR_EACH_ROW (row, db, maps[kind].table)
            if (row->part->detail)
                part_judge(row->part, IMPORT_UNSUPPORTED,
                           "a pause is for the queue and group of the priority with its number");
    }
}

static void put_classes(struct sketch *sketch, const struct classes *classes, uint8_t lossless)
{
    static const char *const trusts[2][2] = {{"none", "pcp"}, {"dscp", "both"}};
    bool has_priorities = classes->chosen[MAP_DSCP].is_given || classes->chosen[MAP_PCP].is_given;

    for (size_t port = 0; port < sketch->port_count; port++)
        target_put(target_of_interface(sketch, sketch->ports[port]), NULL, "trust", "%s",
                   trusts[classes->trusts[port][MAP_DSCP]][classes->trusts[port][MAP_PCP]]);
    sketch_put_priorities(sketch, "dscp", &classes->chosen[MAP_DSCP], DSCP_COUNT);
    sketch_put_priorities(sketch, "pcp", &classes->chosen[MAP_PCP], PRIORITY_COUNT);
    for (unsigned priority = 0; priority < PRIORITY_COUNT; priority++) {
        struct target target = target_of_class(sketch, NULL, SKETCH_PRIORITY, priority);

        if (classes->chosen[MAP_GROUP].is_given)
            target_put(target, NULL, "group", "%u", classes->chosen[MAP_GROUP].to[priority]);
        if (classes->chosen[MAP_QUEUE].is_given || has_priorities)
            target_put(target, NULL, "queue", "%u", classes->chosen[MAP_QUEUE].to[priority]);
        if (lossless >> priority & 1)
            target_put(target, NULL, "pfc", "on");
    }
}

void sonic_read_classes(struct sonic *sonic)
{
    struct db *db = &sonic->db;
    struct classes *classes = sketch_allocate(&db->sketch, sizeof(*classes));
    struct port_selection selection;

    if (!classes)
        return;
    FOR_EACH_ROW (row, db, "PORT_QOS_MAP") {
        bool is_global = strcmp(row->key, "global") == 0;

        selection.count = 0;
        if (!is_global && !sonic_select(sonic, row, false, &selection))
            continue;
        for (size_t index = 0; index < selection.count; index++) {
            struct row **own = &classes->rows[selection.ports[index]->index];

            if (*own)
                part_judge(row->part, IMPORT_UNSUPPORTED, "another row is about the same port");
            else
                *own = row;
        }
        for (enum map_kind kind = 0; kind < MAP_COUNT; kind++)
            if (is_global && kind != MAP_DSCP)
                field_judge(db, row, row_field(db, row, maps[kind].field), IMPORT_IGNORED,
                            "SONiC takes only dscp_to_tc_map from this row");
            else
                (void)row_follow(db, row, maps[kind].field, maps[kind].table);
        part_judge(row->part, IMPORT_APPLIED, "the ports' trust, maps and PFC");
    }
    for (enum map_kind kind = 0; kind < MAP_COUNT; kind++)
        choose_map(db, classes, kind);

    uint8_t lossless = read_pfc(db, classes);

    check_pause_map(db, classes, MAP_PFC_QUEUE, MAP_QUEUE, lossless);
    check_pause_map(db, classes, MAP_PFC_GROUP, MAP_GROUP, lossless);
    put_classes(&db->sketch, classes, lossless);
    sonic->lossless = lossless;
}
