#include "io/http.h"

#include "base/memory.h"

#include <pthread.h>

static CURLcode initialised;

static void initialise(void) { initialised = curl_global_init(CURL_GLOBAL_DEFAULT); }

bool pa_http_certificates(const char *root, char path[PA_PATH_SIZE]) {
    static const char *const variables[] = {"CURL_CA_BUNDLE", "SSL_CERT_FILE"};
    static const char *const places[] = {
        "/etc/ssl/certs/ca-certificates.crt",                /* Debian, Ubuntu, Arch */
        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", /* Fedora, Red Hat */
        "/etc/pki/tls/certs/ca-bundle.crt",                  /* their older releases */
        "/etc/ssl/ca-bundle.pem",                            /* SUSE */
        "/etc/ssl/cert.pem",                                 /* Alpine, macOS */
    };
    for (size_t i = 0; i < PA_COUNT(variables); i++) {
        const char *named = getenv(variables[i]);
        if (named && pa_format(path, PA_PATH_SIZE, "%s", named) > 0)
            return true;
    }
    for (size_t i = 0; i < PA_COUNT(places); i++) {
        pa_format(path, PA_PATH_SIZE, "%s%s", root, places[i]);
        if (pa_is_file(path))
            return true;
    }
    return false;
}

/* A libcurl that came in a wheel looks where its build machine kept the certificates. */
static void trust_the_system(CURL *handle) {
    char file[PA_PATH_SIZE];
    const char *folder = getenv("SSL_CERT_DIR");
    if (pa_http_certificates("", file))
        curl_easy_setopt(handle, CURLOPT_CAINFO, file);
    if (folder && folder[0])
        curl_easy_setopt(handle, CURLOPT_CAPATH, folder);
}

pullarm_status pa_http_handle(CURL **handle) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, initialise);
    *handle = initialised == CURLE_OK ? curl_easy_init() : NULL;
    if (!*handle)
        return PA_FAIL(PULLARM_FAILED, "libcurl did not start: %s",
                       curl_easy_strerror(initialised ? initialised : CURLE_OUT_OF_MEMORY));
#if CURL_AT_LEAST_VERSION(7, 85, 0)
    curl_easy_setopt(*handle, CURLOPT_PROTOCOLS_STR, "http,https");
#else
    curl_easy_setopt(*handle, CURLOPT_PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
#endif
    curl_easy_setopt(*handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(*handle, CURLOPT_CONNECTTIMEOUT, 30L);
    curl_easy_setopt(*handle, CURLOPT_USERAGENT, "pullarm/" PULLARM_VERSION);
    trust_the_system(*handle);
    return PULLARM_OK;
}
