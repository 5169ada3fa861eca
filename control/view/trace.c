#include "control/view/trace.h"

#include "control/config/suggest.h"
#include "control/config/text.h"
#include "control/events/frame_filter.h"
#include "control/view/build.h"
#include "control/view/members.h"

bool trace_aim(struct trace_target *target, const struct switch_params *params, const char *name,
               uint16_t *port, struct error *error)
{
    struct guess guess = {.typed = name};

    *port = switch_params_find_port(params, name);
    if (*port != NO_PORT) {
        memcpy(target->port, params->ports[*port].name, NAME_BYTES);
        return true;
    }
    for (uint32_t index = 0; index < params->port_count; index++)
        guess_consider(&guess, params->ports[index].name);
    error_format(error, STATUS_BAD_INPUT, "the switch has no port '%s'", EXCERPT(name));
    guess_append(&guess, error);
    return false;
}

bool trace_filter_fits(const void *filter, const struct packet *packet)
{
    return frame_filter_accepts(filter, packet_data(packet), packet->mbuf.data_len,
                                packet_length(packet));
}

static json_t *outcome_json(const struct trace_outcome *outcome)
{
    static const char *const fates[] = {
        [TRACE_SENT] = "sent",
        [TRACE_DROPPED] = "dropped",
        [TRACE_CONSUMED] = "consumed",
        [TRACE_QUEUED] = "queued",
    };
    json_t *json = BUILD_OBJECT(
        TEXT("fate", fates[outcome->fate]), TEXT("port", outcome->port[0] ? outcome->port : NULL),
        VALUE("after_ns", json_real((double)outcome->after_ps / (double)PS_PER_NS)));

    if (outcome->fate == TRACE_DROPPED)
        return build_merge(
            json, BUILD_OBJECT(TEXT("reason", outcome->reason), TEXT("advice", outcome->advice)));
    if (outcome->port[0])
        json = build_set(json, "queue", json_integer(outcome->queue));
    return outcome->fate == TRACE_SENT ? build_set(json, "marked", json_boolean(outcome->is_marked))
                                       : json;
}

json_t *trace_json(const struct trace *trace)
{
    json_t *steps = json_array(), *outcomes = json_array();

    for (unsigned index = 0; index < trace->step_count; index++)
        steps = build_append(steps, BUILD_OBJECT(TEXT("stage", trace->steps[index].stage),
                                                 TEXT("text", trace->steps[index].text)));
    for (unsigned index = 0; index < trace->outcome_count; index++)
        outcomes = build_append(outcomes, outcome_json(&trace->outcomes[index]));
    return BUILD_OBJECT(NUMBER("version", 1), FLAG("found", trace->has_packet),
                        FLAG("over", trace->is_over), VALUE("steps", steps),
                        VALUE("outcomes", outcomes), NUMBER("omitted", trace->omitted));
}

static void print_outcome(const json_t *outcome, FILE *out)
{
    const char *fate = member_text(outcome, "fate"), *port = member_text(outcome, "port");

    if (strcmp(fate, "sent") == 0)
        fprintf(out, "Sent by %s%s.\n", port,
                json_is_true(json_object_get(outcome, "marked")) ? ", marked" : "");
    else if (strcmp(fate, "dropped") == 0)
        fprintf(out, "Dropped as %s%s%s. %s.\n", member_text(outcome, "reason"),
                *port ? " on its way to " : "", port, member_text(outcome, "advice"));
    else if (strcmp(fate, "consumed") == 0)
        fputs("Consumed by the switch.\n", out);
    else
        fprintf(out, "Waiting for %s.\n", *port ? port : "its next hop");
}

void trace_print(const json_t *trace, FILE *out)
{
    json_int_t omitted = json_integer_value(json_object_get(trace, "omitted"));
    const char *last_stage = "";
    const json_t *item;
    size_t index;

    json_array_foreach (json_object_get(trace, "steps"), index, item) {
        const char *stage = member_text(item, "stage");

        fprintf(out, "%-9s %s\n", strcmp(stage, last_stage) == 0 ? "" : stage,
                member_text(item, "text"));
        last_stage = stage;
    }
    fputc('\n', out);
    json_array_foreach (json_object_get(trace, "outcomes"), index, item)
        print_outcome(item, out);
    if (omitted)
        fprintf(out, "%lld more lines are left out.\n", (long long)omitted);
}
