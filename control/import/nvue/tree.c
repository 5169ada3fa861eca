/* Building the tree, and finding one's way in it. */
#include "control/import/nvue/tree.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "control/config/text.h"

static uint32_t hash_word(uint32_t family, const char *word, size_t length)
{
    uint64_t hash = family;
    char lower[LIST_ITEM_BYTES];

    for (size_t done = 0, count; done < length; done += count) {
        for (count = 0; count < sizeof(lower) && done + count < length; count++)
            lower[count] = (char)tolower((unsigned char)word[done + count]);
        hash = hash_bytes(hash, lower, count);
    }
    return (uint32_t)hash;
}

/* Finds a removed node too. */
static struct node *look_up(const struct tree *tree, const struct node *parent, const char *word,
                            size_t length)
{
    uint32_t hash = hash_word(parent->family, word, length);

    for (uint32_t cursor = 0, item;
         (item = hash_index_next(&tree->index, hash, &cursor)) != NO_ITEM;) {
        struct node *node = ((struct node **)tree->nodes.items)[item];

        if (node->parent_family == parent->family && strncasecmp(node->word, word, length) == 0 &&
            !node->word[length])
            return node;
    }
    return NULL;
}

static struct node *add_node(struct tree *tree, struct node *parent, const char *word,
                             const struct part *part)
{
    struct sketch *sketch = tree->sketch;

    if (tree->nodes.count == NVUE_MAX_NODES) {
        sketch_refuse(sketch, part->place, "the commands may make at most %d settings",
                      NVUE_MAX_NODES);
        return NULL;
    }

    struct node *node = sketch_allocate(sketch, sizeof(*node));
    struct node **slot = node ? sketch_append(sketch, &tree->nodes, sizeof(void *)) : NULL;

    if (!slot)
        return NULL;
    *node = (struct node){.word = sketch_text(sketch, "%s", word),
                          .next = parent->first_child,
                          .family = ++tree->family_count,
                          .parent_family = parent->family};
    *slot = parent->first_child = node;
    sketch->failed |= !hash_index_add(&tree->index, hash_word(parent->family, word, strlen(word)),
                                      (uint32_t)tree->nodes.count - 1, sketch->import->error);
    return node;
}

/* One command, on its way down from `node`, which stands for the words before `depth`. */
struct walk {
    struct tree *tree;
    const char *const *words;
    size_t count;
    size_t depth;
    struct node *node;
    struct part *part;
    bool *has_removed; /* NULL in a set */
};

static bool is_one_of(const char *word, const char *const *choices)
{
    for (; *choices; choices++)
        if (strcasecmp(word, *choices) == 0)
            return true;
    return false;
}

static bool takes_list(const struct walk *walk)
{
    static const char *const numbered[] = {"vlan", "traffic-class", "switch-priority",
                                           "dscp", "pcp",           NULL};
    const char *before = walk->depth ? walk->words[walk->depth - 1] : "";

    if (walk->depth == 1)
        return strcasecmp(before, "interface") == 0;
    if (walk->depth == 4 && strcasecmp(before, "member") == 0)
        return true;
    return is_one_of(before, numbered) && is_digit(walk->words[walk->depth][0]) &&
           is_one_of(walk->words[0], (const char *const[]){"interface", "bridge", "qos", NULL});
}

static bool descend(struct walk *walk);

static bool take_word(void *context, const char *word)
{
    struct walk walk = *(struct walk *)context;
    struct tree *tree = walk.tree;
    struct node *node = look_up(tree, walk.node, word, strlen(word));
    bool is_last = ++walk.depth == walk.count;

    if (walk.has_removed && (!node || node->is_removed))
        return true;
    if (walk.has_removed && is_last) {
        node->is_removed = *walk.has_removed = true;
        node->first_child = NULL;
        node->part = NULL;
        node->family = ++tree->family_count;
        return true;
    }
    if (!node && !(node = add_node(tree, walk.node, word, walk.part)))
        return false;
    if (!walk.has_removed) {
        node->is_removed = false;
        node->setter = walk.part;
        node->set_at = ++tree->clock;
        if (is_last)
            node->part = walk.part;
    }
    walk.node = node;
    return is_last || descend(&walk);
}

static bool descend(struct walk *walk)
{
    const char *word = walk->words[walk->depth];

    if (takes_list(walk))
        return nvue_expand(walk->tree->sketch, walk->part->place, word, take_word, walk);
    return take_word(walk, word);
}

struct tally {
    struct sketch *sketch;
    struct import_place place;
    uint32_t count;
};

static bool count_name(void *context, const char *name)
{
    struct tally *tally = context;

    (void)name;
    return ++tally->count <= NVUE_MAX_LIST_NAMES ||
           sketch_refuse(tally->sketch, tally->place, "a list may stand for at most %d names",
                         NVUE_MAX_LIST_NAMES);
}

bool tree_admit(struct tree *tree, const char *const *words, size_t count, const struct part *part)
{
    uint64_t paths = 1;

    for (struct walk walk = {.words = words}; walk.depth < count; walk.depth++) {
        struct tally tally = {tree->sketch, part->place, 0};

        if (takes_list(&walk) &&
            !nvue_expand(tree->sketch, part->place, words[walk.depth], count_name, &tally))
            return false;
        paths *= tally.count ?: 1;
        tree->step_count += paths;
        if (tree->step_count > NVUE_MAX_STEPS)
            return sketch_refuse(
                tree->sketch, part->place,
                "with their ranges spelled out, the commands may have at most %d words",
                NVUE_MAX_STEPS);
    }
    return true;
}

void tree_set(struct tree *tree, const char *const *words, size_t count, struct part *part)
{
    (void)descend(&(struct walk){tree, words, count, 0, &tree->root, part, NULL});
}

bool tree_unset(struct tree *tree, const char *const *words, size_t count, struct part *part)
{
    bool has_removed = false;

    (void)descend(&(struct walk){tree, words, count, 0, &tree->root, part, &has_removed});
    return has_removed;
}

void tree_free(struct tree *tree)
{
    free(tree->nodes.items);
    hash_index_free(&tree->index);
}

static struct node *visit(const struct tree *tree, struct node *parent, const char *word,
                          size_t length)
{
    struct node *node = parent ? look_up(tree, parent, word, length) : NULL;

    if (!node || node->is_removed)
        return NULL;
    node->is_visited = true;
    return node;
}

struct node *node_child(const struct tree *tree, struct node *node, const char *word)
{
    return visit(tree, node, word, strlen(word));
}

struct node *node_find(const struct tree *tree, struct node *node, const char *path)
{
    for (size_t length; *path; path += length + (path[length] == ' ')) {
        length = strcspn(path, " ");
        node = visit(tree, node, path, length);
    }
    return node;
}

struct node *node_next(const struct node *node, const struct node *child)
{
    struct node *next = child ? child->next : node ? node->first_child : NULL;

    while (next && next->is_removed)
        next = next->next;
    return next;
}

void node_judge(struct node *node, enum import_verdict verdict, const char *detail)
{
    if (!node)
        return;
    node->is_judged = true;
    part_judge(node->part, verdict, detail);
}

void node_judge_all(struct node *node, enum import_verdict verdict, const char *detail)
{
    node_judge(node, verdict, detail);
    FOR_EACH_CHILD (child, node)
        node_judge_all(child, verdict, detail);
}
