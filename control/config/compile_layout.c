/* Checks that the buffer's sums work, and finds the line to change if they do not. */
#include <strings.h>

#include "control/config/compiler.h"
#include "control/config/text.h"

/* A key that bears on how much of the buffer is set aside. */
struct suspect {
    const char *key;
    enum section_kind kind;
    bool through_headroom;
};

static const struct suspect sizes[] = {
    {"reserve", SECTION_GROUP, false},       {"reserve", SECTION_QUEUE, false},
    {"reserve", SECTION_PORT_POOL, false},   {"headroom", SECTION_GROUP, true},
    {"xoff_threshold", SECTION_GROUP, true},
};

static const struct suspect causes[] = {
    {"profile", SECTION_SWITCH, false}, {"cell", SECTION_SWITCH, false},
    {"mtu", SECTION_PORT, false},       {"speed", SECTION_PORT, true},
    {"cable", SECTION_PORT, true},      {"flow_control", SECTION_PORT, true},
    {"pfc", SECTION_PRIORITY, true},    {"qos", SECTION_SWITCH, true},
};

static bool has_headroom(const struct switch_params *params)
{
    for (uint32_t port = 0; port < params->port_count; port++)
        if (port_lossless_priorities(&params->global, &params->ports[port]))
            return true;
    return false;
}

static struct place last_suspect(const struct compiler *compiler, const struct suspect *suspects,
                                 size_t count)
{
    struct place last = {0};

    for (const struct suspect *suspect = suspects; suspect < suspects + count; suspect++) {
        const struct section_list *list = &compiler->config->lists[suspect->kind];

        if (suspect->through_headroom && !has_headroom(compiler->params))
            continue;
        for (uint32_t index = 0; index < list->count; index++) {
            struct place place = place_of_key(list->items[index], suspect->key);

            if (place.entry && strcasecmp(place.entry->text, "auto") != 0)
                last = place_later(last, place);
        }
    }
    return last;
}

/* A size that was written out is likelier to be wrong than a cable, unless that was just set. */
static struct place place_of_shortage(const struct compiler *compiler)
{
    struct place supply = place_of_switch_key(compiler, "buffer");
    struct place size = place_later(supply, last_suspect(compiler, sizes, COUNT_OF(sizes)));
    struct place cause = last_suspect(compiler, causes, COUNT_OF(causes));
    bool cause_was_set = cause.entry && !cause.entry->origin.line;
    struct place place = cause_was_set ? place_later(size, cause) : place_or(size, cause);

    if (supply.entry && supply.entry != place.entry)
        error_append(compiler->error, " (buffer comes from %s)", PLACE(compiler, supply));
    return place;
}

static struct place place_of_pool_fault(const struct compiler *compiler, unsigned last_pool)
{
    const struct pool_params *pools = compiler->params->global.pools;
    bool is_unlimited = pools[last_pool].sizing == POOL_WHOLE_BUFFER;
    struct place last = {0};

    for (unsigned pool = 0; pool <= last_pool; pool++) {
        const struct section *section =
            store_find(compiler->config, SECTION_POOL, pools[pool].name);

        if ((pools[pool].sizing == POOL_WHOLE_BUFFER) == is_unlimited &&
            (is_unlimited || pools[pool].side == pools[last_pool].side))
            last = place_later(
                last, place_or(place_of_key(section, "size"), (struct place){section, NULL}));
    }
    return last;
}

static struct place place_of_group_fault(const struct compiler *compiler, uint16_t port,
                                         unsigned group)
{
    static const char *const keys[] = {"headroom", "xoff_threshold", "xon_threshold"};
    struct place last = {0};

    for (size_t key = 0; key < COUNT_OF(keys); key++)
        last =
            place_later(last, place_of_class_key(compiler, SECTION_GROUP, port, group, keys[key]));
    return last;
}

/* A pause is sent only once a frame is in the headroom, so with none every pause follows a loss. */
static bool check_headroom_exists(struct compiler *compiler, uint16_t index)
{
    const struct global_params *global = &compiler->params->global;
    const struct port_params *port = &compiler->params->ports[index];
    unsigned lossless = port_lossless_priorities(global, port);

    for (unsigned priority = 0; priority < PRIORITY_COUNT; priority++) {
        unsigned group = global->priorities[priority].group;

        if (lossless >> priority & 1 && port->groups[group].headroom_bytes == 0)
            return REFUSE_AT(compiler,
                             place_of_class_key(compiler, SECTION_GROUP, index, group, "headroom"),
                             "priority %u of %s is lossless, but its priority group %u has no "
                             "headroom; set headroom = auto, or turn its flow control off",
                             priority, port->name, group);
    }
    return true;
}

bool compile_layout(struct compiler *compiler)
{
    struct layout_fault fault;
    struct place place;

    for (uint32_t port = 0; port < compiler->params->port_count; port++)
        if (!check_headroom_exists(compiler, (uint16_t)port))
            return false;
    if (buffer_layout_compute(compiler->params, &compiler->layout, &fault, compiler->error))
        return true;
    if (fault.kind == LAYOUT_FAULT_POOL)
        place = place_of_pool_fault(compiler, fault.pool);
    else if (fault.kind == LAYOUT_FAULT_GROUP)
        place = place_of_group_fault(compiler, fault.port, fault.group);
    else
        place = place_of_shortage(compiler);
    locate_error(compiler, place);
    return false;
}
