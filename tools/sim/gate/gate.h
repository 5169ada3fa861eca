/*
 * Makes a run a test: expectations of its JSON report, golden captures, and the verdict as text,
 * JUnit XML and exit status. It knows nothing of what is simulated, so any command can have one:
 *
 *     gate_take_option, for each; gate_open; gate_bind; the run; gate_judge; gate_close
 *
 * One thread owns a gate.
 */
#pragma once

#include <getopt.h>

#include "tools/sim/gate/expectations.h"
#include "tools/sim/gate/goldens.h"

enum gate_option {
    GATE_EXPECT = 1024,
    GATE_EXPECT_FILE,
    GATE_JUNIT,
    GATE_GOLDEN,
    GATE_GOLDEN_IGNORE,
    GATE_GOLDEN_TOLERANCE,
    GATE_UPDATE_GOLDEN,
};

/* Rows for getopt_long. A command that writes no captures leaves out the second set. */
/* clang-format off */
#define GATE_REPORT_OPTIONS \
    {"expect", required_argument, NULL, GATE_EXPECT}, \
    {"expect-file", required_argument, NULL, GATE_EXPECT_FILE}, \
    {"junit", required_argument, NULL, GATE_JUNIT}
#define GATE_GOLDEN_OPTIONS \
    {"golden", required_argument, NULL, GATE_GOLDEN}, \
    {"golden-ignore", required_argument, NULL, GATE_GOLDEN_IGNORE}, \
    {"golden-tolerance", required_argument, NULL, GATE_GOLDEN_TOLERANCE}, \
    {"update-golden", no_argument, NULL, GATE_UPDATE_GOLDEN}
/* clang-format on */

#define GATE_REPORT_HELP                                                                           \
    "  --expect EXPRESSION  Exit with 1 unless the report says so, as in 'drops.tail_drop == 0'\n" \
    "                       or 'max(ports.*.queues[3].peak_bytes) < 2MB'; may be repeated\n"       \
    "  --expect-file FILE   The same, one on each line, as [NAME: ]EXPRESSION\n"                   \
    "  --junit FILE         Write the outcome of each check as JUnit XML\n"
#define GATE_GOLDEN_HELP                                                                         \
    "  --golden DIR         Exit with 1 unless the captures are as those in DIR; or PORT=FILE\n" \
    "  --golden-ignore FIELDS\n"                                                                 \
    "                       Such as time, start, flow-control, checksums, ip.ttl or payload\n"   \
    "  --golden-tolerance TIME|FIELD=N\n"                                                        \
    "                       Allow times, or a field, to differ by so much\n"                     \
    "  --update-golden      Replace the goldens that differ, if every expectation holds\n"

/* All zeros checks nothing. Only gate.c uses the fields. */
struct gate {
    struct gate_word {
        enum gate_option option;
        const char *value;
    } * words;
    size_t word_count;
    const char *junit_path;
    char *suite;                    /* once it is open */
    struct protected_files *inputs; /* likewise */

    struct expectations expectations;
    struct goldens goldens;
    struct verdict *verdicts;
    size_t verdict_count;
    struct verdict run_failure; /* if it has a name */
    bool has_written_junit;
};

/* Only notes it. `value` must outlive the gate. */
bool gate_take_option(struct gate *gate, enum gate_option option, const char *value,
                      struct error *error);

/*
 * Reads the expectations. The JUnit suite is named for the file at `subject_path`. Until the
 * verdict, the JUnit file says that the run did not finish.
 *
 * `inputs` must outlive the gate, which adds the subject, its files of expectations and its
 * goldens. The caller adds the other files of its command line before this, and the rest before
 * gate_bind.
 */
bool gate_open(struct gate *gate, const char *subject_path, struct protected_files *inputs,
               struct error *error);

/* Whether gate_bind and gate_judge need a shape. */
static inline bool gate_has_expectations(const struct gate *gate)
{
    return gate->expectations.count != 0;
}

/* Whether some expectation has this text in it, so that what none asks for need not be made. */
bool gate_mentions(const struct gate *gate, const char *text);

/* Refuses what no run could meet. `folder` may be NULL for a command without goldens. */
bool gate_bind(struct gate *gate, const struct report_shape *shape,
               const struct output_folder_params *folder, enum capture_kind kind,
               struct error *error);

/* Adds a failed check of the run itself. Both texts must last through gate_judge. */
void gate_note_failure(struct gate *gate, const char *name, const char *detail);

/* Once the captures are in `folder`. Fails with STATUS_EXPECTATION_FAILED if a check does. */
bool gate_judge(struct gate *gate, json_t *report, const struct report_shape *shape,
                const char *folder, FILE *out, struct error *error);

/* `failure` is why the command failed, or NULL. Without a verdict, it goes in the JUnit file. */
void gate_close(struct gate *gate, const struct error *failure);
