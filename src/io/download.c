#include "io/download.h"

#include "base/file.h"
#include "base/memory.h"
#include "io/http.h"
#include "io/source.h"

#include <errno.h>
#include <fcntl.h>
#include <nettle/base16.h>
#include <nettle/sha2.h>
#include <nettle/version.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* Attempts are counted only while they bring nothing new. */
enum { MAX_ATTEMPTS = 4, FIRST_PAUSE_MS = 200, STALL_SECONDS = 30, LONGEST_WAIT_SECONDS = 300 };
enum { BLOCK = 1 << 16 };

typedef struct transfer {
    const pa_download *download;
    const pullarm_observer *observer;
    CURL *curl;
    int part; /* locked, and written at its end */
    uint64_t size;
    bool pieced;           /* the part comes from more than one reply */
    long reply;            /* the latest HTTP status */
    pullarm_status status; /* why a callback stopped libcurl */
    char part_path[PA_PATH_SIZE + 8], reason[CURL_ERROR_SIZE];
} transfer;

static pullarm_status pause_for(const transfer *self, const char *task, long milliseconds) {
    for (; milliseconds > 0; milliseconds -= 50) {
        PA_TRY(pa_progress(self->observer, task, 0, 0));
        nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
    }
    return PULLARM_OK;
}

/* The part is its own lock, which the system lets go of if we die. Whoever held it before may have
 * renamed or removed it, so the name must still lead to what was locked. */
static pullarm_status lock_part(transfer *self) {
    for (;;) {
        self->part = open(self->part_path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
        if (self->part < 0)
            return PA_SYSTEM("write", self->part_path);
        /* Where the file system has no locks, the checksum still keeps a mixture out. */
        while (flock(self->part, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
            PA_TRY(pause_for(self, "waiting for another download", 50));
        struct stat held;
        struct stat named;
        if (fstat(self->part, &held) != 0)
            return PA_SYSTEM("read", self->part_path);
        if (stat(self->part_path, &named) == 0 && named.st_ino == held.st_ino) {
            self->size = (uint64_t)held.st_size;
            return PULLARM_OK;
        }
        close(self->part);
    }
}

static pullarm_status start_over(transfer *self) {
    self->size = 0;
    self->pieced = false;
    return ftruncate(self->part, 0) == 0 ? PULLARM_OK : PA_SYSTEM("write", self->part_path);
}

static pullarm_status append(transfer *self, const char *bytes, size_t length) {
    if (self->size + length > 2 * self->download->bytes + (1 << 20)) {
        PA_TRY(start_over(self));
        return PA_FAIL(PULLARM_IO, "the server sends far more than the file's %llu bytes",
                       (unsigned long long)self->download->bytes);
    }
    for (size_t done = 0; done < length;) {
        const ssize_t written = write(self->part, bytes + done, length - done);
        if (written < 0)
            return PA_SYSTEM("write", self->part_path);
        done += (size_t)written;
        self->size += (size_t)written;
    }
    return PULLARM_OK;
}

static size_t on_bytes(char *bytes, size_t one, size_t length, void *user) {
    transfer *self = user;
    self->status = append(self, bytes, one * length);
    return self->status ? 0 : length;
}

static int on_progress(void *user, curl_off_t total, curl_off_t done, curl_off_t to_send,
                       curl_off_t sent) {
    (void)total, (void)done, (void)to_send, (void)sent;
    transfer *self = user;
    if (!self->status)
        self->status =
            pa_progress(self->observer, self->download->name, self->size, self->download->bytes);
    return self->status != PULLARM_OK;
}

static pullarm_status make_handle(transfer *self) {
    PA_TRY(pa_http_handle(&self->curl));
    CURL *curl = self->curl;
    curl_easy_setopt(curl, CURLOPT_URL, self->download->url);
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, 10L);
    curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 100L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)STALL_SECONDS);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, self->reason);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_bytes);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, self);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, self);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    return PULLARM_OK;
}

static bool may_pass(CURLcode code, long reply) {
    if (code == CURLE_HTTP_RETURNED_ERROR)
        return reply >= 500 || reply == 408 || reply == 429;
    return code != CURLE_UNSUPPORTED_PROTOCOL && code != CURLE_URL_MALFORMAT &&
           code != CURLE_TOO_MANY_REDIRECTS && code != CURLE_PEER_FAILED_VERIFICATION &&
           code != CURLE_SSL_CACERT_BADFILE;
}

/* Waits longer after each attempt, and at least as long as the reply's Retry-After says. */
static pullarm_status back_off(const transfer *self, int attempts) {
    curl_off_t seconds = 0;
    curl_easy_getinfo(self->curl, CURLINFO_RETRY_AFTER, &seconds);
    const long asked = (long)PA_MAX(seconds, 0);
    if (asked > LONGEST_WAIT_SECONDS)
        return PA_FAIL(PULLARM_IO, "the server answers %ld, and asks for a wait of %ld seconds",
                       self->reply, asked);
    if (asked)
        pa_notice(self->observer, "the server is busy; waiting %ld s, as it asks", asked);
    return pause_for(self, self->download->name,
                     PA_MAX(1000 * asked, (long)FIRST_PAUSE_MS << (attempts - 1)));
}

/* Asks for the rest of the file until a reply ends well. */
static pullarm_status receive(transfer *self) {
    uint64_t furthest = self->size;
    for (int attempts = 0;;) {
        const bool resuming = self->size > 0;
        self->pieced |= resuming;
        curl_easy_setopt(self->curl, CURLOPT_RESUME_FROM_LARGE, (curl_off_t)self->size);
        const CURLcode code = curl_easy_perform(self->curl);
        curl_easy_getinfo(self->curl, CURLINFO_RESPONSE_CODE, &self->reply);
        PA_TRY(self->status);
        if (code == CURLE_OK || (resuming && self->reply == 416)) /* 416: there is no more */
            return PULLARM_OK;
        if (resuming && code == CURLE_RANGE_ERROR) { /* the server cannot resume */
            PA_TRY(start_over(self));
            continue;
        }
        const bool advanced = self->size > furthest;
        furthest = PA_MAX(furthest, self->size);
        attempts = advanced ? 0 : attempts + 1;
        if (attempts == MAX_ATTEMPTS || !may_pass(code, self->reply))
            return PA_FAIL(PULLARM_IO, "%s",
                           self->reason[0] ? self->reason : curl_easy_strerror(code));
        if (!advanced)
            PA_TRY(back_off(self, attempts));
    }
}

static pullarm_status hash_file(const transfer *self, struct sha256_ctx *hash) {
    uint8_t block[BLOCK];
    for (ssize_t got = 1, done = 0; got; done += got) {
        PA_TRY(pa_progress(self->observer, "checking the download", (uint64_t)done, self->size));
        got = pread(self->part, block, BLOCK, done);
        if (got < 0)
            return PA_SYSTEM("read", self->part_path);
        sha256_update(hash, (size_t)got, block);
    }
    return PULLARM_OK;
}

static pullarm_status hash_member(pa_source *source, const char *wanted, struct sha256_ctx *hash) {
    uint8_t block[BLOCK];
    for (;;) {
        const char *member;
        PA_TRY(pa_source_next(source, &member));
        if (!member)
            return PULLARM_OK;
        for (size_t got = BLOCK; got == BLOCK;) {
            PA_TRY(pa_source_read(source, block, BLOCK, &got));
            if (strcmp(pa_path_base(member), wanted) == 0)
                sha256_update(hash, got, block);
        }
    }
}

static bool has_digest(struct sha256_ctx *hash, const char *hexadecimal) {
    uint8_t digest[SHA256_DIGEST_SIZE];
    char text[BASE16_ENCODE_LENGTH(SHA256_DIGEST_SIZE) + 1] = "";
#if NETTLE_VERSION_MAJOR >= 4
    sha256_digest(hash, digest);
#else
    sha256_digest(hash, sizeof digest, digest);
#endif
    base16_encode_update(text, sizeof digest, digest);
    return strcmp(text, hexadecimal) == 0;
}

static pullarm_status check(const transfer *self, bool *sound) {
    struct sha256_ctx hash;
    sha256_init(&hash);
    pullarm_status status;
    if (self->download->member) {
        pa_source *source;
        status = pa_source_open(self->part_path, &source);
        if (!status)
            status = hash_member(source, self->download->member, &hash);
        pa_source_close(source);
    } else {
        status = hash_file(self, &hash);
    }
    *sound = !status && has_digest(&hash, self->download->sha256);
    return status == PULLARM_INVALID ? PULLARM_OK : status;
}

static pullarm_status fetch(transfer *self, const char *path) {
    PA_TRY(make_handle(self));
    for (int round = 0; round < 2; round++) {
        bool sound;
        PA_TRY(receive(self));
        PA_TRY(check(self, &sound));
        if (sound)
            return fsync(self->part) == 0 && rename(self->part_path, path) == 0
                       ? PULLARM_OK
                       : PA_SYSTEM("write", path);
        /* An earlier piece may be to blame, so pieces earn one more try. */
        const bool pieced = self->pieced;
        PA_TRY(start_over(self));
        if (!pieced)
            break;
    }
    return PA_FAIL(PULLARM_IO, "what arrived does not match the file's checksum, and was deleted");
}

pullarm_status pa_download_to(const pa_download *download, const char *path,
                              const pullarm_observer *observer, bool *absent) {
    transfer self = {.download = download, .observer = observer};
    pa_format(self.part_path, sizeof self.part_path, "%s.part", path);
    pullarm_status status = lock_part(&self);
    if (!status) {
        const bool done = pa_is_file(path);
        status = done ? PULLARM_OK : fetch(&self, path);
        if (done || (status && self.size == 0))
            (void)unlink(self.part_path);
    }
    *absent = status && (self.reply == 404 || self.reply == 403);
    curl_easy_cleanup(self.curl);
    if (self.part >= 0)
        close(self.part);
    return status;
}
