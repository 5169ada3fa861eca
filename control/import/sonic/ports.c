/* PORT and CABLE_LENGTH, and keys that name ports. */
#include <inttypes.h>

#include "control/config/text.h"
#include "control/import/sonic/sonic.h"
#include "pipeline/params.h"

#define MAX_SPEED_MBPS 12800000
#define MAX_CLASS_IN_KEY 63

static void read_port(struct db *db, struct row *row, struct sketch_interface *port)
{
    struct target target = target_of_interface(&db->sketch, port);
    const char *lanes = row_text(db, row, "lanes", NULL);
    unsigned lane_count = 1;
    uint64_t speed_mbps;
    uint64_t mtu_bytes = SONIC_MTU_BYTES;
    uint64_t tag = 0x8100;

    if (row_number(db, row, "speed", 1, MAX_SPEED_MBPS, &speed_mbps))
        target_put(target, row->part, "speed", "%s",
                   rate_format(speed_mbps * 1000000, (char[UNIT_TEXT_BYTES]){""}));
    else
        sketch_warn(&db->sketch, port->name, NO_SPEED);
    for (const char *at = lanes; at && *at; at++)
        lane_count += *at == ',';
    if (lanes && lane_count <= 8 && !(lane_count & (lane_count - 1)))
        target_put(target, row->part, "lanes", "%u", lane_count);
    else
        field_judge(db, row, row_field(db, row, "lanes"), IMPORT_IGNORED, ONLY_PHYSICAL);
    (void)row_number(db, row, "mtu", MIN_MTU_BYTES, MAX_MTU_BYTES, &mtu_bytes);
    target_put(target, row->part, "mtu", "%" PRIu64, mtu_bytes);
    if (row_choice(db, row, "admin_status", (const char *const[]){"down", "up", NULL}, 0) == 0)
        target_put(target, row->part, "enabled", "off");
    (void)row_number(db, row, "tpid", 0, UINT16_MAX, &tag);
    if (tag == 0x88a8)
        target_put(target, row->part, "tag_protocol", "802.1ad");
    else if (tag != 0x8100)
        field_judge(db, row, row_field(db, row, "tpid"), IMPORT_UNSUPPORTED,
                    "a tag is 0x8100 or 0x88a8");
    row_expect(db, row, "pfc_asym", "off", "a port sends and obeys pauses for the same priorities");
    part_judge(row->part, IMPORT_APPLIED, "ports");
}

static void read_cable(struct db *db, struct row *row, struct field *field)
{
    struct sketch_interface *port = sketch_find_port(&db->sketch, field->name);
    struct error cause;
    uint64_t mm;

    field->is_read = true;
    if (!port)
        field_judge(db, row, field, IMPORT_IGNORED, NO_SUCH_PORT);
    else if (!length_parse(field->value, &mm, &cause))
        sketch_refuse(&db->sketch, field->place, "the cable of %s is '%s': %s", port->name,
                      EXCERPT(field->value), cause.message);
    else
        target_put(target_of_interface(&db->sketch, port), &(struct part){.place = field->place},
                   "cable", "%s", length_format(mm, (char[UNIT_TEXT_BYTES]){""}));
}

void sonic_read_ports(struct sonic *sonic)
{
    struct db *db = &sonic->db;

    FOR_EACH_ROW (row, db, "PORT") {
        struct sketch_interface *port = sketch_add_port(&db->sketch, row->key, row->part->place);

        if (port)
            read_port(db, row, port);
    }
    sketch_sort_ports(&db->sketch);
    FOR_EACH_ROW (row, db, "CABLE_LENGTH") {
        for (struct field *field = row->fields; field; field = field->next)
            read_cable(db, row, field);
        part_judge(row->part, IMPORT_APPLIED, "cables");
    }
}

bool sonic_select(struct sonic *sonic, struct row *row, bool has_classes,
                  struct port_selection *selection)
{
    struct sketch *sketch = &sonic->db.sketch;
    char *numbers;
    char *names = row_split_key(&sonic->db, row, &numbers);
    bool is_taken[MAX_PORTS] = {false};
    uint64_t classes = 0;

    selection->count = 0;
    selection->pattern.sections = NULL;
    for (const char *name; (name = db_take_item(&names));) {
        struct sketch_interface *port = sketch_find_port(sketch, name);

        if (!port) {
            part_judge(row->part, IMPORT_UNSUPPORTED, NO_SUCH_PORT);
        } else if (!is_taken[port->index]) {
            is_taken[port->index] = true;
            selection->ports[selection->count++] = port;
        }
    }
    if (!selection->count)
        return false;
    if (has_classes != (numbers != NULL))
        return sketch_refuse(sketch, row->part->place, "%s: expected a key such as Ethernet0%s",
                             EXCERPT(row->part->item), has_classes ? "|3-4" : "");
    if (has_classes && !sketch_number_set(sketch, row->part->place, "the key", numbers,
                                          MAX_CLASS_IN_KEY, &classes))
        return false;
    if (classes >> QUEUE_COUNT)
        part_judge(row->part, IMPORT_UNSUPPORTED, "Sluice has only queues and groups 0 to 7");
    selection->classes = (uint8_t)classes;
    return !has_classes || selection->classes;
}

bool selection_next(struct sketch *sketch, struct port_selection *selection, enum sketch_kind kind,
                    unsigned *number, struct target *target)
{
    while (*number < QUEUE_COUNT && !(selection->classes >> *number & 1))
        ++*number;
    if (*number == QUEUE_COUNT)
        return false;
    *target = target_of_class(sketch, &selection->pattern, kind, (*number)++);
    return true;
}

void selection_apply(struct sketch *sketch, const struct port_selection *selection)
{
    for (size_t index = 0; index < selection->count; index++)
        sketch_copy_keys(sketch, &selection->pattern, selection->ports[index]);
}
