/* Addresses, neighbors, static routes and adaptive routing. */
#include <strings.h>

#include "control/config/text.h"
#include "control/import/nvue/nvue.h"

#define ADAPTIVE "adaptive routing"

/* Releases from 5.15 on have ipv4 and ipv6 in place of ip. */
static const char *const families[] = {"ip", "ipv4", "ipv6"};

static void read_neighbors(struct nvue *nvue, struct node *family,
                           struct sketch_interface *interface)
{
    FOR_EACH_CHILD (address, family) {
        struct node *mac = node_value(&nvue->tree, address, "lladdr");

        if (!mac)
            continue;
        sketch_add_neighbor(&nvue->sketch, interface, address->word, mac->word,
                            mac->part ?: mac->setter);
        node_judge(mac, IMPORT_APPLIED, "neighbors");
        node_judge_all(node_find(&nvue->tree, mac, "flag"), IMPORT_IGNORED, ONLY_DESCRIPTION);
        node_judge(node_find(&nvue->tree, mac, "state permanent"), IMPORT_APPLIED, "neighbors");
    }
}

static void read_interface(struct nvue *nvue, struct node *node, struct sketch_interface *interface)
{
    struct tree *tree = &nvue->tree;
    struct node *vrf = node_value(tree, node, "vrf") ?: node_value(tree, node, "ip vrf");

    if (interface->vlan) {
        node_judge(node, IMPORT_APPLIED, "VLAN interfaces");
        node_judge(node_find(tree, node, "type svi"), IMPORT_APPLIED, "VLAN interfaces");
        node_judge_all(node_find(tree, node, "base-interface"), IMPORT_APPLIED, "VLAN interfaces");
        nvue_read_link(nvue, node, interface);
    }
    if (vrf && strcasecmp(vrf->word, "default") != 0) {
        node_judge(vrf, IMPORT_UNSUPPORTED, NO_VRFS);
        node_judge_all(node_find(tree, node, "neighbor"), IMPORT_UNSUPPORTED, NO_VRFS);
        for (size_t index = 0; index < COUNT_OF(families); index++)
            node_judge_all(node_find(tree, node, families[index]), IMPORT_UNSUPPORTED, NO_VRFS);
        return;
    }
    node_judge(vrf, IMPORT_APPLIED, "addresses");
    for (size_t index = 0; index < COUNT_OF(families); index++) {
        FOR_EACH_CHILD (address,
                        node_find(tree, node_find(tree, node, families[index]), "address")) {
            if (strncasecmp(address->word, "dhcp", 4) == 0)
                continue;
            sketch_add_address(&nvue->sketch, interface, address->word,
                               address->part ?: address->setter);
            address->is_judged = true;
        }
    }
    read_neighbors(nvue, node_find(tree, node, "neighbor ipv4"), interface);
    read_neighbors(nvue, node_find(tree, node, "neighbor ipv6"), interface);
}

static bool is_address(const char *word)
{
    return is_digit(word[0]) || strchr(word, ':');
}

static void read_hop(struct nvue *nvue, const char *prefix, struct node *via, unsigned distance)
{
    struct tree *tree = &nvue->tree;
    struct node *name = node_value(tree, via, "interface");
    struct node *vrf = node_value(tree, via, "vrf");
    struct sketch_interface *interface = name ? nvue_find_interface(nvue, name->word) : NULL;
    bool is_blackhole = strcasecmp(via->word, "blackhole") == 0;
    struct node *const spellings[] = {via, name, vrf, node_value(tree, via, "type")};

    if (vrf && strcasecmp(vrf->word, "default") != 0) {
        node_judge_all(via, IMPORT_UNSUPPORTED, NO_VRFS);
    } else if (!is_blackhole && !is_address(via->word)) {
        node_judge_all(via, IMPORT_UNSUPPORTED, "a next hop needs an address");
    } else if (name && !interface) {
        node_judge_all(via, IMPORT_UNSUPPORTED, "the switch has no such interface");
    } else {
        /* Each command that names the hop shares its fate. */
        for (size_t index = 0; index < COUNT_OF(spellings); index++) {
            if (!spellings[index] || (index && !spellings[index]->part))
                continue;
            sketch_add_hop(&nvue->sketch, prefix, is_blackhole ? NULL : via->word, interface,
                           distance, spellings[index]->part ?: via->setter);
            spellings[index]->is_judged = true;
        }
    }
}

static void read_route(struct nvue *nvue, struct node *route)
{
    struct tree *tree = &nvue->tree;
    unsigned distance;

    route->is_visited = true;
    node_judge_all(node_find(tree, route, "address-family"), IMPORT_IGNORED, ONLY_DESCRIPTION);
    FOR_EACH_CHILD (via, node_find(tree, route, "via"))
        read_hop(nvue, route->word, via, 1);
    FOR_EACH_CHILD (level, node_find(tree, route, "distance"))
        if (node_index(tree, level, "distance", 1, UINT8_MAX, &distance))
            FOR_EACH_CHILD (via, node_find(tree, level, "via"))
                read_hop(nvue, route->word, via, distance);
}

/* A port's own setting is enough, unless the whole switch has it off. */
static void read_adaptive(struct nvue *nvue)
{
    struct tree *tree = &nvue->tree;
    struct node *global = node_find(tree, &tree->root, "router adaptive-routing");
    bool is_allowed = true;
    struct node *state = node_state(tree, global, &is_allowed, ADAPTIVE);
    struct node *threshold = node_value(tree, global, "link-utilization-threshold");
    bool uses_threshold = threshold && strncasecmp(threshold->word, "off", 3) != 0 &&
                          strncasecmp(threshold->word, "disable", 7) != 0;
    bool is_used = false;

    node_judge(threshold, uses_threshold ? IMPORT_UNSUPPORTED : IMPORT_APPLIED,
               uses_threshold ? "Sluice grades a path by its queue alone" : ADAPTIVE);
    for (size_t index = 0; index < nvue->sketch.port_count; index++) {
        struct sketch_interface *port = nvue->sketch.ports[index];
        struct node *own = node_find(tree, nvue->port_nodes[index], "router adaptive-routing");

        if (!is_allowed) {
            node_judge_all(own, IMPORT_IGNORED, "adaptive routing is off for the switch");
            continue;
        }
        (void)node_state(tree, own, &port->is_adaptive, ADAPTIVE);
        node_judge_all(node_find(tree, own, "link-utilization-threshold"),
                       uses_threshold ? IMPORT_UNSUPPORTED : IMPORT_IGNORED,
                       "Sluice grades a path by its queue alone");
        is_used |= port->is_adaptive;
    }
    if (is_used)
        target_put((struct target){&nvue->sketch, NULL, SKETCH_KERNEL_ROUTES, NO_CLASS},
                   node_setter(state), "balance", "adaptive");
    else if (state && is_allowed)
        sketch_warn(&nvue->sketch, "",
                    "adaptive routing is on, but no port has it, so routes are hashed");
}

void nvue_read_routing(struct nvue *nvue)
{
    FOR_EACH_CHILD (node, nvue->interfaces) {
        struct sketch_interface *interface = nvue_find_interface(nvue, node->word);

        if (interface)
            read_interface(nvue, node, interface);
    }
    FOR_EACH_CHILD (route, node_find(&nvue->tree, &nvue->tree.root, "vrf default router static"))
        read_route(nvue, route);
    read_adaptive(nvue);
}
