#include "io/tree.h"

#include "base/file.h"
#include "base/number.h"
#include "io/source.h"

#include <dirent.h>
#include <string.h>
#include <strings.h>

enum { MAX_DEPTH = 8, BLOCK = 1 << 14 };

struct pa_leaf {
    const pa_tree *tree;
    pa_source *source; /* in an archive */
    const char *path;  /* in a folder */
    pa_text bytes;
    size_t visited;
    bool unreadable; /* then the message names the file already */
};

const char *pa_name_within(const char *name, const char *folder) {
    const size_t length = strlen(folder);
    return name && strncmp(name, folder, length) == 0 && name[length] == '/' ? name + length + 1
                                                                             : NULL;
}

bool pa_name_ends_with(const char *name, const char *ending) {
    const size_t length = strlen(name);
    return length >= strlen(ending) &&
           strcasecmp_l(name + length - strlen(ending), ending, pa_c_locale()) == 0;
}

static pullarm_status read_member(pa_leaf *leaf) {
    char block[BLOCK];
    for (size_t got = BLOCK; got == BLOCK;) {
        PA_TRY(pa_source_read(leaf->source, block, BLOCK, &got));
        pa_text_append(&leaf->bytes, block, got);
        if (leaf->bytes.length > leaf->tree->limit)
            return PA_INVALID("%s is larger than the limit of %zu bytes", leaf->path,
                              leaf->tree->limit);
    }
    return pa_text_status(&leaf->bytes);
}

pullarm_status pa_leaf_read(pa_leaf *leaf, const char **bytes, size_t *length) {
    leaf->bytes.length = 0;
    const pullarm_status status = leaf->source
                                      ? read_member(leaf)
                                      : pa_file_read(leaf->path, leaf->tree->limit, &leaf->bytes);
    leaf->unreadable = status != PULLARM_OK;
    *length = leaf->bytes.length;
    *bytes = *length ? leaf->bytes.data : "";
    return status;
}

static pullarm_status visit(pa_leaf *leaf, const char *path, const char *name) {
    const pa_tree *tree = leaf->tree;
    if (name[0] == '.' || strstr(name, "/."))
        return PULLARM_OK;
    if (++leaf->visited % 256 == 0)
        PA_TRY(pa_progress(tree->observer, "reading files", leaf->visited, 0));
    leaf->path = path;
    const pullarm_status status = tree->visit(tree->user, name, leaf);
    return leaf->unreadable ? status : PA_WITHIN(status, "%s", path);
}

static const char *below_root(const char *member, const char *root) {
    for (const char *at = member; at; at = strchr(at, '/') ? strchr(at, '/') + 1 : NULL)
        if (pa_name_within(at, root))
            return pa_name_within(at, root);
    return pa_name_within(member, ".") ? member + 2 : member;
}

static pullarm_status walk_archive(pa_leaf *leaf) {
    PA_TRY(pa_source_open(leaf->tree->path, &leaf->source));
    for (;;) {
        const char *member;
        PA_TRY(pa_source_next(leaf->source, &member));
        if (!member)
            return PULLARM_OK;
        if (!member[0])
            return PA_INVALID("%s is not an archive", leaf->tree->path);
        PA_TRY(visit(leaf, pa_source_name(leaf->source), below_root(member, leaf->tree->root)));
    }
}

/* `inner` is the folder's name from the top. The depth is bounded, since links can form a loop. */
static pullarm_status walk_folder(pa_leaf *leaf, const char *path, const char *inner, int depth) {
    DIR *folder = opendir(path);
    if (!folder)
        return PA_SYSTEM("read", path);
    pullarm_status status = PULLARM_OK;
    for (const struct dirent *entry; !status && (entry = readdir(folder));) {
        char child[PA_PATH_SIZE];
        char name[PA_PATH_SIZE];
        if (entry->d_name[0] == '.')
            continue;
        if (pa_path_join(child, path, entry->d_name) || pa_path_join(name, inner, entry->d_name))
            status = PULLARM_INVALID;
        else if (entry->d_type == DT_REG || !pa_is_folder(child))
            status = visit(leaf, child, name);
        else if (depth < MAX_DEPTH)
            status = walk_folder(leaf, child, name, depth + 1);
    }
    closedir(folder);
    return status;
}

pullarm_status pa_tree_walk(const pa_tree *tree) {
    pa_leaf leaf = {.tree = tree};
    const pullarm_status status =
        pa_is_folder(tree->path) ? walk_folder(&leaf, tree->path, "", 0) : walk_archive(&leaf);
    pa_source_close(leaf.source);
    pa_text_free(&leaf.bytes);
    return status;
}
