#include "llm/chat/endpoint.h"

#include "base/memory.h"

#include <nettle/base64.h>
#include <string.h>

enum { MAX_PATH_BYTES = 4096, ORIGIN_SIZE = 320 };

typedef struct provider {
    const char *name, *url, *variable;
    bool hosted; /* the others are wherever the user runs them */
} provider;

/* vf-eval's names. The first is the default. */
static const provider providers[] = {
    {"openai", "https://api.openai.com/v1", "OPENAI_API_KEY", true},
    {"openrouter", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", true},
    {"prime", "https://api.pinference.ai/api/v1", "PRIME_API_KEY", true},
    {"deepseek", "https://api.deepseek.com/v1", "DEEPSEEK_API_KEY", true},
    {"minimax", "https://api.minimax.chat/v1", "MINIMAX_API_KEY", true},
    {"glm", "https://open.bigmodel.cn/api/paas/v4", "GLM_API_KEY", true},
    {"vllm", "http://localhost:8000/v1", "VLLM_API_KEY", false},
    {"local", "http://localhost:8000/v1", "VLLM_API_KEY", false},
};

static const provider *provider_of(const pullarm_value *settings) {
    for (size_t i = 0; i < PA_COUNT(providers); i++)
        if (pa_is(settings, "provider", providers[i].name))
            return &providers[i];
    return providers;
}

/* The scheme, host and port of a URL; empty if it has none, or is NULL. */
static void origin_of(const char *text, char origin[ORIGIN_SIZE]) {
    CURLU *url = curl_url();
    char *scheme = NULL;
    char *host = NULL;
    char *port = NULL;
    origin[0] = '\0';
    if (url && text && !curl_url_set(url, CURLUPART_URL, text, 0) &&
        !curl_url_get(url, CURLUPART_SCHEME, &scheme, 0) &&
        !curl_url_get(url, CURLUPART_HOST, &host, 0) &&
        !curl_url_get(url, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT))
        pa_format(origin, ORIGIN_SIZE, "%s://%s:%s", scheme, host, port);
    curl_free(scheme);
    curl_free(host);
    curl_free(port);
    curl_url_cleanup(url);
}

static bool same_origin(const char *one, const char *other) {
    char origins[2][ORIGIN_SIZE];
    origin_of(one, origins[0]);
    origin_of(other, origins[1]);
    return origins[0][0] && curl_strequal(origins[0], origins[1]);
}

/* Makes the path end in /chat/completions, whether or not the user's did. */
static bool complete_path(CURLU *url) {
    static const char suffix[] = "/chat/completions";
    char *path = NULL;
    if (curl_url_get(url, CURLUPART_PATH, &path, 0))
        return false;
    size_t length = strlen(path);
    while (length > 0 && path[length - 1] == '/')
        path[--length] = '\0';
    if (length >= strlen(suffix) && strcmp(path + length - strlen(suffix), suffix) == 0)
        length -= strlen(suffix);
    char whole[MAX_PATH_BYTES];
    const bool done =
        pa_format(whole, sizeof whole, "%.*s%s", (int)length, path, suffix) < sizeof whole &&
        !curl_url_set(url, CURLUPART_PATH, whole, 0);
    curl_free(path);
    return done;
}

/* OpenAI's client, and so vf-eval, puts the sampling argument extra_query into the URL. */
static bool extend_query(CURLU *url, const pullarm_value *extra) {
    for (size_t i = 0; pullarm_value_type(extra) == PULLARM_MAP && i < extra->count; i++) {
        const pullarm_value *item = extra->items[i];
        char pair[MAX_PATH_BYTES];
        pa_format(pair, sizeof pair, "%s=%s", item->key, item->text ? item->text : "");
        if (curl_url_set(url, CURLUPART_QUERY, pair, CURLU_APPENDQUERY | CURLU_URLENCODE))
            return false;
    }
    return true;
}

/* A server may quote the whole query, or one value in it, as it was sent or decoded. */
static void keep_query(pa_endpoint *endpoint, CURLU *url, unsigned flags) {
    char *query = NULL;
    curl_url_get(url, CURLUPART_QUERY, &query, flags);
    for (char *rest = query, *pair; (pair = strsep(&rest, "&"));) {
        const size_t name = strcspn(pair, "=");
        pa_secrets_add_named(endpoint->secrets, pair, name, pair[name] ? pair + name + 1 : pair);
    }
    curl_free(query);
}

/* libcurl sends a user and a password in Base64, as the header Authorization. */
static void keep_login(pa_endpoint *endpoint, CURLU *url) {
    char *user = NULL;
    char *password = NULL;
    curl_url_get(url, CURLUPART_USER, &user, CURLU_URLDECODE);
    curl_url_get(url, CURLUPART_PASSWORD, &password, CURLU_URLDECODE);
    if (user || password) {
        char login[MAX_PATH_BYTES];
        char encoded[BASE64_ENCODE_RAW_LENGTH(sizeof login)];
        const size_t name = user ? strlen(user) : 0;
        pa_format(login, sizeof login, "%s:%s", user ? user : "", password ? password : "");
        base64_encode_raw(encoded, strlen(login), (const uint8_t *)login);
        pa_secrets_add(endpoint->secrets, encoded, BASE64_ENCODE_RAW_LENGTH(strlen(login)));
        pa_secrets_add(endpoint->secrets, user, name);
        pa_secrets_add(endpoint->secrets, password, password ? strlen(password) : 0);
        pa_format(endpoint->key_source, sizeof endpoint->key_source,
                  "check the user and password in the URL");
    }
    curl_free(user);
    curl_free(password);
}

static bool show_without_credentials(pa_endpoint *endpoint, CURLU *url) {
    static const CURLUPart hidden[] = {CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_QUERY,
                                       CURLUPART_FRAGMENT};
    char *shown = NULL;
    keep_login(endpoint, url);
    keep_query(endpoint, url, 0);
    keep_query(endpoint, url, CURLU_URLDECODE);
    for (size_t i = 0; i < PA_COUNT(hidden); i++)
        curl_url_set(url, hidden[i], NULL, 0);
    if (curl_url_get(url, CURLUPART_URL, &shown, 0))
        return false;
    pa_format(endpoint->shown, sizeof endpoint->shown, "%s", shown);
    curl_free(shown);
    return strncmp(endpoint->shown, "http", strlen("http")) == 0;
}

static pullarm_status set_url(pa_endpoint *endpoint, const char *base, const pullarm_value *query,
                              const char *source) {
    CURLU *url = curl_url();
    const bool sound = url && !curl_url_set(url, CURLUPART_URL, base, 0) && complete_path(url) &&
                       extend_query(url, query) &&
                       !curl_url_get(url, CURLUPART_URL, &endpoint->url, 0) &&
                       show_without_credentials(endpoint, url);
    curl_url_cleanup(url);
    return sound ? PULLARM_OK
                 : PA_INVALID("%s is not a URL that starts with http:// or https://, such as "
                              "http://localhost:8000/v1",
                              source);
}

static pullarm_status add_header(pa_endpoint *endpoint, const char *line) {
    struct curl_slist *longer = curl_slist_append(endpoint->headers, line);
    if (!longer)
        return PA_FAIL(PULLARM_NO_MEMORY, "out of memory while adding a header");
    endpoint->headers = longer;
    return PULLARM_OK;
}

static bool is_plain_ascii(const char *text, size_t length) {
    for (size_t i = 0; i < length; i++)
        if (text[i] < ' ' || text[i] > '~')
            return false;
    return true;
}

/* A header that holds a credential takes the place of the key, and sets `key_source`. */
static pullarm_status add_own_header(pa_endpoint *endpoint, const char *line, size_t number) {
    const size_t name = line ? strcspn(line, ":") : 0;
    if (!name || !line[name] || !is_plain_ascii(line, strlen(line)))
        return PA_INVALID("header %zu is not one line of ASCII in the form 'Name: value'", number);
    pa_secrets_add_named(endpoint->secrets, line, name, line + name + 1);
    if (pa_names_a_credential(line, name))
        pa_format(endpoint->key_source, sizeof endpoint->key_source,
                  "check the header %.*s, which takes the key's place unless `api_key_var=NAME` is "
                  "given",
                  (int)PA_MIN(name, 60), line);
    return add_header(endpoint, line);
}

/* OpenAI's client takes headers among the sampling arguments too, as extra_headers. */
static pullarm_status add_own_headers(pa_endpoint *endpoint, const pullarm_value *lines,
                                      const pullarm_value *extra) {
    for (size_t i = 0; i < lines->count; i++)
        PA_TRY(add_own_header(endpoint, pullarm_value_string(lines->items[i]), i + 1));
    pullarm_status status = PULLARM_OK;
    for (size_t i = 0; !status && i < pullarm_value_count(extra); i++) {
        const pullarm_value *item = extra->items[i];
        pa_text line = {0};
        pa_text_printf(&line, "%s: %s", item->key ? item->key : "", item->text ? item->text : "");
        status = line.failed ? pa_text_status(&line)
                             : add_own_header(endpoint, line.data, lines->count + i + 1);
        pa_text_free(&line);
    }
    return status;
}

static bool has_authorization(const pa_endpoint *endpoint) {
    for (const struct curl_slist *header = endpoint->headers; header; header = header->next)
        if (curl_strnequal(header->data, "Authorization:", strlen("Authorization:")))
            return true;
    return false;
}

/* The key itself is often given in place of its variable, so only the usual spelling is quoted. */
static const char *quotable(const char *variable) {
    const size_t length = strspn(variable, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    const bool usual = !variable[length] && length < 64 && (length < 16 || strchr(variable, '_'));
    return usual ? variable : "the variable given as `api_key_var=NAME`";
}

static pullarm_status add_key(pa_endpoint *endpoint, const char *variable, bool required) {
    const char *name = quotable(variable);
    const char *key = getenv(variable);
    key = key ? key + strspn(key, " \t\r\n") : "";
    size_t length = strlen(key);
    while (length > 0 && strchr(" \t\r\n", key[length - 1]))
        length--;
    pa_format(endpoint->key_source, sizeof endpoint->key_source,
              length ? "check the key in %s" : "no key was sent, because %s is not set", name);
    if (length == 0)
        return required
                   ? PA_INVALID("there is no API key: %s is not set. `api_key_var=NAME` names the "
                                "variable that holds it; a server named with `api_base_url=URL` "
                                "may need none",
                                name)
                   : PULLARM_OK;
    if (!is_plain_ascii(key, length))
        return PA_INVALID("the key in %s holds a line break or another odd character", name);
    pa_secrets_add(endpoint->secrets, key, length);
    pa_text line = {0};
    pa_text_printf(&line, "Authorization: Bearer %.*s", (int)length, key);
    const pullarm_status status =
        line.failed ? pa_text_status(&line) : add_header(endpoint, line.data);
    pa_text_free(&line);
    return status;
}

/* Unasked, a key goes only to its own provider's host, or to the server that OPENAI_BASE_URL names.
 */
static pullarm_status add_usual_key(pa_endpoint *endpoint, const pullarm_value *settings) {
    const provider *named = provider_of(settings);
    const bool inherited = same_origin(endpoint->shown, getenv("OPENAI_BASE_URL"));
    if (!named->hosted)
        return add_key(endpoint, named->variable, false);
    for (const provider *each = providers; each < providers + PA_COUNT(providers); each++)
        if (each->hosted && same_origin(endpoint->shown, each->url))
            return add_key(endpoint,
                           inherited && !getenv(each->variable) ? providers->variable
                                                                : each->variable,
                           !pa_get_bool(settings, "dry_run"));
    if (inherited)
        return add_key(endpoint, providers->variable, false);
    pa_format(endpoint->key_source, sizeof endpoint->key_source,
              "no key was sent, since a key goes unasked only to its own provider; name its "
              "variable, as with `api_key_var=%s`",
              named->variable);
    return PULLARM_OK;
}

pullarm_status pa_endpoint_init(pa_endpoint *endpoint, const pullarm_value *settings) {
    *endpoint = (pa_endpoint){.secrets = pa_value_new(PULLARM_LIST)};
    const pullarm_value *arguments = pa_member(settings, "sampling_args");
    const char *base = pa_get_string(settings, "api_base_url");
    const char *inherited = pa_has(settings, "provider") ? NULL : getenv("OPENAI_BASE_URL");
    const char *source = base ? "api_base_url" : "OPENAI_BASE_URL";
    if (!base)
        base = inherited && inherited[0] ? inherited : provider_of(settings)->url;
    PA_TRY(set_url(endpoint, base, pa_member(arguments, "extra_query"), source));
    PA_TRY(add_own_headers(endpoint, pa_member(settings, "headers"),
                           pa_member(arguments, "extra_headers")));
    pa_secrets_add_arguments(endpoint->secrets, arguments);
    const char *usual = getenv(provider_of(settings)->variable);
    if (usual) /* even if it is not sent: a gateway may have the same, and quote it */
        pa_secrets_add(endpoint->secrets, usual, strlen(usual));

    const char *variable = pa_get_string(settings, "api_key_var");
    if (variable && !has_authorization(endpoint))
        PA_TRY(add_key(endpoint, variable, !pa_get_bool(settings, "dry_run")));
    else if (!endpoint->key_source[0])
        PA_TRY(add_usual_key(endpoint, settings));
    PA_TRY(add_header(endpoint, "Content-Type: application/json"));
    PA_TRY(add_header(endpoint, "Expect:")); /* asking leave to send costs a round trip */
    PA_TRY(pa_value_status(endpoint->secrets));
    char *path = strchr(endpoint->shown + strlen("https://"), '/'); /* gateways take keys there */
    pa_secrets_redact(endpoint->secrets, path, path ? strlen(path) : 0);
    return PULLARM_OK;
}

void pa_endpoint_free(pa_endpoint *endpoint) {
    curl_free(endpoint->url);
    curl_slist_free_all(endpoint->headers);
    pullarm_value_destroy(endpoint->secrets);
}
