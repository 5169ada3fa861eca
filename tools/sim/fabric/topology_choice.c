/* Finds the links that an event or a capture names. */
#include <stdlib.h>

#include "control/config/suggest.h"
#include "control/config/text.h"
#include "control/config/units.h"
#include "control/fabric/site/inventory.h"
#include "pipeline/base/random.h"
#include "tools/sim/fabric/topology_sketch.h"

#define MAX_NEIGHBORS_LISTED 4
#define PLANE_WORD "plane="

struct chooser {
    const struct topology *topology;
    const struct link_choice *choice;
    uint32_t first; /* a host, a switch of plane 0, or NO_NODE for any */
    uint32_t second;
    uint32_t *ends; /* NULL while they are only counted */
    uint32_t count;
};

bool topology_find_node(const struct topology *topology, const char *name, uint32_t *node,
                        struct error *error)
{
    uint32_t first = topology_switch(topology, 0, 0), end = topology_switch(topology, 1, 0);
    struct guess guess = {.typed = name};

    if (topology->inventory && name[0]) {
        *node = inventory_find_member(topology->inventory, name);
        if (*node == NO_MEMBER)
            return inventory_refuse_name(topology->inventory, name, error);
        return *node < topology->node_count ||
               REFUSE(error, "%s is neither a host nor a switch, and carries no job", name);
    }
    *node = host_of_name(name);
    if (!name[0] || *node < topology->host_count)
        return true;
    if (*node != NO_NODE)
        return REFUSE(error, "the fabric has no %s; its last host is host%u", name,
                      topology->host_count - 1);
    for (*node = first; *node < end; (*node)++)
        if (strcmp(topology->nodes[*node].name, name) == 0)
            return true;
    error_format(error, STATUS_BAD_INPUT, "the fabric has no node named %s", name);

    /* For a number that is too high, the last of its kind says more than a near spelling. */
    size_t letters = strcspn(name, DIGITS);

    for (uint32_t other = end; letters && name[letters] && other-- > first;) {
        const char *known = topology->nodes[other].name;

        if (strncmp(known, name, letters) == 0 && is_digit(known[letters])) {
            error_append(error, "; the last of that kind is %s", known);
            return false;
        }
    }
    guess_consider(&guess, topology->nodes[0].name);
    for (uint32_t other = first; other < end; other++)
        guess_consider(&guess, topology->nodes[other].name);
    guess_append(&guess, error);
    return false;
}

static uint32_t node_in_plane(const struct topology *topology, uint32_t node, uint32_t plane)
{
    return node < topology->host_count || node == NO_NODE
               ? node
               : topology_switch(topology, plane, node - topology->host_count);
}

static void choose_in_plane(struct chooser *chooser, uint32_t plane)
{
    const struct topology *topology = chooser->topology;
    uint32_t first = node_in_plane(topology, chooser->first, plane);
    uint32_t second = node_in_plane(topology, chooser->second, plane);
    bool is_any = first == NO_NODE, is_host = first < topology->host_count;
    const struct node *from =
        &topology->nodes[is_any ? topology_switch(topology, plane, 0) : first];
    const struct node *to = is_any ? from + topology->plane_switch_count - 1 : from;
    uint32_t start = from->first_end + (is_host ? plane : 0);
    uint32_t stop = is_host ? start + 1 : to->first_end + to->port_count;

    for (uint32_t end = start; end < stop; end++) {
        uint32_t peer = topology_peer_node(topology, end);

        if ((is_any && topology->ends[end].peer > end) || (second != NO_NODE && peer != second) ||
            (chooser->choice->share_ppm < PPM_CERTAIN && (is_host || peer < topology->host_count)))
            continue;
        if (chooser->ends)
            chooser->ends[chooser->count] = end;
        chooser->count++;
    }
}

static void choose(struct chooser *chooser)
{
    chooser->count = 0;
    for (uint32_t plane = 0; plane < chooser->topology->plane_count; plane++)
        if (chooser->choice->plane == ALL_PLANES || chooser->choice->plane == plane)
            choose_in_plane(chooser, plane);
}

static bool refuse_nothing(const struct chooser *chooser, struct error *error)
{
    const struct topology *topology = chooser->topology;
    const struct link_choice *choice = chooser->choice;

    if (choice->share_ppm < PPM_CERTAIN)
        return REFUSE(error, "a share is drawn from links between switches, and none is named");

    const struct node *node = &topology->nodes[chooser->first];
    unsigned port_count = chooser->first < topology->host_count ? 1 : node->port_count;
    uint32_t last = NO_NODE, listed = 0;

    error_format(error, STATUS_BAD_INPUT, "no link joins %s and %s; %s is joined to ",
                 choice->first, choice->second, choice->first);
    for (unsigned port = 0; port < port_count && listed <= MAX_NEIGHBORS_LISTED; port++) {
        uint32_t peer = topology_peer_node(topology, node->first_end + port);

        /* Of a leaf's neighbors, the switches are the ones in doubt. */
        if (peer == last || (peer < topology->host_count && (listed || port + 1 < port_count)))
            continue;
        if (listed++ == MAX_NEIGHBORS_LISTED)
            error_append(error, " and more");
        else
            error_append(error, "%s%s", listed > 1 ? ", " : "", topology->nodes[peer].name);
        last = peer;
    }
    return false;
}

/* Keeps each with the chance that leaves exactly the share, so they stay in order. */
static bool draw_share(struct chooser *chooser, uint64_t seed, struct error *error)
{
    uint32_t share_ppm = chooser->choice->share_ppm, total = chooser->count;
    uint32_t wanted = (uint32_t)(((uint64_t)total * share_ppm + PPM_CERTAIN / 2) / PPM_CERTAIN);
    struct random random = random_make(seed, 0);

    if (!wanted)
        return REFUSE(error, "%s of %u link%s is none",
                      percent_format(share_ppm, (char[UNIT_TEXT_BYTES]){""}), total,
                      total == 1 ? "" : "s");
    chooser->count = 0;
    for (uint32_t index = 0; index < total; index++)
        if (random_below(&random, total - index) < wanted - chooser->count)
            chooser->ends[chooser->count++] = chooser->ends[index];
    return true;
}

static bool gather(struct chooser *chooser, uint64_t seed, struct error *error)
{
    const struct topology *topology = chooser->topology;
    const struct link_choice *choice = chooser->choice;

    if (choice->plane != ALL_PLANES && choice->plane >= topology->plane_count)
        return REFUSE(error, "the fabric has no plane %u; its last is plane %u", choice->plane,
                      topology->plane_count - 1);
    if (!topology_find_node(topology, choice->first, &chooser->first, error) ||
        !topology_find_node(topology, choice->second, &chooser->second, error))
        return false;
    choose(chooser);
    if (!chooser->count)
        return refuse_nothing(chooser, error);
    chooser->ends = calloc(chooser->count, sizeof(*chooser->ends));
    if (!chooser->ends)
        return FAIL_NO_MEMORY(error);
    choose(chooser);
    return choice->share_ppm >= PPM_CERTAIN || draw_share(chooser, seed, error);
}

uint32_t *topology_choose_links(const struct topology *topology, const struct link_choice *choice,
                                uint64_t seed, uint32_t *count, struct error *error)
{
    struct chooser chooser = {.topology = topology, .choice = choice};

    if (!gather(&chooser, seed, error)) {
        free(chooser.ends);
        return NULL;
    }
    *count = chooser.count;
    return chooser.ends;
}

static bool parse_plane(const char *text, uint32_t *plane, struct error *error)
{
    uint64_t number = ALL_PLANES;

    if (strcmp(text, "all") != 0 && (!integer_parse(text, &number, error) || number >= MAX_PLANES))
        return REFUSE(error, "a plane is a number from 0 to %u, or all", MAX_PLANES - 1);
    *plane = (uint32_t)number;
    return true;
}

bool link_choice_parse(const char *text, struct link_choice *choice, struct error *error)
{
    char *names[] = {choice->first, choice->second};
    size_t name_count = 0;

    *choice = (struct link_choice){.share_ppm = PPM_CERTAIN};
    for (size_t length; *(text += strspn(text, BLANKS)); text += length) {
        char word[NAME_BYTES];

        length = strcspn(text, BLANKS);
        if (length >= sizeof(word))
            return REFUSE(error, "no node has a name of over %zu characters", sizeof(word) - 1);
        snprintf(word, sizeof(word), "%.*s", (int)length, text);
        if (strncmp(word, PLANE_WORD, strlen(PLANE_WORD)) == 0) {
            if (!parse_plane(word + strlen(PLANE_WORD), &choice->plane, error))
                return false;
        } else if (name_count++ < COUNT_OF(names)) {
            memcpy(names[name_count - 1], word, sizeof(word));
        }
    }
    return (name_count && name_count <= COUNT_OF(names)) ||
           REFUSE(error, "expected one or two nodes, as in 'leaf0 spine3' or 'host5 plane=1'");
}

uint64_t link_speed_after(const struct event_spec *event, const struct link_end *end)
{
    if (event->speed_bps)
        return event->speed_bps;

    uint64_t speed_bps =
        (uint64_t)((unsigned __int128)end->built_speed_bps * event->speed_ppm / PPM_CERTAIN);

    return speed_bps < MIN_SPEED_BPS ? MIN_SPEED_BPS : speed_bps;
}
