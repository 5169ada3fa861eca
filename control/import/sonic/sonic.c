#include "control/import/sonic/sonic.h"

#include <stdlib.h>

#include "control/config/text.h"
#include "control/import/formats.h"

/* NVIDIA's SN2700 has a Spectrum, its SN3800 a Spectrum-2, and so on. */
static bool find_chip(const char *name, enum profile_id *chip)
{
    static const enum profile_id of_series[] = {PROFILE_SPECTRUM, PROFILE_SPECTRUM2,
                                                PROFILE_SPECTRUM3, PROFILE_SPECTRUM4,
                                                PROFILE_SPECTRUM6};

    for (const char *at = name; (at = strcasestr(at, "sn")); at++) {
        if (strspn(at + 2, DIGITS) == 4 && at[2] >= '2' && at[2] <= '6') {
            *chip = strncmp(at + 2, "5640", 4) == 0 ? PROFILE_SPECTRUM5 : of_series[at[2] - '2'];
            return true;
        }
    }
    return false;
}

static void read_chip(struct sonic *sonic, struct row *row)
{
    struct db *db = &sonic->db;
    struct field *sku = row_field(db, row, "hwsku");
    struct field *platform = row_field(db, row, "platform");

    sonic->chip = PROFILE_SPECTRUM4;
    sonic->is_spectrum = (sku && find_chip(sku->value, &sonic->chip)) ||
                         (platform && find_chip(platform->value, &sonic->chip));
    if (sonic->is_spectrum)
        target_put(target_of_switch(&db->sketch), row->part, "profile", "%s",
                   profile_choices[sonic->chip].word);
    else
        field_judge(
            db, row, sku ?: platform, IMPORT_UNSUPPORTED,
            "the chip is no Spectrum; it gets the cell, descriptors and latency of spectrum4");
}

static void read_metadata(struct sonic *sonic)
{
    struct db *db = &sonic->db;
    struct target target = target_of_switch(&db->sketch);
    struct row *row = db_row(db, "DEVICE_METADATA", "localhost");
    struct field *name = row_field(db, row, "hostname");
    struct field *mac = row_field(db, row, "mac");
    struct error cause;

    if (name && !sketch_put_name(&db->sketch, name->value, row->part))
        field_judge(db, row, name, IMPORT_IGNORED, BAD_NAME);
    if (mac && mac_parse(mac->value, &(struct mac){0}, &cause))
        target_put(target, row->part, "mac", "%s", mac->value);
    else
        field_judge(db, row, mac, IMPORT_UNSUPPORTED, "it is not a unicast MAC address");
    read_chip(sonic, row);
    target_put(target, NULL, "mac_ageing", "600s");
    if (row)
        part_judge(row->part, IMPORT_APPLIED, "the switch's name, MAC address and chip");
}

static void read_tables(struct sonic *sonic, const char *first_file)
{
    struct db *db = &sonic->db;
    struct import_place place = {first_file, 0};

    if (db_row(db, "localhost", "DEVICE_METADATA") || db_row(db, "asic0", "PORT"))
        sketch_refuse(&db->sketch, place,
                      "it holds several ASICs; import one at a time, as from `jq .asic0`");
    read_metadata(sonic);
    sonic_read_ports(sonic);
    if (!db->sketch.port_count)
        sketch_refuse(&db->sketch, place,
                      "there is no row in PORT; give the file that has the ports too");
    if (db->sketch.failed)
        return;
    sonic_read_interfaces(sonic);
    sonic_read_routes(sonic);
    sonic_read_classes(sonic);
    sonic_read_queues(sonic);
    sonic_read_watchdog(sonic);
    sonic_read_buffer(sonic);
    sonic_judge_rest(db);
}

static bool read_sonic(struct import *import, const struct import_input *inputs, size_t count)
{
    struct sonic sonic = {.db = {.sketch.import = import, .why_ignored = sonic_why_ignored}};

    for (size_t index = 0; index < count; index++)
        db_load(&sonic.db, &inputs[index]);
    db_sort(&sonic.db);
    if (!sonic.db.sketch.failed)
        read_tables(&sonic, inputs[0].name);
    free(sonic.db.rows.items);
    return sketch_finish(&sonic.db.sketch);
}

const struct import_format import_sonic = {
    "sonic",    "SONiC's config_db.json; later files add to earlier ones",
    FOR_SWITCH, IMPORT_MAX_FILES,
    read_sonic,
};
