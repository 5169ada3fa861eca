/* The rules of types and units. */
#include "tools/sim/gate/evaluate.h"
#include "tools/sim/gate/path.h"

struct binder {
    struct expression *expression;
    const struct report_shape *shape;
    struct error *error;
};

static const char *type_name(const struct node *node)
{
    static const char *const names[] = {
        [TYPE_TEXT] = "a text",
        [TYPE_TRUTH] = "true or false",
        [TYPE_GROUP] = "a list or a group of fields (go on with .NAME or .*)",
    };

    return node->type == TYPE_NUMBER ? unit_kind_name(node->unit) : names[node->type];
}

static bool require(const struct binder *binder, const struct node *node, enum type type)
{
    return node->type == type ||
           FAIL_AT(binder->expression, node->span.at, binder->error, "%.*s is %s, where %s",
                   SPAN_TEXT(binder->expression, node->span), type_name(node),
                   type == TYPE_TRUTH ? "a comparison is needed, as with == 0"
                                      : "a number is needed");
}

static bool refuse_pair(const struct binder *binder, const struct node *node)
{
    return FAIL_AT(binder->expression, node->operator_at, binder->error,
                   "%.*s is %s, but %.*s is %s", SPAN_TEXT(binder->expression, node->left->span),
                   type_name(node->left), SPAN_TEXT(binder->expression, node->right->span),
                   type_name(node->right));
}

/* A number without a unit is in that of the field that it meets. */
static bool takes_unit_of(const struct node *plain, const struct node *other)
{
    if (unit_has_dimension(plain->unit) || plain->unit.is_written || plain->unit.scale != 1)
        return false;
    if (plain->operation == OPERATION_NUMBER && plain->number == 0)
        return true;
    return unit_has_dimension(other->unit) ? !other->unit.is_written : plain->is_constant;
}

/* Gives the node the unit in which its two sides are added or compared: the finer. */
static bool bind_common_unit(const struct binder *binder, struct node *node)
{
    struct unit left = node->left->unit;
    struct unit right = node->right->unit;

    if (takes_unit_of(node->left, node->right))
        left = right;
    else if (takes_unit_of(node->right, node->left))
        right = left;
    if (left.size != right.size || left.time != right.time)
        return refuse_pair(binder, node);
    node->unit = left.scale < right.scale ? left : right;
    node->unit.is_written = left.is_written && right.is_written;
    /* A sum of a field and a written number stays in the field's unit. */
    if (node->operation < OPERATION_EQUAL && left.is_written != right.is_written)
        node->unit = left.is_written ? right : left;
    node->left_factor = left.scale / node->unit.scale;
    node->right_factor = right.scale / node->unit.scale;
    return true;
}

static void bind_product(struct node *node)
{
    struct unit left = node->left->unit;
    struct unit right = node->right->unit;
    int sign = node->operation == OPERATION_MULTIPLY ? 1 : -1;

    node->unit = (struct unit){
        .scale = sign > 0 ? left.scale * right.scale : left.scale / right.scale,
        .size = left.size + sign * right.size,
        .time = left.time + sign * right.time,
        .is_written = (left.is_written && unit_has_dimension(left)) ||
                      (right.is_written && unit_has_dimension(right)),
    };
    /* Units that cancel leave a plain ratio. */
    if (!unit_has_dimension(node->unit) && unit_has_dimension(left)) {
        node->left_factor = node->unit.scale;
        node->unit = NO_UNIT;
    }
}

static bool bind_word(const struct binder *binder, const struct node *path, const struct node *word)
{
    binder->expression->fault_at = word->span.at;
    return path->operation != OPERATION_PATH || word->operation != OPERATION_TEXT ||
           path_check_word(binder->shape, path->text, word->text, binder->error);
}

static bool bind_pair(const struct binder *binder, struct node *node)
{
    const struct node *left = node->left;
    const struct node *right = node->right;
    enum operation operation = node->operation;

    node->type = operation >= OPERATION_EQUAL ? TYPE_TRUTH : TYPE_NUMBER;
    node->is_constant = left->is_constant && right->is_constant;
    node->depth = left->depth > right->depth ? left->depth : right->depth;
    node->left_factor = node->right_factor = 1;
    if (operation >= OPERATION_AND)
        return require(binder, left, TYPE_TRUTH) && require(binder, right, TYPE_TRUTH);
    if ((operation == OPERATION_EQUAL || operation == OPERATION_UNEQUAL) &&
        (left->type == TYPE_TEXT || left->type == TYPE_TRUTH))
        return left->type == right->type
                   ? bind_word(binder, left, right) && bind_word(binder, right, left)
                   : refuse_pair(binder, node);
    if (!require(binder, left, TYPE_NUMBER) || !require(binder, right, TYPE_NUMBER))
        return false;
    if (operation != OPERATION_MULTIPLY && operation != OPERATION_DIVIDE)
        return bind_common_unit(binder, node);
    bind_product(node);
    return true;
}

static bool bind_single(const struct binder *binder, struct node *node)
{
    const struct node *operand = node->left;
    enum operation operation = node->operation;

    node->is_constant = operand->is_constant;
    node->depth = node_is_aggregate(node) ? 0 : operand->depth;
    /* count(events) would always be 1. */
    if (operation == OPERATION_COUNT)
        return operand->depth ||
               FAIL_AT(binder->expression, operand->span.at, binder->error,
                       "count needs a wildcard to count over, as in count(ports.*)");
    node->type =
        operation == OPERATION_NOT || operation >= OPERATION_ANY ? TYPE_TRUTH : TYPE_NUMBER;
    node->unit = operand->unit;
    return require(binder, operand, node->type);
}

static bool bind_settled(const struct binder *binder, const struct node *node)
{
    const struct node *limit = node->right;

    if (!require(binder, node->left, TYPE_TRUTH) || (limit && !require(binder, limit, TYPE_NUMBER)))
        return false;
    if (node->left->depth != 1)
        return FAIL_AT(binder->expression, node->left->span.at, binder->error,
                       "settled needs one wildcard to go through, as in settled(series[*] > 0)");
    return !limit || (!limit->depth && !unit_has_dimension(limit->unit)) ||
           FAIL_AT(binder->expression, limit->span.at, binder->error,
                   "this must be one plain number: how many values to look at");
}

static bool bind_node(const struct binder *binder, struct node *node)
{
    if (node->operation == OPERATION_PATH)
        return path_bind(binder->expression, node, binder->shape, binder->error);
    if (node->operation == OPERATION_SETTLED)
        return bind_settled(binder, node);
    if (node->left)
        return node->right ? bind_pair(binder, node) : bind_single(binder, node);
    node->is_constant = true;
    if (node->operation != OPERATION_NUMBER)
        node->type = node->operation == OPERATION_TEXT ? TYPE_TEXT : TYPE_TRUTH;
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the expression, whose length is bounded. */
static void mark_lists(struct node *node)
{
    node->lists_conditions = node->operation == OPERATION_AND;
    if (!node->lists_conditions)
        return;
    mark_lists(node->left);
    mark_lists(node->right);
}

/* As in ports[swp1-2].x == ports[swp3-4].x, which would compare nothing. */
static bool check_pairing(const struct binder *binder)
{
    bool holds;

    if (!expression_evaluate(binder->expression, binder->shape->example, &holds, binder->error))
        return false;
    for (const struct node *node = binder->expression->first; node; node = node->next)
        if (node->right && node->left->value_count && node->right->value_count &&
            !node->value_count)
            return FAIL_AT(binder->expression, node->operator_at, binder->error,
                           "the wildcards on the two sides stand for different things; put sum, "
                           "min or max around one");
    expression_clear_values(binder->expression);
    return true;
}

static bool bind_nodes(const struct binder *binder)
{
    struct expression *expression = binder->expression;

    for (struct node *node = expression->first; node; node = node->next)
        if (!bind_node(binder, node))
            return false;
    mark_lists(expression->root);
    return !expression->root->is_constant ||
           FAIL_AT(expression, 0, binder->error,
                   "it names no field of the report, so it checks nothing");
}

bool expression_bind(struct expression *expression, const struct report_shape *shape,
                     struct error *error)
{
    const struct binder binder = {expression, shape, error};

    return bind_nodes(&binder) && require(&binder, expression->root, TYPE_TRUTH) &&
           check_pairing(&binder);
}

bool expression_bind_value(struct expression *expression, const struct report_shape *shape,
                           struct error *error)
{
    const struct binder binder = {expression, shape, error};

    return bind_nodes(&binder) &&
           (expression->root->type != TYPE_GROUP ||
            require(&binder, expression->root, TYPE_NUMBER)) &&
           check_pairing(&binder);
}
