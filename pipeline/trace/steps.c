#include "pipeline/trace/steps.h"

#include <stdarg.h>
#include <stdio.h>

void trace_say(struct trace *trace, const char *stage, const char *format, ...)
{
    va_list arguments;

    if (trace->step_count == TRACE_STEPS) {
        trace->omitted++;
        return;
    }

    struct trace_step *step = &trace->steps[trace->step_count++];

    step->stage = stage;
    va_start(arguments, format);
    (void)vsnprintf(step->text, sizeof(step->text), format, arguments);
    va_end(arguments);
}

void trace_add(struct trace *trace, const char *format, ...)
{
    va_list arguments;

    if (!trace->step_count || (trace->omitted && trace->step_count == TRACE_STEPS))
        return;

    char *text = trace->steps[trace->step_count - 1].text;
    size_t used = strlen(text);

    va_start(arguments, format);
    (void)vsnprintf(text + used, TRACE_TEXT_BYTES - used, format, arguments);
    va_end(arguments);
}
