#include "tools/sim/report/checks.h"

#include <string.h>

#define FAILURES_TO_TELL 5
#define CHECKS_TO_LIST 100
#define HEADLINE_CHARACTERS 56

static bool is_failure(const struct verdict *verdict)
{
    return verdict->outcome == OUTCOME_FAILED || verdict->outcome == OUTCOME_ERROR;
}

static void tell_failure(struct page *page, const struct verdict *verdict)
{
    bool is_golden = strcmp(verdict->kind, "golden") == 0;
    struct words name = words_shortened(verdict->name, HEADLINE_CHARACTERS);
    FILE *out = page_begin_finding(page, GRAVITY_ERROR,
                                   WORDS("%s: %s",
                                         verdict->outcome == OUTCOME_ERROR ? "Could not be checked"
                                         : is_golden ? "Differs from its golden"
                                                     : "Expectation failed",
                                         name.text));
    const char *expression = verdict->expression ? verdict->expression : verdict->name;

    if (strcmp(expression, name.text) != 0)
        html(out, "<p><code>%s</code></p>\n", expression);
    if (verdict->detail)
        html(out, "<pre>%s</pre>\n", verdict->detail);
    page_end_finding(page, is_golden ? "If the change is meant, run with --update-golden" : NULL,
                     "checks");
}

void tell_failed_checks(struct page *page, const struct verdict *verdicts, size_t count)
{
    size_t failures = 0;

    for (const struct verdict *verdict = verdicts; verdict < verdicts + count; verdict++)
        if (is_failure(verdict) && ++failures <= FAILURES_TO_TELL)
            tell_failure(page, verdict);
    if (failures <= FAILURES_TO_TELL)
        return;
    page_begin_finding(page, GRAVITY_ERROR,
                       WORDS("%s failed", THINGS(failures - FAILURES_TO_TELL, "more check")));
    page_end_finding(page, NULL, "checks");
}

static void write_row(FILE *out, const struct verdict *verdict)
{
    static const char *const names[] = {[OUTCOME_PASSED] = "passed",
                                        [OUTCOME_FAILED] = "failed",
                                        [OUTCOME_ERROR] = "error",
                                        [OUTCOME_SKIPPED] = "skipped"};

    html(out, "<tr><td class=\"text\"><span class=\"tag %s\">%s</span></td><td class=\"prose\">",
         is_failure(verdict) ? "error" : names[verdict->outcome], names[verdict->outcome]);
    if (verdict->expression)
        html(out, "%s: <code>%s</code>", verdict->name, verdict->expression);
    else
        html(out, "<code>%s</code>", verdict->name);
    html(out, "</td></tr>\n");
}

void tell_checks(struct page *page, const struct verdict *verdicts, size_t count)
{
    size_t listed = 0;

    if (!count)
        return;

    FILE *out = page_begin_section(page, "checks", "Checks");

    html(out, "<table>\n");
    for (int round = 0; round < 2; round++)
        for (size_t index = 0; index < count && listed < CHECKS_TO_LIST; index++)
            if (is_failure(&verdicts[index]) == (round == 0)) {
                write_row(out, &verdicts[index]);
                listed++;
            }
    html(out, "</table>\n");
    if (listed < count)
        html(out, "<p class=\"hint\">Left out: %s of the %s. The file of --junit has all.</p>\n",
             COUNT(count - listed), THINGS(count, "check"));
    page_end_section(page);
}
