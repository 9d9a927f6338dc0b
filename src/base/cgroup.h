/* The limits that Linux's control groups put on this process: a container's, a batch job's or a
 * service's. */
#ifndef PA_BASE_CGROUP_H
#define PA_BASE_CGROUP_H

/* Each gives the tightest limit of the process's group and those above it, in version 1 or 2, or
 * infinity. `root` is the folder that holds proc/ and sys/: "" for this machine's. */
double pa_cgroup_bytes(const char *root);
double pa_cgroup_processors(const char *root); /* may be a fraction */

#endif
