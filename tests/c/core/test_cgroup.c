/* Limits of control groups, on made-up trees laid out as real systems are. */
#include "base/cgroup.h"
#include "base/file.h"
#include "support/testing.h"

static void put(const char *name, const char *text) {
    char path[PA_PATH_SIZE];
    char folder[PA_PATH_SIZE];
    assert_ok(pa_path_join(path, scratch_path("root"), name));
    pa_format(folder, sizeof folder, "%.*s", (int)(pa_path_base(path) - path), path);
    assert_ok(pa_make_folders(folder));
    assert_ok(pa_file_write(path, text, strlen(text)));
}

static void join(const char *groups) {
    remove_folder(scratch_path("root"));
    put("proc/self/cgroup", groups);
}

static double bytes(void) { return pa_cgroup_bytes(scratch_path("root")); }
static double processors(void) { return pa_cgroup_processors(scratch_path("root")); }

TEST(a_container_has_its_limits_at_the_top) {
    join("0::/\n");
    put("sys/fs/cgroup/memory.max", "536870912\n");
    put("sys/fs/cgroup/cpu.max", "150000 100000\n");
    assert_close(bytes(), 536870912, 0);
    assert_close(processors(), 1.5, 0);
}

TEST(the_tightest_of_nested_groups_counts) {
    join("0::/slurm/job:7/step\n");
    put("sys/fs/cgroup/slurm/memory.max", "9000\n");
    put("sys/fs/cgroup/slurm/job:7/memory.max", "4000\n");
    put("sys/fs/cgroup/slurm/job:7/step/memory.max", "max\n");
    put("sys/fs/cgroup/slurm/job:8/memory.max", "1000\n");
    put("sys/fs/cgroup/slurm/cpu.max", "400000 50000\n");
    put("sys/fs/cgroup/slurm/job:7/cpu.max", "max 100000\n");
    put("sys/fs/cgroup/slurm/job:7/step/cpu.max", "300000 100000\n");
    assert_close(bytes(), 4000, 0);
    assert_close(processors(), 3, 0);
}

TEST(version_1_has_a_tree_for_each_controller) {
    join("5:cpuset:/other\n4:memory:/a/b\n3:cpuacct,cpu:/c/d\n1:name=systemd:/other\n0::/\n");
    put("sys/fs/cgroup/memory/a/b/memory.limit_in_bytes", "9223372036854771712\n");
    put("sys/fs/cgroup/memory/a/memory.limit_in_bytes", "8000\n");
    put("sys/fs/cgroup/memory/other/memory.limit_in_bytes", "1000\n");
    put("sys/fs/cgroup/cpu/c/d/cpu.cfs_quota_us", "-1\n");
    put("sys/fs/cgroup/cpu/c/d/cpu.cfs_period_us", "100000\n");
    put("sys/fs/cgroup/cpu/c/cpu.cfs_quota_us", "200000\n");
    put("sys/fs/cgroup/cpu/c/cpu.cfs_period_us", "100000\n");
    put("sys/fs/cgroup/cpu/other/cpu.cfs_quota_us", "1000\n");
    put("sys/fs/cgroup/cpu/other/cpu.cfs_period_us", "100000\n");
    assert_close(bytes(), 8000, 0);
    assert_close(processors(), 2, 0);
}

TEST(a_container_of_version_1_is_told_the_hosts_path) {
    join("4:memory:/docker/0123abcd\n");
    put("sys/fs/cgroup/memory/memory.limit_in_bytes", "7000\n");
    assert_close(bytes(), 7000, 0);
}

TEST(without_a_limit_there_is_none) {
    join("nonsense\n0::/free\n");
    put("sys/fs/cgroup/free/memory.max", "max\n");
    put("sys/fs/cgroup/free/cpu.max", "max 100000\n");
    assert_true(bytes() == INFINITY && processors() == INFINITY);
    remove_folder(scratch_path("root"));
    assert_true(bytes() == INFINITY && processors() == INFINITY);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_container_has_its_limits_at_the_top),
        cmocka_unit_test(the_tightest_of_nested_groups_counts),
        cmocka_unit_test(version_1_has_a_tree_for_each_controller),
        cmocka_unit_test(a_container_of_version_1_is_told_the_hosts_path),
        cmocka_unit_test(without_a_limit_there_is_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
