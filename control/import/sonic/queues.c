/* QUEUE with its schedulers and WRED profiles, and PFC_WD. */
#include <inttypes.h>

#include "control/import/sonic/sonic.h"

#define MAX_TIME_MS 864000000

static void put_scheduler(struct db *db, struct row *row, struct target queue)
{
    enum {
        DWRR,
        WRR,
        STRICT,
        PRIORITY
    };
    static const char *const types[] = {"DWRR", "WRR", "STRICT", "PRIORITY", NULL};
    unsigned type = row_choice(db, row, "type", types, WRR);
    uint64_t weight = 1;

    (void)row_number(db, row, "weight", 0, 1000, &weight);
    if (type >= STRICT)
        target_put(queue, row->part, "strict", "on");
    else
        target_put(queue, row->part, "weight", "%" PRIu64, weight ?: 1);
    if (type == WRR)
        field_judge(db, row, row_field(db, row, "type") ?: row_field(db, row, "weight"),
                    IMPORT_UNSUPPORTED,
                    "weights share bytes, as in DWRR, and not packets as in WRR");
    row_expect(db, row, "cir", "0", NO_SHAPERS);
    row_expect(db, row, "pir", "0", NO_SHAPERS);
    part_judge(row->part, IMPORT_APPLIED, "schedulers");
}

/* Without a policer every packet is green. */
static void put_wred(struct db *db, struct row *row, struct target queue)
{
    static const char *const modes[] = {"ecn_all",       "ecn_green",      "ecn_green_yellow",
                                        "ecn_green_red", "ecn_none",       "ecn_yellow",
                                        "ecn_red",       "ecn_yellow_red", NULL};
    enum {
        FIRST_WITHOUT_GREEN = 4
    };
    bool marks = row_choice(db, row, "ecn", modes, FIRST_WITHOUT_GREEN) < FIRST_WITHOUT_GREEN;
    bool drops =
        row_choice(db, row, "wred_green_enable", (const char *const[]){"false", "true", NULL}, 0);
    uint64_t min_bytes = 0;
    uint64_t max_bytes = 0;
    uint64_t percent = 100;
    bool has_min = row_number(db, row, "green_min_threshold", 0, MAX_BUFFER_BYTES, &min_bytes);
    bool has_max =
        row_number(db, row, "green_max_threshold", min_bytes, MAX_BUFFER_BYTES, &max_bytes);

    (void)row_number(db, row, "green_drop_probability", 0, 100, &percent);
    if (!marks && !drops) {
        part_judge(row->part, IMPORT_IGNORED, "it neither marks nor drops green packets");
        return;
    }
    if (!has_min || !has_max) {
        part_judge(row->part, IMPORT_UNSUPPORTED, "it leaves a green threshold to the chip");
        return;
    }
    if (marks)
        target_put_ramp(queue, row->part, false, min_bytes, max_bytes, percent);
    if (drops)
        target_put_ramp(queue, row->part, true, min_bytes, max_bytes, percent);
    part_judge(row->part, IMPORT_APPLIED, "ECN and WRED");
}

void sonic_read_queues(struct sonic *sonic)
{
    struct db *db = &sonic->db;
    struct port_selection selection;
    struct target queue;
    bool has_scheduler = false;

    FOR_EACH_ROW (row, db, "QUEUE") {
        if (!sonic_select(sonic, row, true, &selection))
            continue;

        struct row *scheduler = row_follow(db, row, "scheduler", "SCHEDULER");
        struct row *wred = row_follow(db, row, "wred_profile", "WRED_PROFILE");

        for (unsigned number = 0;
             selection_next(&db->sketch, &selection, SKETCH_QUEUE, &number, &queue);) {
            if (scheduler)
                put_scheduler(db, scheduler, queue);
            if (wred)
                put_wred(db, wred, queue);
        }
        selection_apply(&db->sketch, &selection);
        has_scheduler |= scheduler != NULL;
        part_judge(row->part, IMPORT_APPLIED, "queues");
    }
    /* SAI's default weight. Sluice's own would outweigh SONiC's usual 14 and 15. */
    for (unsigned number = 0; has_scheduler && number < QUEUE_COUNT; number++)
        target_put(target_of_class(&db->sketch, NULL, SKETCH_QUEUE, number), NULL, "weight", "1");
}

void sonic_read_watchdog(struct sonic *sonic)
{
    static const char *const actions[] = {"drop", "forward", "alert", NULL};
    struct db *db = &sonic->db;
    struct port_selection selection;
    const struct target target = {&db->sketch, &selection.pattern, SKETCH_WATCHDOG, NO_CLASS};

    FOR_EACH_ROW (row, db, "PFC_WD") {
        uint64_t detect_ms;
        uint64_t restore_ms = MAX_TIME_MS; /* without one, SONiC never restores the queue */

        if (strcmp(row->key, "GLOBAL") == 0) {
            row_expect(db, row, "BIG_RED_SWITCH", "disable", NO_SETTING);
            part_judge(row->part, IMPORT_IGNORED, "Sluice's watchdog needs no polling");
            continue;
        }
        if (!sonic_select(sonic, row, false, &selection))
            continue;
        if (!row_number(db, row, "detection_time", 1, MAX_TIME_MS, &detect_ms)) {
            part_judge(row->part, IMPORT_IGNORED,
                       "SONiC starts no watchdog without detection_time");
            continue;
        }
        (void)row_number(db, row, "restoration_time", 1, MAX_TIME_MS, &restore_ms);
        target_put(target, row->part, "detect", "%" PRIu64 "ms", detect_ms);
        target_put(target, row->part, "restore", "%" PRIu64 "ms", restore_ms);
        target_put(target, row->part, "action", "%s",
                   actions[row_choice(db, row, "action", actions, 0)]);
        selection_apply(&db->sketch, &selection);
        part_judge(row->part, IMPORT_APPLIED, "the PFC watchdog");
    }
}
