#include "tools/sim/gate/goldens.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "control/config/suggest.h"
#include "control/config/text.h"
#include "tools/sim/files.h"
#include "tools/sim/gate/compare.h"
#include "tools/sim/whole_file.h"

#define DROPS_NAME "drops"
#define COPY_BYTES (64 << 10)

static bool list_captures(struct goldens *goldens, const struct output_folder_params *folder)
{
    goldens->items = calloc(folder->port_count + 1, sizeof(*goldens->items));
    for (size_t index = 0; goldens->items && index <= folder->port_count; index++) {
        struct golden *golden = &goldens->items[goldens->capture_count++];
        bool is_port = index < folder->port_count;

        golden->name = is_port ? folder->port_names[index] : DROPS_NAME;
        if (asprintf(&golden->file_name, "%s%s", is_port ? golden->name : DROPS_FILE_NAME,
                     is_port ? PORT_FILE_SUFFIX : "") < 0)
            golden->file_name = NULL;
        if (asprintf(&golden->title, "%s is as its golden capture", golden->name) < 0)
            golden->title = NULL;
        if (!golden->file_name || !golden->title)
            return false;
    }
    return goldens->items != NULL;
}

static bool refuse_name(const struct goldens *goldens, const char *name, struct error *error)
{
    struct guess guess = {.typed = name};

    for (size_t index = 0; index < goldens->capture_count; index++)
        guess_consider(&guess, goldens->items[index].name);
    error_format(error, STATUS_BAD_INPUT, "there is no port '%s'", EXCERPT(name));
    guess_append(&guess, error);
    return false;
}

static struct golden *find(const struct goldens *goldens, const char *name, size_t length)
{
    for (struct golden *golden = goldens->items; golden < goldens->items + goldens->capture_count;
         golden++)
        if (strlen(golden->name) == length && strncmp(golden->name, name, length) == 0)
            return golden;
    return NULL;
}

static bool take_file(struct goldens *goldens, const char *word, struct error *error)
{
    size_t length = strcspn(word, "=");
    struct golden *golden = find(goldens, word, length);
    char name[EXCERPT_BYTES];

    snprintf(name, sizeof(name), "%.*s", (int)length, word);
    if (!golden)
        return refuse_name(goldens, name, error);
    if (golden->path)
        return REFUSE(error, "%s has a golden already", name);
    if (!word[length + 1])
        return REFUSE(error, "expected a folder or PORT=FILE");
    golden->path = strdup(word + length + 1);
    golden->exists = access(word + length + 1, F_OK) == 0;
    return (golden->path || FAIL_NO_MEMORY(error)) &&
           (golden->exists || goldens->updates || file_failed(error, "read", golden->path));
}

/* The golden of a port that has been renamed or removed must not go unnoticed. */
static bool check_listing(const struct goldens *goldens, const char *path, struct error *error)
{
    DIR *listing = opendir(path);
    size_t count = 0;
    bool is_sound = true;

    if (!listing && errno == ENOTDIR)
        return REFUSE(error, "it is not a folder; give one file as PORT=FILE");
    if (!listing)
        return errno == ENOENT
                   ? goldens->updates ||
                         REFUSE(error, "there is no such folder; --update-golden makes it")
                   : file_failed(error, "read", path);
    for (struct dirent *entry; is_sound && (entry = readdir(listing));) {
        const char *suffix = strrchr(entry->d_name, '.');

        if (entry->d_name[0] == '.' || !suffix || strcmp(suffix, PORT_FILE_SUFFIX) != 0)
            continue;
        count++;

        const struct golden *golden =
            find(goldens, entry->d_name, (size_t)(suffix - entry->d_name));

        is_sound = (golden && strcmp(golden->file_name, entry->d_name) == 0) ||
                   REFUSE(error, "its %s is of no port; rename or remove it", entry->d_name);
    }
    closedir(listing);
    return is_sound &&
           (count || goldens->updates ||
            REFUSE(error, "it holds no PORT" PORT_FILE_SUFFIX "; --update-golden writes them"));
}

/* A port with no file in the folder must be silent. Drops are compared only if they are there. */
static bool take_folder(struct goldens *goldens, const char *path, struct error *error)
{
    if (!check_listing(goldens, path, error))
        return false;

    bool is_new = true;

    for (size_t index = 0; index < goldens->capture_count; index++) {
        struct golden *golden = &goldens->items[index];

        if (golden->path)
            continue;
        golden->path = file_join(path, golden->file_name, "");
        if (!golden->path)
            return FAIL_NO_MEMORY(error);
        golden->exists = access(golden->path, F_OK) == 0 || errno != ENOENT;
        is_new &= !golden->exists;
        if (index == goldens->capture_count - 1 && !golden->exists &&
            !(goldens->updates && is_new)) {
            free(golden->path);
            golden->path = NULL;
        }
    }
    return true;
}

static bool check_file(const struct goldens *goldens, const struct golden *golden,
                       const struct output_folder_params *folder, struct error *error)
{
    struct stat status;

    if (stat(golden->path, &status) != 0)
        return file_failed(error, "read", golden->path);
    if (!S_ISREG(status.st_mode))
        return REFUSE(error, "the golden %s is not a plain file", golden->path);
    for (size_t index = 0; index < goldens->capture_count; index++) {
        char *output = file_join(folder->path, goldens->items[index].file_name, "");
        bool is_output = file_paths_are_same(output, golden->path);

        free(output);
        if (is_output)
            return REFUSE(error,
                          "this run would replace %s, which is its golden; choose another --out",
                          golden->path);
    }
    if (!goldens->updates)
        return capture_check(golden->path, goldens->kind, error);
    return protected_files_check(folder->inputs, "--update-golden", golden->path, error);
}

static bool is_folder_word(const char *word)
{
    struct stat status;

    return word[strcspn(word, "=/")] != '=' ||
           (stat(word, &status) == 0 && S_ISDIR(status.st_mode));
}

static bool take_words(struct goldens *goldens, const char *const *words, size_t word_count,
                       struct error *error)
{
    const char *folder = NULL;
    const char *failed = NULL;

    for (size_t index = 0; !failed && index < word_count; index++) {
        if (!is_folder_word(words[index]))
            failed = take_file(goldens, words[index], error) ? NULL : words[index];
        else if (!folder || REFUSE(error, "there can be only one folder"))
            folder = words[index];
        else
            failed = words[index];
    }
    if (!failed && folder && !take_folder(goldens, folder, error))
        failed = folder;
    if (failed)
        error_prepend(error, "--golden '%s': ", failed);
    return !failed;
}

bool goldens_find(struct goldens *goldens, const char *const *words, size_t word_count,
                  const struct output_folder_params *folder, struct error *error)
{
    if (!list_captures(goldens, folder))
        return FAIL_NO_MEMORY(error);
    if (!take_words(goldens, words, word_count, error))
        return false;
    for (size_t index = 0; index < goldens->capture_count; index++)
        if (goldens->items[index].exists &&
            !check_file(goldens, &goldens->items[index], folder, error))
            return false;
    for (size_t index = 0; index < goldens->capture_count; index++) {
        struct golden golden = goldens->items[index];

        if (!golden.path)
            continue;
        goldens->items[index] = goldens->items[goldens->count];
        goldens->items[goldens->count++] = golden;
    }
    return true;
}

static bool judge(const struct goldens *goldens, const struct golden *golden, const char *output,
                  struct verdict *verdict, struct error *error)
{
    size_t bytes;
    bool differ = false;

    *verdict = (struct verdict){.kind = "golden", .name = golden->title};

    FILE *out = open_memstream(&verdict->detail, &bytes);

    if (!out)
        return FAIL_NO_MEMORY(error);

    bool compared = captures_compare(output, golden->exists ? golden->path : NULL, goldens->kind,
                                     &goldens->leniency, &differ, out, error);

    if (golden->exists)
        fprintf(out, "compare %s with %s\n", output, golden->path);
    else
        fprintf(out, "there is no %s, so nothing was expected\n", golden->path);
    verdict->outcome = differ ? OUTCOME_FAILED : OUTCOME_PASSED;
    return (fclose(out) == 0 || FAIL_NO_MEMORY(error)) && compared;
}

static bool copy_into(const char *from, int descriptor, const char *to, struct error *error)
{
    int source = open(from, O_RDONLY | O_CLOEXEC);
    char buffer[COPY_BYTES];
    ssize_t count = -1;

    while (source >= 0 && (count = read(source, buffer, sizeof(buffer))) > 0)
        if (!file_write_all(descriptor, buffer, (size_t)count))
            break;
    if (count)
        file_failed(error, count < 0 ? "read" : "write", count < 0 ? from : to);
    if (source >= 0)
        close(source);
    return count == 0;
}

/* The old file stays until the new one is whole. */
static bool replace(const char *from, const char *to, struct error *error)
{
    struct whole_file draft;

    return whole_file_open(&draft, to, error) &&
           whole_file_close(&draft, copy_into(from, fileno(draft.file), to, error), error);
}

/* A golden that cannot be read is as out of date as one that differs. */
static bool update(const struct goldens *goldens, const struct golden *golden, const char *output,
                   struct verdict *verdict, struct error *error)
{
    bool is_judged = judge(goldens, golden, output, verdict, error);

    if (!is_judged && error->status != STATUS_BAD_INPUT)
        return false;
    if (is_judged && golden->exists && verdict->outcome == OUTCOME_PASSED)
        return true;
    free(verdict->detail);
    verdict->outcome = OUTCOME_SKIPPED;
    verdict->detail = strdup("the golden was updated");
    return verdict->detail ? replace(output, golden->path, error) : FAIL_NO_MEMORY(error);
}

static bool for_each(const struct goldens *goldens, __typeof__(judge) *action, const char *folder,
                     struct verdict *verdicts, struct error *error)
{
    bool done = true;

    for (size_t index = 0; done && index < goldens->count; index++) {
        char *output = file_join(folder, goldens->items[index].file_name, "");

        done = output ? action(goldens, &goldens->items[index], output, &verdicts[index], error)
                      : FAIL_NO_MEMORY(error);
        free(output);
    }
    return done;
}

bool goldens_judge(const struct goldens *goldens, const char *folder, struct verdict *verdicts,
                   struct error *error)
{
    return for_each(goldens, judge, folder, verdicts, error);
}

bool goldens_update(const struct goldens *goldens, const char *folder, struct verdict *verdicts,
                    struct error *error)
{
    return for_each(goldens, update, folder, verdicts, error);
}

void goldens_free(struct goldens *goldens)
{
    for (size_t index = 0; index < goldens->capture_count; index++) {
        free(goldens->items[index].file_name);
        free(goldens->items[index].title);
        free(goldens->items[index].path);
    }
    free(goldens->items);
}
