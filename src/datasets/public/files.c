#include "datasets/public/files.h"

#include "base/memory.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const endings[] = {"", ".gz", ".Z"};

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && value[0] ? value : NULL;
}

static pullarm_status user_cache(char folder[PA_PATH_SIZE]) {
    if (variable("PULLARM_CACHE"))
        return pa_path_join(folder, "", variable("PULLARM_CACHE"));
    if (variable("XDG_CACHE_HOME"))
        return pa_path_join(folder, variable("XDG_CACHE_HOME"), "pullarm");
    if (variable("HOME"))
        return pa_path_join(folder, variable("HOME"), ".cache/pullarm");
    return PA_INVALID("there is no folder for downloads: set PULLARM_CACHE");
}

/* The system lets root write anywhere, but a folder marked read-only is meant to stay as it is. */
static bool is_read_only(const char *folder) {
    struct stat info;
    return stat(folder, &info) == 0 && !(info.st_mode & 0222);
}

pullarm_status pa_data_cache(const pullarm_dataset *dataset, char folder[PA_PATH_SIZE]) {
    const char *name = dataset->type->component.name;
    const char *chosen = pa_get_string(dataset->options, "dest_path");
    if (chosen && !is_read_only(chosen) && !pa_path_join(folder, chosen, name) &&
        !pa_make_folders(folder) && access(folder, W_OK) == 0)
        return PULLARM_OK;
    PA_TRY(user_cache(folder));
    PA_TRY(pa_path_join(folder, folder, name));
    return pa_make_folders(folder);
}

static bool is_packed_form(const char *found, const char *name) {
    const size_t length = strlen(name);
    for (size_t i = 0; i < PA_COUNT(endings); i++)
        if (strncmp(found, name, length) == 0 && strcmp(found + length, endings[i]) == 0)
            return true;
    return false;
}

/* Each of these says whether it found something, and if so leaves its path in `path`. */

static bool has_file(const char *folder, const char *name, char path[PA_PATH_SIZE]) {
    for (size_t i = 0; i < PA_COUNT(endings); i++) {
        char packed[256];
        pa_format(packed, sizeof packed, "%s%s", name, endings[i]);
        if (!pa_path_join(path, folder, packed) && pa_is_file(path))
            return true;
    }
    return false;
}

static bool has_folder(const char *folder, const char *name, char path[PA_PATH_SIZE]) {
    return !pa_path_join(path, folder, name) && pa_is_folder(path);
}

static bool is_in_folder(const char *folder, const pa_data_file *file, const char *marker,
                         char path[PA_PATH_SIZE]) {
    if (marker ? has_folder(folder, file->name, path) : has_file(folder, file->name, path))
        return true;
    if (file->archive && has_file(folder, file->archive, path))
        return true;
    if (marker)
        return has_folder(folder, marker, path) && has_folder("", folder, path);
    return has_file(folder, pa_path_base(file->name), path);
}

static bool is_in_place(const char *place, const char *name, const pa_data_file *file,
                        const char *marker, char path[PA_PATH_SIZE]) {
    char inner[PA_PATH_SIZE];
    char dashed[64];
    pa_format(dashed, sizeof dashed, "%s", name);
    for (char *at = dashed; (at = strchr(at, '_'));)
        *at = '-';
    return place &&
           ((has_folder(place, name, inner) && is_in_folder(inner, file, marker, path)) ||
            (has_folder(place, dashed, inner) && is_in_folder(inner, file, marker, path)) ||
            is_in_folder(place, file, marker, path));
}

static const char *data_folder(const pullarm_dataset *dataset) {
    const char *given = pa_get_string(dataset->options, "data");
    return given ? given : variable("PULLARM_DATA");
}

static bool search(const pullarm_dataset *dataset, const pa_data_file *file, const char *marker,
                   char path[PA_PATH_SIZE]) {
    const char *given = pa_get_string(dataset->options, "data");
    char cache[PA_PATH_SIZE];
    const char *const places[] = {given, pa_get_string(dataset->options, "dest_path"),
                                  given ? NULL : data_folder(dataset),
                                  user_cache(cache) ? NULL : cache};
    for (size_t i = 0; i < PA_COUNT(places); i++)
        if (is_in_place(places[i], dataset->type->component.name, file, marker, path))
            return true;
    return false;
}

pullarm_status pa_data_check(const pullarm_dataset *dataset, const pullarm_observer *observer) {
    const char *folder = data_folder(dataset);
    if (folder && pa_is_file(folder))
        return PA_INVALID("%s is a file; name the folder that holds it", folder);
    if (folder && !pa_is_folder(folder))
        pa_notice(observer, "the data folder %s does not exist", folder);
    return PULLARM_OK;
}

bool pa_data_look(const pullarm_dataset *dataset, const char *name, char path[PA_PATH_SIZE]) {
    return search(dataset, &(pa_data_file){name, NULL}, NULL, path);
}

static pullarm_status refuse_offline(const pullarm_dataset *dataset, const pa_download *download) {
    const char *folder = pa_get_string(dataset->options, "dest_path");
    folder = pa_has(dataset->options, "data") || !folder ? data_folder(dataset) : folder;
    return PA_INVALID("%s needs %s, which is not in %s%sthe cache, and PULLARM_OFFLINE forbids "
                      "downloading it; get it from %s and name its folder with `data=FOLDER` "
                      "or PULLARM_DATA",
                      dataset->type->component.name, download->name, folder ? folder : "",
                      folder ? " or " : "", download->url);
}

/* A mirror is laid out as a data folder is: flat, or with a folder for each dataset. */
static pullarm_status fetch_from_mirror(const char *mirror, const char *name, pa_download download,
                                        const pullarm_observer *observer, const char *path) {
    char url[PA_PATH_SIZE];
    bool absent;
    download.url = url;
    PA_TRY(pa_path_join(url, mirror, download.name));
    const pullarm_status status = pa_download_to(&download, path, observer, &absent);
    if (!absent)
        return status;
    PA_TRY(pa_path_join(url, mirror, name));
    PA_TRY(pa_path_join(url, url, download.name));
    return pa_download_to(&download, path, observer, &absent);
}

static pullarm_status fetch(const pullarm_dataset *dataset, const pa_download *download,
                            const pullarm_observer *observer, char path[PA_PATH_SIZE]) {
    const char *offline = variable("PULLARM_OFFLINE");
    const char *mirror = variable("PULLARM_MIRROR");
    if (offline && strcmp(offline, "0") != 0)
        return refuse_offline(dataset, download);
    char folder[PA_PATH_SIZE];
    bool absent;
    PA_TRY(pa_data_cache(dataset, folder));
    PA_TRY(pa_path_join(path, folder, download->name));
    pa_notice(observer, "downloading %s (%.1f MB) into %s", download->name,
              PA_MAX((double)download->bytes / 1e6, 0.1), folder);
    const pullarm_status status =
        mirror ? fetch_from_mirror(mirror, dataset->type->component.name, *download, observer, path)
               : pa_download_to(download, path, observer, &absent);
    if (status != PULLARM_IO)
        return status;
    char reason[PA_MESSAGE_SIZE];
    pa_format(reason, sizeof reason, "%s", pullarm_last_error());
    /* The mirror's address is left out, since it may hold a password. */
    return PA_FAIL(status, "cannot download %s from %s: %s. Try again, or put a copy in %s",
                   download->name, mirror ? "PULLARM_MIRROR" : download->url, reason, folder);
}

pullarm_status pa_data_find(const pullarm_dataset *dataset, const pa_data_file *file,
                            const char *marker, const pullarm_observer *observer,
                            char path[PA_PATH_SIZE]) {
    if (search(dataset, file, marker, path))
        return PULLARM_OK;
    const pa_download *download = dataset->type->origin->downloads;
    while (!is_packed_form(download->name, file->archive ? file->archive : file->name))
        download++;
    return fetch(dataset, download, observer, path);
}

pullarm_status pa_data_open_found(const char *path, const pa_data_file *file, pa_source **source) {
    const char *name = pa_path_base(file->name);
    const char *member = NULL;
    PA_TRY(pa_source_open(path, source));
    pullarm_status status;
    do
        status = pa_source_next(*source, &member);
    while (!status && member && member[0] && !is_packed_form(pa_path_base(member), name));
    const bool loose = is_packed_form(pa_path_base(path), name);
    if (!status && !member)
        status = loose ? PA_INVALID("%s is empty", path) : PA_INVALID("%s holds no %s", path, name);
    else if (!status && !member[0] && !loose)
        status = PA_INVALID("%s is not an archive", path);
    if (status) {
        pa_source_close(*source);
        *source = NULL;
    }
    return status;
}

pullarm_status pa_data_open(const pullarm_dataset *dataset, const pa_data_file *file,
                            const pullarm_observer *observer, pa_source **source) {
    char path[PA_PATH_SIZE];
    *source = NULL;
    PA_TRY(pa_data_find(dataset, file, NULL, observer, path));
    return pa_data_open_found(path, file, source);
}
