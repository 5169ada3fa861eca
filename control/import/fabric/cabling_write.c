/* Writes a settled cabling, with the first host's link as the default for all. */
#include <stdlib.h>

#include "control/import/fabric/cabling.h"

/* Links between the same two nodes, and alike, which one section can stand for. */
struct bundle {
    const struct cabled_link *link;
    uint32_t count;
    uint32_t number; /* among the bundles of those two nodes, from 1 */
};

struct bundles {
    struct bundle *items;
    uint32_t count;
    struct labels pairs;
    uint32_t *latest; /* each pair's last bundle */
};

/* A value is the default only if every link has one, since the rest must keep the fabric's. */
static struct cabled_link find_defaults(const struct cabling *cabling)
{
    struct cabled_link defaults = *cabling->first_host_link;

    for (uint32_t index = 0; index < cabling->link_count; index++) {
        const struct cabled_link *link = &cabling->links[index];

        if (link->is_kept && !link->speed_bps)
            defaults.speed_bps = 0;
        if (link->is_kept && !link->cable_mm)
            defaults.cable_mm = 0;
    }
    return defaults;
}

static bool write_shape(struct import *import, const struct cabled_link *link,
                        const struct cabled_link *defaults)
{
    return (link->speed_bps == defaults->speed_bps ||
            import_key(import, link->place, "speed", "%s",
                       FORMATTED(rate_format, link->speed_bps))) &&
           (link->cable_mm == defaults->cable_mm ||
            import_key(import, link->place, "cable", "%s",
                       FORMATTED(length_format, link->cable_mm)));
}

bool cabling_write_keys(const struct cabling *cabling)
{
    struct cabled_link defaults = find_defaults(cabling);
    struct import_place place = {defaults.place.file, 0};

    return import_section(cabling->import, place, "fabric") &&
           import_key(cabling->import, place, "topology", "graph") &&
           write_shape(cabling->import, &defaults, &(struct cabled_link){0});
}

static bool add_to_bundle(struct bundles *bundles, const struct cabled_link *link,
                          struct error *error)
{
    uint32_t a = link->nodes[0], b = link->nodes[1], known = bundles->pairs.count, pair;
    char text[2 * UNIT_TEXT_BYTES];

    (void)snprintf(text, sizeof(text), "%u %u", a < b ? a : b, a < b ? b : a);
    if (!labels_add(&bundles->pairs, text, &pair, error))
        return false;

    struct bundle *latest = pair < known ? &bundles->items[bundles->latest[pair]] : NULL;

    if (latest && latest->link && latest->link->speed_bps == link->speed_bps &&
        latest->link->cable_mm == link->cable_mm) {
        latest->count++;
        return true;
    }
    bundles->latest[pair] = bundles->count;
    bundles->items[bundles->count++] = (struct bundle){link, 1, latest ? latest->number + 1 : 1};
    return true;
}

static bool write_bundle(const struct cabling *cabling, const struct bundle *bundle,
                         const struct cabled_link *defaults)
{
    struct import *import = cabling->import;
    const struct cabled_link *link = bundle->link;

    if (!import_section(import, link->place, bundle->number > 1 ? "link %s %s %u" : "link %s %s",
                        cabling->nodes[link->nodes[0]].name, cabling->nodes[link->nodes[1]].name,
                        bundle->number))
        return false;
    for (unsigned side = 0; side < 2; side++) {
        const struct cabled_node *node = &cabling->nodes[link->nodes[side]];
        const char *label = cabling->labels.items[link->nodes[side]];

        if (!node->is_switch && strcmp(label, FORMATTED(integer_format, node->host)) != 0 &&
            !import_comment(import, "%s was %s", node->name, label))
            return false;
    }
    return write_shape(import, link, defaults) &&
           (bundle->count == 1 || import_key(import, link->place, "links", "%u", bundle->count));
}

bool cabling_write_links(const struct cabling *cabling)
{
    struct error *error = cabling->import->error;
    struct cabled_link defaults = find_defaults(cabling);
    struct bundles bundles = {.items = calloc(cabling->link_count + 1, sizeof(struct bundle)),
                              .latest = calloc(cabling->link_count + 1, sizeof(uint32_t))};
    bool ok = bundles.items && bundles.latest;

    if (!ok)
        (void)FAIL_NO_MEMORY(error);
    for (uint32_t index = 0; ok && index < cabling->link_count; index++)
        ok = !cabling->links[index].is_kept ||
             add_to_bundle(&bundles, &cabling->links[index], error);
    for (uint32_t index = 0; ok && index < bundles.count; index++)
        ok = write_bundle(cabling, &bundles.items[index], &defaults);
    labels_free(&bundles.pairs);
    free(bundles.items);
    free(bundles.latest);
    return ok;
}
