#include "tools/sim/fabric/page/tale.h"

#include "control/config/text.h"

struct words tale_node_name(const struct tale *tale, uint32_t node)
{
    struct words words;

    topology_label(tale->topology, node, words.text);
    return words;
}

struct words tale_link_name(const struct tale *tale, uint32_t end)
{
    return words_of("%s → %s", tale_node_name(tale, tale->topology->ends[end].node).text,
                    tale_node_name(tale, topology_peer_node(tale->topology, end)).text);
}

struct words tale_level_name(const struct tale *tale, unsigned level)
{
    const struct topology *topology = tale->topology;
    const char *first = level ? NULL : topology->nodes[0].name;

    for (uint32_t node = topology->host_count; level && node < topology_switch(topology, 1, 0);
         node++) {
        const char *name = topology->nodes[node].name;
        size_t letters = strcspn(name, DIGITS);

        if (tale_level(tale, node) != level)
            continue;
        first = first ? first : name;
        if (letters != strcspn(first, DIGITS) || strncmp(name, first, letters) != 0)
            return words_of("level %u%s", level, level == TOP_LEVEL ? "+" : "");
    }
    return first ? words_of("%.*s", (int)strcspn(first, DIGITS), first) : words_of("none");
}
