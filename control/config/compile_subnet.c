/* Subnet managers and their partitions, and what it means for a switch to be managed. */
#include <stdlib.h>
#include <strings.h>

#include "control/config/compiler.h"
#include "control/config/text.h"

#define SET_BY_MANAGER "this switch is managed, so its subnet manager sets "

/* Leaves NULL for no entry, and for the word that stands for no list. */
static bool keep_list(struct compiler *compiler, const struct entry *entry, const char *word,
                      char **list)
{
    if (!entry || strcasecmp(entry->text, word) == 0)
        return true;
    *list = strdup(entry->text);
    return *list || FAIL_NO_MEMORY(compiler->error);
}

static bool keep_place(struct compiler *compiler, const struct section *section, char **place)
{
    *place = strdup(PLACE(compiler, ((struct place){section, NULL})));
    return *place || FAIL_NO_MEMORY(compiler->error);
}

/* `own` is NULL for the manager that no section places. */
static bool add_manager(struct compiler *compiler, const struct section *own,
                        struct subnet_params *subnet)
{
    const struct section *shared = store_find(compiler->config, SECTION_MANAGER, "");
    struct place roots = place_or(place_of_key(own, "roots"), place_of_key(shared, "roots"));
    struct place stop = place_or(place_of_key(own, "stop"), place_of_key(shared, "stop"));
    struct manager_draft draft;

    if (!draft_start(compiler, SECTION_MANAGER, &draft, sizeof(draft)) ||
        !draft_apply(compiler, shared, &draft) || !draft_apply(compiler, own, &draft))
        return false;
    if (!draft.enabled)
        return true;
    if (draft.manager.stop_ps <= draft.manager.start_ps)
        return REFUSE_AT(compiler, stop, "stop = %s must be later than start, which is %s",
                         stop.entry->text,
                         duration_format(draft.manager.start_ps, (char[UNIT_TEXT_BYTES]){""}));

    struct manager_params *manager = &subnet->managers[subnet->manager_count++];

    *manager = draft.manager;
    (void)snprintf(manager->node, sizeof(manager->node), "%s", own ? own->name : "");
    if (!keep_list(compiler, roots.entry, "auto", &manager->roots))
        return false;
    if (manager->roots && manager->engine == ENGINE_MIN_HOP)
        warn_at(compiler, roots, "roots has no effect with routing = min-hop");
    return keep_place(compiler, own ? own : shared, &manager->place);
}

static bool compile_managers(struct compiler *compiler, struct subnet_params *subnet)
{
    const struct section_list *list = &compiler->config->lists[SECTION_MANAGER];
    bool is_placed = false;

    subnet->managers = compiler_allocate(compiler, list->count, sizeof(*subnet->managers));
    if (!subnet->managers)
        return false;
    for (uint32_t index = 0; index < list->count; index++) {
        if (!list->items[index]->name[0])
            continue;
        is_placed = true;
        if (!add_manager(compiler, list->items[index], subnet))
            return false;
    }
    if (is_placed || (!list->count && compiler->config->purpose != FOR_FABRIC))
        return true;
    return add_manager(compiler, NULL, subnet);
}

static bool read_partition(struct compiler *compiler, const struct section *section,
                           struct partition_params *partition)
{
    struct place pkey = place_of_key(section, "pkey");
    bool is_default = strcmp(section->name, "default") == 0;

    partition->number = DEFAULT_PARTITION;
    if (!draft_apply(compiler, section, partition))
        return false;
    partition->number &= PKEY_PARTITION_MASK;
    (void)snprintf(partition->name, sizeof(partition->name), "%s", section->name);
    if (!pkey.entry && !is_default)
        return REFUSE_AT(compiler, ((struct place){section, NULL}),
                         "[partition %s] needs pkey, from 0x1 to 0x7ffe", section->name);
    if (!partition->number || is_default != (partition->number == DEFAULT_PARTITION))
        return REFUSE_AT(compiler, pkey,
                         "pkey = %s: [partition default] has 0x7fff, and the others 0x1 to 0x7ffe",
                         pkey.entry->text);
    return keep_list(compiler, section_get(section, "full"), "none", &partition->full) &&
           keep_list(compiler, section_get(section, "limited"), "none", &partition->limited) &&
           keep_place(compiler, section, &partition->place);
}

static bool compile_partitions(struct compiler *compiler, struct subnet_params *subnet)
{
    const struct section_list *list = &compiler->config->lists[SECTION_PARTITION];

    if (!list->count)
        return true;
    subnet->partitions = compiler_allocate(compiler, list->count + 1, sizeof(*subnet->partitions));
    if (!subnet->partitions)
        return false;
    subnet->partitions[subnet->partition_count++] =
        (struct partition_params){.name = "default", .number = DEFAULT_PARTITION};
    for (uint32_t index = 0; index < list->count; index++) {
        const struct section *section = list->items[index];
        uint32_t at = strcmp(section->name, "default") == 0 ? 0 : subnet->partition_count++;
        struct partition_params *partition = &subnet->partitions[at];

        if (!read_partition(compiler, section, partition))
            return false;
        for (const struct partition_params *other = subnet->partitions; other < partition; other++)
            if (other->number == partition->number)
                return REFUSE_AT(compiler, place_of_key(section, "pkey"),
                                 "[partition %s] at %s has the P_Key 0x%04x too", other->name,
                                 other->place, other->number);
    }
    return true;
}

bool compile_subnet(struct compiler *compiler, struct subnet_params *subnet)
{
    return compile_managers(compiler, subnet) && compile_partitions(compiler, subnet);
}

bool config_compile_subnet(const struct config *config, struct subnet_params *subnet,
                           struct error *error)
{
    struct compiler compiler = {.config = config, .mode = store_mode(config), .error = error};

    return compile_subnet(&compiler, subnet);
}

void subnet_params_clear(struct subnet_params *subnet)
{
    for (uint32_t index = 0; index < subnet->manager_count; index++) {
        free(subnet->managers[index].place);
        free(subnet->managers[index].roots);
    }
    for (uint32_t index = 0; index < subnet->partition_count; index++) {
        free(subnet->partitions[index].place);
        free(subnet->partitions[index].full);
        free(subnet->partitions[index].limited);
    }
    free(subnet->managers);
    free(subnet->partitions);
    *subnet = (struct subnet_params){0};
}

const struct partition_params *subnet_find_partition(const struct subnet_params *subnet,
                                                     const char *name)
{
    for (uint32_t index = 0; index < subnet->partition_count; index++)
        if (strcmp(subnet->partitions[index].name, name) == 0)
            return &subnet->partitions[index];
    return NULL;
}

static bool check_own_manager(struct compiler *compiler)
{
    static const char *const fabric_keys[] = {"start", "stop"};
    const struct section_list *managers = &compiler->config->lists[SECTION_MANAGER];
    const struct section_list *partitions = &compiler->config->lists[SECTION_PARTITION];

    if (partitions->count && !managers->count)
        return REFUSE_AT(
            compiler, ((struct place){partitions->items[0], NULL}),
            "partitions are set by a subnet manager, and this switch has no [manager]");
    for (uint32_t index = 0; index < managers->count; index++) {
        const struct section *section = managers->items[index];

        if (section->name[0])
            return REFUSE_AT(compiler, ((struct place){section, NULL}),
                             "only a fabric's file names a manager's node; write [manager]");
        for (size_t key = 0; key < COUNT_OF(fabric_keys); key++)
            if (section_get(section, fabric_keys[key]))
                return REFUSE_AT(compiler, place_of_key(section, fabric_keys[key]),
                                 "%s is for a fabric's file; here, enabled starts and stops it",
                                 fabric_keys[key]);
    }

    struct subnet_params subnet = {0};
    bool ok = compile_subnet(compiler, &subnet);

    subnet_params_clear(&subnet);
    return ok;
}

static bool leave_to_manager(struct compiler *compiler)
{
    const struct section_list *lids = &compiler->config->lists[SECTION_LID];
    const struct section_list *maps = &compiler->config->lists[SECTION_LANE_MAP];
    struct switch_params *params = compiler->params;

    if (lids->count)
        return REFUSE_AT(compiler, ((struct place){lids->items[0], NULL}),
                         SET_BY_MANAGER "the forwarding table; take out the [lid] sections");
    if (maps->count)
        return REFUSE_AT(compiler, ((struct place){maps->items[0], NULL}),
                         SET_BY_MANAGER "the tables for pairs of ports; use a port's sl2vl");
    if (params->global.infiniband.lid)
        return REFUSE_AT(compiler, place_of_switch_key(compiler, "lid"), SET_BY_MANAGER "its lid");
    for (uint32_t index = 0; index < params->port_count; index++) {
        const struct section *section = port_section(compiler, (uint16_t)index);
        struct port_params *port = &params->ports[index];

        if (port->link.pkey_count)
            return REFUSE_AT(compiler, place_of_key(section, "pkeys"),
                             SET_BY_MANAGER "pkeys, from its [partition NAME] sections");
        if (port->enabled && section_get(section, "state"))
            return REFUSE_AT(compiler, place_of_key(section, "state"),
                             SET_BY_MANAGER "each port's state; only down can be given here");
        port->link.state = LINK_INIT;
    }
    return true;
}

bool compile_managed(struct compiler *compiler, struct live_params *live)
{
    struct switch_draft draft;

    if (compiler->config->purpose == FOR_FABRIC || compiler->mode != MODE_INFINIBAND)
        return true;
    if (!draft_switch(compiler, &draft) || !check_own_manager(compiler))
        return false;

    struct place key = place_of_switch_key(compiler, "managed");
    bool has_manager = compiler->config->lists[SECTION_MANAGER].count;

    if (has_manager && key.entry && !draft.managed)
        return REFUSE_AT(compiler, key, "managed = off, but a switch with a [manager] is managed");
    if (live) {
        live->managed = draft.managed || has_manager;
        live->guid = draft.guid;
    }
    return !(draft.managed || has_manager) || leave_to_manager(compiler);
}
