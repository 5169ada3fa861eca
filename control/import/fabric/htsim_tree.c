#include <inttypes.h>
#include <strings.h>

#include "control/import/fabric/htsim.h"

#define GBPS UINT64_C(1000000000)
#define DEFAULT_SPEED_BPS (100 * GBPS)
#define DEFAULT_CABLE_MM 200000 /* a microsecond */

enum field {
    FIELD_NODES,
    FIELD_TIERS,
    FIELD_PODSIZE,
    FIELD_SPEED, /* this and the rest are of a tier */
    FIELD_RADIX_DOWN,
    FIELD_RADIX_UP,
    FIELD_DELAY,
    FIELD_BUNDLE,
    FIELD_OVERSUBSCRIBED,
    FIELD_LATENCY,
    FIELD_QUEUE_UP,
    FIELD_QUEUE_DOWN,
    FIELD_COUNT,
};

#define SHARED_BUFFER IMPORT_UNSUPPORTED, "a switch's queues share its buffer"

static const struct {
    const char *name;
    uint64_t least;
    uint64_t most;
    enum import_verdict verdict;
    const char *detail;
} fields[FIELD_COUNT] = {
    {"Nodes", 2, MAX_HOSTS, IMPORT_APPLIED, "the shape of the tree"},
    {"Tiers", 2, TIER_COUNT, IMPORT_APPLIED, "the shape of the tree"},
    {"Podsize", 1, MAX_HOSTS, IMPORT_APPLIED, "the shape of the tree"},
    {"Downlink_speed_Gbps", 1, MAX_SPEED_BPS / GBPS, IMPORT_APPLIED, "the speed of a tier's links"},
    {"Radix_Down", 1, MAX_PORTS, IMPORT_APPLIED, "the shape of the tree"},
    {"Radix_Up", 1, MAX_PORTS, IMPORT_APPLIED, "the shape of the tree"},
    {"Downlink_Latency_ns", 0, UINT32_MAX, IMPORT_APPLIED, "the length of a tier's cables"},
    {"Bundle", 1, MAX_PATHS, IMPORT_APPLIED, "the shape of the tree"},
    {"Oversubscribed", 1, MAX_PORTS, IMPORT_IGNORED, "the radixes and speeds say it"},
    {"Switch_Latency_ns", 0, UINT32_MAX, IMPORT_APPLIED, "the latency of every switch"},
    {"Queue_Up", 0, UINT32_MAX, SHARED_BUFFER},
    {"Queue_Down", 0, UINT32_MAX, SHARED_BUFFER},
};

/* The whole tree's fields are kept with tier 0. A line of 0 is a field that is not given. */
struct reader {
    struct rows *rows;
    struct htsim_tree *tree;
    uint64_t tier;
    bool has_tier;
    bool has_latency;
    uint64_t values[TIER_COUNT][FIELD_COUNT];
    uint32_t lines[TIER_COUNT][FIELD_COUNT];
};

struct htsim_tree htsim_default_tree(uint64_t host_count, struct import_place place)
{
    const struct tier_spec tier = {DEFAULT_SPEED_BPS, .cable_mm = DEFAULT_CABLE_MM, .links = 1};
    uint64_t half = 1;

    while (2 * half * half * half < host_count)
        half++;
    return (struct htsim_tree){
        .place = place,
        .host_count = 2 * half * half * half,
        .pods = 2 * half,
        .leaves = half,
        .spines = half,
        .hosts_per_leaf = half,
        .cores = half * half,
        .tiers = {tier, tier, tier},
    };
}

bool htsim_is_tree(const struct import_input *input)
{
    for (const char *line = input->text; *line; line += strcspn(line, "\n")) {
        line += strspn(line, BLANKS "\n");
        if (strncasecmp(line, "tier", strlen("tier")) == 0)
            return true;
    }
    return false;
}

static bool note_field(struct reader *reader, enum field field, uint64_t value)
{
    struct rows *rows = reader->rows;
    struct htsim_tree *tree = reader->tree;

    if (field == FIELD_DELAY &&
        !cable_for_delay(rows->import, rows->place, rows->text, value * PS_PER_NS,
                         &tree->tiers[reader->tier].cable_mm))
        return false;
    if (field == FIELD_LATENCY) {
        if (reader->has_latency && tree->latency_ps != value * PS_PER_NS)
            return ROW_NOTE(rows, IMPORT_UNSUPPORTED,
                            "all switches have one latency, which is the first that is given");
        reader->has_latency = true;
        tree->latency_ps = value * PS_PER_NS;
    }
    return ROW_NOTE(rows, fields[field].verdict, "%s", fields[field].detail);
}

static bool read_row(struct reader *reader)
{
    struct rows *rows = reader->rows;
    const char *word = rows_word(rows);
    enum field field = 0;

    if (strcasecmp(word, "tier") == 0) {
        reader->has_tier = true;
        return rows_integer(rows, "Tier", 0, (reader->values[0][FIELD_TIERS] ?: TIER_COUNT) - 1,
                            &reader->tier) &&
               ROW_NOTE(rows, IMPORT_APPLIED, "the shape of the tree");
    }
    while (field < FIELD_COUNT && strcasecmp(fields[field].name, word) != 0)
        field++;
    if (field == FIELD_COUNT) {
        rows->next_word += strlen(rows->next_word);
        return ROW_NOTE(rows, IMPORT_UNSUPPORTED, "a setting that Sluice does not know");
    }
    if ((field >= FIELD_SPEED) != reader->has_tier)
        return ROW_REFUSE(rows, "%s belongs %s the first line such as Tier 0", fields[field].name,
                          reader->has_tier ? "before" : "after");

    uint64_t *value = &reader->values[reader->tier][field];
    uint32_t *line = &reader->lines[reader->tier][field];

    if (*line)
        return ROW_REFUSE(rows, "%s is on line %u already; keep one of the two", fields[field].name,
                          *line);
    *line = rows->place.line;
    return rows_integer(rows, fields[field].name, fields[field].least, fields[field].most, value) &&
           note_field(reader, field, *value);
}

static bool need(const struct reader *reader, unsigned tier, enum field field)
{
    struct import *import = reader->rows->import;

    if (reader->lines[tier][field])
        return true;
    return field < FIELD_SPEED
               ? import_refuse(import, reader->tree->place, "%s is missing", fields[field].name)
               : import_refuse(import, reader->tree->place, "%s is missing from tier %u",
                               fields[field].name, tier);
}

/* Of a field by what `divisor` stands for. */
static bool divide(const struct reader *reader, unsigned tier, enum field field, uint64_t divisor,
                   const char *what, uint64_t *quotient)
{
    uint64_t value = reader->values[tier][field];

    *quotient = divisor ? value / divisor : 0;
    return *quotient * divisor == value ||
           import_refuse(
               reader->rows->import,
               (struct import_place){reader->tree->place.file, reader->lines[tier][field]},
               "%s is %" PRIu64 ": it must be a multiple of %s, %" PRIu64, fields[field].name,
               value, what, divisor);
}

static bool check_radix(const struct reader *reader, unsigned tier, uint64_t switches_below)
{
    uint64_t ports = switches_below * reader->tree->tiers[tier].links;

    return reader->values[tier][FIELD_RADIX_DOWN] == ports ||
           import_refuse(reader->rows->import,
                         (struct import_place){reader->tree->place.file,
                                               reader->lines[tier][FIELD_RADIX_DOWN]},
                         "Radix_Down is %" PRIu64 ", but what lies below takes %" PRIu64 " ports",
                         reader->values[tier][FIELD_RADIX_DOWN], ports);
}

static bool settle_shape(const struct reader *reader)
{
    struct htsim_tree *tree = reader->tree;
    const uint64_t *whole = reader->values[0];
    bool has_cores = whole[FIELD_TIERS] == TIER_COUNT;

    tree->host_count = whole[FIELD_NODES];
    tree->hosts_per_leaf = whole[FIELD_RADIX_DOWN];
    if (!divide(reader, 0, FIELD_NODES, whole[FIELD_PODSIZE], "Podsize", &tree->pods) ||
        !divide(reader, 0, FIELD_PODSIZE, tree->hosts_per_leaf, "tier 0's Radix_Down",
                &tree->leaves) ||
        !divide(reader, 0, FIELD_RADIX_UP, tree->tiers[TIER_LEAF].links, "tier 1's Bundle",
                &tree->spines) ||
        !check_radix(reader, TIER_LEAF, tree->leaves))
        return false;
    if (tree->tiers[TIER_HOST].links > 1 || (!has_cores && tree->pods > 1))
        return import_refuse(reader->rows->import, tree->place, "%s",
                             tree->tiers[TIER_HOST].links > 1
                                 ? "a host has one link, so tier 0's Bundle must be 1"
                                 : "with two tiers nothing joins pods, so Podsize must be Nodes");
    if (!has_cores)
        return true;
    if (!divide(reader, TIER_LEAF, FIELD_RADIX_UP, tree->tiers[TIER_CORE].links, "tier 2's Bundle",
                &tree->cores))
        return false;
    tree->cores *= tree->spines;
    return check_radix(reader, TIER_CORE, tree->pods);
}

bool htsim_read_tree(struct htsim_tree *tree, struct rows *rows)
{
    struct reader reader = {.rows = rows, .tree = tree};

    *tree = (struct htsim_tree){.place = rows->place};
    while (rows_next(rows))
        if (!read_row(&reader) || !rows_ignore_rest(rows))
            return false;
    if (rows->has_failed || !need(&reader, 0, FIELD_NODES) || !need(&reader, 0, FIELD_TIERS) ||
        !need(&reader, 0, FIELD_PODSIZE))
        return false;
    for (unsigned tier = 0; tier < reader.values[0][FIELD_TIERS]; tier++) {
        if (!need(&reader, tier, FIELD_SPEED) || !need(&reader, tier, FIELD_DELAY) ||
            !need(&reader, tier, FIELD_RADIX_DOWN) ||
            (tier + 1 < reader.values[0][FIELD_TIERS] && !need(&reader, tier, FIELD_RADIX_UP)))
            return false;
        if (tree->latency_ps && !reader.lines[tier][FIELD_LATENCY] &&
            !import_note(rows->import, IMPORT_WARNING, tree->place, "",
                         "all switches have one latency, so tier %u gets %s and not htsim's 0",
                         tier, FORMATTED(duration_format, tree->latency_ps)))
            return false;
        tree->tiers[tier].speed_bps = reader.values[tier][FIELD_SPEED] * GBPS;
        tree->tiers[tier].links = (uint32_t)reader.values[tier][FIELD_BUNDLE] ?: 1;
    }
    return settle_shape(&reader);
}

/* The hosts' tier is the default for the others. */
static bool write_tier(const struct htsim_tree *tree, struct import *import, enum tier index)
{
    static const char *const keys[TIER_COUNT][3] = {{"speed", "cable", ""},
                                                    {"leaf_speed", "leaf_cable", "leaf_links"},
                                                    {"core_speed", "core_cable", "core_links"}};
    const struct tier_spec *tier = &tree->tiers[index];
    const struct tier_spec defaults = index ? tree->tiers[TIER_HOST] : (struct tier_spec){0};

    return (tier->speed_bps == defaults.speed_bps ||
            import_key(import, tree->place, keys[index][0], "%s",
                       FORMATTED(rate_format, tier->speed_bps))) &&
           (tier->cable_mm == defaults.cable_mm ||
            import_key(import, tree->place, keys[index][1], "%s",
                       FORMATTED(length_format, tier->cable_mm))) &&
           (tier->links == 1 || import_key(import, tree->place, keys[index][2], "%u", tier->links));
}

static bool check_size(const struct htsim_tree *tree, struct import *import)
{
    uint64_t leaf_links = tree->tiers[TIER_LEAF].links, spines = tree->pods * tree->spines;
    uint64_t leaf_uplinks = tree->spines * leaf_links;
    uint64_t spine_uplinks = tree->cores / tree->spines * tree->tiers[TIER_CORE].links;
    uint64_t leaves = tree->pods * tree->leaves;

    return (tree->host_count <= MAX_HOSTS && leaves + spines + tree->cores <= MAX_SWITCHES &&
            tree->host_count + leaves * leaf_uplinks + spines * spine_uplinks <= MAX_LINKS &&
            tree->hosts_per_leaf + leaf_uplinks <= MAX_PORTS &&
            tree->leaves * leaf_links + spine_uplinks <= MAX_PORTS) ||
           import_refuse(import, tree->place,
                         "the tree is too large: a fabric has at most %d hosts, %d switches of %d "
                         "ports, and %d links",
                         MAX_HOSTS, MAX_SWITCHES, MAX_PORTS, MAX_LINKS);
}

bool htsim_write_tree(const struct htsim_tree *tree, struct import *import)
{
    struct import_place place = tree->place;

    return check_size(tree, import) && import_section(import, place, "fabric") &&
           import_key(import, place, "topology", tree->cores ? "fat-tree" : "leaf-spine") &&
           (!tree->cores || (import_key(import, place, "pods", "%" PRIu64, tree->pods) &&
                             import_key(import, place, "cores", "%" PRIu64, tree->cores))) &&
           import_key(import, place, "leaves", "%" PRIu64, tree->leaves) &&
           import_key(import, place, "spines", "%" PRIu64, tree->spines) &&
           import_key(import, place, "hosts_per_leaf", "%" PRIu64, tree->hosts_per_leaf) &&
           write_tier(tree, import, TIER_HOST) && write_tier(tree, import, TIER_LEAF) &&
           (!tree->cores || write_tier(tree, import, TIER_CORE));
}
