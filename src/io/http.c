#include "io/http.h"

#include "base/file.h"
#include "base/memory.h"

#include <pthread.h>

static CURLcode initialised;

static void initialise(void) { initialised = curl_global_init(CURL_GLOBAL_DEFAULT); }

/* A libcurl that came in a wheel looks where its build machine kept the certificates. */
static const char *certificate_file(void) {
    static const char *const variables[] = {"CURL_CA_BUNDLE", "SSL_CERT_FILE"};
    static const char *const places[] = {
        "/etc/ssl/certs/ca-certificates.crt", /* Debian, Ubuntu, Arch */
        "/etc/pki/tls/certs/ca-bundle.crt",   /* Fedora, Red Hat */
        "/etc/ssl/ca-bundle.pem",             /* SUSE */
        "/etc/ssl/cert.pem",                  /* Alpine, macOS */
    };
    for (size_t i = 0; i < PA_COUNT(variables); i++) {
        const char *path = getenv(variables[i]);
        if (path && path[0])
            return path;
    }
    for (size_t i = 0; i < PA_COUNT(places); i++)
        if (pa_is_file(places[i]))
            return places[i];
    return NULL;
}

static void trust_the_system(CURL *handle) {
    const char *file = certificate_file();
    const char *folder = getenv("SSL_CERT_DIR");
    if (file)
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
