// Loads libcurl, sends a request and follows its redirects.
#include "hub/http.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/fail.h"
#include "common/numbers.h"
#include "common/symbols.h"

enum { MOST_REDIRECTS = 10, LONGEST_HEADER = 512 };

struct trd_http {
    const trd_hub_settings *settings;
    CURL *curl; // one handle for all requests, which keeps its connections open
    char problem[CURL_ERROR_SIZE];
    bool answered; // some server has
    CURL *(*init)(void);
    void (*cleanup)(CURL *);
    CURLcode (*set)(CURL *, CURLoption, ...);
    CURLcode (*get)(CURL *, CURLINFO, ...);
    CURLcode (*perform)(CURL *);
    const char *(*describe)(CURLcode);
};

// One request in flight.
typedef struct transfer {
    trd_http *http;
    const trd_http_request *request;
    trd_http_reply *reply;
    // Of the latest response, which may be a redirect:
    char etag[sizeof((trd_http_reply *)0)->etag], length[32], range[80], retry_after[32], rate[160];
    int64_t received;
    trd_status sink_status;
    trd_error *error;
} transfer;

static trd_status load_curl(trd_http *http, trd_error *error)
{
    static const char *const names[] = {"libcurl.so.4", "libcurl-gnutls.so.4", "libcurl.4.dylib",
                                        NULL};
    const trd_symbol functions[] = {
        {"curl_easy_init", &http->init},       {"curl_easy_cleanup", &http->cleanup},
        {"curl_easy_setopt", &http->set},      {"curl_easy_getinfo", &http->get},
        {"curl_easy_perform", &http->perform}, {"curl_easy_strerror", &http->describe},
    };
    if (!trd_load_symbols(names, functions, TRD_COUNT(functions)))
        return TRD_FAIL(error, TRD_IO,
                        "downloads need libcurl, and %s cannot be loaded; install it (on "
                        "Debian, `apt-get install libcurl4`), or give a model's folder",
                        names[0]);
    http->curl = http->init();
    return http->curl ? TRD_OK : TRD_FAIL(error, TRD_IO, "libcurl failed to start");
}

// If `line` is the header `name`, copies its value.
static bool read_header(const char *line, const char *name, char *value, size_t size)
{
    size_t length = strlen(name);
    if (strncasecmp(line, name, length) != 0 || line[length] != ':')
        return false;
    line += length + 1 + strspn(line + length + 1, " \t");
    snprintf(value, size, "%.*s", (int)strcspn(line, "\r\n"), line);
    return true;
}

// The same for an entity tag, less its quotes and weak mark.
static bool read_etag(const char *line, const char *name, char *value, size_t size)
{
    char whole[LONGEST_HEADER];
    if (!read_header(line, name, whole, sizeof whole))
        return false;
    const char *tag = whole + (strncmp(whole, "W/", 2) == 0 ? 2 : 0);
    tag += *tag == '"';
    snprintf(value, size, "%.*s", (int)strcspn(tag, "\""), tag);
    return true;
}

static int64_t read_size(const char *text)
{
    char *end;
    int64_t size = strtoll(text, &end, 10);
    return end == text || size < 0 ? -1 : size;
}

// The hub describes a large file in X-Linked headers on its redirect. They outrank the plain ones,
// which describe the redirect itself, or the copy on some other server. That server cannot
// overrule the hub: of these, and of the commit, the first word counts.
static size_t take_header(const char *data, size_t one, size_t size, void *context)
{
    transfer *t = context;
    trd_http_reply *reply = t->reply;
    char line[LONGEST_HEADER], number[32];
    snprintf(line, sizeof line, "%.*s", (int)(one * size), data);
    if (!reply->commit[0])
        read_header(line, "X-Repo-Commit", reply->commit, sizeof reply->commit);
    if (!reply->linked && read_etag(line, "X-Linked-Etag", reply->etag, sizeof reply->etag))
        reply->linked = reply->etag[0];
    if (reply->size < 0 && read_header(line, "X-Linked-Size", number, sizeof number))
        reply->size = read_size(number);
    read_header(line, "X-Error-Code", reply->fault, sizeof reply->fault);
    read_header(line, "X-Error-Message", reply->message, sizeof reply->message);
    read_header(line, "Retry-After", t->retry_after, sizeof t->retry_after);
    read_header(line, "RateLimit", t->rate, sizeof t->rate);
    read_etag(line, "ETag", t->etag, sizeof t->etag);
    read_header(line, "Content-Length", t->length, sizeof t->length);
    read_header(line, "Content-Range", t->range, sizeof t->range);
    return one * size;
}

static size_t take_body(const char *data, size_t one, size_t size, void *context)
{
    transfer *t = context;
    size *= one;
    long status = 0;
    t->http->get(t->http->curl, CURLINFO_RESPONSE_CODE, &status);
    if (status != 200 && status != 206)
        return size; // the page that comes with a redirect or an error
    int64_t start = status == 200 ? 0 : read_size(t->range + strcspn(t->range, "0123456789"));
    t->sink_status =
        t->request->sink(start + t->received, data, size, t->request->context, t->error);
    t->received += (int64_t)size;
    return t->sink_status == TRD_OK ? size : 0;
}

trd_status trd_http_open(const trd_hub_settings *settings, trd_http **http, trd_error *error)
{
    trd_http *h = *http = calloc(1, sizeof **http);
    if (!h)
        return TRD_NO_MEMORY(error);
    trd_status status = load_curl(h, error);
    if (status != TRD_OK) {
        free(h);
        *http = NULL;
        return status;
    }
    h->settings = settings;
    h->set(h->curl, CURLOPT_ERRORBUFFER, h->problem);
    h->set(h->curl, CURLOPT_USERAGENT, "treadle/" TRD_VERSION);
    h->set(h->curl, CURLOPT_HEADERFUNCTION, take_header);
    h->set(h->curl, CURLOPT_WRITEFUNCTION, take_body);
    h->set(h->curl, CURLOPT_BUFFERSIZE, 1L << 19);
    h->set(h->curl, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    h->set(h->curl, CURLOPT_CONNECTTIMEOUT, settings->patience);
    h->set(h->curl, CURLOPT_LOW_SPEED_TIME, settings->patience);
    h->set(h->curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    if (settings->authorities)
        h->set(h->curl, CURLOPT_CAINFO, settings->authorities);
    return TRD_OK;
}

void trd_http_close(trd_http *http)
{
    if (http)
        http->cleanup(http->curl);
    free(http);
}

static bool is_secure(const char *url)
{
    return strncasecmp(url, "https://", 8) == 0;
}

static bool is_http(const char *url)
{
    return is_secure(url) || strncasecmp(url, "http://", 7) == 0;
}

// The length of "scheme://host:port".
static int origin_length(const char *url)
{
    const char *host = strstr(url, "//") + 2;
    return (int)(host + strcspn(host, "/") - url);
}

static bool same_origin(const char *a, const char *b)
{
    return origin_length(a) == origin_length(b) && strncasecmp(a, b, (size_t)origin_length(a)) == 0;
}

// A network that cannot be reached at all is not waited for, but one that has worked is.
static bool may_pass(const trd_http *http, CURLcode code)
{
    bool unreached = code == CURLE_COULDNT_RESOLVE_HOST || code == CURLE_COULDNT_CONNECT ||
                     code == CURLE_SSL_CONNECT_ERROR || code == CURLE_OPERATION_TIMEDOUT;
    return (unreached && http->answered) || code == CURLE_PARTIAL_FILE ||
           code == CURLE_RECV_ERROR || code == CURLE_SEND_ERROR || code == CURLE_GOT_NOTHING ||
           code == CURLE_HTTP2 || code == CURLE_HTTP2_STREAM;
}

// The hub tells of its limit as in `RateLimit: "resolvers";r=0;t=55`, with the requests that remain
// and the seconds until there are more. A Retry-After that is a date goes unread.
static int64_t read_wait(const transfer *t)
{
    const char *reset = t->reply->status == 429 ? strstr(t->rate, "t=") : NULL;
    return trd_max(trd_max(read_size(t->retry_after), reset ? read_size(reset + 2) : 0), 0);
}

// One request, with no redirect followed.
static trd_status exchange(transfer *t, const char *url)
{
    trd_http *h = t->http;
    char range[32], authorization[sizeof h->settings->token + 32];
    snprintf(range, sizeof range, "%" PRId64 "-", t->request->offset);
    snprintf(authorization, sizeof authorization, "Authorization: Bearer %s", h->settings->token);
    // Sizes and ranges must be those of the file, and not of a compressed form.
    struct curl_slist plain = {.data = (char[]){"Accept-Encoding: identity"}};
    struct curl_slist with_token = {authorization, &plain};
    bool trusted = h->settings->token[0] && same_origin(url, h->settings->endpoint);
    h->set(h->curl, CURLOPT_URL, url);
    h->set(h->curl, t->request->sink ? CURLOPT_HTTPGET : CURLOPT_NOBODY, 1L);
    h->set(h->curl, CURLOPT_RANGE, t->request->offset ? range : NULL);
    h->set(h->curl, CURLOPT_HTTPHEADER, trusted ? &with_token : &plain);
    h->set(h->curl, CURLOPT_HEADERDATA, t);
    h->set(h->curl, CURLOPT_WRITEDATA, t);

    h->problem[0] = t->etag[0] = t->length[0] = t->range[0] = 0;
    t->retry_after[0] = t->rate[0] = t->reply->fault[0] = t->reply->message[0] = 0;
    CURLcode code = h->perform(h->curl);
    h->set(h->curl, CURLOPT_HTTPHEADER, NULL);
    TRD_TRY(t->sink_status);
    if (code != CURLE_OK) {
        t->reply->worth_retrying = may_pass(h, code) || t->received > 0;
        return TRD_FAIL(t->error, TRD_IO, "%s", h->problem[0] ? h->problem : h->describe(code));
    }
    h->answered = true;
    h->get(h->curl, CURLINFO_RESPONSE_CODE, &t->reply->status);
    return TRD_OK;
}

// Completes the reply from the last response, which came from `url`.
static void conclude(const transfer *t, const char *url)
{
    trd_http_reply *reply = t->reply;
    if (!reply->linked)
        memcpy(reply->etag, t->etag, sizeof t->etag);
    if (reply->size < 0)
        reply->size = read_size(t->length);
    if (!same_origin(url, t->http->settings->endpoint))
        snprintf(reply->other_host, sizeof reply->other_host, "%.*s", origin_length(url), url);
    reply->worth_retrying = reply->status == 408 || reply->status == 429 || reply->status >= 500;
    reply->wait = reply->worth_retrying ? read_wait(t) : 0;
}

// Sets `*next` to where the latest response redirects, to be freed, or to NULL if it is the last.
static trd_status find_next(const transfer *t, const char *url, char **next)
{
    trd_http_reply *reply = t->reply;
    const char *location = NULL;
    *next = NULL;
    t->http->get(t->http->curl, CURLINFO_REDIRECT_URL, &location);
    if (!location) {
        conclude(t, url);
        return TRD_OK;
    }
    if (!t->request->sink && reply->linked && reply->size >= 0) {
        reply->status = 200; // all is known, so the other server need not be asked
        return TRD_OK;
    }
    if (is_secure(url) ? !is_secure(location) : !is_http(location))
        return TRD_FAIL(t->error, TRD_IO, "refusing an insecure redirect to %.100s", location);
    *next = strdup(location);
    return *next ? TRD_OK : TRD_NO_MEMORY(t->error);
}

trd_status trd_http_send(trd_http *http, const trd_http_request *request, trd_http_reply *reply,
                         trd_error *error)
{
    *reply = (trd_http_reply){.size = -1};
    if (!is_http(http->settings->endpoint))
        return TRD_FAIL(error, TRD_INVALID, "HF_ENDPOINT must start with https:// or http://");
    transfer t = {.http = http, .request = request, .reply = reply, .error = error};
    char *redirect = NULL;
    for (int i = 0; i <= MOST_REDIRECTS; i++) {
        const char *url = redirect ? redirect : request->url;
        char *next = NULL;
        trd_status status = exchange(&t, url);
        if (status == TRD_OK)
            status = find_next(&t, url, &next);
        free(redirect);
        redirect = next;
        if (!redirect)
            return status;
    }
    free(redirect);
    return TRD_FAIL(error, TRD_IO, "more than %d redirects", MOST_REDIRECTS);
}
