/* The VLAN-aware bridge and its ports. */
#include <inttypes.h>
#include <strings.h>

#include "control/import/nvue/nvue.h"

#define BRIDGING "the bridge and its VLANs"
#define ONE_BRIDGE "Sluice has one bridge"

/* What a port has unless it says otherwise. */
struct membership {
    struct vlan_set vlans;
    uint64_t untagged_vlan;
};

static void read_membership(struct tree *tree, struct node *node, struct membership *membership)
{
    struct node *untagged = node_value(tree, node, "untagged");
    struct vlan_set listed = {0};
    bool has_list = false;
    bool has_all = false;
    unsigned vlan;

    FOR_EACH_CHILD (child, node_find(tree, node, "vlan")) {
        if (strcasecmp(child->word, "all") == 0) {
            has_all = true;
        } else if (node_index(tree, child, "vlan", 1, MAX_VLAN, &vlan)) {
            vlan_set_add(&listed, vlan);
            has_list = true;
        }
        node_judge(child, IMPORT_APPLIED, BRIDGING);
    }
    if (has_list && !has_all)
        membership->vlans = listed;
    if (untagged && strcasecmp(untagged->word, "none") == 0)
        membership->untagged_vlan = 0;
    else if (untagged && strcasecmp(untagged->word, "auto") != 0)
        (void)node_number(tree, node, "untagged", 1, MAX_VLAN, &membership->untagged_vlan,
                          BRIDGING);
    node_judge(untagged, IMPORT_APPLIED, BRIDGING);
}

static void read_member(struct nvue *nvue, struct node *node, struct sketch_interface *port,
                        struct membership membership)
{
    struct tree *tree = &nvue->tree;
    struct node *access = node_value(tree, node, "access");
    bool learns = true;
    struct node *learning = node_flag(tree, node, "learning", &learns, BRIDGING);

    if (access && strcasecmp(access->word, "auto") != 0) {
        membership = (struct membership){0};
        (void)node_number(tree, node, "access", 1, MAX_VLAN, &membership.untagged_vlan, BRIDGING);
        node_judge_all(node_find(tree, node, "vlan"), IMPORT_IGNORED,
                       "the port has an access VLAN");
        node_judge_all(node_find(tree, node, "untagged"), IMPORT_IGNORED,
                       "the port has an access VLAN");
    } else {
        read_membership(tree, node, &membership);
    }
    if (!learns)
        target_put(target_of_interface(&nvue->sketch, port), node_setter(learning), "learning",
                   "off");
    port->is_bridged = true;
    port->untagged_vlan = (uint16_t)membership.untagged_vlan;
    port->tagged_vlans = membership.vlans;
    node_judge(access, IMPORT_APPLIED, BRIDGING);
    node_judge(node, IMPORT_APPLIED, BRIDGING);
}

static struct node *domains_of_port(struct nvue *nvue, size_t port)
{
    return node_find(&nvue->tree, nvue->bond_nodes[port] ?: nvue->port_nodes[port],
                     "bridge domain");
}

/* That of the first port that is in one, unless some port is in br_default. */
static const char *choose_domain(struct nvue *nvue)
{
    const struct node *first = NULL;

    for (size_t port = 0; port < nvue->sketch.port_count; port++) {
        if (node_find(&nvue->tree, domains_of_port(nvue, port), "br_default"))
            return "br_default";
        first = first ?: node_next(domains_of_port(nvue, port), NULL);
    }
    return first ? first->word : "br_default";
}

static void refuse_others(struct node *domains, const struct node *chosen)
{
    FOR_EACH_CHILD (domain, domains)
        if (domain != chosen)
            node_judge_all(domain, IMPORT_UNSUPPORTED, ONE_BRIDGE);
}

void nvue_read_bridge(struct nvue *nvue)
{
    static const char *const protocols[] = {"802.1q", "802.1ad", NULL};
    struct tree *tree = &nvue->tree;
    const char *name = choose_domain(nvue);
    struct node *domains = node_find(tree, &tree->root, "bridge domain");
    struct node *domain = node_child(tree, domains, name);
    struct membership membership = {.untagged_vlan = 1};
    uint64_t ageing_s = 1800;
    unsigned protocol = 0;
    struct node *ageing = node_number(tree, domain, "ageing", 0, UINT16_MAX, &ageing_s, BRIDGING);
    struct node *encap = node_choice(tree, domain, "encap", protocols, &protocol, BRIDGING);

    refuse_others(domains, domain);
    read_membership(tree, domain, &membership);
    node_judge(domain, IMPORT_APPLIED, BRIDGING);
    node_judge(node_find(tree, domain, "type vlan-aware"), IMPORT_APPLIED, BRIDGING);
    for (size_t index = 0; index < nvue->sketch.port_count; index++) {
        struct sketch_interface *port = nvue->sketch.ports[index];
        struct node *member = node_child(tree, domains_of_port(nvue, index), name);

        refuse_others(domains_of_port(nvue, index), member);
        if (!member)
            continue;
        read_member(nvue, member, port, membership);
        if (protocol)
            target_put(target_of_interface(&nvue->sketch, port), node_setter(encap), "tag_protocol",
                       "%s", protocols[protocol]);
        target_put(target_of_switch(&nvue->sketch), node_setter(ageing), "mac_ageing",
                   "%" PRIu64 "s", ageing_s);
    }
}
