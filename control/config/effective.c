#include "control/config/effective.h"

#include <stdlib.h>

#include "control/config/text.h"

bool effective_open(struct compiler *compiler, const struct config *config, struct error *error)
{
    struct switch_draft draft;

    *compiler = (struct compiler){.config = config, .mode = store_mode(config), .error = error};
    compiler->params = compile_without_files(config, error);
    return compiler->params && draft_switch(compiler, &draft) && load_preset(compiler, draft.qos);
}

void effective_close(struct compiler *compiler)
{
    switch_params_free(compiler->params);
    config_free(compiler->preset);
}

static bool resolve_switch(struct compiler *compiler, struct switch_draft *draft)
{
    if (!draft_switch(compiler, draft))
        return false;
    draft->global.mac = compiler->params->global.mac;
    draft->global.hash_seed = compiler->params->global.hash_seed;
    return true;
}

static void resolve_port(const struct switch_params *params, const char *name,
                         struct port_params *draft)
{
    const struct port_params *port = &params->ports[switch_params_find_port(params, name)];

    draft->lanes = port->lanes;
    draft->untagged_vlan = port->untagged_vlan;
    memcpy(draft->tagged_vlans, port->tagged_vlans, sizeof(draft->tagged_vlans));
}

/* Devices matter only live, so `flow_control` has the default that it would have there. */
static void resolve_link(const struct compiler *compiler, const char *name,
                         struct port_draft *draft)
{
    const struct section *section = store_find(compiler->config, SECTION_PORT, name);
    struct port_params *port = &draft->port;
    uint8_t state = port->link.state;

    settle_link(section, true, draft);
    port->link.state = state;
    draft->lane_buffer_bytes -= draft->lane_buffer_bytes % BLOCK_BYTES;
    draft->level_map.named_levels = UINT16_MAX;
    memcpy(draft->level_map.lanes, port->link.lane_of_level, sizeof(draft->level_map.lanes));
}

/* For one port's lane, `auto` is a known size. */
static void resolve_lane(const struct compiler *compiler, const char *name,
                         struct lane_params *draft)
{
    char port_name[NAME_BYTES];
    size_t length = strcspn(name, " ");

    snprintf(port_name, sizeof(port_name), "%.*s", (int)length, name);

    const struct switch_params *params = compiler->params;
    const struct link_params *link =
        &params->ports[switch_params_find_port(params, port_name)].link;
    unsigned long lane = strtoul(name + length, NULL, 10);

    if (lane < link->lane_count) {
        draft->buffer_bytes = link->lanes[lane].buffer_bytes;
        draft->far_buffer_bytes = link->lanes[lane].far_buffer_bytes;
    }
}

static void resolve_lane_map(const struct compiler *compiler, const char *name,
                             struct level_map *draft)
{
    uint32_t index = store_index_of(compiler->config, SECTION_LANE_MAP, name);

    draft->named_levels = UINT16_MAX;
    memcpy(draft->lanes, compiler->params->lane_maps[index].lane_of_level, sizeof(draft->lanes));
}

static uint64_t values_with(const uint8_t *priority_of, unsigned count, unsigned priority)
{
    uint64_t values = 0;

    for (unsigned value = 0; value < count; value++)
        values |= (uint64_t)(priority_of[value] == priority) << value;
    return values;
}

static void resolve_priority(const struct global_params *global, unsigned priority,
                             struct priority_draft *draft)
{
    draft->priority = global->priorities[priority];
    draft->dscps = values_with(global->priority_of_dscp, DSCP_COUNT, priority);
    draft->pcps = values_with(global->priority_of_pcp, PRIORITY_COUNT, priority);
}

/* The compiler has put the next hops in order, each with its weight. */
static void resolve_route(const struct compiler *compiler, const char *name,
                          struct route_draft *draft)
{
    const struct switch_params *params = compiler->params;
    uint32_t ecmp = params->routes[store_index_of(compiler->config, SECTION_ROUTE, name)].ecmp;

    draft->weights.count = 0;
    for (uint32_t index = 0; index < draft->hops.count; index++) {
        const struct path_params *path = &params->paths[params->ecmps[ecmp].first_path + index];
        struct scoped_address *hop = &draft->hops.items[index];

        *hop = (struct scoped_address){.address = path->via};
        if (ip_needs_interface(&path->via))
            interface_format(params, path->interface, hop->interface);
        draft->weights.items[index] = path->weight;
        if (path->weight != 1)
            draft->weights.count = draft->hops.count;
    }
}

bool effective_draft(struct compiler *compiler, enum section_kind kind, const char *name,
                     union any_draft *draft)
{
    const char *after_port = schema[kind].syntax->starts_with_port ? strchr(name, ' ') : NULL;

    if (kind == SECTION_SWITCH)
        return resolve_switch(compiler, &draft->a_switch);
    if (kind == SECTION_WATCHDOG)
        return draft_watchdog(compiler, name, &draft->watchdog);
    if (!draft_start(compiler, kind, draft, sizeof(*draft)) ||
        (after_port && !draft_apply_named(compiler, kind, after_port + 1, draft)) ||
        !draft_apply_named(compiler, kind, name, draft))
        return false;
    if (kind == SECTION_PORT && compiler->mode == MODE_INFINIBAND)
        resolve_link(compiler, name, &draft->port);
    else if (kind == SECTION_LANE && after_port)
        resolve_lane(compiler, name, &draft->lane);
    else if (kind == SECTION_LANE_MAP)
        resolve_lane_map(compiler, name, &draft->lane_map);
    else if (kind == SECTION_PORT)
        resolve_port(compiler->params, name, &draft->port.port);
    else if (kind == SECTION_PRIORITY)
        resolve_priority(&compiler->params->global, (unsigned)(name[0] - '0'), &draft->priority);
    else if (kind == SECTION_ROUTE)
        resolve_route(compiler, name, &draft->route);
    return true;
}

static void write_words(const char *text, FILE *out)
{
    for (; *text; text++)
        if (!is_blank(text[0]) || !is_blank(text[1]))
            fputc(is_blank(*text) ? ' ' : *text, out);
}

char *effective_value(const struct compiler *compiler, const struct key *key,
                      const union any_draft *draft, const struct section *written)
{
    const struct entry *entry = section_get(written, key->name);
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);

    if (!out)
        return NULL;
    key = key_in_mode(key, compiler->mode);
    if (entry && !key->size) /* it has no field, and stays text */
        write_words(entry->text, out);
    else if (mode_allows(&key->limit, compiler->mode) && !key_write(key, draft, out))
        fputs(entry ? entry->text : key->fallback ? key->fallback : "", out);

    bool failed = ferror(out);

    if (fclose(out) == 0 && !failed)
        return text;
    free(text);
    return NULL;
}
