/* Reading the values in the tree. */
#include <strings.h>

#include "control/config/text.h"
#include "control/import/nvue/nvue.h"

struct node *node_value(const struct tree *tree, struct node *node, const char *path)
{
    struct node *setting = node_find(tree, node, path);
    struct node *last = NULL;

    if (!setting)
        return NULL;
    if (setting->part && !setting->first_child)
        sketch_refuse(tree->sketch, setting->part->place, "%s needs a value", setting->word);
    /* One that was unset has still replaced those before it. */
    for (struct node *child = setting->first_child; child; child = child->next)
        if (!last || child->set_at > last->set_at)
            last = child;
    FOR_EACH_CHILD (child, setting)
        if (child != last && !child->is_judged)
            node_judge_all(child, IMPORT_IGNORED, SUPERSEDED);
    return last && !last->is_removed ? last : NULL;
}

static const char *last_word(const char *path)
{
    return strrchr(path, ' ') ? strrchr(path, ' ') + 1 : path;
}

/* Words after a value may be its unit, or a further setting, so the value is not to be trusted. */
static struct node *plain_value(const struct tree *tree, struct node *node, const char *path)
{
    struct node *value = node_value(tree, node, path);
    const struct node *extra = node_next(value, NULL);

    if (extra)
        sketch_refuse(tree->sketch, extra->setter->place,
                      "'%s' follows the value of %s; NVUE takes one setting in a command",
                      EXCERPT(extra->word), last_word(path));
    return value;
}

struct node *node_number(const struct tree *tree, struct node *node, const char *path, uint64_t min,
                         uint64_t max, uint64_t *number, const char *detail)
{
    struct node *value = plain_value(tree, node, path);

    if (!value || !sketch_number(tree->sketch, value->setter->place, last_word(path), value->word,
                                 min, max, number))
        return NULL;
    node_judge(value, IMPORT_APPLIED, detail);
    return value;
}

struct node *node_choice(const struct tree *tree, struct node *node, const char *path,
                         const char *const *choices, unsigned *index, const char *detail)
{
    struct node *value = plain_value(tree, node, path);

    if (!value || !sketch_choice(tree->sketch, value->setter->place, last_word(path), value->word,
                                 choices, index))
        return NULL;
    node_judge(value, IMPORT_APPLIED, detail);
    return value;
}

struct node *node_flag(const struct tree *tree, struct node *node, const char *path, bool *is_on,
                       const char *detail)
{
    static const char *const words[] = {"off",     "on",     "disabled", "enabled",
                                        "disable", "enable", NULL};
    unsigned index;
    struct node *value = node_choice(tree, node, path, words, &index, detail);

    if (value)
        *is_on = index % 2;
    return value;
}

struct node *node_state(const struct tree *tree, struct node *node, bool *is_on, const char *detail)
{
    bool is_enabled = *is_on;
    struct node *enable = node_flag(tree, node, "enable", &is_enabled, detail);
    struct node *state = node_flag(tree, node, "state", is_on, detail);

    if (!enable || (state && state->set_at > enable->set_at))
        return state;
    *is_on = is_enabled;
    return enable;
}

bool node_index(const struct tree *tree, struct node *node, const char *what, unsigned min,
                unsigned max, unsigned *index)
{
    uint64_t number;

    node->is_visited = true;
    if (!sketch_number(tree->sketch, node->setter->place, what, node->word, min, max, &number))
        return false;
    *index = (unsigned)number;
    return true;
}

uint8_t node_classes(const struct tree *tree, struct node *node, const char *path,
                     const char *detail)
{
    uint8_t classes = 0;
    unsigned number;

    FOR_EACH_CHILD (child, node_find(tree, node, path)) {
        if (!node_index(tree, child, last_word(path), 0, PRIORITY_COUNT - 1, &number))
            break;
        classes |= (uint8_t)(1U << number);
        node_judge(child, IMPORT_APPLIED, detail);
    }
    return classes;
}
