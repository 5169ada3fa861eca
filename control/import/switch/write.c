/* Writes a sketch's sections, with one header for all the ports and classes that agree. */
#include <stdlib.h>

#include "control/config/text.h"
#include "control/import/switch/sketch.h"

#define PORT_LIST_BYTES (MAX_PORTS * (NAME_BYTES + 1))

static const char *const kind_words[SKETCH_KIND_COUNT] = {
    "switch", "port",      "priority", "pool",          "priority-group",
    "queue",  "port-pool", "watchdog", "kernel-routes", "vlan",
};

/* The sections of one port, or of the switch, that have the same keys. */
struct stanza {
    const struct sketch_interface *port;
    const struct sketch_section *section;
    uint64_t hash;
    uint64_t classes; /* 0 unless the suffix is a number */
    bool is_written;
};

static bool have_same_keys(const struct stanza *a, const struct stanza *b)
{
    const struct sketch_key *ours = a->section->keys;
    const struct sketch_key *theirs = b->section->keys;

    if (a->hash != b->hash)
        return false;
    for (; ours && theirs; ours = ours->next, theirs = theirs->next)
        if (strcmp(ours->name, theirs->name) != 0 || strcmp(ours->value, theirs->value) != 0)
            return false;
    return !ours && !theirs;
}

static void collect(struct sketch *sketch, const struct sketch_interface *port,
                    enum sketch_kind kind, struct sketch_list *list)
{
    size_t first = list->count;

    for (const struct sketch_section *section = port ? port->sections : sketch->sections; section;
         section = section->next) {
        struct stanza stanza = {.port = port, .section = section};
        struct stanza *same = NULL;

        if (section->kind != kind)
            continue;
        for (const struct sketch_key *key = section->keys; key; key = key->next)
            stanza.hash = hash_bytes(stanza.hash, key->value, strlen(key->value));
        if (is_digit(section->suffix[0]))
            stanza.classes = UINT64_C(1) << (section->suffix[0] - '0');
        for (size_t index = first; stanza.classes && index < list->count; index++)
            if (have_same_keys(&stanza, (struct stanza *)list->items + index))
                same = (struct stanza *)list->items + index;
        if (same)
            same->classes |= stanza.classes;
        else if ((same = sketch_append(sketch, list, sizeof(*same))))
            *same = stanza;
    }
}

/* Where the number at the end of a label starts; NULL if a range could not hold it. */
static const char *last_number(const char *label)
{
    const char *start = label + strlen(label);

    while (start > label && is_digit(start[-1]))
        start--;
    return *start && (*start != '0' || !start[1]) && strlen(start) < 9 ? start : NULL;
}

static bool follows(const char *label, const char *previous)
{
    const char *ours = last_number(label);
    const char *theirs = last_number(previous);

    return ours && theirs && ours - label == theirs - previous &&
           strncmp(label, previous, (size_t)(ours - label)) == 0 &&
           strtoul(ours, NULL, 10) == strtoul(theirs, NULL, 10) + 1;
}

static void list_ports(const char *const *labels, size_t count, char *text)
{
    *text = '\0';
    for (size_t first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count && follows(labels[last + 1], labels[last]))
            last++;
        text += sprintf(text, "%s%s", first ? "," : " ", labels[first]);
        if (last > first)
            text += sprintf(text, "-%s", last_number(labels[last]));
    }
}

static bool write_keys(struct import *import, const struct sketch_section *section)
{
    for (const struct sketch_key *key = section->keys; key; key = key->next)
        if (!import_key(import, key->place, key->name, "%s", key->value))
            return false;
    return true;
}

/* Writes the first of the stanzas, for every port that has one like it. */
static bool write_stanza(struct sketch *sketch, struct import *import, struct stanza *stanzas,
                         size_t count)
{
    const struct sketch_section *section = stanzas->section;
    const char *suffix = stanzas->classes
                             ? sketch_number_list(sketch, &stanzas->classes, QUEUE_COUNT)
                             : section->suffix;
    const char *labels[MAX_PORTS];
    char ports[PORT_LIST_BYTES + 1];
    size_t port_count = 0;

    for (struct stanza *other = stanzas; stanzas->port && other < stanzas + count; other++) {
        if (other->classes == stanzas->classes && have_same_keys(stanzas, other) &&
            strcmp(other->section->suffix, section->suffix) == 0) {
            other->is_written = true;
            labels[port_count++] = other->port->label;
        }
    }
    if (port_count == sketch->port_count && section->kind != SKETCH_PORT)
        port_count = 0;
    list_ports(labels, port_count, ports);
    return import_section(import, section->keys->place, "%s%s%s%s", kind_words[section->kind],
                          ports, suffix[0] ? " " : "", suffix) &&
           write_keys(import, section);
}

static bool write_kind(struct sketch *sketch, struct import *import, enum sketch_kind kind)
{
    struct sketch_list list = {0};

    collect(sketch, NULL, kind, &list);
    for (size_t index = 0; index < sketch->port_count; index++)
        collect(sketch, sketch->ports[index], kind, &list);

    struct stanza *stanzas = list.items;
    bool ok = !sketch->failed;

    for (size_t index = 0; ok && index < list.count; index++)
        ok = stanzas[index].is_written ||
             write_stanza(sketch, import, stanzas + index, list.count - index);
    free(list.items);
    return ok;
}

/* Ports are numbered as they first appear. */
static bool declare_ports(const struct sketch *sketch, struct import *import)
{
    const char *labels[MAX_PORTS];
    char ports[PORT_LIST_BYTES + 1];

    for (size_t index = 0; index < sketch->port_count; index++)
        labels[index] = sketch->ports[index]->label;
    list_ports(labels, sketch->port_count, ports);
    return import_section(import, sketch->ports[0]->place, "port%s", ports);
}

bool sketch_write_vlans(const struct sketch *sketch, struct import *import)
{
    for (unsigned vlan = 1; vlan <= MAX_VLAN; vlan++) {
        const struct sketch_interface *interface = sketch->vlans[vlan];

        if (interface && interface->address_count && interface->sections &&
            !(import_section(import, interface->place, "vlan %u", vlan) &&
              write_keys(import, interface->sections)))
            return false;
    }
    return true;
}

bool sketch_write_sections(struct sketch *sketch, struct import *import)
{
    for (enum sketch_kind kind = 0; kind < SKETCH_VLAN; kind++)
        if ((kind == SKETCH_PORT && !declare_ports(sketch, import)) ||
            !write_kind(sketch, import, kind))
            return false;
    return true;
}
