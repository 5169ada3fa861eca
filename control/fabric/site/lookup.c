/* Finds the members of a site that a user names. */
#include <stdlib.h>

#include "control/config/node_list.h"
#include "control/config/suggest.h"
#include "control/config/values_fabric.h"
#include "control/fabric/site/reading.h"

static uint32_t find_by_guid(const struct inventory *inventory, const char *text)
{
    uint64_t guid;
    site_end_t end = 0;

    if ((take_text(&text, "0x") || take_text(&text, "S-") || take_text(&text, "H-")) &&
        take_hexadecimal(&text, &guid) && !*text)
        end = inventory_find_guid(inventory, guid);
    return end ? site_port_at(inventory, end)->member : NO_MEMBER;
}

uint32_t inventory_find_member(const struct inventory *inventory, const char *text)
{
    uint32_t found = find_by_guid(inventory, text);

    for (uint32_t index = 0; found == NO_MEMBER && index < inventory->member_count; index++)
        if (strcmp(inventory->members[index].name, text) == 0)
            found = index;
    return found;
}

bool inventory_refuse_name(const struct inventory *inventory, const char *text, struct error *error)
{
    struct guess guess = {.typed = text};

    for (uint32_t index = 0; index < inventory->host_count + inventory->switch_count; index++)
        guess_consider(&guess, inventory->members[index].name);
    error_format(error, STATUS_BAD_INPUT, "the fabric has no node named %s", EXCERPT(text));
    guess_append(&guess, error);
    error_append(error, "; 'swctl fabric check --names' lists them");
    return false;
}

/* A machine's name is the first word of its adapters' descriptions. */
static uint32_t write_matches(const struct inventory *inventory, const struct node_item *item,
                              FILE *out)
{
    uint32_t count = 0;

    for (uint32_t host = 0; host < inventory->host_count; host++) {
        const struct site_member *member = &inventory->members[host];

        if (node_item_has(item, site_node_at(inventory, member->end)->label, 0) ||
            node_item_has(item, member->name, 0)) {
            fprintf(out, "%s%u", ftell(out) ? "," : "", host);
            count++;
        }
    }
    return count;
}

/* A range is refused if any of its machines is missing. */
static bool write_range(const struct inventory *inventory, const char *text, FILE *out,
                        struct error *error)
{
    const char *rest = text;
    struct node_item range;

    if (!node_list_take(&rest, &range, error) || !range.stride)
        return inventory_refuse_name(inventory, text, error);
    for (struct node_item one = range; one.first <= range.last; one.first += range.stride) {
        one.last = one.first;
        if (!write_matches(inventory, &one, out))
            return REFUSE(error, "%s: the fabric has no machine %s%u", text, range.stem,
                          (unsigned)one.first);
    }
    return true;
}

static bool write_numbers(const struct inventory *inventory, const struct node_item *item,
                          FILE *out, struct error *error)
{
    const char *separator = ftell(out) ? "," : "";

    if (!is_host_name(item->text)) {
        fprintf(out, "%s%s", separator, item->text);
        return true;
    }

    uint32_t member = inventory_find_member(inventory, item->text);

    if (member == NO_MEMBER)
        return write_matches(inventory, item, out) ||
               write_range(inventory, item->text, out, error);
    fprintf(out, "%s%u", separator, member);
    return member < inventory->host_count || REFUSE(error, "%s is not a host", item->text);
}

char *inventory_number_hosts(const struct inventory *inventory, const char *list,
                             struct error *error)
{
    char *numbers = NULL;
    size_t length;
    FILE *out = open_memstream(&numbers, &length);
    struct node_item item = {0};
    bool ok = out || FAIL_NO_MEMORY(error);

    while (ok && list)
        ok = list_take(&list, item.text, error) && write_numbers(inventory, &item, out, error);
    if (out && fclose(out) != 0)
        ok = FAIL_NO_MEMORY(error);
    if (ok)
        return numbers;
    free(numbers);
    return NULL;
}
