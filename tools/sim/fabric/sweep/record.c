#include "tools/sim/fabric/sweep/record.h"

#include <inttypes.h>

#include "control/config/text.h"
#include "control/view/build.h"
#include "tools/sim/fabric/results_json.h"
#include "tools/sim/files.h"

#define FINGERPRINT_BYTES 17

static const char *fingerprint_text(uint64_t fingerprint, char text[FINGERPRINT_BYTES])
{
    snprintf(text, FINGERPRINT_BYTES, "%016" PRIx64, fingerprint);
    return text;
}

static bool write_record(const struct sweep_plan *plan, uint32_t run,
                         const struct opened_run *opened, FILE *out, struct error *error)
{
    json_t *report = results_json_with(&opened->simulation, plan->parts, error);
    char fingerprint[FINGERPRINT_BYTES];
    struct error unfinished;

    if (!report)
        return false;

    bool has_finished = simulation_check_finished(&opened->simulation, &unfinished);
    json_t *record =
        BUILD_OBJECT(NUMBER("sweep_run", run + 1),
                     TEXT("fingerprint", fingerprint_text(opened->fingerprint, fingerprint)),
                     COUNTER(plan, parts), TEXT("reason", has_finished ? NULL : unfinished.message),
                     VALUE("report", report));
    bool written =
        (record || FAIL_NO_MEMORY(error)) && ((json_dumpf(record, out, JSON_COMPACT) == 0 &&
                                               fputc('\n', out) != EOF && fflush(out) == 0) ||
                                              file_failed(error, "write", "the result"));

    json_decref(record);
    return written;
}

bool record_make(const struct sweep_plan *plan, uint32_t run, FILE *out, struct error *error)
{
    struct opened_run opened;
    bool made = plan_open_run(plan, run, &opened, NULL, error) &&
                simulation_open(&opened.simulation, opened.spec, NULL, error) &&
                simulation_run(&opened.simulation, error) &&
                write_record(plan, run, &opened, out, error);

    plan_close_run(&opened);
    return made;
}

json_t *record_of_error(const char *reason)
{
    return BUILD_OBJECT(TEXT("reason", reason));
}

static bool is_whole(const json_t *record)
{
    const char *end = text_at(json_object_get(record, "report"), "end");
    const char *reason = text_at(record, "reason");
    struct error ignored;
    bool is_known = false;

    for (enum ending ending = 0; end && ending < ENDING_COUNT; ending++)
        is_known |= strcmp(end, ending_name(ending)) == 0;
    return is_known && text_at(record, "fingerprint") &&
           (!reason || text_check_printable(reason, &ignored));
}

bool record_identify(const struct sweep *sweep, const json_t *record, uint32_t *run,
                     struct error *error)
{
    json_int_t number = json_integer_value(json_object_get(record, "sweep_run"));
    unsigned parts = (unsigned)json_integer_value(json_object_get(record, "parts"));
    char fingerprint[FINGERPRINT_BYTES];

    if (number < 1 || !is_whole(record))
        return REFUSE(error, "it is not the result of a sweep's run");
    if (number > sweep->plan.run_count)
        return REFUSE(error,
                      "it is run %" JSON_INTEGER_FORMAT " of another sweep, as this one has %u; "
                      "give the options that --print was given",
                      number, sweep->plan.run_count);
    *run = (uint32_t)(number - 1);
    if (strcmp(text_at(record, "fingerprint"),
               fingerprint_text(sweep->runs[*run].fingerprint, fingerprint)) != 0)
        return REFUSE(error,
                      "it is run %u of another sweep: the file, a file that it names, --set, "
                      "--vary, --seeds or the version of Sluice differs",
                      *run + 1);
    return !(sweep->plan.parts & ~parts) ||
           REFUSE(error, "it lacks the flows, hosts, links or drops that a result or --column "
                         "names, as none did when it was run");
}
