#include "tools/sim/replay/inputs.h"

#include <stdlib.h>
#include <string.h>

#include "control/config/text.h"
#include "control/events/port_list.h"
#include "tools/sim/files.h"

#define PORTS_TO_NAME 8 /* in an error */

static bool add_input(struct inputs *inputs, size_t first, uint16_t port, struct error *error)
{
    for (size_t index = first; index < inputs->count; index++)
        if (inputs->played[index].port == port)
            return REFUSE(error, "it names %s twice", inputs->params->ports[port].name);

    struct replay_input *played = reallocarray(inputs->played, inputs->count + 1, sizeof(*played));

    if (!played)
        return FAIL_NO_MEMORY(error);
    inputs->played = played;
    played[inputs->count++] = (struct replay_input){.port = port};
    inputs->options[port].has_input = true;
    return true;
}

static bool refuse_port(const struct inputs *inputs, const char *config_path, const char *name,
                        struct error *error)
{
    const struct switch_params *params = inputs->params;

    error_format(error, STATUS_BAD_INPUT, "%s has no port '%s'", config_path, name);
    for (uint32_t index = 0; index < params->port_count && index < PORTS_TO_NAME; index++)
        error_append(error, "%s%s", index ? ", " : "; it has ", params->ports[index].name);
    if (params->port_count > PORTS_TO_NAME)
        error_append(error, " and %u more", params->port_count - PORTS_TO_NAME);
    return false;
}

/* In the order of the list, which decides who gets which port. */
static bool add_ports(struct inputs *inputs, const char *list, const char *config_path,
                      struct error *error)
{
    const struct switch_params *params = inputs->params;
    size_t first = inputs->count;

    for (char item[LIST_ITEM_BYTES]; list;) {
        if (!list_take(&list, item, error))
            return false;

        uint16_t named = switch_params_find_port(params, item);

        if (named == NO_PORT && !port_list_check_in(item, params, error))
            return refuse_port(inputs, config_path, item, error);
        for (uint16_t port = 0; port < params->port_count; port++)
            if ((named == NO_PORT ? port_list_has(item, params->ports[port].name)
                                  : port == named) &&
                !add_input(inputs, first, port, error))
                return false;
    }
    return true;
}

static bool open_word(struct inputs *inputs, const char *word, const char *config_path,
                      struct error *error)
{
    size_t first = inputs->count;
    char *list = strndup(word, strcspn(word, "="));
    bool added = list ? add_ports(inputs, list, config_path, error) : FAIL_NO_MEMORY(error);

    free(list);
    if (!added) {
        error_prepend(error, "--in '%s': ", word);
        return false;
    }

    struct source *source = source_open(strchr(word, '=') + 1, error);

    for (size_t index = first; index < inputs->count; index++)
        inputs->played[index].source = source;
    for (size_t other = 0; source && source_is_stream(source) && other < first; other++)
        if (file_is_same(source_status(source), source_status(inputs->played[other].source)))
            return REFUSE(error, "%s is given twice, but it is a pipe and can be read only once",
                          source_name(source));
    return source != NULL;
}

static bool check_split(const struct input *first, struct error *error)
{
    size_t unfiltered = 0;

    for (size_t index = 0; index < first->sibling_count; index++)
        unfiltered += !first[index].options->filter;
    return unfiltered <= 1 || unfiltered == first->sibling_count ||
           REFUSE(error,
                  "%s is split over %zu ports, of which %zu have no --filter; give one to each, to "
                  "all but the one that takes the rest, or to none",
                  source_name(first->played->source), first->sibling_count, unfiltered);
}

/* A file is cleaned before it is split, so what any of its ports asks for holds for all. */
static void gather_rules(const struct switch_params *params, struct input *first)
{
    struct cleanup_rules *rules = &first->cleanup.rules;

    *rules = (struct cleanup_rules){.port_mtu_bytes = MAX_MTU_BYTES, .router = params->global.mac};
    for (struct input *input = first; input < first + first->sibling_count; input++) {
        const struct port_params *port = &params->ports[input->played->port];
        uint32_t host_mtu_bytes = input->options->host_mtu_bytes;

        rules->has_fcs |= input->options->has_fcs;
        rules->keeps_offloads |= input->options->keeps_offloads;
        rules->is_routed |= port->routed;
        if (port->mtu_bytes < rules->port_mtu_bytes)
            rules->port_mtu_bytes = port->mtu_bytes;
        if (host_mtu_bytes && (!rules->host_mtu_bytes || host_mtu_bytes < rules->host_mtu_bytes))
            rules->host_mtu_bytes = host_mtu_bytes;
    }
}

static bool is_cleaned_alike(const struct input *first, const struct input *second)
{
    const struct cleanup_rules *a = &first->cleanup.rules, *b = &second->cleanup.rules;

    return file_is_same(source_status(first->played->source),
                        source_status(second->played->source)) &&
           a->has_fcs == b->has_fcs && a->keeps_offloads == b->keeps_offloads &&
           a->host_mtu_bytes == b->host_mtu_bytes && a->port_mtu_bytes == b->port_mtu_bytes &&
           a->is_routed == b->is_routed;
}

/* So that a file that several --in name is counted once. */
static void share_cleanup(struct inputs *inputs, struct input *first)
{
    struct input *owner = inputs->items;

    gather_rules(inputs->params, first);
    while (!is_cleaned_alike(owner, first))
        owner += owner->sibling_count;
    for (size_t index = 0; index < first->sibling_count; index++)
        first[index].played->cleanup = &owner->cleanup;
}

static bool list_items(struct inputs *inputs, struct error *error)
{
    inputs->items = calloc(inputs->count + 1, sizeof(*inputs->items));
    if (!inputs->items)
        return FAIL_NO_MEMORY(error);
    for (size_t first = 0, end = 0; first < inputs->count; first = end) {
        while (end < inputs->count && inputs->played[end].source == inputs->played[first].source)
            end++;
        for (size_t index = first; index < end; index++)
            inputs->items[index] = (struct input){
                .played = &inputs->played[index],
                .options = &inputs->options[inputs->played[index].port],
                .first_sibling = &inputs->items[first],
                .sibling_count = end - first,
            };
        share_cleanup(inputs, &inputs->items[first]);
        if (!check_split(&inputs->items[first], error))
            return false;
    }
    return true;
}

bool inputs_open(struct inputs *inputs, const struct replay_arguments *arguments,
                 const struct switch_params *params, struct error *error)
{
    *inputs = (struct inputs){
        .params = params,
        .options = calloc(params->port_count + 1, sizeof(*inputs->options)),
        .aligns = arguments->aligns,
    };
    if (!inputs->options)
        return FAIL_NO_MEMORY(error);
    for (size_t index = 0; index < arguments->input_count; index++)
        if (!open_word(inputs, arguments->inputs[index], arguments->config_path, error))
            return false;
    return input_options_read(inputs->options, arguments->input_words, arguments->input_word_count,
                              params, error) &&
           list_items(inputs, error);
}

void inputs_close(struct inputs *inputs)
{
    for (size_t index = inputs->count; index-- > 0;) {
        if (!index || inputs->played[index].source != inputs->played[index - 1].source)
            source_close(inputs->played[index].source);
        if (inputs->items)
            frame_filter_free(inputs->items[index].talker_filter);
    }
    for (uint32_t port = 0; inputs->options && port <= inputs->params->port_count; port++)
        frame_filter_free(inputs->options[port].filter);
    free(inputs->options);
    free(inputs->played);
    free(inputs->items);
}
