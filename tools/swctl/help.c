#include <string.h>

#include "control/view/drops.h"
#include "tools/swctl/command.h"

#define USAGE_WIDTH 26

static bool print_config_reference(struct error *error)
{
    return config_write_reference(stdout, error);
}

static bool print_drop_reference(struct error *error)
{
    (void)error;
    drops_write_reference(stdout);
    return true;
}

static const struct {
    const char *name;
    const char *summary;
    bool (*print)(struct error *error);
} topics[] = {
    {"config", "Every section and key of a configuration", print_config_reference},
    {"drops", "Every reason for which a frame is dropped", print_drop_reference},
};

#define TOPIC_COUNT (sizeof(topics) / sizeof(*topics))

void print_topics(FILE *out)
{
    fputs("\nTOPIC:\n", out);
    for (size_t index = 0; index < TOPIC_COUNT; index++)
        fprintf(out, "  %-10s %s\n", topics[index].name, topics[index].summary);
}

static void print_options(unsigned options, FILE *out)
{
    fputs("\nOptions:\n", out);
    for (enum option_id id = 0; id < OPTION_COUNT; id++)
        if (options >> id & 1)
            fputs(option_specs[id].help, out);
}

static void print_overview(FILE *out)
{
    const struct command *command;

    fputs("Usage: swctl [--socket PATH] COMMAND [ARGUMENT]...\n"
          "\n"
          "Runs and inspects Sluice, a software switch that behaves like those of an AI cluster.\n"
          "\n"
          "Commands:\n",
          out);
    for (size_t index = 0; (command = command_at(index)); index++)
        fprintf(out, "  %s %-*s %s\n", command->name, USAGE_WIDTH - (int)strlen(command->name),
                command->arguments, command->summary);
    print_options(OPTIONS_BEFORE_COMMAND, out);
    fputs("\n"
          "Examples:\n"
          "  swctl check leaf.ini\n"
          "  swctl replay leaf.ini --in swp1=host1.pcap --out results\n"
          "  swctl up leaf.ini && swctl show ports\n"
          "\n"
          "Exit status: 0 done; 1 the run worked, but a check failed; 2 bad usage, configuration\n"
          "or input; 3 the system said no.\n",
          out);
}

bool print_command_help(const struct command *command, struct error *error)
{
    if (!command) {
        print_overview(stdout);
        return true;
    }
    if (command->delegated)
        return command->run(
            &(struct invocation){command, .words = (char *[]){"--help"}, .word_count = 1}, error);
    printf("Usage: swctl %s%s%s%s\n\n%s.\n%s", command->name, *command->arguments ? " " : "",
           command->arguments, command->options ? " [OPTION]..." : "", command->summary,
           command->description);
    if (command->print_choices)
        command->print_choices(stdout);
    print_options(command->options | TAKES(HELP), stdout);
    printf("\nExamples:\n%s", command->examples);
    return true;
}

bool run_help(const struct invocation *invocation, struct error *error)
{
    const char *names[MAX_CHOICES];
    size_t count = 0;

    if (invocation->word_count == 0)
        return print_command_help(NULL, error);

    const char *word = invocation->words[0];

    if (command_find(word))
        return print_command_help(command_find(word), error);
    for (; command_at(count); count++)
        names[count] = command_at(count)->name;
    for (size_t index = 0; index < TOPIC_COUNT; index++) {
        if (strcmp(word, topics[index].name) == 0)
            return topics[index].print(error);
        names[count++] = topics[index].name;
    }
    return fail_unknown("command or topic", word, names, count, error);
}
