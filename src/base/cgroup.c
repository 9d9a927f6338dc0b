/* https://docs.kernel.org/admin-guide/cgroup-v2.html, and cgroups(7) for version 1. */
#include "base/cgroup.h"

#include "base/file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef double limit_reader(const char *group);

/* The index-th number in a group's file. Infinity for "max", for -1 and if there is no file. */
static double number_in(const char *group, const char *name, int index) {
    char path[PA_PATH_SIZE];
    char text[64] = "";
    pa_format(path, sizeof path, "%s/%s", group, name);
    FILE *stream = fopen(path, "r");
    if (stream) {
        text[fread(text, 1, sizeof text - 1, stream)] = '\0';
        (void)fclose(stream);
    }
    long long number = 0;
    for (char *at = text; index >= 0; index--)
        number = strtoll(at, &at, 10);
    return number > 0 ? (double)number : INFINITY;
}

static double bytes_1(const char *group) { return number_in(group, "memory.limit_in_bytes", 0); }
static double bytes_2(const char *group) { return number_in(group, "memory.max", 0); }

static double share(double quota, double period) {
    return isfinite(period) ? quota / period : INFINITY;
}

static double processors_1(const char *group) {
    return share(number_in(group, "cpu.cfs_quota_us", 0), number_in(group, "cpu.cfs_period_us", 0));
}

static double processors_2(const char *group) {
    return share(number_in(group, "cpu.max", 0), number_in(group, "cpu.max", 1));
}

/* A container may see its own group at the top, under a path that is the host's. So folders that
 * are missing are passed over. */
static double tightest_upwards(const char *root, const char *controller, const char *path,
                               limit_reader *read) {
    char group[PA_PATH_SIZE];
    const size_t top = pa_format(group, sizeof group, "%s/sys/fs/cgroup/%s", root, controller);
    pa_format(group + top, sizeof group - top, "%s", strcmp(path, "/") == 0 ? "" : path);
    double limit = read(group);
    for (char *slash; (slash = strrchr(group + top, '/'));) {
        *slash = '\0';
        limit = fmin(limit, read(group));
    }
    return limit;
}

static bool is_listed(char *controllers, const char *controller) {
    char *rest;
    for (const char *each = strtok_r(controllers, ",", &rest); each;
         each = strtok_r(NULL, ",", &rest))
        if (strcmp(each, controller) == 0)
            return true;
    return false;
}

/* Each line of /proc/self/cgroup is ID:CONTROLLERS:PATH, and version 2's names no controller. */
static double tightest(const char *root, const char *controller, limit_reader *version_1,
                       limit_reader *version_2) {
    char line[PA_PATH_SIZE];
    pa_format(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *stream = fopen(line, "r");
    if (!stream)
        return INFINITY;
    double limit = INFINITY;
    while (fgets(line, sizeof line, stream)) {
        line[strcspn(line, "\n")] = '\0';
        char *controllers = strchr(line, ':');
        char *path = controllers ? strchr(++controllers, ':') : NULL;
        if (!path)
            continue;
        *path++ = '\0';
        if (!controllers[0])
            limit = fmin(limit, tightest_upwards(root, "", path, version_2));
        else if (is_listed(controllers, controller))
            limit = fmin(limit, tightest_upwards(root, controller, path, version_1));
    }
    (void)fclose(stream);
    return limit;
}

double pa_cgroup_bytes(const char *root) { return tightest(root, "memory", bytes_1, bytes_2); }

double pa_cgroup_processors(const char *root) {
    return tightest(root, "cpu", processors_1, processors_2);
}
