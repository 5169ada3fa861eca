/* An expectation as a tree. syntax.c builds it, and evaluate.c gives its nodes their values. */
#pragma once

#include <jansson.h>

#include "tools/sim/gate/quantity.h"

#define MAX_EXPRESSION_BYTES 4096

/* A part of the expression's text. */
struct span {
    size_t at;
    size_t bytes;
};

/* One step of a path: `.name`, `[name, other]` or `[field=name]`. */
struct step {
    struct span span;
    char *field;   /* NULL unless it picks by a field's value */
    json_t *names; /* an array of texts, each a name, a number, a range or a pattern */
    bool is_quoted;
    bool is_many; /* it can pick more than one */
};

enum operation {
    OPERATION_NUMBER,
    OPERATION_TEXT,
    OPERATION_TRUTH,
    OPERATION_PATH,

    OPERATION_NEGATE,
    OPERATION_ABS,
    OPERATION_NOT,

    OPERATION_SUM,
    OPERATION_MIN,
    OPERATION_MAX,
    OPERATION_MEAN,
    OPERATION_COUNT,
    OPERATION_SETTLED, /* its right operand, if any, says how many values to look at */
    OPERATION_ANY,
    OPERATION_ALL,

    OPERATION_ADD,
    OPERATION_SUBTRACT,
    OPERATION_MULTIPLY,
    OPERATION_DIVIDE,

    OPERATION_EQUAL,
    OPERATION_UNEQUAL,
    OPERATION_LESS,
    OPERATION_AT_MOST,
    OPERATION_MORE,
    OPERATION_AT_LEAST,

    OPERATION_AND,
    OPERATION_OR,
};

enum type {
    TYPE_NUMBER,
    TYPE_TEXT,
    TYPE_TRUTH,
    TYPE_GROUP, /* an object or a list, which can only be counted */
};

/* One of a node's values. A truth is 0 or 1, and NAN is what cannot be told. */
struct value {
    long double number;
    const char *text; /* the report's or the node's */
    char *label;      /* what each wildcard stood for, with LABEL_END after each */
    char *path;       /* of a value that is in the report, without wildcards */
};

#define LABEL_END '\x1f'

struct node {
    enum operation operation;
    struct span span;
    size_t operator_at;
    struct node *left; /* or the only operand */
    struct node *right;

    long double number;
    char *text; /* also of a path: the name of the field that it ends in */
    struct step *steps;
    size_t step_count;

    enum type type;
    struct unit unit;
    long double left_factor; /* which brings that side into the unit */
    long double right_factor;
    bool is_constant;
    bool lists_conditions; /* an `and` with only others above it, whose sides need not pair up */
    unsigned depth;        /* how many parts each label has */

    struct value *values;
    size_t value_count;
    size_t value_capacity;

    struct node *next; /* operands come before their operation, so the last is the root */
};

struct expression {
    char *text;
    struct node *first;
    struct node *root;
    size_t fault_at; /* in the text, after a failure */
};

/* Free the expression also after a failure, whose message has no place in it. */
bool expression_parse(struct expression *expression, const char *text, struct error *error);
void expression_free(struct expression *expression);

void expression_clear_values(struct expression *expression);
void node_clear_values(struct node *node);

/* Copies the label and the path, which may be NULL. False if memory runs out. */
bool node_add_value(struct node *node, const struct value *value);

static inline bool node_is_aggregate(const struct node *node)
{
    return node->operation >= OPERATION_SUM && node->operation <= OPERATION_ALL;
}

/* For `return FAIL_AT(...)`. */
#define FAIL_AT(expression, at, error, ...) \
    ((expression)->fault_at = (at), FAIL(error, STATUS_BAD_INPUT, __VA_ARGS__))

/* The arguments of "%.*s". */
#define SPAN_TEXT(expression, span) (int)(span).bytes, (expression)->text + (span).at
