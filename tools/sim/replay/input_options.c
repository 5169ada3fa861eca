#include "tools/sim/replay/input_options.h"

#include <stdio.h>
#include <string.h>

#include "control/config/text.h"
#include "control/config/units.h"
#include "control/events/port_list.h"
#include "pipeline/base/time.h"

#define MIN_HOST_MTU_BYTES 576
#define MAX_LOOPS 1000000000
#define MAX_SPEED_TERM UINT64_C(1000000000000)

const char *input_option_name(enum input_option option)
{
    static const char *const names[] = {"filter", "offset",   "loop",     "loop-period", "speed",
                                        "fcs",    "host-mtu", "offloads", "to-router"};

    return names[option - INPUT_FILTER];
}

static bool read_ns(const char *text, uint64_t *ns, struct error *error)
{
    uint64_t ps;

    if (!duration_parse(text, &ps, error))
        return false;
    *ns = ps / PS_PER_NS;
    return ps % PS_PER_NS == 0 || REFUSE(error, "it must be whole nanoseconds");
}

static bool read_offset(struct input_options *options, const char *text, struct error *error)
{
    uint64_t ns;

    if (!read_ns(text + (text[0] == '-' || text[0] == '+'), &ns, error))
        return false;
    options->offset_ns = text[0] == '-' ? -(int64_t)ns : (int64_t)ns;
    return true;
}

static bool read_speed(struct input_options *options, const char *text, struct error *error)
{
    size_t length = strlen(text);
    char number[LIST_ITEM_BYTES];

    snprintf(number, sizeof(number), "%.*s", (int)length - (length && text[length - 1] == 'x'),
             text);
    return (decimal_parse(number, &options->speed_numerator, &options->speed_denominator, error) &&
            options->speed_numerator && options->speed_numerator <= MAX_SPEED_TERM) ||
           REFUSE(error, "expected a factor above 0 with up to 12 digits, such as 10 or 0.5");
}

static bool read_host_mtu(struct input_options *options, const char *text, struct error *error)
{
    uint64_t bytes;

    if (!integer_parse(text, &bytes, error) || bytes < MIN_HOST_MTU_BYTES || bytes > MAX_MTU_BYTES)
        return REFUSE(error, "expected the bytes of the largest IP packet, from %d to %d",
                      MIN_HOST_MTU_BYTES, MAX_MTU_BYTES);
    options->host_mtu_bytes = (uint32_t)bytes;
    return true;
}

static bool read_filter(struct input_options *options, const char *text,
                        const struct switch_params *params, struct error *error)
{
    if (options->filter)
        return REFUSE(error, "the port has a filter already; join the two with 'and' or 'or'");
    if (!text[strspn(text, BLANKS)])
        return REFUSE(error, "the filter is empty");
    options->filter = frame_filter_compile(text, is_infiniband(&params->global), error);
    return options->filter != NULL;
}

static bool read_value(struct input_options *options, enum input_option option, const char *text,
                       const struct switch_params *params, struct error *error)
{
    options->is_retimed |= option >= INPUT_OFFSET && option <= INPUT_SPEED;
    if (option >= INPUT_FCS && option <= INPUT_OFFLOADS && is_infiniband(&params->global))
        return REFUSE(error, "it is for Ethernet, and the switch is in the InfiniBand mode");
    switch (option) {
    case INPUT_FILTER:
        return read_filter(options, text, params, error);
    case INPUT_OFFSET:
        return read_offset(options, text, error);
    case INPUT_LOOP:
        return (integer_parse(text, &options->loops, error) && options->loops &&
                options->loops <= MAX_LOOPS) ||
               REFUSE(error, "expected how many times to send it, from 1 to %d", MAX_LOOPS);
    case INPUT_LOOP_PERIOD:
        return read_ns(text, &options->period_ns, error) &&
               (options->period_ns || REFUSE(error, "it must be above 0"));
    case INPUT_SPEED:
        return read_speed(options, text, error);
    case INPUT_FCS:
        options->has_fcs = true;
        return true;
    case INPUT_HOST_MTU:
        return read_host_mtu(options, text, error);
    case INPUT_OFFLOADS:
        options->keeps_offloads = strcmp(text, "keep") == 0;
        return options->keeps_offloads || strcmp(text, "finish") == 0 ||
               REFUSE(error, "allowed are finish and keep");
    default:
        options->goes_to_router = true;
        return !is_infiniband(&params->global) || REFUSE(error, "InfiniBand has no MAC addresses");
    }
}

static bool takes_only_ports(enum input_option option)
{
    return option == INPUT_TO_ROUTER || option == INPUT_FCS;
}

/* Of the ports that the word starts with, or 0. A filter has equals signs of its own. */
static size_t ports_bytes(const struct input_word *word)
{
    size_t length = strcspn(word->value, "=");

    if (takes_only_ports(word->option))
        return strlen(word->value);
    if (word->option == INPUT_FILTER && (strcspn(word->value, BLANKS "[<>!") < length ||
                                         (word->value[length] && word->value[length + 1] == '=')))
        return 0;
    return word->value[length] ? length : 0;
}

static bool read_word(struct input_options *ports, const struct input_word *word,
                      const struct switch_params *params, struct error *error)
{
    size_t length = ports_bytes(word);
    const char *text = word->value + length + (length && word->value[length]);
    char list[PORT_LIST_BYTES + 1];
    bool is_used = false;

    if (!length && takes_only_ports(word->option))
        return REFUSE(error, "expected ports, or " ALL_PORTS);
    snprintf(list, sizeof(list), "%.*s", (int)length, word->value);
    if (length ? !port_list_check_in(list, params, error)
               : !read_value(&ports[params->port_count], word->option, text, params, error))
        return false;
    for (uint32_t port = 0; port < params->port_count; port++) {
        if (!ports[port].has_input || (length && !port_list_has(list, params->ports[port].name)))
            continue;
        if (!read_value(&ports[port], word->option, text, params, error))
            return false;
        is_used = true;
    }
    return is_used || REFUSE(error, "%s has no --in", list);
}

bool input_options_read(struct input_options *ports, const struct input_word *words, size_t count,
                        const struct switch_params *params, struct error *error)
{
    for (uint32_t port = 0; port <= params->port_count; port++)
        ports[port].loops = ports[port].speed_numerator = ports[port].speed_denominator = 1;
    for (unsigned names_ports = 0; names_ports < 2; names_ports++) {
        for (const struct input_word *word = words; word < words + count; word++) {
            size_t length = ports_bytes(word);

            if ((length != 0) != names_ports || read_word(ports, word, params, error))
                continue;
            if (word->option == INPUT_FILTER)
                error_prepend(error, "--filter%s%.*s: ", length ? " " : "", (int)length,
                              word->value);
            else
                error_prepend(error, "--%s '%s': ", input_option_name(word->option),
                              EXCERPT(word->value));
            return false;
        }
    }
    return true;
}
