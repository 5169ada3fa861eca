/* What a run's report is expected to say, from the command line and from files. */
#pragma once

#include "tools/sim/gate/expression.h"
#include "tools/sim/gate/shape.h"
#include "tools/sim/gate/verdict.h"

#define MAX_EXPECTATIONS 100000

struct expectation {
    struct expression expression;
    char *name;       /* NULL if it was given none */
    const char *file; /* NULL if it is from the command line */
    unsigned line;
    size_t indent; /* the characters before the expression, on its line */
};

/* All zeros is empty. One thread owns it. */
struct expectations {
    struct expectation *items;
    size_t count;
};

/* Every refusal has the place, and shows the expression with a mark under the fault. */

/* `text` is "[NAME: ]EXPRESSION". */
bool expectations_add(struct expectations *expectations, const char *text, struct error *error);
/* One on each line, with # before comments. `path` must outlive the expectations. */
bool expectations_read(struct expectations *expectations, const char *path, struct error *error);
bool expectations_bind(struct expectations *expectations, const struct report_shape *shape,
                       struct error *error);

/* Fills in a verdict for each. The caller frees their details, also after a failure. */
bool expectations_judge(struct expectations *expectations, json_t *report,
                        const struct report_shape *shape, struct verdict *verdicts,
                        struct error *error);

void expectations_free(struct expectations *expectations);
