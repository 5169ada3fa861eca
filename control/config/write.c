/* Writes a configuration as INI: by kind of section, and within a kind by first mention. */
#include <errno.h>
#include <stdlib.h>

#include "control/config/ini.h"
#include "control/config/store.h"
#include "control/config/text.h"

#define MAX_RANGE_DIGITS 9

/* The number that ends the first word of a name, as the 4 in "swp4 3". */
struct numbered_name {
    size_t stem_length;
    unsigned long number;
    const char *rest;
};

static bool split_name(const char *name, struct numbered_name *parts)
{
    size_t end = strcspn(name, " ");
    size_t start = end;

    while (start && is_digit(name[start - 1]))
        start--;
    *parts = (struct numbered_name){start, strtoul(name + start, NULL, 10), name + end};
    return start < end && end - start <= MAX_RANGE_DIGITS &&
           (name[start] != '0' || end - start == 1);
}

static bool name_follows(const char *name, const char *previous)
{
    struct numbered_name ours;
    struct numbered_name theirs;

    return split_name(name, &ours) && split_name(previous, &theirs) &&
           ours.number == theirs.number + 1 && ours.stem_length == theirs.stem_length &&
           strncmp(name, previous, ours.stem_length) == 0 && strcmp(ours.rest, theirs.rest) == 0;
}

static bool extends_range(const struct section *section, const struct section *previous)
{
    char port[NAME_BYTES];

    return (schema[section->kind].syntax->starts_with_range || section_port(section, port)) &&
           name_follows(section->name, previous->name) && section_entries_equal(section, previous);
}

static uint16_t lid_of(const struct section *section)
{
    return (uint16_t)strtoul(section->name, NULL, 10);
}

static bool write_header(const struct section *first, const struct section *last, FILE *out)
{
    const char *word = schema[first->kind].word;
    struct numbered_name parts;

    if (first->kind == SECTION_LID && lid_is_multicast(lid_of(first)))
        return fprintf(out, "[%s 0x%x", word, lid_of(first)) >= 0 &&
               (first == last || fprintf(out, "-0x%x", lid_of(last)) >= 0) &&
               fputs("]\n", out) >= 0;
    if (first == last || !split_name(last->name, &parts))
        return fprintf(out, "[%s%s%s]\n", word, first->name[0] ? " " : "", first->name) >= 0;
    return fprintf(out, "[%s %.*s-%lu%s]\n", word, (int)strcspn(first->name, " "), first->name,
                   parts.number, parts.rest) >= 0;
}

static bool write_entries(const struct section *section, FILE *out)
{
    for (const struct entry *entry = NULL; (entry = section_next(section, entry));) {
        const char *quote = ini_quote_for(entry->text);

        if (fprintf(out, "%s = %s%s%s\n", entry_key(section, entry)->name, quote, entry->text,
                    quote) < 0)
            return false;
    }
    return true;
}

static bool write_list(const struct section_list *list, bool *is_first, FILE *out)
{
    for (uint32_t first = 0, last = 0; first < list->count; first = ++last) {
        while (last + 1 < list->count && extends_range(list->items[last + 1], list->items[last]))
            last++;
        if ((!*is_first && fputc('\n', out) == EOF) ||
            !write_header(list->items[first], list->items[last], out) ||
            !write_entries(list->items[first], out))
            return false;
        *is_first = false;
    }
    return true;
}

bool config_write(const struct config *config, FILE *out, struct error *error)
{
    bool is_first = true;
    bool ok = true;

    for (unsigned kind = 0; ok && kind < SECTION_KIND_COUNT; kind++)
        ok = write_list(&config->lists[kind], &is_first, out);
    return (ok && fflush(out) == 0) ||
           FAIL(error, STATUS_SYSTEM, "cannot write the configuration: %s", strerror(errno));
}
