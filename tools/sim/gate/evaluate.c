#include "tools/sim/gate/evaluate.h"

#include <math.h>
#include <string.h>

#include "tools/sim/gate/path.h"

/* Whole numbers are exact, but a report's 33.33 is only nearly the one that was typed. */
#define FRACTION_SLACK 1e-12L

static bool is_same(long double a, long double b)
{
    return a == b || ((a != floorl(a) || b != floorl(b)) &&
                      fabsl(a - b) <= FRACTION_SLACK * fmaxl(fabsl(a), fabsl(b)));
}

static bool compare(enum operation operation, long double a, long double b)
{
    int order = is_same(a, b) ? 0 : (a > b) - (a < b);

    switch (operation) {
    case OPERATION_EQUAL:
        return order == 0;
    case OPERATION_UNEQUAL:
        return order != 0;
    case OPERATION_LESS:
        return order < 0;
    case OPERATION_AT_MOST:
        return order <= 0;
    case OPERATION_MORE:
        return order > 0;
    default:
        return order >= 0;
    }
}

/* What is undefined makes the result so, unless the other side of `and` or `or` settles it. */
static long double combine(const struct node *node, const struct value *left,
                           const struct value *right)
{
    long double a = left->number * node->left_factor;
    long double b = right->number * node->right_factor;

    switch (node->operation) {
    case OPERATION_ADD:
        return a + b;
    case OPERATION_SUBTRACT:
        return a - b;
    case OPERATION_MULTIPLY:
        return a * b;
    case OPERATION_DIVIDE:
        return b == 0 ? NAN : a / b;
    case OPERATION_AND:
        return a == 0 || b == 0 ? 0 : a * b;
    case OPERATION_OR:
        return a == 1 || b == 1 ? 1 : a + b;
    default:
        if (left->text && right->text)
            return compare(node->operation, strcmp(left->text, right->text) != 0, 0);
        return isnan(a) || isnan(b) ? NAN : (long double)compare(node->operation, a, b);
    }
}

static size_t label_bytes(const char *label, unsigned depth)
{
    size_t length = 0;

    for (; depth && label[length]; length++)
        depth -= label[length] == LABEL_END;
    return length;
}

static json_t *index_by_label(const struct node *node)
{
    json_t *positions = json_object();

    for (size_t index = 0; positions && index < node->value_count; index++)
        if (json_object_set_new_nocheck(positions, node->values[index].label,
                                        json_integer((json_int_t)index)) != 0) {
            json_decref(positions);
            return NULL;
        }
    return positions;
}

/* What a value meets that has no partner on the other side. */
static struct value stand_in(const struct node *node)
{
    bool is_alone = node->lists_conditions && node->left->value_count && node->right->value_count;

    return (struct value){.number = is_alone ? 1 : NAN};
}

/* Each value of the side with more wildcards meets the other side's for the same port, say. */
static bool evaluate_pair(struct node *node)
{
    const struct value absent = stand_in(node);
    bool is_logic = node->operation >= OPERATION_AND;
    bool left_leads = is_logic && !(node->left->value_count && node->right->value_count)
                          ? node->left->value_count != 0
                          : node->left->depth >= node->right->depth;
    const struct node *leader = left_leads ? node->left : node->right;
    const struct node *other = left_leads ? node->right : node->left;
    json_t *positions = index_by_label(other);
    bool added = positions != NULL;

    for (size_t index = 0; added && index < leader->value_count; index++) {
        const struct value *own = &leader->values[index];
        const json_t *position =
            json_object_getn(positions, own->label, label_bytes(own->label, other->depth));
        const struct value *partner =
            position ? &other->values[json_integer_value(position)] : &absent;
        struct value value = {.label = own->label};

        value.number = left_leads ? combine(node, own, partner) : combine(node, partner, own);
        if (position || is_logic)
            added = node_add_value(node, &value);
    }
    json_decref(positions);
    return added;
}

/* Logic loses no value: one that only the side with fewer or equal wildcards has counts too. */
static bool add_unpaired(struct node *node, const struct node *side)
{
    const struct value absent = stand_in(node);
    json_t *seen = json_object();
    bool added = seen != NULL;

    for (size_t index = 0; added && index < node->value_count; index++) {
        const char *label = node->values[index].label;

        added = json_object_setn_new_nocheck(seen, label, label_bytes(label, side->depth),
                                             json_null()) == 0;
    }
    for (size_t index = 0; added && index < side->value_count; index++) {
        const struct value *own = &side->values[index];

        if (!json_object_get(seen, own->label))
            added = node_add_value(
                node, &(struct value){combine(node, own, &absent), .label = own->label});
    }
    json_decref(seen);
    return added;
}

static long double fold(const struct node *node, long double so_far, long double number)
{
    switch (node->operation) {
    case OPERATION_MIN:
        return isnan(number) || number < so_far ? number : so_far;
    case OPERATION_MAX:
        return isnan(number) || number > so_far ? number : so_far;
    case OPERATION_COUNT:
        return so_far + (node->left->type == TYPE_TRUTH ? number : 1);
    case OPERATION_ANY:
        return so_far == 1 || number == 1 ? 1 : so_far + number;
    case OPERATION_ALL:
        return so_far == 0 || number == 0 ? 0 : so_far * number;
    default:
        return so_far + number;
    }
}

static bool evaluate_aggregate(struct node *node)
{
    const struct node *operand = node->left;
    bool is_extreme = node->operation == OPERATION_MIN || node->operation == OPERATION_MAX;
    long double number = node->operation == OPERATION_ALL;

    if (is_extreme || node->operation == OPERATION_MEAN) {
        if (!operand->value_count)
            return true;
        number = is_extreme ? operand->values[0].number : 0;
    }
    for (size_t index = 0; index < operand->value_count; index++)
        number = fold(node, number, operand->values[index].number);
    if (node->operation == OPERATION_MEAN)
        number /= operand->value_count;
    return node_add_value(node, &(struct value){.number = number});
}

/* Undefined unless the condition holds at the end of what is looked at. */
static bool evaluate_settled(struct node *node)
{
    const struct node *limit = node->right;
    long double wanted = !limit ? INFINITY : limit->value_count ? limit->values[0].number : NAN;
    size_t end = 0;

    while (end < node->left->value_count && compare(OPERATION_AT_MOST, end + 1, wanted) &&
           !isnan(wanted))
        end++;

    size_t start = end;

    while (start && node->left->values[start - 1].number == 1)
        start--;
    return node_add_value(node, &(struct value){.number = start < end ? (long double)start : NAN});
}

static bool evaluate_single(struct node *node)
{
    for (size_t index = 0; index < node->left->value_count; index++) {
        const struct value *operand = &node->left->values[index];
        struct value value = {-operand->number, .label = operand->label};

        if (node->operation != OPERATION_NEGATE)
            value.number =
                node->operation == OPERATION_ABS ? fabsl(operand->number) : 1 - operand->number;
        if (!node_add_value(node, &value))
            return false;
    }
    return true;
}

static bool evaluate_operation(struct node *node)
{
    if (!node->left)
        return node_add_value(node, &(struct value){.number = node->number, .text = node->text});
    if (node->operation == OPERATION_SETTLED)
        return evaluate_settled(node);
    if (!node->right)
        return node_is_aggregate(node) ? evaluate_aggregate(node) : evaluate_single(node);
    return evaluate_pair(node) &&
           (node->operation < OPERATION_AND ||
            (add_unpaired(node, node->left) && add_unpaired(node, node->right)));
}

bool expression_evaluate(struct expression *expression, json_t *report, bool *holds,
                         struct error *error)
{
    for (struct node *node = expression->first; node; node = node->next) {
        node_clear_values(node);
        if (node->operation == OPERATION_PATH ? !path_collect(node, report, error)
                                              : !evaluate_operation(node) && !FAIL_NO_MEMORY(error))
            return false;
    }
    *holds = expression->root->value_count != 0;
    for (size_t index = 0; index < expression->root->value_count; index++)
        *holds &= expression->root->values[index].number == 1;
    return true;
}
