#include "tools/sim/printed_warnings.h"

#include <stdio.h>

void print_warning(const char *message)
{
    fprintf(stderr, "swctl: warning: %s\n", message);
}

static void warn(void *context, const char *message)
{
    (void)context;
    print_warning(message);
}

const struct warning_sink printed_warnings = {.warn = warn};
