#include <inttypes.h>
#include <string.h>

#include "tools/sim/replay/summary.h"
#include "tools/sim/replay/summary_lines.h"

#define DETAILS_TO_SHOW 4

static const char *text_in(const json_t *event, const char *key)
{
    return json_string_value(json_object_get(event, key));
}

static bool is_first_of_its_reason(const json_t *events, size_t index)
{
    const char *reason = text_in(json_array_get(events, index), "reason");

    while (index--)
        if (strcmp(text_in(json_array_get(events, index), "reason"), reason) == 0)
            return false;
    return true;
}

/* For each reason, the latest drop of its busiest flow, if a quota or a rule was behind it. */
static void print_details(const json_t *events, FILE *out)
{
    unsigned count = 0;

    for (size_t index = 0; index < json_array_size(events) && count < DETAILS_TO_SHOW; index++) {
        const json_t *event = json_array_get(events, index);

        if ((json_object_get(event, "quota") || json_object_get(event, "acl")) &&
            is_first_of_its_reason(events, index))
            fprintf(out, LABEL "%s: %s\n", count++ ? "" : "Such as", text_in(event, "reason"),
                    text_in(event, "detail"));
    }
}

void summary_print_events(const struct snapshot *snapshot, const json_t *events, FILE *out)
{
    const char *label = "Noticed";

    print_details(events, out);
    for (enum notice_kind kind = 0; kind < NOTICE_KIND_COUNT; kind++) {
        const char *name = notice_info(kind)->name;
        const json_t *event = NULL;

        if (!snapshot->notices[kind])
            continue;
        for (size_t index = json_array_size(events); index--;)
            if (strcmp(text_in(json_array_get(events, index), "reason"), name) == 0)
                event = json_array_get(events, index);
        fprintf(out, LABEL "%" PRIu64 " %s", label, snapshot->notices[kind], name);
        if (text_in(event, "out_port"))
            fprintf(out, "%s on %s", snapshot->notices[kind] > 1 ? ", such as" : "",
                    text_in(event, "out_port"));
        if (json_object_get(event, "queue"))
            fprintf(out, ": %s", text_in(event, "detail"));
        fputc('\n', out);
        label = "";
    }
}
