#include "tools/send/ending.h"

#include "control/view/build.h"
#include "tools/sim/files.h"
#include "tools/sim/interrupt.h"

static const char *const ending_names[] = {
    [ENDED_DONE] = "done",
    [ENDED_BY_TIMEOUT] = "timeout",
    [ENDED_BY_INTERRUPT] = "interrupt",
    [ENDED_BY_ERROR] = "error",
};

static const struct table_spec error_table = {
    .rows = {"errors", "*"},
    .columns = {{"Error", FIELD_KEY, &as_text, 0}, {"Packets", FIELD_ROW, &as_count, 0}},
};

const char *ending_name(enum ending ending)
{
    return ending_names[ending];
}

json_t *ending_build_errors(const uint64_t counts[DROP_REASON_COUNT])
{
    json_t *errors = json_object();

    for (unsigned reason = DROP_NONE + 1; reason < DROP_REASON_COUNT; reason++)
        if (counts[reason])
            errors = build_set(errors, drop_reason_info(reason)->name,
                               json_integer((json_int_t)counts[reason]));
    return errors;
}

static bool print_table(const struct table_spec *spec, const json_t *report, FILE *out,
                        struct error *error)
{
    struct table *table = table_create(spec, false);
    bool is_made = table && table_add_rows(table, report), started = true;

    if (is_made)
        table_print(table, &started, out);
    if (table)
        table_destroy(table);
    return is_made || FAIL_NO_MEMORY(error);
}

bool ending_print_tables(const struct table_spec *spec, const json_t *report, FILE *out,
                         struct error *error)
{
    return print_table(spec, report, out, error) && print_table(&error_table, report, out, error);
}

int ending_exit_status(bool done, struct error *error)
{
    if ((fflush(stdout) != 0 || ferror(stdout)) && done)
        done = file_failed(error, "write to", "standard output");
    if (done)
        return STATUS_OK;
    fprintf(stderr, "swctl: %s\n", error->message);
    interrupt_deliver();
    return (int)error->status;
}
