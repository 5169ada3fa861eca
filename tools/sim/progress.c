#include "tools/sim/progress.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "control/protocol/system_time.h"

#define INTERVAL_MS 250
#define ERASE_LINE "\r\033[K"

struct progress progress_start(void)
{
    return (struct progress){.wanted = isatty(STDERR_FILENO),
                             .due_ms = monotonic_ms() + INTERVAL_MS};
}

bool progress_is_due(struct progress *progress)
{
    if (!progress->wanted || monotonic_ms() < progress->due_ms)
        return false;
    progress->due_ms = monotonic_ms() + INTERVAL_MS;
    return true;
}

void progress_show(struct progress *progress, const char *format, ...)
{
    va_list arguments;

    fputs(ERASE_LINE, stderr);
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    progress->visible = true;
}

void progress_erase(struct progress *progress)
{
    if (progress->visible)
        fputs(ERASE_LINE, stderr);
    progress->visible = false;
}
