#include "control/view/table.h"
#include "tools/swctl/command.h"

bool print_table(const struct table_spec *spec, const json_t *root, bool *started,
                 struct error *error)
{
    struct table *table = table_create(spec, false);
    bool is_filled = table && table_add_rows(table, root);

    if (is_filled)
        table_print(table, started, stdout);
    table_destroy(table);
    return is_filled || FAIL_NO_MEMORY(error);
}
