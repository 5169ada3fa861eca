/* Sketches a graph: from [link] sections, or a file of lines like "host0 tor1 speed=100G". */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "control/config/hash_index.h"
#include "control/config/ini.h"
#include "control/config/suggest.h"
#include "control/config/text.h"
#include "control/config/values_fabric.h"
#include "tools/sim/fabric/topology_sketch.h"

#define SEPARATORS BLANKS ","
#define LINE_FORM "two nodes, and then perhaps speed=, cable= and links="

enum setting {
    SETTING_SPEED,
    SETTING_CABLE,
    SETTING_LINKS,
    SETTING_COUNT,
};

static const struct setting_form {
    const char *key;
    bool (*parse)(const char *text, uint64_t *value, struct error *error);
    const char *(*format)(uint64_t value, char text[UNIT_TEXT_BYTES]);
    uint64_t least;
    uint64_t most;
} forms[SETTING_COUNT] = {
    [SETTING_SPEED] = {"speed", link_rate_parse, rate_format, MIN_SPEED_BPS, MAX_SPEED_BPS},
    [SETTING_CABLE] = {"cable", length_parse, length_format, MIN_FABRIC_CABLE_MM, MAX_CABLE_MM},
    [SETTING_LINKS] = {"links", integer_parse, integer_format, 1, MAX_PORTS},
};

struct reader {
    struct sketch *sketch;
    const struct topology_spec *spec;
    struct hash_index names;
    uint32_t switch_room;
    uint32_t link_room;
    uint32_t *host_lines; /* for every possible host: the line or section that joined it, from 1 */
};

/* Returns the array, perhaps moved, with room for one more; or NULL, and leaves it. */
static void *grown(void *array, uint32_t count, uint32_t *room, size_t element_bytes)
{
    if (count < *room)
        return array;
    array = reallocarray(array, 2 * (size_t)count + 1, element_bytes);
    if (array)
        *room = 2 * count + 1;
    return array;
}

static bool check_switch_name(const char *name, struct error *error)
{
    if (strchr(name, '='))
        return REFUSE(error, "%s is no node; a line has " LINE_FORM, EXCERPT(name));
    if (!strchr(LETTERS, name[0]) || name[strspn(name, LETTERS DIGITS "_-.")] ||
        strlen(name) > MAX_SWITCH_NAME_LETTERS)
        return REFUSE(error,
                      "%s is no name for a switch: use a letter, and then up to %d letters, digits "
                      "and _ - or .",
                      EXCERPT(name), MAX_SWITCH_NAME_LETTERS - 1);
    if (looks_like_host(name))
        return REFUSE(error, "%s looks like a host, but those are written host0, host1 and so on",
                      name);
    return true;
}

static uint32_t hash_ignoring_case(const char *name)
{
    char lower[MAX_SWITCH_NAME_LETTERS];
    size_t length = strnlen(name, sizeof(lower));

    for (size_t index = 0; index < length; index++)
        lower[index] = (char)tolower((unsigned char)name[index]);
    return (uint32_t)hash_bytes(0, lower, length);
}

static bool find_node(struct reader *reader, const char *name, uint32_t *node, struct error *error)
{
    struct sketch *sketch = reader->sketch;
    uint32_t hash = hash_ignoring_case(name), cursor = 0, index;

    *node = host_of_name(name);
    if (*node != NO_NODE)
        return *node < MAX_HOSTS ||
               REFUSE(error, "%s: the last host is host%d", EXCERPT(name), MAX_HOSTS - 1);
    while ((index = hash_index_next(&reader->names, hash, &cursor)) != NO_ITEM) {
        const char *known = sketch->switches[index].name;

        /* A mistyped name would make a switch of its own. */
        if (strcasecmp(known, name) == 0) {
            *node = SKETCH_SWITCH + index;
            return strcmp(known, name) == 0 ||
                   REFUSE(error, "switch %s differs only in letter case from %s", name, known);
        }
    }
    if (!check_switch_name(name, error))
        return false;

    struct sketch_switch *switches =
        grown(sketch->switches, sketch->switch_count, &reader->switch_room, sizeof(*switches));

    if (!switches)
        return FAIL_NO_MEMORY(error);
    sketch->switches = switches;
    index = sketch->switch_count++;
    switches[index] = (struct sketch_switch){0};
    memcpy(switches[index].name, name, strlen(name));
    *node = SKETCH_SWITCH + index;
    return hash_index_add(&reader->names, hash, index, error);
}

static bool read_setting(const char *key, const char *text, uint64_t values[SETTING_COUNT],
                         struct error *error)
{
    struct guess guess = {.typed = key};
    char least[UNIT_TEXT_BYTES], most[UNIT_TEXT_BYTES];

    for (const struct setting_form *form = forms; form < forms + SETTING_COUNT; form++) {
        uint64_t *value = &values[form - forms];

        guess_consider(&guess, form->key);
        if (!text || strcasecmp(key, form->key) != 0)
            continue;
        if (*value)
            return REFUSE(error, "%s is given twice", form->key);
        if (!form->parse(text, value, error)) {
            error_prepend(error, "%s=%s: ", form->key, EXCERPT(text));
            return false;
        }
        return (*value >= form->least && *value <= form->most) ||
               REFUSE(error, "%s=%s: it must be from %s to %s", form->key, EXCERPT(text),
                      form->format(form->least, least), form->format(form->most, most));
    }
    error_format(error, STATUS_BAD_INPUT, "%s: a line has " LINE_FORM, EXCERPT(key));
    if (text)
        guess_append(&guess, error);
    return false;
}

static void remove_blanks_beside_equals(char *text)
{
    char *to = text;

    for (const char *from = text; *from; from++)
        if (!is_blank(*from) ||
            !(from[strspn(from, BLANKS)] == '=' || (to > text && to[-1] == '=')))
            *to++ = *from;
    *to = '\0';
}

/* A value runs on to the next key, so that "2 km" and "2,5km" are read whole. */
static char *take_setting(char **rest)
{
    char *word = *rest + strspn(*rest, SEPARATORS);
    char *value = strchr(word, '=');
    char *end = word + strcspn(word, SEPARATORS);

    while (value && value < end && *end) {
        char *next = end + strspn(end, SEPARATORS);
        size_t length = strcspn(next, SEPARATORS);

        if (!length || memchr(next, '=', length))
            break;
        end = next + length;
    }
    *rest = end + (*end != '\0');
    *end = '\0';
    return *word ? word : NULL;
}

static bool count_ports(struct reader *reader, uint32_t node, uint64_t links, uint32_t line,
                        struct error *error)
{
    struct sketch *sketch = reader->sketch;

    if (node >= SKETCH_SWITCH) {
        struct sketch_switch *joined = &sketch->switches[node - SKETCH_SWITCH];

        joined->port_count += (uint32_t)links;
        return joined->port_count <= MAX_PORTS ||
               REFUSE(error, "%s would have %u ports, and a switch has at most %d", joined->name,
                      joined->port_count, MAX_PORTS);
    }
    if (reader->host_lines[node] || links > 1) {
        error_format(error, STATUS_BAD_INPUT, "host%u may have one link", node);
        if (reader->host_lines[node] && reader->spec->links)
            error_append(error, ", and %s gave it that",
                         reader->spec->links[reader->host_lines[node] - 1].place);
        else if (reader->host_lines[node])
            error_append(error, ", and line %u gave it that", reader->host_lines[node]);
        error_append(error, "; for more ports, set planes");
        return false;
    }
    reader->host_lines[node] = line;
    if (node >= sketch->host_count)
        sketch->host_count = node + 1;
    return true;
}

static bool add_links(struct reader *reader, const struct sketch_link *link, uint64_t count,
                      uint32_t line, struct error *error)
{
    struct sketch *sketch = reader->sketch;

    if (!count_ports(reader, link->nodes[0], count, line, error) ||
        !count_ports(reader, link->nodes[1], count, line, error) ||
        !sketch_check_counts(sketch->host_count, sketch->switch_count, sketch->link_count + count,
                             reader->spec->planes, error))
        return false;
    for (; count; count--) {
        struct sketch_link *links =
            grown(sketch->links, sketch->link_count, &reader->link_room, sizeof(*links));

        if (!links)
            return FAIL_NO_MEMORY(error);
        sketch->links = links;
        links[sketch->link_count++] = *link;
    }
    return true;
}

static bool find_ends(struct reader *reader, const char *first, const char *second,
                      struct sketch_link *link, struct error *error)
{
    if (!find_node(reader, first, &link->nodes[0], error) ||
        !find_node(reader, second, &link->nodes[1], error))
        return false;
    if (link->nodes[0] == link->nodes[1])
        return REFUSE(error, "%s is joined to itself", first);
    return link->nodes[0] >= SKETCH_SWITCH || link->nodes[1] >= SKETCH_SWITCH ||
           REFUSE(error, "%s and %s are both hosts; a host is joined to a switch", first, second);
}

static bool read_line(void *context, char *text, uint32_t line, struct error *error)
{
    struct reader *reader = context;
    uint64_t values[SETTING_COUNT] = {0};
    struct sketch_link link = {0};
    char *rest;

    remove_blanks_beside_equals(text);

    const char *first = strtok_r(text, SEPARATORS, &rest);
    const char *second = strtok_r(NULL, SEPARATORS, &rest);

    if (!first || !second)
        return REFUSE(error, "%s: a line has " LINE_FORM, EXCERPT(text));
    if (!find_ends(reader, first, second, &link, error))
        return false;
    for (char *word; (word = take_setting(&rest));) {
        const char *key = strsep(&word, "=");

        if (!read_setting(key, word ? text_unquote(word) : NULL, values, error))
            return false;
    }

    uint64_t count = values[SETTING_LINKS] ? values[SETTING_LINKS] : 1;

    link.speed_bps = values[SETTING_SPEED];
    link.cable_mm = values[SETTING_CABLE];
    return add_links(reader, &link, count, line, error);
}

static bool read_file(struct reader *reader, struct error *error)
{
    const struct topology_spec *spec = reader->spec;
    struct ini_handler handler = {.context = reader, .line = read_line};
    size_t length;
    char *text = ini_read_file(spec->graph_path, &length, error);

    if (!text) {
        error_prepend(error, "%s: ", spec->place);
        return false;
    }

    bool ok = ini_scan(text, length, spec->graph_path, &handler, error);

    free(text);
    return ok;
}

static bool read_sections(struct reader *reader, struct error *error)
{
    for (uint32_t index = 0; index < reader->spec->link_count; index++) {
        const struct link_spec *given = &reader->spec->links[index];
        struct sketch_link link = {.speed_bps = given->speed_bps, .cable_mm = given->cable_mm};

        if (!find_ends(reader, given->nodes[0], given->nodes[1], &link, error) ||
            !add_links(reader, &link, given->count, index + 1, error)) {
            error_prepend(error, "%s: ", given->place);
            return false;
        }
    }
    return true;
}

static bool check_hosts(const struct reader *reader, struct error *error)
{
    const struct topology_spec *spec = reader->spec;
    const char *path = spec->graph_path;
    uint32_t count = reader->sketch->host_count, host = 0;

    if (!count && !path)
        return REFUSE(error, "%s: the graph has no host; add a section such as [link host0 leaf0]",
                      spec->place);
    if (!count)
        return REFUSE(error, "%s: the graph has no host; add a line such as: host0 leaf0", path);
    while (host < count && reader->host_lines[host])
        host++;
    if (host == count)
        return true;
    error_format(error, STATUS_BAD_INPUT,
                 "there is a host%u, but no host%u; hosts are numbered from 0, with none left out",
                 count - 1, host);
    if (path)
        error_prepend(error, "%s:%u: ", path, reader->host_lines[count - 1]);
    else
        error_prepend(error, "%s: ", spec->links[reader->host_lines[count - 1] - 1].place);
    return false;
}

/* A link's tier is known only once every host has been seen. */
bool sketch_apply_tiers(struct sketch *sketch, const struct tier_spec *tiers, struct error *error)
{
    bool *has_hosts = calloc(sketch->switch_count, sizeof(*has_hosts));
    struct sketch_link *end = sketch->links + sketch->link_count;

    if (!has_hosts)
        return FAIL_NO_MEMORY(error);
    for (const struct sketch_link *link = sketch->links; link < end; link++)
        for (unsigned side = 0; side < 2; side++)
            if (link->nodes[side] < SKETCH_SWITCH)
                has_hosts[link->nodes[!side] - SKETCH_SWITCH] = true;
    for (struct sketch_link *link = sketch->links; link < end; link++) {
        uint32_t a = link->nodes[0], b = link->nodes[1];
        enum tier tier = TIER_HOST;

        if (a >= SKETCH_SWITCH && b >= SKETCH_SWITCH)
            tier = has_hosts[a - SKETCH_SWITCH] || has_hosts[b - SKETCH_SWITCH] ? TIER_LEAF
                                                                                : TIER_CORE;
        if (!link->speed_bps)
            link->speed_bps = tiers[tier].speed_bps;
        if (!link->cable_mm)
            link->cable_mm = tiers[tier].cable_mm;
    }
    free(has_hosts);
    return true;
}

bool sketch_read(struct sketch *sketch, const struct topology_spec *spec, struct error *error)
{
    struct reader reader = {.sketch = sketch, .spec = spec};

    reader.host_lines = calloc(MAX_HOSTS, sizeof(*reader.host_lines));

    bool ok = reader.host_lines ? (spec->graph_path ? read_file : read_sections)(&reader, error) &&
                                      check_hosts(&reader, error) &&
                                      sketch_apply_tiers(sketch, spec->tiers, error)
                                : FAIL_NO_MEMORY(error);

    free(reader.host_lines);
    hash_index_free(&reader.names);
    return ok;
}
