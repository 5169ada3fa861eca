#include "control/config/values_seeds.h"

#include <inttypes.h>

#include "control/config/text.h"

static bool add_seeds(struct seed_list *list, uint64_t first, uint64_t last, struct error *error)
{
    for (uint64_t seed = first; seed <= last; seed++) {
        if (list->count == MAX_SEEDS)
            return REFUSE(error, "there are more than %d seeds", MAX_SEEDS);
        for (uint32_t index = 0; index < list->count; index++)
            if (list->items[index] == seed)
                return REFUSE(error, "seed %" PRIu64 " is listed twice", seed);
        list->items[list->count++] = seed;
    }
    return list->count || REFUSE(error, "it is too small");
}

static bool parse_seeds(const struct key *key, const char *text, void *field, struct error *error)
{
    struct seed_list *list = field;
    bool is_count = !strpbrk(text, ",-");
    char item[LIST_ITEM_BYTES];
    uint64_t first;
    uint64_t last;

    (void)key;
    list->count = 0;
    while (text)
        if (!list_take(&text, item, error) ||
            !range_parse(item, 0, INT64_MAX, &first, &last, error) ||
            !add_seeds(list, is_count ? 1 : first, last, error))
            return false;
    return true;
}

const struct value_type type_seeds = {
    .parse = parse_seeds,
    .noun = "a number N for the seeds 1 to N, or a list of seeds and ranges, such as 7, 11-14",
};
