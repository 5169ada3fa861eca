#include "tools/sim/gate/verdict.h"

#include <string.h>

#define LABEL "%-10s"

size_t verdicts_count(const struct verdict *verdicts, size_t count, enum outcome outcome)
{
    size_t matching = 0;

    for (size_t index = 0; index < count; index++)
        matching += verdicts[index].outcome == outcome;
    return matching;
}

static void print_failure(const struct verdict *verdict, FILE *out)
{
    fprintf(out, LABEL, "FAILED");
    if (verdict->file)
        fprintf(out, "%s:%u: ", verdict->file, verdict->line);
    fprintf(out, "%s%s%s\n", verdict->name, verdict->expression ? ": " : "",
            verdict->expression ? verdict->expression : "");
    for (const char *line = verdict->detail; line && *line;) {
        size_t length = strcspn(line, "\n");

        fprintf(out, LABEL "  %.*s\n", "", (int)length, line);
        line += length + (line[length] != '\0');
    }
}

void verdicts_print(const struct verdict *verdicts, size_t count, FILE *out)
{
    size_t failed = verdicts_count(verdicts, count, OUTCOME_FAILED);
    size_t passed = verdicts_count(verdicts, count, OUTCOME_PASSED);

    for (size_t index = 0; index < count; index++)
        if (verdicts[index].outcome == OUTCOME_FAILED)
            print_failure(&verdicts[index], out);
    if (failed)
        fprintf(out, LABEL "%zu failed, %zu passed\n", "Checks", failed, passed);
    else if (passed)
        fprintf(out, LABEL "%zu passed\n", "Checks", passed);
}
