/*
 * NVUE's configuration as the commands leave it: a tree with a node for each word, and with lists
 * and ranges spelled out. Only its readers know which words are values.
 */
#pragma once

#include "control/import/switch/sketch.h"

#define NVUE_MAX_NODES 4000000
#define NVUE_MAX_LIST_NAMES 4096
/* The words that all commands come to, with their ranges spelled out. */
#define NVUE_MAX_STEPS 12000000

struct node {
    const char *word;
    struct node *first_child;
    struct node *next;
    struct part *part;   /* of the last command that ends here, or NULL */
    struct part *setter; /* of the last command that passes through */
    uint32_t family;     /* what its children have as `parent_family`; an unset makes a new one */
    uint32_t parent_family;
    uint32_t set_at; /* by the tree's clock */
    bool is_removed;
    bool is_judged;
    bool is_visited;
};

/* Start with only `sketch` set. */
struct tree {
    struct sketch *sketch;
    struct node root;
    struct sketch_list nodes; /* of pointers */
    struct hash_index index;
    uint32_t family_count;
    uint32_t clock;
    uint64_t step_count;
};

/* Each command must pass this first, which refuses too many before any work is spent on them. */
bool tree_admit(struct tree *tree, const char *const *words, size_t count, const struct part *part);
void tree_set(struct tree *tree, const char *const *words, size_t count, struct part *part);
/* Says whether there was anything to remove. */
bool tree_unset(struct tree *tree, const char *const *words, size_t count, struct part *part);
void tree_free(struct tree *tree);

/* Calls `take` with each name in "swp1-4,7,swp9s0-3", until it returns false. */
bool nvue_expand(struct sketch *sketch, struct import_place place, const char *list,
                 bool (*take)(void *context, const char *name), void *context);

/* Any node that these take may be NULL. A path has spaces between its words, in any case. */
struct node *node_find(const struct tree *tree, struct node *node, const char *path);
struct node *node_child(const struct tree *tree, struct node *node, const char *word);
/* The first child if `child` is NULL, else the next. The newest comes first. */
struct node *node_next(const struct node *node, const struct node *child);

#define FOR_EACH_CHILD(child, parent)                          \
    for (struct node * (child) = NULL, *child##_of = (parent); \
         ((child) = node_next(child##_of, child));)

/* The value of a setting that has one: the child that was set last. The others are judged. */
struct node *node_value(const struct tree *tree, struct node *node, const char *path);
/* Returns that value, or NULL, and judges it as applied. Refuses a value that is not allowed. */
struct node *node_number(const struct tree *tree, struct node *node, const char *path, uint64_t min,
                         uint64_t max, uint64_t *number, const char *detail);
struct node *node_choice(const struct tree *tree, struct node *node, const char *path,
                         const char *const *choices, unsigned *index, const char *detail);
/* Takes on, enable, enabled and the like. */
struct node *node_flag(const struct tree *tree, struct node *node, const char *path, bool *is_on,
                       const char *detail);
/* The same from `enable on` or `state enabled`, as releases before and after 5.15 have it. */
struct node *node_state(const struct tree *tree, struct node *node, bool *is_on,
                        const char *detail);
/* Reads a node's own word. */
bool node_index(const struct tree *tree, struct node *node, const char *what, unsigned min,
                unsigned max, unsigned *index);
/* The numbers from 0 to 7 that are the children at `path`, each judged as applied. */
uint8_t node_classes(const struct tree *tree, struct node *node, const char *path,
                     const char *detail);

/* The first judges the command that ends at the node, and the second all at or under it. */
void node_judge(struct node *node, enum import_verdict verdict, const char *detail);
void node_judge_all(struct node *node, enum import_verdict verdict, const char *detail);

static inline struct part *node_setter(const struct node *node)
{
    return node ? node->setter : NULL;
}
