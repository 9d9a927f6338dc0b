/* The libcurl set-up that all our requests share. */
#ifndef PA_IO_HTTP_H
#define PA_IO_HTTP_H

#include "base/error.h"

#include <curl/curl.h>

/* Makes a handle, to be released with curl_easy_cleanup. It speaks HTTP and HTTPS alone, redirects
 * included, raises no signals, gives up connecting after 30 seconds and trusts the system's
 * certificates, or those that CURL_CA_BUNDLE, SSL_CERT_FILE or SSL_CERT_DIR name. The first call
 * initialises libcurl, so make a handle before any other use of it. Thread-safe. */
pullarm_status pa_http_handle(CURL **handle);

#endif
