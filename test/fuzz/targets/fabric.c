/* A fabric's file, and after it those that it may name: a graph or a site, tables, error rates. */
#include <stdlib.h>

#include "control/fabric/study.h"
#include "test/fuzz/fuzz.h"
#include "tools/sim/fabric/check/check.h"
#include "tools/sim/fabric/simulation.h"

/* Larger ones are only read, as laying one out would take all of the fuzzer's time. */
#define MAX_LAID_OUT_LINKS 200

static const char *const file_names[] = {"first", "second", "third"};

void target_start(void)
{
}

static void sow(const char *text, const char *const *paths)
{
    seed_write_text(text);
    for (; *paths; paths++) {
        seed_write_text(PART_END);
        seed_write_file(*paths);
    }
    seed_end();
}

void target_sow(void)
{
    seed_each_file("conf/fabric/*.ini");
    seed_each_file("conf/published/?-*.ini");
    sow("[fabric]\ntopology = graph\ngraph = first\n[job j]\npattern = shift\nsize = 1KB\n",
        (const char *[]){"conf/fabric/two-sites.graph", NULL});
    sow("[fabric]\nmode = infiniband\ntopology = ibnetdiscover\ngraph = first\ntables = second\n"
        "error_rates = third\n[job j]\npattern = all-reduce\nhosts = gpu01-02\nsize = 4KB\n",
        (const char *[]){"conf/fabric/site/ibnetdiscover.txt", "conf/fabric/site/opensm-lfts.dump",
                         "conf/fabric/site/error-rates.csv", NULL});
    seed_each_file("conf/fabric/site/ibnetdiscover.txt");
}

static bool is_small(const struct fabric_spec *spec)
{
    const struct topology_spec *shape = &spec->topology;
    double leaf_links = shape->hosts_per_leaf + 1.0 * shape->spines * shape->tiers[TIER_LEAF].links;
    double core_links = 1.0 * (shape->cores + shape->pods) * shape->tiers[TIER_CORE].links;
    double links = (leaf_links * shape->leaves + core_links) * (shape->pods ? shape->pods : 1);

    return shape->kind >= TOPOLOGY_GRAPH || links * shape->planes <= MAX_LAID_OUT_LINKS;
}

static bool lay_out(const struct fabric_spec *spec, struct error *error)
{
    json_t *report = check_fabric(spec, 0, &unheard_warnings, error);
    struct simulation simulation;

    if (!report)
        return false;
    check_print(report, nowhere());
    json_decref(report);

    bool is_open = simulation_open(&simulation, spec, &unheard_warnings, error);

    simulation_close(&simulation);
    return is_open;
}

bool target_run(struct bytes input)
{
    struct error error = {0};
    struct bytes text, part;

    if (names_system_file(input))
        return false;
    take_part(&input, &text);
    for (size_t index = 0; index < RTE_DIM(file_names); index++) {
        take_part(&input, &part);
        scratch_write(file_names[index], part);
    }

    struct config *config = config_load_for(FOR_FABRIC, scratch_write("fuzz.ini", text), &error);
    struct fabric_spec *spec =
        config ? fabric_spec_compile(config, &unheard_warnings, &error) : NULL;

    if (spec)
        spec->external_manager = false;

    bool is_valid = (spec && (!is_small(spec) || lay_out(spec, &error))) || refused(&error);

    if (config)
        json_decref(study_describe(config, &error));
    fabric_spec_free(spec);
    config_free(config);
    return is_valid;
}
