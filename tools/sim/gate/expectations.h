/* What a run's report is expected to say, from the command line and from files. */
#pragma once

#include "tools/sim/gate/shape.h"
#include "tools/sim/gate/verdict.h"

#define MAX_EXPECTATIONS 100000

struct expectation;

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

bool expectations_mention(const struct expectations *expectations, const char *text);

void expectations_free(struct expectations *expectations);
