/* The commands that start, change and stop a switch. They print nothing but warnings. */
#include <stdlib.h>
#include <string.h>

#include "control/protocol/client.h"
#include "tools/swctl/command.h"
#include "tools/swctl/lifecycle.h"

bool run_up(const struct invocation *invocation, struct error *error)
{
    return lifecycle_up(&invocation->paths, invocation->words[0], &printed_warnings, error);
}

bool run_down(const struct invocation *invocation, struct error *error)
{
    return lifecycle_down(&invocation->paths, &printed_warnings, error);
}

static bool send_words(const struct invocation *invocation, typeof(client_set) *send,
                       struct error *error)
{
    char *text = join_words(invocation->words, invocation->word_count, error);
    bool sent = text && send(&invocation->paths, text, &printed_warnings, error);

    free(text);
    return sent;
}

bool run_set(const struct invocation *invocation, struct error *error)
{
    return send_words(invocation, client_set, error);
}

bool run_unset(const struct invocation *invocation, struct error *error)
{
    return send_words(invocation, client_unset, error);
}

bool run_apply(const struct invocation *invocation, struct error *error)
{
    return client_apply(&invocation->paths, invocation->words[0], &printed_warnings, error);
}

bool run_clear(const struct invocation *invocation, struct error *error)
{
    static const char *const things[] = {"watermarks", "telemetry", "events", "all"};
    const size_t count = sizeof(things) / sizeof(*things);

    for (size_t index = 0; index < count; index++)
        if (strcmp(invocation->words[0], things[index]) == 0)
            return client_clear(&invocation->paths, things[index], error);
    return fail_unknown("thing to clear", invocation->words[0], things, count, error);
}
