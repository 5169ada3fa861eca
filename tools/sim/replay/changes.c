#include "tools/sim/replay/changes.h"

#include <inttypes.h>

#include "control/view/build.h"
#include "control/view/units.h"
#include "tools/sim/capture/cleaner.h"
#include "tools/sim/replay/summary_lines.h"
#include "tools/sim/replay/warnings.h"

/* Captures of several queues or interfaces are always a little out of order. */
#define HARMLESS_STEP_NS 1000000

static const struct {
    const char *field;
    const char *label; /* in the summary, or NULL */
    const char *what;
    const char *warning; /* or NULL */
} texts[CHANGE_COUNT] = {
    [CHANGE_OTHER_LINK] = {"other_link_packets", "Left out", "of another link type",
                           "left out for the link type"},
    [CHANGE_LOOPBACK] = {"loopback_packets", "Left out", "of the loopback interface", NULL},
    [CHANGE_DUPLICATE] = {"duplicate_packets", "Left out", "captured again on another interface",
                          NULL},
    [CHANGE_BAD_FCS] = {"bad_fcs_packets", "Left out", "with a wrong FCS",
                        "left out for a wrong FCS"},
    [CHANGE_COOKED] = {"cooked_packets", "Changed",
                       "from a Linux cooked header to Ethernet, with an inferred destination",
                       NULL},
    [CHANGE_FCS_REMOVED] = {"fcs_removed_packets", "Changed", "by removing the FCS", NULL},
    [CHANGE_SEGMENTED] = {"segmented_packets", "Changed", "of offload size into", NULL},
    [CHANGE_CHECKSUM_FINISHED] = {"checksum_finished_packets", "Changed",
                                  "by finishing a checksum that was left to the NIC", NULL},
    [CHANGE_HEADERS_ONLY] = {"headers_only_packets", "Short",
                             "captured in part, and charged in full", NULL},
    [CHANGE_STEPPED_BACK] = {"stepped_back_packets", "Delayed", "whose time steps back, by up to",
                             "out of order in time"},
    [CHANGE_REPEATED] = {"repeated_packets", NULL, NULL,
                         "sent although the same bytes came just before"},
    [CHANGE_GUESSED_MTU] = {"guessed_mtu_packets", NULL, NULL,
                            "left to a NIC to cut, with no TCP handshake to tell the size"},
};

static struct capture_changes sum_of(const struct inputs *inputs)
{
    struct capture_changes sum = {0};

    for (const struct input *input = inputs->items; input < inputs->items + inputs->count;
         input += input->sibling_count) {
        const struct capture_changes *own = &input->cleanup.changes;

        sum.captured_packets += own->captured_packets;
        sum.segments += own->segments;
        for (enum change change = 0; change < CHANGE_COUNT; change++)
            sum.packets[change] += own->packets[change];
        if (own->longest_step_back_ns > sum.longest_step_back_ns)
            sum.longest_step_back_ns = own->longest_step_back_ns;
    }
    return sum;
}

json_t *changes_json(const struct inputs *inputs)
{
    struct capture_changes sum = sum_of(inputs);
    json_t *json = BUILD_OBJECT(NUMBER("captured_packets", sum.captured_packets),
                                NUMBER("unmatched_packets", inputs->unmatched_frames),
                                NUMBER("doubled_packets", inputs->doubled_frames));

    for (enum change change = 0; change < CHANGE_COUNT; change++) {
        json = build_set(json, texts[change].field, json_integer((json_int_t)sum.packets[change]));
        if (change == CHANGE_SEGMENTED)
            json = build_set(json, "segments", json_integer((json_int_t)sum.segments));
    }
    return json;
}

void changes_print(const struct snapshot *snapshot, const struct inputs *inputs, FILE *out)
{
    struct capture_changes sum = sum_of(inputs);
    char step[UNIT_TEXT_BYTES];

    for (enum change change = 0; change < CHANGE_COUNT; change++) {
        uint64_t packets = sum.packets[change];

        if (!packets || !texts[change].label)
            continue;
        fprintf(out, LABEL "%" PRIu64 " %s %s", texts[change].label, packets,
                summary_noun(snapshot, packets), texts[change].what);
        if (change == CHANGE_SEGMENTED)
            fprintf(out, " %" PRIu64 " segments", sum.segments);
        if (change == CHANGE_STEPPED_BACK)
            fprintf(out, " %s", units_time(sum.longest_step_back_ns, step));
        fputc('\n', out);
    }
}

static void advise(const struct cleanup *cleanup, enum change change, FILE *out)
{
    const struct capture_changes *changes = &cleanup->changes;
    char step[UNIT_TEXT_BYTES];

    if (change == CHANGE_OTHER_LINK)
        fprintf(out, " (%s)", link_type_name(changes->first_other_link_type));
    else if (change == CHANGE_STEPPED_BACK)
        fprintf(out, ". They are up to %s late, and go in the file's order; reordercap sorts it",
                units_time(changes->longest_step_back_ns, step));
    else if (change == CHANGE_REPEATED)
        fputs(". Copies from stacked interfaces can be told only after 'tcpdump -y LINUX_SLL2'",
              out);
    else if (change == CHANGE_GUESSED_MTU)
        fprintf(out, ". The port's MTU of %u was taken; give the host's as --host-mtu",
                cleanup->rules.port_mtu_bytes);
}

void changes_warn(const struct inputs *inputs, FILE *out)
{
    for (const struct input *input = inputs->items; input < inputs->items + inputs->count;
         input += input->sibling_count) {
        const struct capture_changes *changes = &input->cleanup.changes;
        const char *name = source_name(input->played->source);

        if (changes->seems_to_have_fcs)
            fprintf(out,
                    WARNING "%s: packet 1 ends in an FCS that the file does not declare; add "
                            "--fcs %s\n",
                    name, inputs->params->ports[input->played->port].name);
        for (enum change change = 0; change < CHANGE_COUNT; change++) {
            if (!changes->packets[change] || !texts[change].warning ||
                (change == CHANGE_STEPPED_BACK &&
                 changes->longest_step_back_ns <= HARMLESS_STEP_NS))
                continue;
            fprintf(out,
                    WARNING "%s: %" PRIu64 " of its %" PRIu64 " packets %s %s; the first is packet "
                            "%" PRIu64,
                    name, changes->packets[change], changes->captured_packets,
                    changes->packets[change] == 1 ? "was" : "were", texts[change].warning,
                    changes->first_numbers[change]);
            advise(&input->cleanup, change, out);
            fputc('\n', out);
        }
    }
}
