#include "tools/sim/fabric/sweep/scripts.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "control/config/text.h"
#include "tools/sim/fabric/sweep/pool.h"
#include "tools/sim/files.h"

#define MAX_ARRAY_TASKS 1000 /* the highest index under Slurm's default MaxArraySize */
#define LEAST_TASK_MIB 256

struct script {
    const struct sweep *sweep;
    char *folder; /* relative paths start here, also those inside a setting */
    char *program;
};

static void print_quoted(const char *word, FILE *out)
{
    if (word[0] && !word[strspn(word, LETTERS DIGITS "_-.,/")]) {
        fputs(word, out);
        return;
    }
    fputc('\'', out);
    for (; *word; word++)
        if (*word == '\'')
            fputs("'\\''", out);
        else
            fputc(*word, out);
    fputc('\'', out);
}

static void print_word(const char *word, FILE *out)
{
    fputc(' ', out);
    print_quoted(word, out);
}

static void print_options(const char *option, const struct word_list *values, FILE *out)
{
    for (size_t index = 0; index < values->count; index++) {
        print_word(option, out);
        print_word(values->items[index], out);
    }
}

/* All but the end of the line. `option` takes the folder of results. */
static void print_command(const struct script *script, const char *option, FILE *out)
{
    const struct sweep_plan *plan = &script->sweep->plan;
    const struct sweep_arguments *arguments = plan->arguments;

    fputs("cd", out);
    print_word(script->folder, out);
    fputs(" &&", out);
    print_word(script->program, out);
    fputs(" fabric sweep", out);
    fputs(plan->path[0] == '-' ? " ./" : " ", out);
    print_quoted(plan->path, out);
    print_options("--set", &arguments->settings, out);
    print_options("--vary", &arguments->axes, out);
    print_options("--column", &arguments->columns, out);
    if (arguments->seeds) {
        print_word("--seeds", out);
        print_word(arguments->seeds, out);
    }
    print_word(option, out);
    print_word(arguments->out_path, out);
}

static void print_parallel(const struct script *script, FILE *out)
{
    for (uint32_t run = 0; run < script->sweep->plan.run_count; run++) {
        print_command(script, "--out", out);
        fprintf(out, " --run %u\n", run + 1);
    }
}

/* No text of a user's is in an #SBATCH line, where quoting is not the shell's. */
static void print_slurm(const struct script *script, FILE *out)
{
    uint32_t run_count = script->sweep->plan.run_count;
    uint32_t task_count = run_count < MAX_ARRAY_TASKS ? run_count : MAX_ARRAY_TASKS;
    uint64_t most_mib = LEAST_TASK_MIB;

    for (uint32_t run = 0; run < run_count; run++) {
        uint64_t mib = (run_allowance_bytes(&script->sweep->runs[run]) >> 20) + 1;

        most_mib = mib > most_mib ? mib : most_mib;
    }
    fprintf(out,
            "#!/bin/sh\n"
            "#SBATCH --job-name=sluice-sweep\n"
            "#SBATCH --array=1-%u\n"
            "#SBATCH --cpus-per-task=1\n"
            "#SBATCH --mem=%" PRIu64 "M\n"
            "\n"
            "# When every task has ended:\n"
            "#   ",
            task_count, most_mib);
    print_command(script, "--merge", out);
    fputs("\n\nrun=${SLURM_ARRAY_TASK_ID:?submit this script with sbatch}\nwhile :; do\n    ", out);
    print_command(script, "--out", out);
    fprintf(out,
            " --run \"$run\" || exit\n"
            "    run=$((run + %d))\n"
            "    [ \"$run\" -le %u ] || exit 0\n"
            "done\n",
            MAX_ARRAY_TASKS, run_count);
}

/* Settings and expressions were checked as they were read. */
static bool check_paths(const struct script *script, struct error *error)
{
    const struct sweep_plan *plan = &script->sweep->plan;
    const char *paths[] = {script->folder, script->program, plan->path, plan->arguments->out_path};

    for (size_t index = 0; index < COUNT_OF(paths); index++)
        if (strpbrk(paths[index], "\r\n"))
            return REFUSE(error, "--print: a command is one line, but a path holds a line break");
    return true;
}

bool scripts_print(const struct sweep *sweep, FILE *out, FILE *hints, struct error *error)
{
    struct script script = {sweep, getcwd(NULL, 0), file_beside_program("swctl", error)};
    bool is_sound = script.folder ? script.program && check_paths(&script, error)
                                  : FAIL(error, STATUS_SYSTEM, "the working folder is gone");

    if (is_sound) {
        (strcmp(sweep->plan.arguments->runner, "slurm") == 0 ? print_slurm
                                                             : print_parallel)(&script, out);
        fputs("When the runs have ended: ", hints);
        print_command(&script, "--merge", hints);
        fputc('\n', hints);
    }
    free(script.folder);
    free(script.program);
    return is_sound;
}
