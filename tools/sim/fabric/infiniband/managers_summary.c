/* What the managers did, for a person. It says no more than the report does. */
#include <inttypes.h>
#include <string.h>

#include "control/view/units.h"
#include "tools/sim/fabric/infiniband/managers.h"
#include "tools/sim/replay/summary_lines.h"

#define MAX_SHOWN_EVENTS 12

static const char *text_of(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static int64_t number_of(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static void print_event(const json_t *entry, const char *label, FILE *out)
{
    const char *event = text_of(entry, "event");
    double at_us = json_real_value(json_object_get(entry, "at_us"));
    int64_t nodes = number_of(entry, "adapters") + number_of(entry, "switches");

    fprintf(out, LABEL "at %s, %s ", label,
            units_time((uint64_t)(at_us * 1000 + 0.5), (char[UNIT_TEXT_BYTES]){""}),
            text_of(entry, "node"));
    if (strcmp(event, "sweep") != 0) {
        fprintf(out, "is %s\n", event);
        return;
    }
    fprintf(out, "routes %" PRId64 " node%s by %s, in %" PRId64 " write%s", nodes,
            nodes == 1 ? "" : "s", text_of(entry, "routing"), number_of(entry, "writes"),
            number_of(entry, "writes") == 1 ? "" : "s");
    if (number_of(entry, "failures"))
        fprintf(out, "; %" PRId64 " of its requests FAILED", number_of(entry, "failures"));
    fputc('\n', out);
    if (text_of(entry, "fallback"))
        fprintf(out, LABEL "  it fell back, as %s\n", "", text_of(entry, "fallback"));
}

void managers_print_summary(const struct managers *managers, FILE *out)
{
    json_t *planes = managers_report(managers);
    const json_t *history = json_object_get(json_array_get(planes, 0), "history");
    size_t count = json_array_size(history);

    for (size_t index = 0; index < count && index < MAX_SHOWN_EVENTS; index++)
        print_event(json_array_get(history, index), index ? "" : "Subnet", out);
    if (count > MAX_SHOWN_EVENTS || (count && json_array_size(planes) > 1))
        fprintf(out, LABEL "--json has the rest%s\n", "",
                json_array_size(planes) > 1 ? ", and the planes after the first" : "");
    if (planes && !count)
        fprintf(out, LABEL "no built-in manager has run\n", "Subnet");
    json_decref(planes);
}
