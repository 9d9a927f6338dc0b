#include "datasets/files.h"

#include "base/file.h"
#include "base/memory.h"

#include <string.h>

static const char *const endings[] = {"", ".gz", ".Z"};

static bool is_member(const char *member, const char *name) {
    const char *slash = strrchr(member, '/');
    const char *base = slash ? slash + 1 : member;
    const size_t length = strlen(name);
    for (size_t i = 0; i < PA_COUNT(endings); i++)
        if (strncmp(base, name, length) == 0 && strcmp(base + length, endings[i]) == 0)
            return true;
    return false;
}

static pullarm_status open_member(const char *path, const char *name, bool packed,
                                  pa_source **source) {
    PA_TRY(pa_source_open(path, source));
    const char *member = NULL;
    pullarm_status status;
    do
        status = pa_source_next(*source, &member);
    while (!status && member && packed && !is_member(member, name));
    if (!status && !member)
        status =
            packed ? PA_INVALID("%s holds no %s", path, name) : PA_INVALID("%s is empty", path);
    if (status) {
        pa_source_close(*source);
        *source = NULL;
    }
    return status;
}

/* Leaves *source NULL if the folder does not have the file. */
static pullarm_status open_in(const char *folder, const pa_data_file *file, pa_source **source) {
    char path[PA_PATH_SIZE];
    for (size_t i = 0; i < PA_COUNT(endings); i++) {
        char name[256];
        pa_format(name, sizeof name, "%s%s", file->name, endings[i]);
        PA_TRY(pa_path_join(path, folder, name));
        if (pa_is_file(path))
            return open_member(path, file->name, false, source);
    }
    if (!file->archive)
        return PULLARM_OK;
    PA_TRY(pa_path_join(path, folder, file->archive));
    return pa_is_file(path) ? open_member(path, file->name, true, source) : PULLARM_OK;
}

pullarm_status pa_data_open(const pullarm_dataset *dataset, const pa_data_file *file,
                            const pullarm_observer *observer, pa_source **source) {
    (void)observer;
    const char *name = dataset->type->component.name;
    const char *folder = pa_get_string(dataset->options, "data");
    folder = folder ? folder : getenv("PULLARM_DATA");
    *source = NULL;
    if (!folder)
        return PA_INVALID("%s needs its files: name their folder with --data or PULLARM_DATA",
                          name);
    char inner[PA_PATH_SIZE];
    PA_TRY(pa_path_join(inner, folder, name));
    PA_TRY(open_in(inner, file, source));
    if (!*source)
        PA_TRY(open_in(folder, file, source));
    if (!*source)
        return PA_INVALID("%s needs %s, which is in neither %s nor %s", name,
                          file->archive ? file->archive : file->name, folder, inner);
    return PULLARM_OK;
}
