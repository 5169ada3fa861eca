/* A run's expectations and golden captures, on a page. */
#pragma once

#include "tools/sim/gate/verdict.h"
#include "tools/sim/report/page.h"

/* Adds a finding for each of the first that did not pass. */
void tell_failed_checks(struct page *page, const struct verdict *verdicts, size_t count);

/* Adds a section that lists them, if there are any. */
void tell_checks(struct page *page, const struct verdict *verdicts, size_t count);
