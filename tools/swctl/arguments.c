/* Reads the command line. Not by getopt_long, which would make a promise of every abbreviation. */
#include <stdlib.h>
#include <string.h>

#include "control/config/suggest.h"
#include "control/config/text.h"
#include "control/view/view.h"
#include "tools/swctl/command.h"

char *join_words(char *const *words, unsigned count, struct error *error)
{
    size_t bytes = 1;

    for (unsigned index = 0; index < count; index++)
        bytes += strlen(words[index]) + 1;

    char *text = calloc(bytes, 1);
    char *end = text;

    if (!text)
        (void)FAIL_NO_MEMORY(error);
    for (unsigned index = 0; text && index < count; index++)
        end = stpcpy(stpcpy(end, index ? " " : ""), words[index]);
    return text;
}

bool fail_unknown(const char *kind, const char *word, const char *const *choices, size_t count,
                  struct error *error)
{
    struct guess guess = {.typed = word};

    for (size_t index = 0; index < count; index++)
        guess_consider(&guess, choices[index]);
    error_format(error, STATUS_BAD_INPUT, "unknown %s '%s'", kind, EXCERPT(word));
    guess_append(&guess, error);
    for (size_t index = 0; !guess.best && index < count; index++)
        error_append(error, "%s%s", index ? list_separator(index, count) : "; use ",
                     choices[index]);
    return false;
}

static bool fail_unknown_command(const char *word, struct error *error)
{
    const char *names[MAX_CHOICES];
    size_t count = 0;

    if (view_find(word))
        return FAIL(error, STATUS_BAD_INPUT, "unknown command '%s' (did you mean show %s?)", word,
                    word);
    for (; command_at(count); count++)
        names[count] = command_at(count)->name;
    return fail_unknown("command", word, names, count, error);
}

/* `name` ends at its '=', if it has one. */
static bool find_option(const struct command *command, const char *name, enum option_id *found,
                        struct error *error)
{
    unsigned allowed = command ? command->options | TAKES(HELP) : OPTIONS_BEFORE_COMMAND;
    const char *names[OPTION_COUNT];
    size_t count = 0;

    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        if (allowed >> id & 1)
            names[count++] = option_specs[id].name;
        if (strcmp(name, option_specs[id].name) != 0)
            continue;
        *found = id;
        if (allowed >> id & 1)
            return true;
        if (command)
            return FAIL(error, STATUS_BAD_INPUT, "%s does not take %s; see 'swctl help %s'",
                        command->name, name, command->name);
        return FAIL(error, STATUS_BAD_INPUT, "%s goes after the command", name);
    }
    fail_unknown("option", name, names, count, error);
    return false;
}

/* Moves `*next` past the option's value, if that is an argument of its own. */
static bool take_option(struct invocation *invocation, char *argument, char ***next,
                        struct error *error)
{
    char *value = strchr(argument, '=');
    enum option_id id = OPTION_HELP;

    if (value)
        *value++ = '\0';
    if (strcmp(argument, "-h") != 0 && !find_option(invocation->command, argument, &id, error))
        return false;

    const struct option_spec *spec = &option_specs[id];

    if (!spec->value) {
        invocation->options[id] = spec->name;
        return !value || FAIL(error, STATUS_BAD_INPUT, "%s takes no value", spec->name);
    }
    if (!value && **next && strncmp(**next, "--", 2) != 0)
        value = *(*next)++;
    if (!value || !*value)
        return FAIL(error, STATUS_BAD_INPUT, "%s needs a %s", spec->name, spec->value);
    if (invocation->options[id])
        return FAIL(error, STATUS_BAD_INPUT, "%s is given twice", spec->name);
    invocation->options[id] = value;
    return true;
}

static bool check_word_count(const struct invocation *invocation, struct error *error)
{
    const struct command *command = invocation->command;

    if (invocation->word_count < command->min_words)
        return FAIL(error, STATUS_BAD_INPUT, "%s needs %s; see 'swctl help %s'", command->name,
                    command->arguments, command->name);
    if (invocation->word_count > command->max_words)
        return FAIL(error, STATUS_BAD_INPUT, "'%s' is one argument too many; see 'swctl help %s'",
                    EXCERPT(invocation->words[command->max_words]), command->name);
    return true;
}

bool invocation_parse(struct invocation *invocation, char **arguments, struct error *error)
{
    bool options_ended = false;

    *invocation = (struct invocation){.words = arguments};
    for (char **next = arguments; *next;) {
        char *argument = *next++;

        if (!options_ended && strcmp(argument, "--") == 0) {
            options_ended = true;
        } else if (!options_ended && argument[0] == '-' && argument[1]) {
            if (!take_option(invocation, argument, &next, error))
                return false;
        } else if (invocation->command) {
            invocation->words[invocation->word_count++] = argument;
        } else {
            invocation->command = command_find(argument);
            if (!invocation->command)
                return fail_unknown_command(argument, error);
            options_ended |= invocation->command->delegated;
        }
    }
    if (!invocation->command || invocation->command->delegated ||
        invocation->options[OPTION_HELP] || invocation->options[OPTION_VERSION])
        return true;
    return check_word_count(invocation, error);
}
