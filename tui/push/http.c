#include "tui/push/http.h"

#include <curl/curl.h>
#include <stdio.h>
#include <unistd.h>

#include "engine/base/text.h"
#include "symbols/lazy_library.h"
#include "tui/run/settings.h"

#define PUSH_PATH "/push.v1.PusherService/Push"
#define CALL(function) LIBRARY_CALL(http->library, function)
#define SET(option, value) CALL(curl_easy_setopt)(http->curl, option, value)

enum { CONNECT_SECONDS = 10, REQUEST_SECONDS = 30, MOST_RETRY_SECONDS = 600 };
enum { MOST_REASON_BYTES = 300, MOST_SETTING_BYTES = 8192 };

struct http {
    void *library;
    CURL *curl;
    struct curl_slist *headers;
    GString *reason; /* the start of the reply's body */
    char failure[CURL_ERROR_SIZE];
};

/* Whoever lists processes sees the URL, so it has no place for a secret, and errors omit it. */
static bool check_url(const char *url, struct error *error)
{
    if (strpbrk(url, "@?#")) {
        error_usage(error, "the URL of --push must have no user, password or query, since every "
                           "user can see a command line");
        return error_remedy(error, "set PYROSCOPE_BASIC_AUTH_USER and "
                                   "PYROSCOPE_BASIC_AUTH_PASSWORD, or PYROSCOPE_AUTH_TOKEN");
    }
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_NONE, NULL);
    if (uri && g_uri_get_host(uri) && *g_uri_get_host(uri) && !strpbrk(url, " \t\r\n") &&
        (g_str_equal(g_uri_get_scheme(uri), "http") || g_str_equal(g_uri_get_scheme(uri), "https")))
        return true;
    error_usage(error, "--push needs a URL that starts with http:// or https://");
    return error_remedy(error, "give the server's address, as in http://pyroscope:4040");
}

static const char *variable(const char *name)
{
    const char *value = g_getenv(name);
    return value && *value ? value : NULL;
}

/* The variable's value, or else the line in the file that NAME_FILE names, or else NULL. */
static bool read_setting(const char *name, char **value, struct error *error)
{
    g_autofree char *file_variable = g_strconcat(name, "_FILE", NULL);
    const char *path = variable(file_variable);
    if (path && variable(name))
        return error_set(error, "set %s or %s, not both", name, file_variable);
    *value = g_strdup(variable(name));
    if (path) {
        FILE *file = fopen(path, "re");
        if (!file)
            return error_errno(error, "cannot read %s, which %s names", path, file_variable);
        *value = g_malloc0(MOST_SETTING_BYTES + 1);
        size_t size = fread(*value, 1, MOST_SETTING_BYTES, file);
        fclose(file);
        if (size == MOST_SETTING_BYTES || !*g_strchomp(*value))
            return error_set(error, "%s, which %s names, must hold one line", path, file_variable);
    }
    for (const char *at = *value; at && *at; at++)
        if (g_ascii_iscntrl(*at))
            return error_set(error, "%s must be one line, without control characters", name);
    return true;
}

static void add_header(struct http *http, const char *start, const char *value)
{
    g_autofree char *header = g_strconcat(start, value, NULL);
    http->headers = CALL(curl_slist_append)(http->headers, header);
}

static bool set_credentials(struct http *http, struct error *error)
{
    g_autofree char *user = NULL, *password = NULL, *token = NULL, *tenant = NULL;
    if (!read_setting("PYROSCOPE_BASIC_AUTH_USER", &user, error) ||
        !read_setting("PYROSCOPE_BASIC_AUTH_PASSWORD", &password, error) ||
        !read_setting("PYROSCOPE_AUTH_TOKEN", &token, error) ||
        !read_setting("PYROSCOPE_TENANT_ID", &tenant, error))
        return false;
    if (!user != !password)
        return error_set(error, "set both PYROSCOPE_BASIC_AUTH_USER and "
                                "PYROSCOPE_BASIC_AUTH_PASSWORD, or neither");
    if (user && token)
        return error_set(error, "set PYROSCOPE_BASIC_AUTH_USER or PYROSCOPE_AUTH_TOKEN, not both");
    if (user) {
        SET(CURLOPT_USERNAME, user);
        SET(CURLOPT_PASSWORD, password);
    }
    if (token)
        add_header(http, "Authorization: Bearer ", token);
    if (tenant)
        add_header(http, "X-Scope-OrgID: ", tenant);

    const char *authorities = variable("PYROSCOPE_CA_FILE");
    if (authorities && access(authorities, R_OK) != 0)
        return error_errno(error, "cannot read %s, which PYROSCOPE_CA_FILE names", authorities);
    if (authorities) {
        SET(CURLOPT_CAINFO, authorities);
        SET(CURLOPT_CAPATH, NULL);
    }
    return true;
}

static size_t keep_reason(char *bytes, size_t one G_GNUC_UNUSED, size_t size, void *context)
{
    GString *reason = context;
    g_string_append_len(reason, bytes, (gssize)MIN(size, MOST_REASON_BYTES - reason->len));
    return size;
}

static int is_too_late(void *deadline, curl_off_t to_receive G_GNUC_UNUSED,
                       curl_off_t received G_GNUC_UNUSED, curl_off_t to_send G_GNUC_UNUSED,
                       curl_off_t sent G_GNUC_UNUSED)
{
    return clock_now() >= atomic_load((const _Atomic uint64_t *)deadline);
}

/* libcurl verifies certificates and follows no redirect, unless it is told otherwise. */
static void set_options(struct http *http, const char *url)
{
    g_autoptr(GString) address = g_string_new(url);
    while (g_str_has_suffix(address->str, "/"))
        g_string_truncate(address, address->len - 1);
    if (!g_str_has_suffix(address->str, PUSH_PATH))
        g_string_append(address, PUSH_PATH);
    add_header(http, "Content-Type: ", "application/proto");
    add_header(http, "Connect-Protocol-Version: ", "1");
    add_header(http, "Expect:", "");
    SET(CURLOPT_URL, address->str);
    SET(CURLOPT_HTTPHEADER, http->headers);
    SET(CURLOPT_USERAGENT, "viewer/" VIEWER_VERSION);
    SET(CURLOPT_NOSIGNAL, 1L);
    SET(CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    SET(CURLOPT_TIMEOUT, (long)REQUEST_SECONDS);
    SET(CURLOPT_ERRORBUFFER, http->failure);
    SET(CURLOPT_WRITEFUNCTION, keep_reason);
    SET(CURLOPT_WRITEDATA, http->reason);
    SET(CURLOPT_XFERINFOFUNCTION, is_too_late);
    SET(CURLOPT_NOPROGRESS, 0L);
}

static bool load_library(struct http *http, struct error *error)
{
    http->library = LIBRARY_OPEN("libcurl.so.4");
    if (!http->library) {
#ifdef STATIC_BUILD
        error_set(error, "the static binary cannot push, since it lacks libcurl");
        return error_remedy(error, "use the Debian package or an ordinary build");
#else
        error_set(error, "--push needs libcurl, which cannot be loaded");
        return error_remedy(error, "install libcurl4");
#endif
    }
    http->curl = CALL(curl_easy_init)();
    return http->curl || error_set(error, "libcurl cannot start");
}

struct http *http_open(const char *url, struct error *error)
{
    struct http *http = g_new0(struct http, 1);
    http->reason = g_string_new(NULL);
    if (!check_url(url, error) || !load_library(http, error) || !set_credentials(http, error)) {
        http_close(http);
        return NULL;
    }
    set_options(http, url);
    return http;
}

void http_close(struct http *http)
{
    if (!http)
        return;
    if (http->curl) {
        CALL(curl_easy_cleanup)(http->curl);
        CALL(curl_slist_free_all)(http->headers);
    }
    g_string_free(http->reason, TRUE);
    g_free(http);
}

static struct reply read_reply(struct http *http)
{
    enum { TOO_MANY_REQUESTS = 429 };
    long status = 0;
    curl_off_t seconds = 0;
    CALL(curl_easy_getinfo)(http->curl, CURLINFO_RESPONSE_CODE, &status);
    CALL(curl_easy_getinfo)(http->curl, CURLINFO_RETRY_AFTER, &seconds);
    struct reply reply = {.delivery = DELIVERED};
    if (status / 100 == 2)
        return reply;
    reply.delivery = DELIVERY_REFUSED;
    if (status == TOO_MANY_REQUESTS || status / 100 == 5) {
        reply.delivery = DELIVERY_FAILED;
        reply.retry_after = (uint64_t)CLAMP(seconds, 0, MOST_RETRY_SECONDS) * SECOND;
    }
    g_autoptr(Text) reason = text_new(status / 100 == 3 ? "a redirect, which viewer does not follow"
                                                        : g_strstrip(http->reason->str));
    error_set(&reply.error, "the server answered %ld%s%s", status, *reason->chars ? ": " : "",
              reason->chars);
    return reply;
}

struct reply http_post(struct http *http, GBytes *body, const _Atomic uint64_t *deadline)
{
    g_string_truncate(http->reason, 0);
    SET(CURLOPT_POSTFIELDS, g_bytes_get_data(body, NULL));
    SET(CURLOPT_POSTFIELDSIZE, (long)g_bytes_get_size(body));
    SET(CURLOPT_XFERINFODATA, deadline);
    CURLcode code = CALL(curl_easy_perform)(http->curl);
    if (code == CURLE_OK)
        return read_reply(http);
    struct reply reply = {.delivery = DELIVERY_FAILED};
    g_autoptr(Text) cause =
        text_new(*http->failure ? http->failure : CALL(curl_easy_strerror)(code));
    error_set(&reply.error, "%s",
              code == CURLE_ABORTED_BY_CALLBACK ? "the server did not answer in time"
                                                : cause->chars);
    return reply;
}
