/* The libcurl set-up that all our requests share. */
#ifndef PA_IO_HTTP_H
#define PA_IO_HTTP_H

#include "base/file.h"

#include <curl/curl.h>

/* Makes a handle, to be released with curl_easy_cleanup. It speaks HTTP and HTTPS alone, redirects
 * included, raises no signals, gives up connecting after 30 seconds and trusts the system's
 * certificates, or those that CURL_CA_BUNDLE, SSL_CERT_FILE or SSL_CERT_DIR name. The first call
 * initialises libcurl, so make a handle before any other use of it. Thread-safe. */
pullarm_status pa_http_handle(CURL **handle);

/* Finds the file of certificates to trust, if there is one. `root` is the folder that holds etc/:
 * "" for this machine's. */
bool pa_http_certificates(const char *root, char path[PA_PATH_SIZE]);

#endif
