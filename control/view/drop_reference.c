#include "control/view/drops.h"

#include <string.h>

#include "control/events/event.h"

#define NOTICES_SECTION (DROP_GROUP_HOST + 1)

/* Its group, unless it is a notice. */
static unsigned section_of(unsigned cause)
{
    return cause_is_notice(cause) ? NOTICES_SECTION : cause_info(cause)->group;
}

static void write_section(unsigned section, FILE *out)
{
    static const char dashes[] = "------------------------------------------------";
    int width = (int)strlen("Reason");

    for (unsigned cause = DROP_NONE + 1; cause < EVENT_CAUSE_COUNT; cause++) {
        int length = (int)(strlen(cause_info(cause)->name) + strlen("``"));

        if (section_of(cause) == section && length > width)
            width = length;
    }
    if (section == NOTICES_SECTION)
        fputs("\n## Notices\n\nThese lose no packet. Those about links are in the group `l1`, and "
              "the "
              "rest in `buffer`.\n\n",
              out);
    else
        fprintf(out, "\n## Group `%s`\n\n", drop_group_name(section));
    fprintf(out, "| %-*s | Severity | WJH ID | Meaning | What to do |\n", width, "Reason");
    fprintf(out, "|-%.*s-|----------|-------:|---|---|\n", width, dashes);
    for (unsigned cause = DROP_NONE + 1; cause < EVENT_CAUSE_COUNT; cause++) {
        const struct drop_reason_info *info = cause_info(cause);

        if (section_of(cause) == section)
            fprintf(out, "| `%s`%*s | %-8s | %6.0u | %s | %s |\n", info->name,
                    width - (int)(strlen(info->name) + strlen("``")), "",
                    drop_severity_name(info->severity), (unsigned)info->wjh_id, info->description,
                    info->advice);
    }
}

void drops_write_reference(FILE *out)
{
    fputs("# Drop reasons\n"
          "\n"
          "`swctl help drops` prints this page.\n"
          "\n"
          "Every dropped frame is counted under one of these reasons, in `swctl show drops` and in "
          "a\n"
          "replay's report. A name is that of Linux's devlink-trap where it has one, else SAI's in "
          "lower\n"
          "case, else Sluice's own. The ID is that of the nearest reason in NVIDIA's What Just "
          "Happened.\n"
          "The group `host` is loss in the machine that runs Sluice, not in the modelled switch.\n"
          "[`swctl wjh`](../wjh.md) shows the packets, with the quota or rule that dropped each.\n",
          out);
    for (unsigned section = 0; section <= NOTICES_SECTION; section++)
        write_section(section, out);
}
