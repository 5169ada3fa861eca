/* Sorts the lines of the input, and runs the sets and unsets among them. */
#include <stdlib.h>
#include <strings.h>

#include "control/config/text.h"
#include "control/import/nvue/nvue.h"
#include "control/import/nvue/script.h"

#define NVUE_MAX_COMMANDS 1000000

/* A set or unset that waits for `nv config apply`, or for the end. */
struct change {
    struct part *part;
    const char **words;
    size_t word_count;
    bool is_unset;
};

struct session {
    struct nvue *nvue;
    struct sketch_list pending;
    size_t command_count;
    bool follows_prompt; /* so that a line without one is output */
    const char *host;
    bool has_several_hosts;
};

static bool is_word(const struct script_command *command, size_t index, const char *word)
{
    return index < command->word_count && strcasecmp(command->words[index], word) == 0;
}

/* A report is passed around, so it ends before a password or the like. */
static const char *quote_command(struct sketch *sketch, const struct script_command *command)
{
    static const char *const secrets[] = {"password", "secret", "community",
                                          "key ",     "token",  "auth-"};
    size_t bytes = sizeof("...");

    for (size_t index = 0; index < command->word_count; index++)
        bytes += strlen(command->words[index]) + 1;

    char *text = sketch_allocate(sketch, bytes);
    char *end = text;

    for (size_t index = 0; text && index < command->word_count; index++)
        end = stpcpy(stpcpy(end, index ? " " : ""), command->words[index]);
    for (size_t index = 0; text && index < COUNT_OF(secrets); index++) {
        char *found = strcasestr(text, secrets[index]);

        if (found && (found = strchr(found, ' ')))
            memcpy(found, " ...", sizeof(" ..."));
    }
    return text ?: "";
}

static void apply_pending(struct session *session)
{
    struct tree *tree = &session->nvue->tree;
    const struct change *changes = session->pending.items;

    for (size_t index = 0; index < session->pending.count && !tree->sketch->failed; index++) {
        const struct change *change = &changes[index];

        if (!change->is_unset)
            tree_set(tree, change->words, change->word_count, change->part);
        else if (tree_unset(tree, change->words, change->word_count, change->part))
            part_judge(change->part, IMPORT_APPLIED, "it removes what earlier commands set");
        else
            part_judge(change->part, IMPORT_IGNORED, "no earlier command has set it");
    }
    session->pending.count = 0;
}

static void add_change(struct session *session, const struct script_command *command,
                       struct part *part)
{
    struct sketch *sketch = &session->nvue->sketch;
    size_t count = command->word_count - 2;
    const char **words = sketch_allocate(sketch, (count + 1) * sizeof(*words));
    struct change *change =
        words ? sketch_append(sketch, &session->pending, sizeof(*change)) : NULL;

    if (!change)
        return;
    for (size_t index = 0; index < count; index++)
        words[index] = sketch_text(sketch, "%s", command->words[index + 2]);
    *change = (struct change){part, words, count, is_word(command, 1, "unset")};
    (void)tree_admit(&session->nvue->tree, words, count, part);
}

static void run_config(struct session *session, const struct script_command *command,
                       struct part *part)
{
    bool names_revision = command->word_count > 3 && command->words[3][0] != '-';

    if (is_word(command, 2, "detach")) {
        for (size_t index = 0; index < session->pending.count; index++)
            part_judge(((struct change *)session->pending.items)[index].part, IMPORT_IGNORED,
                       "nv config detach discards it");
        session->pending.count = 0;
        part_judge(part, IMPORT_APPLIED, "it removes what earlier commands set");
    } else if (is_word(command, 2, "patch") || is_word(command, 2, "replace") ||
               (is_word(command, 2, "apply") && names_revision)) {
        part_judge(part, IMPORT_UNSUPPORTED, "it takes settings from another file or revision");
    } else {
        if (is_word(command, 2, "apply"))
            apply_pending(session);
        part_judge(part, IMPORT_IGNORED, "it sets nothing");
    }
}

static void note_host(struct session *session, const char *host)
{
    struct sketch *sketch = &session->nvue->sketch;

    /* These two are the names of a switch that has not been given one. */
    if (!host || !host[0] || strcmp(host, "cumulus") == 0 || strcmp(host, "switch") == 0)
        return;
    if (!session->host) {
        session->host = sketch_text(sketch, "%s", host);
    } else if (strcmp(host, session->host) != 0 && !session->has_several_hosts) {
        session->has_several_hosts = true;
        sketch_warn(sketch, sketch_text(sketch, "%s, %s", session->host, host),
                    "the prompts name several switches, but all commands are taken for one");
    }
}

static void run_other_line(const struct session *session, const struct script_command *command,
                           struct part *part)
{
    const char *line = command->words[0];

    if (command->is_commented)
        part_judge(part, IMPORT_IGNORED, "it is commented out");
    else if (!command->host && session->follows_prompt)
        part_judge(part, IMPORT_IGNORED, "it is a command's output");
    else if (strncmp(line, "```", 3) == 0 || strcmp(line, "...") == 0 ||
             strncmp(line, "set -", 5) == 0 || strncmp(line, "echo ", 5) == 0)
        part_judge(part, IMPORT_IGNORED, "it sets nothing");
    else if (strncmp(line, "- header:", 9) == 0 || strncmp(line, "- set:", 6) == 0)
        sketch_refuse(&session->nvue->sketch, command->place,
                      "this is NVUE's YAML; import what `nv config show -o commands` prints");
    else
        part_judge(part, IMPORT_UNSUPPORTED, "it is not an nv command");
}

static void run_command(struct session *session, const struct script_command *command)
{
    struct sketch *sketch = &session->nvue->sketch;
    struct part *part = sketch_part(sketch, command->place, quote_command(sketch, command));
    bool is_change = is_word(command, 1, "set") || is_word(command, 1, "unset");

    if (++session->command_count > NVUE_MAX_COMMANDS)
        sketch_refuse(sketch, command->place, "there may be at most %d commands",
                      NVUE_MAX_COMMANDS);
    if (sketch->failed)
        return;
    if (!is_word(command, 0, "nv"))
        run_other_line(session, command, part);
    else if (is_change && command->word_count == 2)
        sketch_refuse(sketch, command->place, "nv %s needs a setting", command->words[1]);
    else if (is_change && command->needs_shell)
        part_judge(part, IMPORT_UNSUPPORTED, "a shell would have to expand it first");
    else if (is_change)
        add_change(session, command, part);
    else if (is_word(command, 1, "config"))
        run_config(session, command, part);
    else if (is_word(command, 1, "show") || is_word(command, 1, "action") ||
             is_word(command, 1, "list-commands"))
        part_judge(part, IMPORT_IGNORED, "it sets nothing");
    else
        part_judge(part, IMPORT_UNSUPPORTED, "it is not an nv command");
    if (command->host || is_word(command, 0, "nv"))
        session->follows_prompt = command->host;
    if (is_change)
        note_host(session, command->host);
}

void nvue_read_commands(struct nvue *nvue, const struct import_input *inputs, size_t count)
{
    struct session session = {.nvue = nvue};
    struct script_command command;

    for (const struct import_input *input = inputs; input < inputs + count; input++) {
        struct script script = {.sketch = &nvue->sketch,
                                .at = script_strip_escapes(&nvue->sketch, input->text),
                                .place = {input->name, 1}};

        session.follows_prompt = false;
        while (script_next(&script, &command))
            run_command(&session, &command);
    }
    apply_pending(&session);
    free(session.pending.items);
}
