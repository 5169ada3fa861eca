/* The subnet managers of an InfiniBand fabric. */
#include <stdlib.h>

#include "control/config/text.h"
#include "control/fabric/compiler.h"
#include "control/fabric/site/inventory.h"

static bool resolve_list(const struct inventory *site, const char *place, const char *key,
                         char **list, bool of_switches, struct error *error)
{
    if (!*list)
        return true;

    char *guids = inventory_list_guids(site, *list, of_switches, error);

    if (!guids) {
        error_prepend(error, "%s: %s = %s: ", place, key, EXCERPT(*list));
        return false;
    }
    free(*list);
    *list = guids;
    return true;
}

/* A manager knows nodes only by what they tell it, and not by the names that a site gives them. */
static bool resolve_lists(const struct inventory *site, struct subnet_params *subnet,
                          struct error *error)
{
    bool ok = true;

    for (uint32_t index = 0; ok && index < subnet->manager_count; index++) {
        struct manager_params *manager = &subnet->managers[index];

        ok = resolve_list(site, manager->place, "roots", &manager->roots, true, error);
    }
    for (uint32_t index = 0; ok && index < subnet->partition_count; index++) {
        struct partition_params *partition = &subnet->partitions[index];

        ok = resolve_list(site, partition->place, "full", &partition->full, false, error) &&
             resolve_list(site, partition->place, "limited", &partition->limited, false, error);
    }
    return ok;
}

bool compile_fabric_managers(struct fabric_compiler *compiler)
{
    struct compiler *base = &compiler->base;
    struct fabric_spec *spec = compiler->spec;
    const struct section_list *list = &base->config->lists[SECTION_MANAGER];
    const struct inventory *site = spec->topology.inventory;

    if (spec->mode != MODE_INFINIBAND)
        return true;
    for (uint32_t index = 0; index < list->count; index++)
        if (section_get(list->items[index], "balance"))
            return REFUSE_AT(base, place_of_key(list->items[index], "balance"),
                             "in a fabric's file, balance belongs in [fabric]");
    for (uint32_t index = 0; site && site->tables_path && index < list->count; index++)
        if (section_get(list->items[index], "routing"))
            warn_at(base, place_of_key(list->items[index], "routing"),
                    "routing has no effect, as the routes are those of tables");
    if (!compile_subnet(base, &spec->subnet) ||
        (site && !resolve_lists(site, &spec->subnet, base->error)))
        return false;
    for (uint32_t index = 0; index < spec->subnet.manager_count; index++)
        spec->subnet.managers[index].balance = spec->routing.balance;
    spec->external_manager = compiler->fabric.external_manager;
    if (spec->external_manager && list->count)
        warn_at(base, (struct place){list->items[0], NULL},
                "[manager] has no effect with manager = external");
    return true;
}
