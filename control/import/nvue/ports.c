/* Ports, breakouts and bonds. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "control/config/names.h"
#include "control/config/text.h"
#include "control/import/nvue/nvue.h"
#include "pipeline/params.h"

#define LINKS "links"

static const char *lower_case(struct sketch *sketch, const char *name)
{
    char *copy = sketch_text(sketch, "%s", name);

    for (char *at = copy; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return copy;
}

/* swp1 or swp1s0. */
static bool is_port_name(const char *name)
{
    if (strncasecmp(name, "swp", 3) != 0 || !is_digit(name[3]))
        return false;
    name += 3 + strspn(name + 3, DIGITS);
    return !name[0] || (tolower((unsigned char)name[0]) == 's' && is_digit(name[1]) &&
                        !name[1 + strspn(name + 1, DIGITS)]);
}

static struct sketch_interface *open_port(struct nvue *nvue, const char *name,
                                          const struct node *node)
{
    struct sketch *sketch = &nvue->sketch;

    for (size_t index = 0; index < sketch->port_count; index++)
        if (strcasecmp(sketch->ports[index]->name, name) == 0)
            return sketch->ports[index];
    return sketch_add_port(sketch, lower_case(sketch, name), node->setter->place);
}

static void put_speed(struct nvue *nvue, struct sketch_interface *port, const char *text,
                      const struct node *node)
{
    struct error cause;
    uint64_t bps;

    if (rate_parse(text, &bps, &cause))
        target_put(target_of_interface(&nvue->sketch, port), node->setter, "speed", "%s",
                   rate_format(bps, (char[UNIT_TEXT_BYTES]){""}));
    else
        sketch_refuse(&nvue->sketch, node->setter->place, "speed '%s': %s", EXCERPT(text),
                      cause.message);
}

static void put_lanes(struct nvue *nvue, struct sketch_interface *port, struct node *node,
                      const char *path)
{
    static const char *const counts[] = {"1", "2", "4", "8", NULL};
    unsigned index;
    struct node *lanes = node_choice(&nvue->tree, node, path, counts, &index, LINKS);

    if (lanes)
        target_put(target_of_interface(&nvue->sketch, port), lanes->setter, "lanes", "%s",
                   counts[index]);
}

/* Makes the port, or those that "4x" or "4x25G" breaks it into. */
static void open_ports(struct nvue *nvue, struct node *node)
{
    struct node *breakout = node_value(&nvue->tree, node, "link breakout");
    char *speed = NULL;
    unsigned long count = breakout ? strtoul(breakout->word, &speed, 10) : 0;
    struct sketch_interface *port;

    if (!count) {
        port = open_port(nvue, node->word, node);
        if (port && breakout && strcasecmp(breakout->word, "disabled") == 0) {
            target_put(target_of_interface(&nvue->sketch, port), breakout->setter, "enabled",
                       "off");
            node_judge(breakout, IMPORT_APPLIED, "breakouts");
        }
        return;
    }
    if (count > 8 || tolower((unsigned char)*speed++) != 'x')
        sketch_refuse(&nvue->sketch, breakout->setter->place,
                      "breakout is '%s'; expected 1x, 2x, 4x or 8x, perhaps with a speed",
                      EXCERPT(breakout->word));
    for (unsigned index = 0; index < count && !nvue->sketch.failed; index++) {
        port = open_port(
            nvue, count > 1 ? sketch_text(&nvue->sketch, "%ss%u", node->word, index) : node->word,
            node);
        if (port && *speed)
            put_speed(nvue, port, speed, breakout);
        if (port)
            put_lanes(nvue, port, breakout, "lanes-per-port");
    }
    node_judge(breakout, IMPORT_APPLIED, "breakouts");
    if (count > 1)
        node_judge_all(node, IMPORT_IGNORED, "the port is broken out");
}

void nvue_read_link(struct nvue *nvue, struct node *node, struct sketch_interface *interface)
{
    static const char *const states[] = {"down", "up", NULL};
    struct target target = target_of_interface(&nvue->sketch, interface);
    struct node *value;
    uint64_t mtu_bytes;
    unsigned state;

    if ((value = node_number(&nvue->tree, node, "link mtu", MIN_MTU_BYTES, MAX_MTU_BYTES,
                             &mtu_bytes, LINKS)))
        target_put(target, value->setter, "mtu", "%" PRIu64, mtu_bytes);
    if ((value = node_choice(&nvue->tree, node, "link state", states, &state, LINKS)) && !state)
        target_put(target, value->setter, "enabled", "off");
}

/* A port that negotiates comes up as fast as its lanes allow, if the far end can. */
static void assume_speed(struct nvue *nvue, struct sketch_interface *port)
{
    struct target target = target_of_interface(&nvue->sketch, port);
    const char *lanes = target_get(target, "lanes");

    if (target_get(target, "speed"))
        return;
    if (lanes)
        target_put(target, NULL, "speed", "%s",
                   rate_format(strtoul(lanes, NULL, 10) * profiles[PROFILE_SPECTRUM4].lane_bps,
                               (char[UNIT_TEXT_BYTES]){""}));
    sketch_warn(&nvue->sketch, port->name, lanes ? NO_SPEED " for each lane" : NO_SPEED);
}

static void read_port(struct nvue *nvue, struct sketch_interface *port)
{
    struct tree *tree = &nvue->tree;
    struct node *node = node_child(tree, nvue->interfaces, port->name);
    struct node *speed = node_value(tree, node, "link speed");

    nvue->port_nodes[port->index] = node;
    node_judge(node, IMPORT_APPLIED, "ports");
    node_judge(node_find(tree, node, "type swp"), IMPORT_APPLIED, "ports");
    if (speed && strcasecmp(speed->word, "auto") != 0)
        put_speed(nvue, port, speed->word, speed);
    node_judge(speed, IMPORT_APPLIED, LINKS);
    put_lanes(nvue, port, node, "link lanes");
    assume_speed(nvue, port);
    nvue_read_link(nvue, node, port);
}

static struct sketch_interface *find_port(struct nvue *nvue, const char *name)
{
    char lower[NAME_BYTES] = "";

    if (strlen(name) >= sizeof(lower))
        return NULL;
    for (size_t index = 0; name[index]; index++)
        lower[index] = (char)tolower((unsigned char)name[index]);
    return sketch_find_port(&nvue->sketch, lower);
}

/* One that is up comes before any that is down. */
static unsigned rank_of(struct nvue *nvue, struct sketch_interface *port)
{
    return port->index + (sketch_is_enabled(&nvue->sketch, port) ? 0 : MAX_PORTS);
}

static struct sketch_interface *first_member(struct nvue *nvue, struct node *bond)
{
    struct sketch_interface *first = NULL;

    FOR_EACH_CHILD (member, node_find(&nvue->tree, bond, "bond member")) {
        struct sketch_interface *port = find_port(nvue, member->word);

        if (port && (!first || rank_of(nvue, port) < rank_of(nvue, first)))
            first = port;
    }
    return first;
}

static void read_bond(struct nvue *nvue, struct node *bond)
{
    const char *detail = "a port stands for its bond";
    struct sketch_interface *port = first_member(nvue, bond);

    if (!port || nvue->bond_nodes[port->index]) {
        if (port || node_find(&nvue->tree, bond, "type bond") ||
            strncasecmp(bond->word, "bond", 4) == 0)
            node_judge_all(bond, IMPORT_UNSUPPORTED, "the bond has no member of its own");
        return;
    }
    nvue->bond_nodes[port->index] = bond;
    FOR_EACH_CHILD (member, node_find(&nvue->tree, bond, "bond member")) {
        bool is_first = find_port(nvue, member->word) == port;

        node_judge(member, is_first ? IMPORT_APPLIED : IMPORT_UNSUPPORTED,
                   is_first ? detail : NO_BONDS);
    }
    node_judge(bond, IMPORT_APPLIED, detail);
    node_judge(node_find(&nvue->tree, bond, "type bond"), IMPORT_APPLIED, detail);
    node_judge(node_find(&nvue->tree, bond, "type peerlink"), IMPORT_APPLIED, detail);
    nvue_read_link(nvue, bond, port);
}

struct sketch_interface *nvue_find_interface(struct nvue *nvue, const char *name)
{
    struct sketch_interface *port = find_port(nvue, name);
    struct node *node = port ? NULL : node_child(&nvue->tree, nvue->interfaces, name);
    uint64_t vlan = vlan_of_interface_name(name);

    if (!node)
        return port;
    for (size_t index = 0; index < nvue->sketch.port_count; index++)
        if (nvue->bond_nodes[index] == node)
            return nvue->sketch.ports[index];
    if (strchr(name, '.') || node_find(&nvue->tree, node, "type sub"))
        return NULL;
    (void)node_number(&nvue->tree, node, "vlan", 1, MAX_VLAN, &vlan, "VLAN interfaces");
    return vlan ? sketch_vlan(&nvue->sketch, (unsigned)vlan) : NULL;
}

void nvue_read_ports(struct nvue *nvue)
{
    struct tree *tree = &nvue->tree;

    FOR_EACH_CHILD (node, nvue->interfaces) {
        if (nvue->sketch.failed)
            return;
        if (is_port_name(node->word) || node_find(tree, node, "type swp"))
            open_ports(nvue, node);
        FOR_EACH_CHILD (member, node_find(tree, node, "bond member"))
            if (is_port_name(member->word))
                (void)open_port(nvue, member->word, member);
    }
    sketch_sort_ports(&nvue->sketch);
    for (size_t index = 0; index < nvue->sketch.port_count; index++)
        read_port(nvue, nvue->sketch.ports[index]);
    FOR_EACH_CHILD (node, nvue->interfaces)
        read_bond(nvue, node);
}
