#include "control/config/node_list.h"

#include <stdlib.h>
#include <strings.h>

#include "control/config/text.h"

#define MAX_NODE_NUMBER 999999999

_Static_assert(NODE_ITEM_BYTES == LIST_ITEM_BYTES, "an item is what list_take gives");

/* Where "8-15" starts in "gpu8-15" or "8-15/2"; or NULL if the text ends in no range. */
static const char *find_range(const char *text)
{
    const char *dash = strrchr(text, '-');

    if (!dash || !is_digit(dash[1]) || dash[1 + strspn(dash + 1, DIGITS "/")])
        return NULL;

    const char *start = dash;

    while (start > text && is_digit(start[-1]))
        start--;
    return start < dash ? start : NULL;
}

static bool read_numbers(struct node_item *item, const char *numbers, struct error *error)
{
    char range[NODE_ITEM_BYTES];
    const char *slash = strchr(numbers, '/');

    (void)snprintf(range, sizeof(range), "%.*s", (int)strcspn(numbers, "/"), numbers);
    item->stride = 1;
    if (slash && (!strchr(range, '-') || !integer_parse(slash + 1, &item->stride, error) ||
                  !item->stride || item->stride > MAX_NODE_NUMBER))
        return REFUSE(error, "a stride follows a range, and is from 1 to %d", MAX_NODE_NUMBER);
    return range_parse(range, 0, MAX_NODE_NUMBER, &item->first, &item->last, error);
}

bool node_list_take(const char **rest, struct node_item *item, struct error *error)
{
    *item = (struct node_item){0};
    if (!list_take(rest, item->text, error))
        return false;

    const char *text = item->text, *range = find_range(text);

    item->is_all = strcasecmp(text, "all") == 0;
    if (strncasecmp(text, "0x", 2) == 0)
        return integer_parse(text, &item->guid, error) &&
               (item->guid || REFUSE(error, "no port has the GUID 0"));
    if (is_digit(text[0])) {
        memcpy(item->stem, "host", sizeof("host"));
        return read_numbers(item, text, error);
    }
    if (!range)
        return name_check(text, error);
    (void)snprintf(item->stem, sizeof(item->stem), "%.*s", (int)(range - text), text);
    return name_check(item->stem, error) && read_numbers(item, range, error);
}

bool node_item_has(const struct node_item *item, const char *description, uint64_t guid)
{
    size_t length = strcspn(description, BLANKS), stem = strlen(item->stem);

    if (item->is_all || (item->guid && item->guid == guid) ||
        (strncmp(item->text, description, length) == 0 && !item->text[length]))
        return true;
    if (!item->stride || length <= stem || strncmp(item->stem, description, stem) != 0 ||
        stem + strspn(description + stem, DIGITS) != length)
        return false;

    uint64_t number = strtoull(description + stem, NULL, 10);

    return number >= item->first && number <= item->last &&
           (number - item->first) % item->stride == 0;
}

bool node_list_has(const char *list, const char *description, uint64_t guid)
{
    struct node_item item;
    struct error ignored;

    while (list && node_list_take(&list, &item, &ignored))
        if (node_item_has(&item, description, guid))
            return true;
    return false;
}

static bool parse_node_list(const struct key *key, const char *text, void *field,
                            struct error *error)
{
    struct node_item item;

    (void)key, (void)field;
    while (text)
        if (!node_list_take(&text, &item, error))
            return false;
    return true;
}

const struct value_type type_node_list = {
    .parse = parse_node_list,
    .noun =
        "all, or a list of hosts' numbers, names and port GUIDs, such as 0-7, spine0-3, 0x2c9a1",
};
