/* The topology's figures, with the defaults that depend on others. */
#include "control/fabric/compiler.h"
#include "control/fabric/site/inventory.h"

#define WITH_PODS (ONLY(TOPOLOGY_FAT_TREE) | ONLY(TOPOLOGY_DRAGONFLY_PLUS))
#define LISTED (ONLY(TOPOLOGY_GRAPH) | ONLY(TOPOLOGY_SITE))
#define REGULAR (ONLY(TOPOLOGY_LEAF_SPINE) | ONLY(TOPOLOGY_RAIL) | WITH_PODS)

static const struct key_use uses[] = {
    {"leaves", REGULAR, 0},
    {"spines", REGULAR, 0},
    {"hosts_per_leaf", REGULAR, 0},
    {"leaf_links", REGULAR, 0},
    {"pods", WITH_PODS, 0},
    {"cores", ONLY(TOPOLOGY_FAT_TREE), 0},
    {"core_links", WITH_PODS, 0},
    {"core_speed", WITH_PODS | LISTED, 0},
    {"core_cable", WITH_PODS | LISTED, 0},
    {"rails", ONLY(TOPOLOGY_RAIL), 0},
    {"graph", LISTED, ONLY(TOPOLOGY_SITE)},
    {"tables", ONLY(TOPOLOGY_SITE), 0},
    {0},
};

static void settle_tiers(const struct fabric_compiler *compiler, struct topology_spec *topology)
{
    uint64_t speed_bps = compiler->fabric.speed_bps;

    if (!speed_bps)
        speed_bps = nic_presets[compiler->host.preset].speed_bps / topology->planes;
    for (struct tier_spec *tier = topology->tiers; tier < topology->tiers + TIER_COUNT; tier++) {
        tier->has_given_speed = tier->speed_bps || compiler->fabric.speed_bps;
        tier->speed_bps = tier->speed_bps ? tier->speed_bps : speed_bps;
        tier->cable_mm = tier->cable_mm ? tier->cable_mm : compiler->fabric.cable_mm;
    }
    topology->tiers[TIER_HOST].links = 1;
}

static bool load_site(struct fabric_compiler *compiler, const struct section *section)
{
    struct compiler *base = &compiler->base;
    struct topology_spec *topology = &compiler->spec->topology;
    struct place tables = place_of_key(section, "tables");
    bool is_infiniband = compiler->spec->mode == MODE_INFINIBAND;

    if (topology->planes > 1)
        return REFUSE_AT(base, place_of_key(section, "planes"),
                         "planes = %u: the output of ibnetdiscover is of one subnet",
                         topology->planes);
    if (tables.entry && is_infiniband && compiler->fabric.external_manager)
        return REFUSE_AT(base, tables,
                         "the built-in manager writes tables, and manager is external; leave one "
                         "out. OpenSM loads a dump itself, with -R file -U FILE");
    if (!section_get(section, "mode"))
        warn_at(base, place_of_key(section, "topology"),
                "the site will run as Ethernet; set mode to infiniband, or to ethernet if that is "
                "meant");
    else if (tables.entry && !is_infiniband)
        warn_at(base, tables, "tables has no effect in Ethernet");
    topology->inventory = inventory_load(
        topology->graph_path, tables.entry && is_infiniband ? compiler->fabric.tables_path : NULL,
        base->warnings, base->error);
    return topology->inventory;
}

static bool read_links(struct compiler *base, struct topology_spec *topology)
{
    const struct section_list *list = &base->config->lists[SECTION_LINK];

    topology->links = compiler_allocate(base, list->count, sizeof(*topology->links));
    if (!topology->links)
        return false;
    while (topology->link_count < list->count) {
        const struct section *section = list->items[topology->link_count];
        struct link_spec *link = &topology->links[topology->link_count++];
        const char *name = section->name;

        if (!draft_fill(base, SECTION_LINK, section, link, sizeof(*link)) ||
            !(link->place = compiler_keep_text(base, PLACE(base, ((struct place){section, NULL})))))
            return false;
        for (unsigned side = 0; side < 2; side++) {
            size_t length = strcspn(name, " ");

            memcpy(link->nodes[side], name, length);
            name += length + 1;
        }
    }
    return true;
}

static bool settle_links(struct fabric_compiler *compiler, const struct section *section)
{
    struct compiler *base = &compiler->base;
    struct topology_spec *topology = &compiler->spec->topology;
    const struct section_list *list = &base->config->lists[SECTION_LINK];
    struct place first = {list->count ? list->items[0] : NULL, NULL};
    struct place chosen = place_of_key(section, "topology");

    if (topology->kind == TOPOLOGY_GRAPH && !topology->graph_path)
        return list->count ? read_links(base, topology)
                           : REFUSE_AT(base, chosen,
                                       "topology = graph needs graph, which names a file of links, "
                                       "or sections such as [link host0 leaf0]");
    if (!list->count)
        return true;
    if (topology->kind == TOPOLOGY_GRAPH)
        return REFUSE_AT(base, first, "[fabric] has a graph file too; keep all links in one place");
    /* As with a key, a later setting of the topology cannot take them out. */
    return (chosen.entry && chosen.entry->origin.block > first.section->origin.block) ||
           REFUSE_AT(base, first, "[link %s] needs topology = graph in [fabric]",
                     first.section->name);
}

bool compile_shape(struct fabric_compiler *compiler)
{
    struct compiler *base = &compiler->base;
    const struct section *section = store_find(base->config, SECTION_FABRIC, "");
    struct topology_spec *topology = &compiler->spec->topology;
    struct selection selection = {"topology", compiler->fabric.topology.kind, uses};

    if (!selection_check_keys(base, section, &selection))
        return false;
    *topology = compiler->fabric.topology;
    if (!section_get(section, "spines"))
        topology->spines = topology->hosts_per_leaf;
    if (!selection_uses(&selection, "pods"))
        topology->pods = 1;
    if (!selection_uses(&selection, "cores"))
        topology->cores = 0;
    else if (!topology->cores)
        topology->cores =
            (uint32_t)RTE_MIN((uint64_t)topology->leaves * topology->spines, UINT32_MAX);
    if (!selection_uses(&selection, "rails"))
        topology->rails = 1;
    else if (!topology->rails)
        topology->rails = topology->leaves;
    settle_tiers(compiler, topology);
    if (selection_uses(&selection, "graph") && compiler->fabric.graph_path[0]) {
        topology->graph_path = compiler_keep_text(base, compiler->fabric.graph_path);
        if (!topology->graph_path)
            return false;
    }
    topology->place = compiler_keep_text(base, PLACE(base, ((struct place){section, NULL})));
    return topology->place && settle_links(compiler, section) &&
           (topology->kind != TOPOLOGY_SITE || load_site(compiler, section));
}
