/* Lists and ranges of interfaces and numbers. */
#include <stdlib.h>
#include <strings.h>

#include "control/config/text.h"
#include "control/import/nvue/tree.h"

#define MAX_RANGE_DIGITS 9

struct expansion {
    struct sketch *sketch;
    struct import_place place;
    bool (*take)(void *context, const char *name);
    void *context;
};

/* Spells out the first range at or after `from`, as in swp1-4s0-1 or swp1-swp4, and then the rest.
 */
static bool expand_item(const struct expansion *expansion, const char *item, size_t from)
{
    for (size_t start = from, length; item[start += strcspn(item + start, DIGITS)];
         start += length) {
        length = strspn(item + start, DIGITS);
        if (item[start + length] != '-')
            continue;

        const char *second = item + start + length + 1;

        if (strncasecmp(second, item, start) == 0 && !is_digit(*second))
            second += start;
        if (!is_digit(*second))
            continue;

        char *rest;
        unsigned long first = strtoul(item + start, NULL, 10);
        unsigned long last = strtoul(second, &rest, 10);
        char name[LIST_ITEM_BYTES + MAX_RANGE_DIGITS];

        if (first > last || last - first > MAX_VLAN || rest - second > MAX_RANGE_DIGITS)
            return sketch_refuse(expansion->sketch, expansion->place,
                                 "the range %s must rise, by at most %d", item, MAX_VLAN);
        for (unsigned long number = first; number <= last; number++) {
            int done =
                snprintf(name, sizeof(name), "%.*s%0*lu", (int)start, item, (int)length, number);

            snprintf(name + done, sizeof(name) - (size_t)done, "%s", rest);
            if (!expand_item(expansion, name, (size_t)done))
                return false;
        }
        return true;
    }
    return expansion->take(expansion->context, item);
}

/* How much of the item before it a bare number goes on from: swp1s0,1 but swp1s0,2s0. */
static size_t stem_length(const char *previous, const char *item)
{
    size_t length = strlen(previous);

    if (item[strspn(item, DIGITS "-")])
        return strcspn(previous, DIGITS);
    while (length && is_digit(previous[length - 1]))
        length--;
    if (length < 2 || !strchr(previous, '-'))
        return length;

    /* In swp1-4 and swp1-swp4, the stem is before the first number of the range. */
    size_t dash = (size_t)(strrchr(previous, '-') - previous);
    size_t start = dash;

    while (start && is_digit(previous[start - 1]))
        start--;
    return start < dash && (dash + 1 == length || dash + 1 + start == length) ? start : length;
}

bool nvue_expand(struct sketch *sketch, struct import_place place, const char *list,
                 bool (*take)(void *context, const char *name), void *context)
{
    const struct expansion expansion = {sketch, place, take, context};
    char name[LIST_ITEM_BYTES] = "";
    char item[LIST_ITEM_BYTES];
    struct error cause;

    for (const char *rest = list; rest;) {
        if (!list_take(&rest, item, &cause))
            return sketch_refuse(sketch, place, "'%s': %s", EXCERPT(list), cause.message);

        size_t kept = is_digit(item[0]) ? stem_length(name, item) : 0;

        if ((size_t)snprintf(name + kept, sizeof(name) - kept, "%s", item) >= sizeof(name) - kept)
            return sketch_refuse(sketch, place, "%s is too long for a name", EXCERPT(name));
        if (!expand_item(&expansion, name, 0))
            return false;
    }
    return true;
}
