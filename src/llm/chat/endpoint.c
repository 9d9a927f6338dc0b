#include "llm/chat/endpoint.h"

#include "base/memory.h"

#include <string.h>
#include <strings.h>

/* A shorter key is a placeholder for a server that takes any, and could be part of a move. */
enum { MIN_SECRET_LENGTH = 6 };
enum { LONGEST_WORD = 15, MAX_PATH_BYTES = 4096 };

typedef struct provider {
    const char *name, *url, *variable;
    bool needs_key;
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

static void keep_secret(pa_endpoint *endpoint, const char *secret, size_t length) {
    if (length >= MIN_SECRET_LENGTH)
        pa_put(endpoint->secrets, NULL, pa_value_new_string(secret, length));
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

static bool show_without_credentials(pa_endpoint *endpoint, CURLU *url) {
    static const CURLUPart hidden[] = {CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_QUERY};
    char *shown = NULL;
    for (size_t i = 0; i < PA_COUNT(hidden); i++) {
        char *part = NULL;
        if (curl_url_get(url, hidden[i], &part, 0) == CURLUE_OK)
            keep_secret(endpoint, part, strlen(part));
        curl_free(part);
        curl_url_set(url, hidden[i], NULL, 0);
    }
    if (curl_url_get(url, CURLUPART_URL, &shown, 0))
        return false;
    pa_format(endpoint->shown, sizeof endpoint->shown, "%s", shown);
    curl_free(shown);
    return strncmp(endpoint->shown, "http", strlen("http")) == 0;
}

static pullarm_status set_url(pa_endpoint *endpoint, const char *base, const char *source) {
    CURLU *url = curl_url();
    const bool sound = url && !curl_url_set(url, CURLUPART_URL, base, 0) && complete_path(url) &&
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

static bool names_a_credential(const char *line, const char *colon) {
    static const char *const signs[] = {"auth", "key", "token", "secret", "pass", "cookie"};
    for (const char *at = line; at < colon; at++)
        for (size_t i = 0; i < PA_COUNT(signs); i++)
            if (strncasecmp(at, signs[i], strlen(signs[i])) == 0)
                return true;
    return false;
}

/* A header's last word is a secret unless it could be an ordinary word, as in "X-Title: bandit":
 * starring that out of a model's replies would change its game. */
static void keep_credential(pa_endpoint *endpoint, const char *line, const char *colon) {
    const char *end = colon + strlen(colon);
    while (end[-1] == ' ')
        end--;
    const char *word = end;
    while (word > colon + 1 && word[-1] != ' ')
        word--;
    if (end - word > LONGEST_WORD || names_a_credential(line, colon))
        keep_secret(endpoint, word, (size_t)(end - word));
}

/* An Authorization header takes the place of the key, and sets `key_source`. */
static pullarm_status add_own_headers(pa_endpoint *endpoint, const pullarm_value *lines) {
    for (size_t i = 0; i < pullarm_value_count(lines); i++) {
        const char *line = pullarm_value_string(lines->items[i]);
        const char *colon = line ? strchr(line, ':') : NULL;
        if (!colon || colon == line || !is_plain_ascii(line, strlen(line)))
            return PA_INVALID("header %zu is not one line of ASCII in the form 'Name: value'",
                              i + 1);
        keep_credential(endpoint, line, colon);
        if (strncasecmp(line, "Authorization:", strlen("Authorization:")) == 0)
            pa_format(endpoint->key_source, sizeof endpoint->key_source,
                      "check the header Authorization");
        PA_TRY(add_header(endpoint, line));
    }
    return PULLARM_OK;
}

/* Clients take keys and headers among the sampling arguments, and a server may quote them back. */
static void keep_argument_secrets(pa_endpoint *endpoint, const pullarm_value *arguments) {
    for (size_t i = 0; pullarm_value_type(arguments) == PULLARM_MAP && i < arguments->count; i++) {
        const pullarm_value *item = arguments->items[i];
        const bool header = strcmp(arguments->key, "extra_headers") == 0;
        char line[MAX_PATH_BYTES];
        if (item->type == PULLARM_STRING && (header || strcmp(item->key, "api_key") == 0)) {
            pa_format(line, sizeof line, "%.200s:%s", item->key, item->text);
            keep_credential(endpoint, line, strchr(line, ':'));
        }
        keep_argument_secrets(endpoint, item);
    }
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
    keep_secret(endpoint, key, length);
    pa_text line = {0};
    pa_text_printf(&line, "Authorization: Bearer %.*s", (int)length, key);
    const pullarm_status status =
        line.failed ? pa_text_status(&line) : add_header(endpoint, line.data);
    pa_text_free(&line);
    return status;
}

pullarm_status pa_endpoint_init(pa_endpoint *endpoint, const pullarm_value *settings) {
    *endpoint = (pa_endpoint){.secrets = pa_value_new(PULLARM_LIST)};
    const provider *known = provider_of(settings);
    const char *base = pa_get_string(settings, "api_base_url");
    const char *inherited = pa_has(settings, "provider") ? NULL : getenv("OPENAI_BASE_URL");
    const char *source = base ? "api_base_url" : "OPENAI_BASE_URL";
    if (!base)
        base = inherited && inherited[0] ? inherited : known->url;
    PA_TRY(set_url(endpoint, base, source));

    const char *variable = pa_get_string(settings, "api_key_var");
    const bool hosted = known->needs_key && strncmp(base, known->url, strlen(known->url)) == 0;
    PA_TRY(add_own_headers(endpoint, pa_member(settings, "headers")));
    keep_argument_secrets(endpoint, pa_member(settings, "sampling_args"));
    if (!endpoint->key_source[0])
        PA_TRY(add_key(endpoint, variable ? variable : known->variable, variable || hosted));
    PA_TRY(add_header(endpoint, "Content-Type: application/json"));
    PA_TRY(add_header(endpoint, "Expect:")); /* asking leave to send costs a round trip */
    return pa_value_status(endpoint->secrets);
}

void pa_endpoint_free(pa_endpoint *endpoint) {
    curl_free(endpoint->url);
    curl_slist_free_all(endpoint->headers);
    pullarm_value_destroy(endpoint->secrets);
}

void pa_endpoint_redact(const pa_endpoint *endpoint, char *text, size_t length) {
    for (size_t i = 0; i < endpoint->secrets->count; i++) {
        const pullarm_value *secret = endpoint->secrets->items[i];
        for (size_t at = 0; at + secret->length <= length; at++)
            if (text[at] == secret->text[0] && memcmp(text + at, secret->text, secret->length) == 0)
                memset(text + at, '*', secret->length);
    }
}
