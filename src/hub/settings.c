// Reads the hub's settings from the environment and the token file.
#include "hub/settings.h"

#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "common/fail.h"
#include "hub/paths.h"

enum { DEFAULT_PATIENCE = 30, MOST_PATIENCE = 86400 };

// The first of two variables that is set and not empty. `other` may be NULL.
static const char *variable(const char *name, const char *other)
{
    const char *value = getenv(name);
    if ((!value || !value[0]) && other)
        value = getenv(other);
    return value && value[0] ? value : NULL;
}

// `value` with a leading ~ expanded, or with no value, `parent`/`name`.
static trd_status path_or(char path[PATH_MAX], const char *value, const char *parent,
                          const char *name, trd_error *error)
{
    if (!value)
        return trd_format_path(path, error, "%s/%s", parent, name);
    if (value[0] != '~' || (value[1] && value[1] != '/'))
        return trd_format_path(path, error, "%s", value);
    const char *home = variable("HOME", NULL);
    const struct passwd *user = home ? NULL : getpwuid(getuid());
    return trd_format_path(path, error, "%s%s", home ? home : user ? user->pw_dir : ".", value + 1);
}

static bool is_true(const char *value)
{
    return value && (strcmp(value, "1") == 0 || strcasecmp(value, "on") == 0 ||
                     strcasecmp(value, "yes") == 0 || strcasecmp(value, "true") == 0);
}

// Keeps the first word only, so that no line end gets into a request's headers.
static trd_status read_token(char token[PATH_MAX], const char *home, trd_error *error)
{
    static const char spaces[] = " \t\r\n";
    char path[PATH_MAX], stored[PATH_MAX];
    const char *text = variable("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN");
    if (!text && is_true(variable("HF_HUB_DISABLE_IMPLICIT_TOKEN", NULL)))
        text = "";
    if (!text) {
        TRD_TRY(path_or(path, variable("HF_TOKEN_PATH", NULL), home, "token", error));
        trd_read_small_file(path, stored, sizeof stored);
        text = stored;
    }
    text += strspn(text, spaces);
    snprintf(token, PATH_MAX, "%.*s", (int)strcspn(text, spaces), text);
    return TRD_OK;
}

static trd_status read_endpoint(char endpoint[PATH_MAX], trd_error *error)
{
    const char *value = variable("HF_ENDPOINT", NULL);
    TRD_TRY(trd_format_path(endpoint, error, "%s", value ? value : "https://huggingface.co"));
    for (size_t end = strlen(endpoint); end > 0 && endpoint[end - 1] == '/'; end--)
        endpoint[end - 1] = 0;
    return TRD_OK;
}

trd_status trd_hub_settings_read(trd_hub_settings *settings, trd_error *error)
{
    char caches[PATH_MAX], home[PATH_MAX];
    const char *xdg = variable("XDG_CACHE_HOME", NULL);
    TRD_TRY(path_or(caches, xdg ? xdg : "~/.cache", "", "", error));
    TRD_TRY(path_or(home, variable("HF_HOME", NULL), caches, "huggingface", error));
    TRD_TRY(path_or(settings->cache, variable("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"), home, "hub",
                    error));

    const char *timeout = variable("HF_HUB_DOWNLOAD_TIMEOUT", NULL);
    long seconds = timeout ? strtol(timeout, NULL, 10) : 0;
    settings->patience = seconds <= 0              ? DEFAULT_PATIENCE
                         : seconds < MOST_PATIENCE ? seconds
                                                   : MOST_PATIENCE;
    settings->offline = is_true(variable("HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"));
    settings->authorities = variable("CURL_CA_BUNDLE", "SSL_CERT_FILE");
    TRD_TRY(read_endpoint(settings->endpoint, error));
    return read_token(settings->token, home, error);
}
