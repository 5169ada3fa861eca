/* The subnet managers of an InfiniBand fabric. */
#include "control/fabric/compiler.h"
#include "control/fabric/site/inventory.h"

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
    if (!compile_subnet(base, &spec->subnet))
        return false;
    for (uint32_t index = 0; index < spec->subnet.manager_count; index++)
        spec->subnet.managers[index].balance = spec->routing.balance;
    spec->external_manager = compiler->fabric.external_manager;
    if (spec->external_manager && list->count)
        warn_at(base, (struct place){list->items[0], NULL},
                "[manager] has no effect with manager = external");
    return true;
}
