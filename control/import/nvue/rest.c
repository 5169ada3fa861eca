/* What to say of the commands that are not imported. What is not listed is unsupported. */
#include <fnmatch.h>

#include "control/config/text.h"
#include "control/import/nvue/nvue.h"
#include "control/import/nvue/script.h"

#define MAX_PATTERN_WORDS 6

/* A command fits if it starts with such words. Each is a shell pattern with | between choices. */
static const struct {
    const char *words[MAX_PATTERN_WORDS];
    enum import_verdict verdict;
    const char *detail;
} rules[] = {
    {{"system", "forwarding|global|port-mirror|nat|dot1x"}, IMPORT_UNSUPPORTED, NO_SETTING},
    {{"system", "config", "snippet"}, IMPORT_UNSUPPORTED, NO_SETTING},
    {{"service", "dhcp-relay*|dhcp-server*"}, IMPORT_UNSUPPORTED, NO_SETTING},
    {{"system|service|platform|maintenance"}, IMPORT_IGNORED, ONLY_MANAGEMENT},
    {{"vrf", "mgmt"}, IMPORT_IGNORED, ONLY_MANAGEMENT},
    {{"interface", "eth[0-9]|mgmt"}, IMPORT_IGNORED, ONLY_MANAGEMENT},
    {{"interface", "*", "lldp|telemetry|sflow|ptp|synce"}, IMPORT_IGNORED, ONLY_MANAGEMENT},
    {{"interface", "*", "description|alias"}, IMPORT_IGNORED, ONLY_DESCRIPTION},
    {{"interface", "*", "link", "auto-negotiate|fec|fast-linkup|flap-protection"},
     IMPORT_IGNORED,
     ONLY_PHYSICAL},
    {{"interface", "*", "link", "duplex", "full"}, IMPORT_IGNORED, ONLY_PHYSICAL},
    {{"interface", "*", "ipv[46]", "dhcp-client", "state", "disabled"},
     IMPORT_IGNORED,
     "it sets nothing"},
    {{"interface", "lo", "type"}, IMPORT_IGNORED, ONLY_DESCRIPTION},
    {{"interface", "lo"}, IMPORT_UNSUPPORTED, NO_LOOPBACKS},
    {{"interface", "*.*"}, IMPORT_UNSUPPORTED, NO_SUBINTERFACES},
    {{"interface", "*", "bond", "mode|lacp-*|up-delay|down-delay"},
     IMPORT_IGNORED,
     "it is about LACP"},
    {{"interface", "*", "acl"}, IMPORT_UNSUPPORTED, NO_ACLS},
    {{"interface", "*", "evpn|tunnel"}, IMPORT_UNSUPPORTED, NO_TUNNELS},
    {{"interface", "*", "router", "ospf*|pim"}, IMPORT_UNSUPPORTED, NO_PROTOCOLS},
    {{"interface", "*", "storm-control"}, IMPORT_UNSUPPORTED, NO_SHAPERS},
    {{"interface", "*", "qos", "egress-shaper"}, IMPORT_UNSUPPORTED, NO_SHAPERS},
    {{"qos", "traffic-pool", "default-lossless|roce-loss*", "memory-percent|switch-priority"},
     IMPORT_IGNORED,
     "the pool is for another RoCE mode"},
    {{"qos", "advance-buffer-config", "default-global", "*-lossless-buffer", "shared-*|reserved"},
     IMPORT_IGNORED,
     "no priority is lossless, or shared-alpha is given too"},
    {{"qos", "egress-shaper"}, IMPORT_UNSUPPORTED, NO_SHAPERS},
    {{"acl"}, IMPORT_UNSUPPORTED, NO_ACLS},
    {{"bridge", "domain", "*", "vlan", "*", "vni"}, IMPORT_UNSUPPORTED, NO_TUNNELS},
    {{"evpn|nve"}, IMPORT_UNSUPPORTED, NO_TUNNELS},
    {{"router", "bgp|ospf*|pim|policy|bfd"}, IMPORT_UNSUPPORTED, NO_PROTOCOLS},
    {{"vrf", "default", "router", "bgp|ospf*|pim|rib"}, IMPORT_UNSUPPORTED, NO_PROTOCOLS},
    {{"vrf", "default"}, IMPORT_UNSUPPORTED, NO_SETTING},
    {{"vrf"}, IMPORT_UNSUPPORTED, NO_VRFS},
};

static bool fits(const char *choices, const char *word)
{
    char pattern[LIST_ITEM_BYTES];

    for (size_t length; *choices; choices += length + (choices[length] == '|')) {
        length = strcspn(choices, "|");
        *(char *)mempcpy(pattern, choices, length) = '\0';
        if (fnmatch(pattern, word, FNM_CASEFOLD) == 0)
            return true;
    }
    return false;
}

static void judge(struct node *node, const char *const *path, size_t depth)
{
    for (size_t rule = 0; rule < COUNT_OF(rules); rule++) {
        const char *const *words = rules[rule].words;
        size_t count = 0;

        while (count < MAX_PATTERN_WORDS && count < depth && words[count] &&
               fits(words[count], path[count]))
            count++;
        if (count == MAX_PATTERN_WORDS || !words[count]) {
            node_judge(node, rules[rule].verdict, rules[rule].detail);
            return;
        }
    }
    node_judge(node, IMPORT_UNSUPPORTED, NO_SETTING);
}

static void judge_under(struct node *parent, const char **path, size_t depth)
{
    FOR_EACH_CHILD (node, parent) {
        path[depth] = node->word;
        if (node->part && !node->is_judged) {
            if (node->is_visited && strcmp(path[0], "interface") != 0)
                node_judge(node, IMPORT_IGNORED, "it sets nothing");
            else
                judge(node, path, depth + 1);
        }
        judge_under(node, path, depth + 1);
    }
}

void nvue_judge_rest(struct nvue *nvue)
{
    static const char *const kinds[] = {"mapping", "pfc", "link-pause", "egress-scheduler",
                                        "congestion-control"};
    const char *path[NVUE_MAX_WORDS];

    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++)
        FOR_EACH_CHILD (profile, node_find(&nvue->tree, nvue->qos, kinds[kind]))
            if (!profile->is_visited)
                node_judge_all(profile, IMPORT_IGNORED, "no port has the profile");
    judge_under(&nvue->tree.root, path, 0);
    /* What is left of the commands is no longer in the tree. */
    for (struct part *part = nvue->sketch.first_part; part; part = part->next)
        if (!part->detail)
            part_judge(part, IMPORT_IGNORED, SUPERSEDED);
}
