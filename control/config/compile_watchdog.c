/* The PFC watchdog of each port. */
#include "control/config/compiler.h"

bool draft_watchdog(struct compiler *compiler, const char *port, struct watchdog_draft *draft)
{
    const struct section *for_all = store_find(compiler->config, SECTION_WATCHDOG, "");
    const struct section *own = store_find(compiler->config, SECTION_WATCHDOG, port);

    if (!draft_start(compiler, SECTION_WATCHDOG, draft, sizeof(*draft)))
        return false;
    draft->enabled = for_all || own;
    return draft_apply(compiler, for_all, draft) && draft_apply(compiler, own, draft);
}

bool compile_watchdog(struct compiler *compiler)
{
    const struct section_list *list = &compiler->config->lists[SECTION_WATCHDOG];
    struct switch_params *params = compiler->params;
    struct watchdog_draft draft;
    uint16_t port;

    for (uint32_t index = 0; index < list->count; index++) {
        struct place place = {list->items[index], NULL};

        if (place.section->name[0] &&
            !compiler_find_port(compiler, place.section->name, place, &port))
            return false;
    }
    for (uint32_t index = 0; list->count && index < params->port_count; index++) {
        if (!draft_watchdog(compiler, params->ports[index].name, &draft))
            return false;
        if (draft.enabled)
            memcpy(&params->ports[index].watchdog, &draft.watchdog, sizeof(draft.watchdog));
    }
    return true;
}

void advise_on_watchdog(struct compiler *compiler)
{
    const struct section_list *list = &compiler->config->lists[SECTION_WATCHDOG];
    const struct switch_params *params = compiler->params;
    bool is_on = false;

    for (const struct port_params *port = params->ports; port < params->ports + params->port_count;
         port++) {
        if (port->watchdog.detect_ps && port_lossless_priorities(&params->global, port))
            return;
        is_on = is_on || port->watchdog.detect_ps;
    }
    if (is_on)
        warn_at(compiler, (struct place){list->items[0], NULL},
                "the watchdog has nothing to watch, as none of its ports obeys pauses; give a "
                "priority pfc = on, or use qos = roce-lossless");
}
