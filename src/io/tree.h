/* Many small files, read alike from a folder or from an archive of it. */
#ifndef PA_IO_TREE_H
#define PA_IO_TREE_H

#include "base/text.h"

typedef struct pa_leaf pa_leaf;

typedef struct pa_tree {
    const char *path; /* a folder or an archive */
    const char *root; /* in an archive, the folder that names are counted from if it is there */
    size_t limit;     /* on a file's bytes */
    /* Meets every file that is not hidden, in no particular order, as "train/pos/0_9.txt". */
    pullarm_status (*visit)(void *user, const char *name, pa_leaf *leaf);
    void *user;
    const pullarm_observer *observer;
} pa_tree;

/* A visit's failure comes back with the file's name before its message. */
pullarm_status pa_tree_walk(const pa_tree *tree);

/* For a visit to call, once at most. The bytes last until the visit ends, and are terminated. */
pullarm_status pa_leaf_read(pa_leaf *leaf, const char **bytes, size_t *length);

/* What follows "FOLDER/" in a name, or NULL if it does not start so or is NULL. */
const char *pa_name_within(const char *name, const char *folder);
/* Whatever the case of its letters. */
bool pa_name_ends_with(const char *name, const char *ending);

#endif
