#include "llm/chat/exchange.h"

#include "base/memory.h"
#include "base/number.h"

#include <string.h>
#include <strings.h>
#include <time.h>

enum { MAX_RESPONSE_MIB = 32 };

static size_t receive_body(char *bytes, size_t one, size_t length, void *user) {
    pa_text *body = &((pa_exchange *)user)->response.body;
    if (body->length + length > (size_t)MAX_RESPONSE_MIB << 20)
        return 0;
    pa_text_append(body, bytes, one * length);
    return body->failed ? 0 : length;
}

/* If `line` is the header `name`, returns its value, trimmed. */
static char *value_of(char *line, const char *name) {
    if (strncasecmp(line, name, strlen(name)) != 0)
        return NULL;
    char *value = line + strlen(name) + strspn(line + strlen(name), " \t");
    for (size_t end = strlen(value); end > 0 && strchr(" \t\r\n", value[end - 1]); end--)
        value[end - 1] = '\0';
    return value;
}

/* From seconds or a date; negative for anything else. */
static double seconds_to_wait(const char *value) {
    double seconds;
    if (pa_parse_real(value, strlen(value), &seconds))
        return seconds;
    const time_t then = curl_getdate(value, NULL);
    return then < 0 ? -1 : PA_MAX(difftime(then, time(NULL)), 0);
}

static size_t receive_header(char *bytes, size_t one, size_t length, void *user) {
    pa_exchange *exchange = user;
    char line[1024];
    char *value;
    const size_t kept = PA_MIN(one * length, sizeof line - 1);
    memcpy(line, bytes, kept);
    line[kept] = '\0';
    if ((value = value_of(line, "retry-after-ms:")) && seconds_to_wait(value) >= 0) {
        exchange->response.retry_after = seconds_to_wait(value) / 1000;
        exchange->exact_wait = true;
    } else if ((value = value_of(line, "retry-after:")) && !exchange->exact_wait) {
        exchange->response.retry_after = seconds_to_wait(value);
    } else if ((value = value_of(line, "location:"))) {
        pa_secrets_redact_error(exchange->endpoint->secrets, value, strlen(value));
        pa_printable(exchange->location, sizeof exchange->location, value, strcspn(value, "?"));
    }
    return length;
}

pullarm_status pa_exchange_init(pa_exchange *exchange, const pa_endpoint *endpoint,
                                double timeout) {
    *exchange = (pa_exchange){.endpoint = endpoint};
    PA_TRY(pa_http_handle(&exchange->handle));
    CURL *handle = exchange->handle;
    curl_easy_setopt(handle, CURLOPT_URL, endpoint->url);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, endpoint->headers);
    curl_easy_setopt(handle, CURLOPT_FOLLOWLOCATION, 0L); /* the key goes where the user said */
    curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS, (long)(1000 * timeout));
    curl_easy_setopt(handle, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, exchange->error);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, receive_body);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, exchange);
    curl_easy_setopt(handle, CURLOPT_HEADERFUNCTION, receive_header);
    curl_easy_setopt(handle, CURLOPT_HEADERDATA, exchange);
    return PULLARM_OK;
}

void pa_exchange_free(pa_exchange *exchange) {
    curl_easy_cleanup(exchange->handle);
    pa_text_free(&exchange->response.body);
}

void pa_exchange_prepare(pa_exchange *exchange, const pa_text *body) {
    exchange->response.status = 0;
    exchange->response.retry_after = -1;
    exchange->exact_wait = false;
    exchange->location[0] = exchange->error[0] = '\0';
    curl_easy_setopt(exchange->handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body->length);
    curl_easy_setopt(exchange->handle, CURLOPT_POSTFIELDS, body->data);
}

static void read_broken_transfer(pa_exchange *exchange, CURLcode code, pa_answer *answer) {
    /* A request that waits in the server's queue runs out of time too. */
    *answer = (pa_answer){.verdict = code == CURLE_OPERATION_TIMEDOUT ? PA_CROWDED : PA_TRY_AGAIN,
                          .wait = -1};
    pa_secrets_redact(exchange->endpoint->secrets, exchange->error, strlen(exchange->error));
    pa_format(answer->problem, sizeof answer->problem, "%s",
              exchange->error[0] ? exchange->error : curl_easy_strerror(code));
    if (code == CURLE_WRITE_ERROR) {
        answer->verdict = PA_OVERFLOW;
        pa_format(answer->problem, sizeof answer->problem,
                  "the response is over the limit of %d MiB", MAX_RESPONSE_MIB);
    } else if (code == CURLE_COULDNT_CONNECT || code == CURLE_COULDNT_RESOLVE_HOST ||
               code == CURLE_COULDNT_RESOLVE_PROXY || code == CURLE_SSL_CONNECT_ERROR ||
               code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE) {
        answer->verdict = PA_UNREACHABLE;
    }
}

static void add_advice(const pa_exchange *exchange, pa_answer *answer) {
    const long status = exchange->response.status;
    const size_t length = strlen(answer->problem);
    char *rest = answer->problem + length;
    const size_t room = sizeof answer->problem - length;
    if (status / 100 == 3)
        pa_format(answer->problem, sizeof answer->problem,
                  "HTTP %ld: redirects are not followed; this one leads to %s", status,
                  exchange->location);
    else if (status == 401)
        pa_format(rest, room, " (%s)", exchange->endpoint->key_source);
    else if (status == 404 || status == 405)
        pa_format(rest, room, " (check the model's name, and the base URL: most end in /v1)");
}

pullarm_status pa_exchange_finish(pa_exchange *exchange, CURLcode code,
                                  const pullarm_value *accepted, pa_answer *answer) {
    pa_response *response = &exchange->response;
    pullarm_status status = pa_text_status(&response->body);
    if (!status && code != CURLE_OK) {
        read_broken_transfer(exchange, code, answer);
    } else if (!status) {
        curl_easy_getinfo(exchange->handle, CURLINFO_RESPONSE_CODE, &response->status);
        status = pa_response_read(exchange->endpoint, accepted, response, answer);
        add_advice(exchange, answer);
    }
    pa_text_free(&response->body);
    return status;
}
