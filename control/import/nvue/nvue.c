#include "control/import/nvue/nvue.h"

#include <strings.h>

#include "control/import/formats.h"

static void read_system(struct nvue *nvue)
{
    struct tree *tree = &nvue->tree;
    struct node *name = node_value(tree, &tree->root, "system hostname");
    struct node *mac = node_value(tree, &tree->root, "system global system-mac");

    if (name && sketch_put_name(&nvue->sketch, name->word, name->setter))
        node_judge(name, IMPORT_APPLIED, "the switch's name");
    else
        node_judge(name, IMPORT_IGNORED, BAD_NAME);
    if (mac && strcasecmp(mac->word, "auto") != 0)
        target_put(target_of_switch(&nvue->sketch), mac->setter, "mac", "%s", mac->word);
    node_judge(mac, IMPORT_APPLIED, "the switch's MAC address");
}

static void read_tree(struct nvue *nvue, const char *first_file)
{
    nvue->interfaces = node_find(&nvue->tree, &nvue->tree.root, "interface");
    nvue->qos = node_find(&nvue->tree, &nvue->tree.root, "qos");
    read_system(nvue);
    nvue_read_ports(nvue);
    if (!nvue->sketch.port_count)
        sketch_refuse(&nvue->sketch, (struct import_place){first_file, 0},
                      "no command makes a port; add one such as: nv set interface swp1-32");
    if (nvue->sketch.failed)
        return;
    nvue_read_bridge(nvue);
    nvue_read_routing(nvue);
    nvue_read_classes(nvue);
    nvue_read_flow_control(nvue);
    nvue_read_queues(nvue);
    nvue_read_buffer(nvue);
    nvue_judge_rest(nvue);
}

static bool read_nvue(struct import *import, const struct import_input *inputs, size_t count)
{
    struct nvue nvue = {.sketch.import = import, .tree.sketch = &nvue.sketch};

    nvue_read_commands(&nvue, inputs, count);
    if (!nvue.sketch.failed)
        read_tree(&nvue, inputs[0].name);
    tree_free(&nvue.tree);
    return sketch_finish(&nvue.sketch);
}

const struct import_format import_nvue = {
    "nvue",     "Cumulus Linux's nv set commands, as a script or a pasted session",
    FOR_SWITCH, IMPORT_MAX_FILES,
    read_nvue,
};
