#include "io/folder.h"

#include "base/file.h"

#include <string.h>

pullarm_status pa_folder_claim(const char *folder, const char *kind) {
    char path[PA_PATH_SIZE];
    PA_TRY(pa_make_folders(folder));
    PA_TRY(pa_path_join(path, folder, "results.json"));
    if (!pa_is_file(path))
        return PULLARM_OK;
    FILE *stream = fopen(path, "rb");
    if (!stream)
        return PA_SYSTEM("read", path);
    char head[128] = ""; /* the kind comes second, and the file may be very large */
    const size_t length = fread(head, 1, sizeof head - 1, stream);
    (void)fclose(stream);
    char member[64];
    pa_format(member, sizeof member, "\"kind\": \"%s\"", kind);
    if (length == 0 || strstr(head, member))
        return PULLARM_OK;
    return PA_INVALID("%s holds other results than those of `pullarm %s`; choose another folder",
                      folder, kind);
}

pullarm_status pa_folder_store(const char *folder, const pullarm_value *results) {
    pa_text json = {0};
    pa_value_write(&json, results);
    pa_text_add(&json, "\n");
    return pa_text_save_in(&json, folder, "results.json");
}
