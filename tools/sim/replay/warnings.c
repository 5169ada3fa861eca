#include "tools/sim/replay/warnings.h"

#include <inttypes.h>

#include "control/view/units.h"
#include "tools/sim/replay/changes.h"

#define NS_PER_DAY (PS_PER_DAY / PS_PER_NS)

static void warn_of_inputs(const struct inputs *inputs, const struct replay_result *result,
                           FILE *out)
{
    uint64_t days_apart = (result->latest_start_ns - result->start_ns) / NS_PER_DAY;

    if (days_apart > 1 && !inputs->aligns)
        fprintf(out,
                WARNING "the inputs start %" PRIu64 " days apart; if their frames are to meet, "
                        "add --align\n",
                days_apart);
    for (const struct input *input = inputs->items; input < inputs->items + inputs->count;
         input++) {
        const char *name = source_name(input->played->source);
        const char *port = inputs->params->ports[input->played->port].name;

        if (input_is_filtered(input) && !input->taken_frames)
            fprintf(out, WARNING "%s has no packet for %s\n", name, port);
        else if (!input->played->cleanup->changes.captured_packets)
            fprintf(out, WARNING "%s holds no packets, so %s %s\n", name,
                    result->snapshot->ports[input->played->port].counters.rx_packets
                        ? "it adds nothing to"
                        : "nothing entered",
                    port);
    }
    for (uint32_t port = 0; result->senders && port < inputs->params->port_count; port++)
        if (result->senders[port].unsent_packets)
            fprintf(out,
                    WARNING "the sender on %s never got credit for %" PRIu64 " of its packets\n",
                    inputs->params->ports[port].name, result->senders[port].unsent_packets);
}

static void warn_of_faults(const struct replay_params *params, const struct replay_result *result,
                           FILE *out)
{
    uint64_t span_ns = result->end_ns - result->start_ns;
    char span[UNIT_TEXT_BYTES];

    for (size_t index = 0; index < params->fault_count; index++)
        if (params->faults[index].kind != FAULT_LINK_UP &&
            params->faults[index].at_ps / PS_PER_NS > span_ns)
            fprintf(out, WARNING "'%s' begins after the traffic, which lasts %s\n",
                    params->faults[index].text, units_time(span_ns, span));
}

static void warn_of_program(const json_t *program, FILE *out)
{
    json_int_t count = json_integer_value(json_object_get(program, "bad_indexes"));

    if (count)
        fprintf(out,
                WARNING "the P4 program indexed a register, counter or meter past its end "
                        "%lld time%s, which reads 0 and writes nothing\n",
                count, count == 1 ? "" : "s");
}

void warnings_print(const struct replay_params *params, const struct inputs *inputs,
                    const struct replay_result *result, FILE *out)
{
    changes_warn(inputs, out);
    warn_of_inputs(inputs, result, out);
    warn_of_faults(params, result, out);
    warn_of_program(result->program, out);
}
