#include "tools/sim/gate/expression.h"

#include <stdlib.h>
#include <string.h>

void node_clear_values(struct node *node)
{
    for (size_t index = 0; index < node->value_count; index++) {
        free(node->values[index].label);
        free(node->values[index].path);
    }
    node->value_count = 0;
}

bool node_add_value(struct node *node, const struct value *value)
{
    if (node->value_count == node->value_capacity) {
        size_t capacity = 2 * node->value_capacity + 1;
        struct value *values = reallocarray(node->values, capacity, sizeof(*values));

        if (!values)
            return false;
        node->values = values;
        node->value_capacity = capacity;
    }

    struct value *added = &node->values[node->value_count++];

    *added = *value;
    added->label = strdup(value->label ? value->label : "");
    added->path = value->path ? strdup(value->path) : NULL;
    return added->label && (added->path || !value->path);
}

void expression_clear_values(struct expression *expression)
{
    for (struct node *node = expression->first; node; node = node->next)
        node_clear_values(node);
}

void expression_free(struct expression *expression)
{
    for (struct node *node = expression->first, *next; node; node = next) {
        next = node->next;
        node_clear_values(node);
        for (size_t index = 0; index < node->step_count; index++) {
            free(node->steps[index].field);
            json_decref(node->steps[index].names);
        }
        free(node->steps);
        free(node->values);
        free(node->text);
        free(node);
    }
    free(expression->text);
    *expression = (struct expression){0};
}
