/* A file of expectations, judged against a replay's report that has one of everything. */
#include <stdlib.h>

#include "test/fuzz/fuzz.h"
#include "tools/sim/gate/expectations.h"
#include "tools/sim/replay/results.h"

static struct report_shape shape;

void target_start(void)
{
    struct error error;
    struct plan *plan = plan_build(
        compile_text("[switch]\nqos = roce-lossless\n[telemetry]\nflows = 8\n[port swp1-5]\n",
                     NULL),
        &error);

    require_done(
        plan && results_shape(&shape, plan, &(struct inputs){.params = plan_params(plan)}, &error),
        &error);
    plan_free(plan);
}

void target_sow(void)
{
    seed_each_file("conf/*.expect");
}

static void judge(struct expectations *expectations)
{
    struct verdict *verdicts = calloc(expectations->count, sizeof(*verdicts));
    struct error error = {0};

    REQUIRE(verdicts);
    if (expectations_judge(expectations, shape.example, &shape, verdicts, &error) ||
        refused(&error))
        verdicts_print(verdicts, expectations->count, nowhere());
    for (size_t index = 0; index < expectations->count; index++)
        free(verdicts[index].detail);
    free(verdicts);
}

bool target_run(struct bytes input)
{
    struct expectations expectations = {0};
    struct error error = {0};
    bool is_bound = (expectations_read(&expectations, scratch_write("expect", input), &error) &&
                     expectations_bind(&expectations, &shape, &error)) ||
                    refused(&error);

    if (is_bound)
        judge(&expectations);
    expectations_free(&expectations);
    return is_bound;
}
