#include "tools/sim/gate/gate.h"

#include <stdlib.h>
#include <string.h>

#include "control/config/text.h"
#include "tools/sim/files.h"
#include "tools/sim/whole_file.h"

bool gate_take_option(struct gate *gate, enum gate_option option, const char *value,
                      struct error *error)
{
    if (option == GATE_UPDATE_GOLDEN) {
        gate->goldens.updates = true;
        return true;
    }
    if (option == GATE_JUNIT) {
        if (gate->junit_path)
            return REFUSE(error, "--junit is given twice");
        gate->junit_path = value;
        return true;
    }

    struct gate_word *words = reallocarray(gate->words, gate->word_count + 1, sizeof(*words));

    if (!words)
        return FAIL_NO_MEMORY(error);
    gate->words = words;
    words[gate->word_count++] = (struct gate_word){option, value};
    return true;
}

static bool read_word(struct gate *gate, const struct gate_word *word, struct error *error)
{
    bool ignores = word->option == GATE_GOLDEN_IGNORE;

    if (word->option == GATE_EXPECT)
        return expectations_add(&gate->expectations, word->value, error);
    if (word->option == GATE_EXPECT_FILE)
        return expectations_read(&gate->expectations, word->value, error);
    if (word->option == GATE_GOLDEN || (ignores ? leniency_ignore : leniency_tolerate)(
                                           &gate->goldens.leniency, word->value, error))
        return true;
    error_prepend(error, "--golden-%s '%s': ", ignores ? "ignore" : "tolerance",
                  EXCERPT(word->value));
    return false;
}

static size_t count_words(const struct gate *gate, enum gate_option option)
{
    size_t count = 0;

    for (size_t index = 0; index < gate->word_count; index++)
        count += gate->words[index].option == option;
    return count;
}

static bool write_lone_verdict(const struct gate *gate, const char *problem, struct error *error)
{
    const struct verdict verdict = {.outcome = problem ? OUTCOME_ERROR : OUTCOME_PASSED,
                                    .kind = "run",
                                    .name = "the run completes",
                                    .detail = (char *)problem};

    return verdicts_write_junit(&verdict, 1, gate->suite, gate->junit_path, error);
}

static bool protect_inputs(struct gate *gate, const char *subject_path, struct error *error)
{
    for (size_t index = 0; index < gate->word_count; index++)
        if (gate->words[index].option == GATE_EXPECT_FILE &&
            !protected_files_add(gate->inputs, gate->words[index].value, error))
            return false;
    return protected_files_add(gate->inputs, subject_path, error);
}

static bool check_junit(const struct gate *gate, struct error *error)
{
    return !gate->junit_path ||
           protected_files_check(gate->inputs, "--junit", gate->junit_path, error);
}

/*
 * So that no earlier verdict outlives a run that is killed. A stream takes only the last word, and
 * an empty file may yet turn out to be one that the configuration names.
 */
static bool withdraw_verdict(const struct gate *gate, struct error *error)
{
    const char *path = gate->junit_path;
    struct stat status;

    if (!path || file_is_stream(path) ||
        (stat(path, &status) == 0 && S_ISREG(status.st_mode) && !status.st_size))
        return true;
    return junit_check_replaceable(path, error) &&
           whole_file_prepare("--junit", path, gate->inputs, error) &&
           write_lone_verdict(gate, "the run did not finish", error);
}

bool gate_open(struct gate *gate, const char *subject_path, struct protected_files *inputs,
               struct error *error)
{
    const char *name = basename(subject_path);
    const char *dot = strrchr(name, '.');

    gate->inputs = inputs;
    if (!protect_inputs(gate, subject_path, error) || !check_junit(gate, error))
        return false;
    gate->suite = dot && dot > name ? strndup(name, (size_t)(dot - name)) : strdup(name);
    if (!gate->suite)
        return FAIL_NO_MEMORY(error);
    if (!withdraw_verdict(gate, error))
        return false;
    for (size_t index = 0; index < gate->word_count; index++)
        if (!read_word(gate, &gate->words[index], error))
            return false;
    return count_words(gate, GATE_GOLDEN) ||
           !(gate->goldens.updates || count_words(gate, GATE_GOLDEN_IGNORE) ||
             count_words(gate, GATE_GOLDEN_TOLERANCE)) ||
           REFUSE(error, "--update-golden, --golden-ignore and --golden-tolerance need --golden");
}

bool gate_mentions(const struct gate *gate, const char *text)
{
    return expectations_mention(&gate->expectations, text);
}

bool gate_bind(struct gate *gate, const struct report_shape *shape,
               const struct output_folder_params *folder, enum capture_kind kind,
               struct error *error)
{
    const char **words = calloc(gate->word_count + 1, sizeof(*words));
    size_t count = 0;

    if (!words)
        return FAIL_NO_MEMORY(error);
    for (size_t index = 0; index < gate->word_count; index++)
        if (gate->words[index].option == GATE_GOLDEN)
            words[count++] = gate->words[index].value;
    gate->goldens.kind = kind;

    bool bound = expectations_bind(&gate->expectations, shape, error) &&
                 (!count || goldens_find(&gate->goldens, words, count, folder, error));

    free(words);
    for (size_t index = 0; bound && index < gate->goldens.count; index++)
        bound = protected_files_add(gate->inputs, gate->goldens.items[index].path, error);
    return bound && check_junit(gate, error);
}

/* A run that fails its expectations must not become the golden one. */
static bool judge_goldens(struct gate *gate, const char *folder, FILE *out, struct error *error)
{
    const struct goldens *goldens = &gate->goldens;
    struct verdict *verdicts = gate->verdicts + gate->verdict_count;
    bool has_failed = verdicts_count(gate->verdicts, gate->verdict_count, OUTCOME_FAILED);

    if (goldens->updates && has_failed) {
        fprintf(out, "%-10snot updated, as an expectation failed\n", "Goldens");
        return true;
    }
    gate->verdict_count += goldens->count;
    if (!goldens->updates)
        return goldens_judge(goldens, folder, verdicts, error);
    if (!goldens_update(goldens, folder, verdicts, error))
        return false;
    fprintf(out, "%-10s%zu of %zu updated\n", "Goldens",
            verdicts_count(verdicts, goldens->count, OUTCOME_SKIPPED), goldens->count);
    return true;
}

void gate_note_failure(struct gate *gate, const char *name, const char *detail)
{
    gate->run_failure = (struct verdict){OUTCOME_FAILED, "run", name, .detail = (char *)detail};
}

static bool add_run_failure(struct gate *gate, struct error *error)
{
    if (!gate->run_failure.name)
        return true;

    struct verdict *verdict = &gate->verdicts[gate->verdict_count++];

    *verdict = gate->run_failure;
    verdict->detail = strdup(verdict->detail);
    return verdict->detail || FAIL_NO_MEMORY(error);
}

bool gate_judge(struct gate *gate, json_t *report, const struct report_shape *shape,
                const char *folder, FILE *out, struct error *error)
{
    gate->verdicts =
        calloc(gate->expectations.count + gate->goldens.count + 1, sizeof(*gate->verdicts));
    if (!gate->verdicts)
        return FAIL_NO_MEMORY(error);
    gate->verdict_count = gate->expectations.count;
    if ((gate_has_expectations(gate) &&
         !expectations_judge(&gate->expectations, report, shape, gate->verdicts, error)) ||
        !add_run_failure(gate, error) || !judge_goldens(gate, folder, out, error))
        return false;
    verdicts_print(gate->verdicts, gate->verdict_count, out);
    gate->has_written_junit = true;
    if (gate->junit_path &&
        !(gate->verdict_count ? verdicts_write_junit(gate->verdicts, gate->verdict_count,
                                                     gate->suite, gate->junit_path, error)
                              : write_lone_verdict(gate, NULL, error)))
        return false;

    size_t failed = verdicts_count(gate->verdicts, gate->verdict_count, OUTCOME_FAILED);

    return !failed || FAIL(error, STATUS_EXPECTATION_FAILED, "%zu of %zu check%s failed", failed,
                           gate->verdict_count, gate->verdict_count == 1 ? "" : "s");
}

void gate_close(struct gate *gate, const struct error *failure)
{
    struct error ignored; /* the first failure is the one to tell */

    if (failure && gate->suite && gate->junit_path && !gate->has_written_junit &&
        check_junit(gate, &ignored))
        write_lone_verdict(gate, failure->message, &ignored);
    for (size_t index = 0; index < gate->verdict_count; index++)
        free(gate->verdicts[index].detail);
    free(gate->verdicts);
    expectations_free(&gate->expectations);
    goldens_free(&gate->goldens);
    free(gate->suite);
    free(gate->words);
}
