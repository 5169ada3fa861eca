/* The report of `swctl fabric check`, for a person. */
#include <inttypes.h>
#include <string.h>

#include "tools/sim/fabric/check/check.h"
#include "tools/sim/replay/summary_lines.h"

#define MAX_SHOWN_ROWS 10
#define MAX_SHOWN_LOOPS 4
#define BPS_PER_GBPS 1e9

static const char *text_of(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static int64_t number_of(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static bool says(const json_t *object, const char *key, const char *text)
{
    return strcmp(text_of(object, key), text) == 0;
}

static void print_count(const char *before, int64_t count, const char *noun, const char *plural,
                        FILE *out)
{
    fprintf(out, "%s%" PRId64 " %s%s", before, count, noun, count == 1 ? "" : plural);
}

static void print_rows(const json_t *rows, size_t most, void (*print)(const json_t *row, FILE *out),
                       FILE *out)
{
    for (size_t index = 0; index < json_array_size(rows) && index < most; index++)
        print(json_array_get(rows, index), out);
    if (json_array_size(rows) > most)
        fprintf(out, "  --json has the other %zu.\n", json_array_size(rows) - most);
}

static void print_link(const json_t *row, const char *between, FILE *out)
{
    fprintf(out, "%s port %" PRId64 " %s %s port %" PRId64, text_of(row, "node"),
            number_of(row, "port"), between, text_of(row, "far_node"), number_of(row, "far_port"));
}

static void print_pair(const json_t *row, FILE *out)
{
    fprintf(out, "%s to %s", text_of(row, "source"), text_of(row, "destination"));
    if (number_of(row, "lid"))
        fprintf(out, " (LID %" PRId64 ")", number_of(row, "lid"));
}

static void print_loop(const json_t *loop, FILE *out)
{
    const json_t *steps = json_object_get(loop, "steps"), *step;
    size_t index;

    fprintf(out, "  Each of these %zu links can wait for the next, and the last for the first:\n",
            json_array_size(steps));
    json_array_foreach (steps, index, step) {
        fputs("    ", out);
        print_link(step, "->", out);
        fputs(", by ", out);
        print_pair(step, out);
        fputc('\n', out);
    }
}

static void print_loops(const json_t *report, FILE *out)
{
    const json_t *loops = json_object_get(report, "credit_loops");
    const json_t *lanes = json_object_get(report, "lanes"), *lane;
    bool is_ethernet = says(report, "mode", "ethernet");
    size_t index;

    fprintf(out, LABEL, "Loops");
    if (!json_array_size(lanes)) {
        fputs(is_ethernet ? "none, as no priority has PFC\n" : "none, as no host can send\n", out);
        return;
    }
    if (json_array_size(loops))
        print_count("", (int64_t)json_array_size(loops), is_ethernet ? "PFC LOOP" : "CREDIT LOOP",
                    "S", out);
    else
        fputs(is_ethernet ? "no PFC loop" : "no credit loop", out);
    fputs(is_ethernet ? ", on priority" : ", on VL", out);
    json_array_foreach (lanes, index, lane)
        fprintf(out, "%s %" PRId64, index ? "," : "", (int64_t)json_integer_value(lane));
    fputc('\n', out);
    print_rows(loops, MAX_SHOWN_LOOPS, print_loop, out);
}

static void print_dead_end(const json_t *row, FILE *out)
{
    static const char *const words[][2] = {
        {"link_down", "whose link is down"},
        {"port_not_active", "which no manager has made active"},
        {"no_cable", "which has no cable"},
        {"wrong_node", "which leads to another node"},
        {"forwarding_loop", "and round a forwarding loop"},
    };
    const json_t *path = json_object_get(row, "path"), *name;
    size_t index;

    print_count("  ", number_of(row, "pair_count"), "pair", "s", out);
    if (says(row, "reason", "no_route"))
        fprintf(out, ": %s has no route", text_of(row, "node"));
    for (index = 0; index < sizeof(words) / sizeof(*words); index++)
        if (says(row, "reason", words[index][0]))
            fprintf(out, ": to %s port %" PRId64 ", %s", text_of(row, "node"),
                    number_of(row, "port"), words[index][1]);
    if (json_array_size(path)) {
        fputs("\n    as from ", out);
        print_pair(row, out);
    }
    json_array_foreach (path, index, name)
        fprintf(out, "%s%s", index ? " -> " : ": ", json_string_value(name));
    fputc('\n', out);
}

static void print_reach(const json_t *report, FILE *out)
{
    int64_t lost = number_of(report, "unreachable_pair_count");

    if (lost)
        fprintf(out, LABEL "%" PRId64 " of %" PRId64 " pairs of hosts UNREACHABLE\n", "Reach", lost,
                number_of(report, "pair_count"));
    else
        fprintf(out, LABEL "all %" PRId64 " pairs of hosts\n", "Reach",
                number_of(report, "pair_count"));
    print_rows(json_object_get(report, "unreachable"), MAX_SHOWN_ROWS, print_dead_end, out);
}

static void print_slow_link(const json_t *row, FILE *out)
{
    fputs("  ", out);
    print_link(row, "-", out);
    if (!number_of(row, "speed_bps")) {
        fputs(": down\n", out);
        return;
    }
    fprintf(out, ": %s%s%.4g Gbit/s; %s %.4g\n", text_of(row, "rate") ?: "",
            text_of(row, "rate") ? ", " : "", (double)number_of(row, "speed_bps") / BPS_PER_GBPS,
            says(row, "basis", "like_links") ? "links like it have"
            : says(row, "basis", "width")    ? "at 4x it has"
                                             : "expected",
            (double)number_of(row, "expected_bps") / BPS_PER_GBPS);
}

static void print_speeds(const json_t *report, FILE *out)
{
    const json_t *rows = json_object_get(report, "slow_links");

    fprintf(out, LABEL, "Speeds");
    if (json_array_size(rows))
        print_count("", (int64_t)json_array_size(rows), "SLOW LINK", "S", out);
    else
        fputs("every link is at its expected rate", out);
    fputc('\n', out);
    print_rows(rows, MAX_SHOWN_ROWS, print_slow_link, out);
}

static void print_error_rate(const json_t *row, FILE *out)
{
    fputs("  ", out);
    print_link(row, "<-", out);
    fprintf(out, ": %.3g, %s%s\n", json_real_value(json_object_get(row, "bit_error_rate")),
            text_of(row, "verdict"),
            says(row, "basis", "file") ? ", as the fabric's file sets" : "");
}

static void print_error_rates(const json_t *report, FILE *out)
{
    const json_t *rows = json_object_get(report, "error_rates"), *row;
    int64_t bad = 0;
    size_t index;

    json_array_foreach (rows, index, row)
        bad += says(row, "verdict", "bad");
    fprintf(out, LABEL, "Errors");
    if (json_array_size(rows)) {
        print_count("", bad, bad ? "BAD PORT" : "bad port", bad ? "S" : "s", out);
        fprintf(out, ", over 1e-5, and %" PRId64 " marginal, from 1e-6\n",
                (int64_t)json_array_size(rows) - bad);
    } else {
        fputs(json_is_true(json_object_get(report, "has_measured_rates"))
                  ? "every rate that is known is under 1e-6\n"
                  : "not measured; --error-rates takes a site's\n",
              out);
    }
    print_rows(rows, MAX_SHOWN_ROWS, print_error_rate, out);
}

void check_print(const json_t *report, FILE *out)
{
    fprintf(out, LABEL, "Fabric");
    print_count("", number_of(report, "host_count"), "host", "s", out);
    print_count(", ", number_of(report, "switch_count"), "switch", "es", out);
    print_count(" and ", number_of(report, "link_count"), "link", "s", out);
    if (number_of(report, "plane_count") > 1)
        print_count(" in ", number_of(report, "plane_count"), "plane", "s", out);
    if (text_of(report, "routing"))
        fprintf(out, ", routed by %s\n", text_of(report, "routing"));
    else
        fputs("; no manager has run yet\n", out);
    if (number_of(report, "later_event_count")) {
        fprintf(out, LABEL, "");
        print_count("before ", number_of(report, "later_event_count"), "event", "s", out);
        fputs("; --at TIME checks it later\n", out);
    }
    print_loops(report, out);
    print_reach(report, out);
    print_speeds(report, out);
    print_error_rates(report, out);
}

void check_print_names(const json_t *report, FILE *out)
{
    const json_t *nodes = json_object_get(report, "nodes"), *node;
    int width = (int)strlen("NAME");
    size_t index;

    json_array_foreach (nodes, index, node)
        if ((int)strlen(text_of(node, "name")) > width)
            width = (int)strlen(text_of(node, "name"));
    fprintf(out, "%6s  %-*s  %5s  %-18s  DESCRIPTION\n", "HOST", width, "NAME", "LID", "GUID");
    json_array_foreach (nodes, index, node) {
        if (json_is_null(json_object_get(node, "host")))
            fprintf(out, "%6s", "-");
        else
            fprintf(out, "%6" PRId64, number_of(node, "host"));
        fprintf(out, "  %-*s  ", width, text_of(node, "name"));
        if (number_of(node, "lid"))
            fprintf(out, "%5" PRId64, number_of(node, "lid"));
        else
            fprintf(out, "%5s", "-");
        fprintf(out, "  %-18s  %s\n", text_of(node, "guid") ?: "-",
                text_of(node, "description") ?: "-");
    }
}
