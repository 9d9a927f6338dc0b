/* Downloads from a server on this machine that gives scripted replies. */
#include "support/testing.h"

#include "base/file.h"
#include "io/download.h"
#include "io/http.h"

#include <arpa/inet.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

/* The file is "abc", whose digest is an example in FIPS 180-4. */
static const char digest_of_abc[] =
    "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

#define REPLY(status, rest) "HTTP/1.1 " status "\r\nConnection: close\r\n" rest
#define WHOLE(body) REPLY("200 OK", "Content-Length: 3\r\n\r\n" body)
#define FROM_1(body)                                                                               \
    REPLY("206 Part", "Content-Range: bytes 1-2/3\r\nContent-Length: 2\r\n\r\n" body)
#define EMPTY(status, headers) REPLY(status, headers "Content-Length: 0\r\n\r\n")

typedef struct server {
    const char *const *replies; /* ends with NULL */
    int listener;
    char ranges[16]; /* for each request, the byte that it asked to start from */
} server;

static void *serve(void *user) {
    server *self = user;
    for (size_t i = 0; self->replies[i]; i++) {
        if (poll(&(struct pollfd){self->listener, POLLIN, 0}, 1, 10000) != 1)
            break;
        const int client = accept(self->listener, NULL, NULL);
        char request[1024] = {0};
        for (size_t got = 0; got + 1 < sizeof request && !strstr(request, "\r\n\r\n"); got++)
            if (read(client, request + got, 1) != 1)
                break;
        const char *range = strstr(request, "Range: bytes=");
        self->ranges[i] = *(range ? range + strlen("Range: bytes=") : "0");
        (void)send(client, self->replies[i], strlen(self->replies[i]), 0);
        close(client);
    }
    return NULL;
}

typedef struct outcome {
    pullarm_status status;
    bool absent;
    const char *path, *part;
    server asked;
} outcome;

/* `earlier` is what a previous call left in the part, or NULL. */
static outcome download(const char *earlier, const pullarm_observer *observer,
                        const char *const *replies) {
    outcome result = {.path = scratch_path("file"), .part = scratch_path("file.part")};
    unlink(result.path);
    unlink(result.part);
    if (earlier)
        assert_ok(pa_file_write(result.part, earlier, strlen(earlier)));
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    result.asked = (server){.replies = replies, .listener = socket(AF_INET, SOCK_STREAM, 0)};
    const int listener = result.asked.listener;
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, size) || listen(listener, 4) ||
        getsockname(listener, (struct sockaddr *)&address, &size))
        fail_at(__FILE__, __LINE__, "cannot listen");
    char url[64];
    pthread_t thread;
    pa_format(url, sizeof url, "http://127.0.0.1:%d/file", ntohs(address.sin_port));
    assert_int_equal(pthread_create(&thread, NULL, serve, &result.asked), 0);
    result.status = pa_download_to(&(pa_download){"file", url, 3, digest_of_abc, NULL}, result.path,
                                   observer, &result.absent);
    pthread_join(thread, NULL);
    close(listener);
    return result;
}

#define DOWNLOAD(earlier, ...) download(earlier, NULL, (const char *[]){__VA_ARGS__, NULL})

static void assert_arrived(outcome result, const char *ranges) {
    pa_text text = {0};
    assert_ok(result.status);
    assert_ok(pa_file_read(result.path, 100, &text));
    assert_string_equal(text.data, "abc");
    assert_string_equal(result.asked.ranges, ranges);
    assert_false(pa_is_file(result.part));
    pa_text_free(&text);
}

static void assert_nothing_kept(outcome result, const char *words) {
    assert_fails(result.status, PULLARM_IO, words);
    assert_false(pa_is_file(result.path) || pa_is_file(result.part));
}

TEST(a_transfer_survives_redirects_drops_and_a_busy_server) {
    assert_arrived(DOWNLOAD(NULL, EMPTY("302 Found", "Location: /moved\r\n"), WHOLE("a"),
                            EMPTY("503 Busy", ""), FROM_1("bc")),
                   "0011");
}

TEST(an_earlier_part_is_continued_accepted_or_replaced) {
    assert_arrived(DOWNLOAD("a", FROM_1("bc")), "1");
    assert_arrived(DOWNLOAD("abc", EMPTY("416 Beyond", "")), "3");
    assert_arrived(DOWNLOAD("x", FROM_1("bc"), WHOLE("abc")), "10");
    assert_arrived(DOWNLOAD("abcde", EMPTY("416 Beyond", ""), WHOLE("abc")), "50");
}

TEST(a_server_that_cannot_resume_is_asked_for_the_whole) {
    assert_arrived(DOWNLOAD(NULL, WHOLE("ab"), WHOLE("abc"), WHOLE("abc")), "020");
}

TEST(wrong_missing_and_endless_files_leave_nothing) {
    assert_nothing_kept(DOWNLOAD(NULL, WHOLE("abd")), "checksum");
    const outcome missing = DOWNLOAD(NULL, EMPTY("404 Not Found", ""));
    assert_nothing_kept(missing, "404");
    assert_true(missing.absent);
    const size_t size = 2 << 20;
    char *endless = scratch(size + 1, 1);
    const size_t head = pa_format(endless, size, REPLY("200 OK", "\r\n"));
    memset(endless + head, 'a', size - head);
    assert_nothing_kept(DOWNLOAD(NULL, endless), "far more");
}

static bool until_a_byte_arrives(void *user, const char *task, uint64_t done, uint64_t total) {
    (void)user, (void)task, (void)total;
    return done == 0;
}

TEST(cancelling_keeps_the_part) {
    const pullarm_observer observer = {sizeof observer, .progress = until_a_byte_arrives};
    const outcome result = download(NULL, &observer, (const char *[]){WHOLE("a"), NULL});
    assert_int_equal(result.status, PULLARM_CANCELLED);
    assert_true(pa_is_file(result.part) && !pa_is_file(result.path));
}

static bool count_pauses(void *user, const char *task, uint64_t done, uint64_t total) {
    (void)task, (void)done;
    *(size_t *)user += total == 0; /* each of a pause's steps of 50 ms reports no total */
    return true;
}

TEST(retry_after_lengthens_a_pause_but_never_shortens_it) {
    static const struct {
        const char *reply;
        size_t steps;
    } cases[] = {{EMPTY("429 Slow down", "Retry-After: 1\r\n"), 20},
                 {EMPTY("503 Busy", "Retry-After: 0\r\n"), 4},
                 {EMPTY("503 Busy", "Retry-After: Fri, 31 Dec 1999 23:59:59 GMT\r\n"), 4}};
    for (size_t i = 0; i < PA_COUNT(cases); i++) {
        size_t steps = 0;
        const pullarm_observer observer = {sizeof observer, .progress = count_pauses,
                                           .user = &steps};
        assert_arrived(
            download(NULL, &observer, (const char *[]){cases[i].reply, WHOLE("abc"), NULL}), "00");
        assert_int_equal(steps, cases[i].steps);
    }
    assert_nothing_kept(DOWNLOAD(NULL, EMPTY("429 Slow down", "Retry-After: 3600\r\n")),
                        "a wait of 3600 seconds");
}

TEST(certificates_are_found_where_fedora_keeps_them_unless_others_are_named) {
    char path[PA_PATH_SIZE];
    const char *root = scratch_path("fedora");
    const char *bundle = scratch_path("fedora/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem");
    unsetenv("CURL_CA_BUNDLE");
    setenv("SSL_CERT_FILE", "", 1);
    assert_ok(pa_make_folders(scratch_path("fedora/etc/pki/ca-trust/extracted/pem")));
    assert_false(pa_http_certificates(root, path));
    assert_ok(pa_file_write(bundle, "", 0));
    assert_true(pa_http_certificates(root, path));
    assert_string_equal(path, bundle);
    setenv("SSL_CERT_FILE", "mine.pem", 1);
    assert_true(pa_http_certificates(root, path));
    assert_string_equal(path, "mine.pem");
}

int main(void) {
    (void)signal(SIGPIPE, SIG_IGN);
    setenv("no_proxy", "127.0.0.1", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_transfer_survives_redirects_drops_and_a_busy_server),
        cmocka_unit_test(an_earlier_part_is_continued_accepted_or_replaced),
        cmocka_unit_test(a_server_that_cannot_resume_is_asked_for_the_whole),
        cmocka_unit_test(wrong_missing_and_endless_files_leave_nothing),
        cmocka_unit_test(cancelling_keeps_the_part),
        cmocka_unit_test(retry_after_lengthens_a_pause_but_never_shortens_it),
        cmocka_unit_test(certificates_are_found_where_fedora_keeps_them_unless_others_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
