/* Shows the values that made an expectation fail. */
#include <math.h>
#include <string.h>

#include "tools/sim/gate/evaluate.h"

#define CASES_TO_SHOW 8
#define PARTS_TO_SHOW 4

struct explainer {
    const struct expression *expression;
    FILE *out;
    const char *separator; /* before the next fact of the line */
    const struct node *last;
};

static const struct value *value_for(const struct node *node, const char *label)
{
    for (const struct value *value = node->values; value < node->values + node->value_count;
         value++)
        if (strncmp(value->label, label, strlen(value->label)) == 0)
            return value;
    return NULL;
}

static void print_fact(struct explainer *explainer, const struct node *node,
                       const struct value *value)
{
    char text[QUANTITY_TEXT_BYTES];
    FILE *out = explainer->out;

    fputs(explainer->separator, out);
    explainer->separator = ", ";
    if (value && value->path)
        fputs(value->path, out);
    else
        fprintf(out, "%.*s", SPAN_TEXT(explainer->expression, node->span));
    if (!value)
        fputs(" has no value in this run", out);
    else if (node->type == TYPE_TEXT)
        fprintf(out, " is \"%s\"", value->text);
    else if (node->type == TYPE_TRUTH && !isnan(value->number))
        fputs(value->number ? " is true" : " is false", out);
    else if (node->type != TYPE_GROUP)
        fprintf(out, " is %s", quantity_format(value->number, node->unit, text));
}

static bool contributes(const struct node *aggregate, const struct value *part)
{
    long double whole = aggregate->values[0].number;

    switch (aggregate->operation) {
    case OPERATION_MIN:
    case OPERATION_MAX:
        return part->number == whole || isnan(part->number);
    case OPERATION_ANY:
    case OPERATION_ALL:
        return part->number == whole || isnan(whole);
    case OPERATION_SETTLED:
        return part->number != 1;
    case OPERATION_COUNT:
        return aggregate->left->type != TYPE_TRUTH || part->number != 0;
    default:
        return part->number != 0;
    }
}

/* NOLINTBEGIN(misc-no-recursion): as deep as the expression, whose length is bounded. */

static void print_facts(struct explainer *explainer, const struct node *node, const char *label,
                        bool is_side);

static void print_parts(struct explainer *explainer, const struct node *node)
{
    const struct node *operand = node->left;
    size_t count = 0;

    for (size_t index = 0; node->value_count && index < operand->value_count; index++) {
        if (!contributes(node, &operand->values[index]) || ++count > PARTS_TO_SHOW)
            continue;
        explainer->separator = count == 1 ? " [" : "; ";
        explainer->last = NULL;
        print_facts(explainer, operand, operand->values[index].label, false);
    }
    if (count > PARTS_TO_SHOW)
        fprintf(explainer->out, "; and %zu more", count - PARTS_TO_SHOW);
    if (count)
        fputc(']', explainer->out);
    explainer->separator = ", ";
}

/* `is_side` asks for a computed value as well as for those that it is computed from. */
static void print_facts(struct explainer *explainer, const struct node *node, const char *label,
                        bool is_side)
{
    const struct value *value = value_for(node, label);

    if (node->is_constant || node == explainer->last)
        return;
    if (node->operation == OPERATION_PATH || node_is_aggregate(node)) {
        print_fact(explainer, node, value);
        if (node->left)
            print_parts(explainer, node);
        explainer->last = node;
        return;
    }
    if (is_side && value && node->type == TYPE_NUMBER)
        print_fact(explainer, node, value);
    for (unsigned side = 0; side < 2; side++) {
        const struct node *operand = side ? node->right : node->left;
        const struct value *own = operand ? value_for(operand, label) : NULL;
        bool is_innocent =
            node->operation == OPERATION_AND && !(value && value->number == 1) &&
            (own ? own->number == 1 : node->lists_conditions && operand && operand->value_count);

        if (operand && !is_innocent)
            print_facts(explainer, operand, label, node->type == TYPE_TRUTH);
    }
}

/* NOLINTEND(misc-no-recursion) */

static void print_case(const struct expression *expression, const char *label, FILE *out)
{
    struct explainer explainer = {expression, out, "", NULL};

    print_facts(&explainer, expression->root, label, false);
    fputs(explainer.separator[0] ? "\n" : "it is false\n", out);
}

void expression_explain(const struct expression *expression, FILE *out)
{
    const struct node *root = expression->root;
    size_t count = 0;

    if (!root->value_count)
        print_case(expression, "", out);
    for (size_t index = 0; index < root->value_count; index++)
        if (root->values[index].number != 1 && ++count <= CASES_TO_SHOW)
            print_case(expression, root->values[index].label, out);
    if (count > CASES_TO_SHOW)
        fprintf(out, "and %zu more of %zu\n", count - CASES_TO_SHOW, root->value_count);
}
