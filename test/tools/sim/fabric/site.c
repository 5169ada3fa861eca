#include "test/tools/sim/fabric/site.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "pipeline/plan.h"

#define TEXT_BYTES 4096

struct site site;
static struct plan **plans;
static struct error error;

static void forget_plans(void)
{
    for (uint32_t node = 0; plans && node < site.topology->node_count; node++)
        plan_free(plans[node]);
    free(plans);
    plans = NULL;
}

__attribute__((destructor)) static void forget(void)
{
    forget_plans();
    routing_free(site.routing);
    topology_free(site.topology);
    fabric_spec_free(site.spec);
    site = (struct site){0};
}

const char *site_refusal(const char *keys, const char *graph)
{
    char text[TEXT_BYTES];
    int file = memfd_create("graph", MFD_CLOEXEC);

    forget();
    REQUIRE(file >= 0);
    if (graph) {
        REQUIRE(write(file, graph, strlen(graph)) == (ssize_t)strlen(graph));
        snprintf(text, sizeof(text), "[fabric]\ntopology = graph\ngraph = /dev/fd/%d\n%s", file,
                 keys);
    } else {
        snprintf(text, sizeof(text), "[fabric]\n%s", keys);
    }

    struct config *config = config_parse_for(FOR_FABRIC, text, strlen(text), "f.ini", "/", &error);

    site.spec = config ? fabric_spec_compile(config, NULL, &error) : NULL;
    site.topology = site.spec ? topology_build(site.spec, &error) : NULL;
    config_free(config);
    close(file);
    return site.topology ? "accepted" : error.message;
}

static void require(bool ok)
{
    if (!ok)
        unit_abandon(error.message, __FILE__, __LINE__);
}

void site_build(const char *keys, const char *graph)
{
    site_refusal(keys, graph);
    require(site.topology);
}

void site_route(const char *keys, const char *graph)
{
    site_build(keys, graph);
    site.routing = routing_create(site.spec, site.topology, NULL, &error);
    require(site.routing);
    site_converge();
}

void site_converge(void)
{
    forget_plans();
    require(routing_converge(site.routing, &error));
}

uint32_t site_node(const char *label)
{
    char text[NODE_LABEL_BYTES];

    for (uint32_t node = 0; node < site.topology->node_count; node++)
        if (strcmp(topology_label(site.topology, node, text), label) == 0)
            return node;
    unit_abandon(label, __FILE__, __LINE__);
}

static void append_peer(char text[TEXT_BYTES], uint32_t end, unsigned weight)
{
    char label[NODE_LABEL_BYTES];
    size_t length = strlen(text);

    length +=
        snprintf(text + length, TEXT_BYTES - length, "%s%s", length ? " " : "",
                 topology_label(site.topology, topology_peer_node(site.topology, end), label));
    REQUIRE(length < TEXT_BYTES);
    if (weight != 1)
        snprintf(text + length, TEXT_BYTES - length, "*%u", weight);
}

const char *site_neighbors(const char *label)
{
    static char text[TEXT_BYTES];
    const struct node *node = &site.topology->nodes[site_node(label)];

    text[0] = '\0';
    for (unsigned port = 0; port < node->port_count; port++)
        append_peer(text, node->first_end + port, 1);
    return text;
}

void site_set_end(uint32_t end, uint64_t speed_bps)
{
    struct link_end *near = &site.topology->ends[end], *far = &site.topology->ends[near->peer];

    near->up = far->up = speed_bps != 0;
    if (speed_bps)
        near->speed_bps = far->speed_bps = speed_bps;
}

void site_set_link(const char *from, const char *to, uint64_t speed_bps)
{
    const struct node *node = &site.topology->nodes[site_node(from)];

    for (uint32_t end = node->first_end; end < node->first_end + node->port_count; end++) {
        if (site.topology->ends[end].up &&
            topology_peer_node(site.topology, end) == site_node(to)) {
            site_set_end(end, speed_bps);
            return;
        }
    }
    unit_abandon(to, __FILE__, __LINE__);
}

const struct plan *site_plan(uint32_t node)
{
    if (!plans)
        plans = calloc(site.topology->node_count, sizeof(struct plan *));
    REQUIRE(plans);
    if (!plans[node]) {
        struct switch_params *params = routing_switch_params(site.routing, node, &error);

        plans[node] = params ? plan_build(params, &error) : NULL;
        require(plans[node]);
    }
    return plans[node];
}

struct site_route site_look_up(uint32_t node, uint32_t host)
{
    const struct plan *plan = site_plan(node);
    struct ip_address address = {.family = IP_V4};
    struct site_route route = {0};

    store_be32(address.bytes, site.topology->nodes[host].address);

    uint32_t target = plan_find_route(plan, &address);

    if (target_kind(target) == TARGET_NONE)
        return route;
    REQUIRE(target_kind(target) == TARGET_ECMP);

    const struct ecmp_params *ecmp = &plan->params->ecmps[target_index(target)];

    for (; route.count < ecmp->path_count; route.count++) {
        const struct path_params *path = &plan->params->paths[ecmp->first_path + route.count];

        route.ends[route.count] =
            site.topology->nodes[node].first_end + port_of_interface(path->interface);
        route.weights[route.count] = path->weight;
    }
    return route;
}

const char *site_next_hops(const char *label, uint32_t host)
{
    static char text[TEXT_BYTES];
    struct site_route route = site_look_up(site_node(label), host);

    text[0] = '\0';
    for (unsigned index = 0; index < route.count; index++)
        append_peer(text, route.ends[index], route.weights[index]);
    return text;
}
