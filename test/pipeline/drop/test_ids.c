/* The IDs and severities that NVIDIA publishes for What Just Happened. */
#include "pipeline/drop/notices.h"
#include "test/support/unit.h"

/* From `first` on, each ID's severity; a dash for one that cannot occur here, or has no entry. */
static void check_ids(unsigned first, const char *severities, enum drop_group group)
{
    for (unsigned id = first; severities[id - first]; id++) {
        char found = '-';

        for (unsigned i = DROP_NONE + 1; i < DROP_REASON_COUNT + NOTICE_KIND_COUNT; i++) {
            const struct drop_reason_info *info =
                i < DROP_REASON_COUNT ? drop_reason_info(i) : notice_info(i - DROP_REASON_COUNT);

            if (info->wjh_id == id && CHECK_EQUAL(info->group, group) && CHECK(info->advice[0]))
                found = "NWE"[info->severity];
        }
        CHECK_EQUAL(found, severities[id - first]);
    }
}

TEST(each_published_id_has_its_group_its_severity_and_advice)
{
    check_ids(201, "-EEE-EWEEE", DROP_GROUP_L2);
    check_ids(301, "NWWWNNNEEEEEEEEEEEEWW-WWWWW", DROP_GROUP_L3);
    check_ids(503, "WWNN", DROP_GROUP_BUFFER);
    check_ids(601, "N--N", DROP_GROUP_ACL);
}
