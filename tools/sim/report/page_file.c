#include "tools/sim/report/page_file.h"

#include <string.h>

#include "tools/sim/whole_file.h"

const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

bool page_file_check_name(const char *path, struct error *error)
{
    const char *suffix = strrchr(path, '.');

    return (suffix && (strcasecmp(suffix, ".html") == 0 || strcasecmp(suffix, ".htm") == 0)) ||
           FAIL(error, STATUS_BAD_INPUT, "--report '%s': the name must end in .html", path);
}

bool page_file_prepare(const char *path, const struct protected_files *inputs, struct error *error)
{
    return whole_file_prepare("--report", path, inputs, error);
}

bool page_file_write(const char *path, struct page *page, const struct page_heading *heading,
                     struct error *error)
{
    struct whole_file draft;

    return whole_file_open(&draft, path, error) &&
           whole_file_close(&draft, page_write(page, heading, draft.file, error), error);
}
