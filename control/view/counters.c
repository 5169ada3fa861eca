/* The state of an InfiniBand port, and its counters under the names that perfquery gives them. */
#include "control/view/format.h"

#define VALUE_COLUMN 33 /* to which perfquery fills a line with dots */

json_t *port_link_json(const struct snapshot *snapshot, uint16_t port)
{
    const struct link_snapshot *link = &snapshot->links[port];

#define X(field, name) NUMBER(name, link->counters.field),
    json_t *counters = build_object((struct member[]){LINK_COUNTERS(X){NULL, NULL}});
#undef X

    return BUILD_OBJECT(TEXT("state", link_state_name(link->state)), COUNTER(link, xmit_wait_ns),
                        VALUE("counters", counters));
}

static json_t *fields(const struct view_source *source)
{
    return BUILD_OBJECT(VALUE("ports", ports_json(source->snapshot, PORT_COUNTERS)));
}

static void print_port(const char *name, const json_t *port, bool all, FILE *out)
{
    static const char dots[VALUE_COLUMN + 1] = ".................................";
    const char *state = json_string_value(json_object_get(port, "state"));
    const char *counter;
    json_t *value;

    fprintf(out, "# Port counters: %s (%s)\n", name, state ? state : "?");
    json_object_foreach (json_object_get(port, "counters"), counter, value) {
        size_t width = strlen(counter) + strlen(":");

        if (all || json_integer_value(value))
            fprintf(out, "%s:%s%" JSON_INTEGER_FORMAT "\n", counter,
                    width < VALUE_COLUMN ? dots + width : "", json_integer_value(value));
    }
}

static void print(const json_t *page, bool all, FILE *out)
{
    const char *name;
    json_t *port;

    json_object_foreach (json_object_get(page, "ports"), name, port)
        print_port(name, port, all, out);
    if (!all)
        fputs("# Counters at 0 are left out; --all shows them.\n", out);
}

const struct view_format counters_format = {fields, .print = print};
