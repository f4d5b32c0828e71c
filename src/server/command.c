// `treadle serve`: its options, and running the server until a signal ends it.
#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "cli/model.h"
#include "cli/terminal.h"
#include "common/fail.h"
#include "server/server.h"

enum { DEFAULT_PORT = 8080, TASKS = TRD_TASK_GENERATE + 1 };

typedef struct settings {
    trd_text_list models[TASKS];
    const char *host;
    int64_t port;
    trd_generator_desc sizes;
} settings;

static int stop_pipe[2];

static void ask_to_stop(void)
{
    int saved = errno; // NOLINT(bugprone-signal-handler): POSIX allows it
    ssize_t written = write(stop_pipe[1], "", 1);
    (void)written;
    errno = saved;
}

// A second signal ends the program at once.
static void on_signal(int number)
{
    (void)number;
    signal(SIGTERM, SIG_DFL);
    signal(SIGINT, SIG_DFL);
    ask_to_stop();
}

// `given` is MODEL or NAME=MODEL.
static trd_status add_model(const trd_call *call, trd_served_list *models, const char *given,
                            trd_task task, trd_error *error)
{
    const char *equals = access(given, F_OK) == 0 ? NULL : strchr(given, '=');
    const char *source = equals ? equals + 1 : given;
    trd_model_require(call, source);
    if (equals == given)
        trd_usage_error(call, "'%s' has no name before its '='", given);
    if (!TRD_PUSH(*models, (trd_served){.source = source, .task = task}))
        return TRD_NO_MEMORY(error);
    size_t length = equals ? (size_t)(equals - given) : strlen(given);
    char *name = models->items[models->count - 1].name = strndup(given, length);
    if (!name)
        return TRD_NO_MEMORY(error);
    trd_make_printable(name, length);
    return TRD_OK;
}

static void check_key(const trd_call *call, const char *key)
{
    bool sound = !key || key[0];
    for (; key && *key; key++)
        sound = sound && *key > ' ' && *key <= '~';
    if (!sound)
        trd_usage_error(call, "the API key must be ASCII with no spaces, and not empty");
}

static void parse(trd_call *call, settings *s, trd_server *server)
{
    trd_limits *limits = &server->limits;
    *limits =
        (trd_limits){.body_bytes = 8 << 20, .inputs = 2048, .queue = 1024, .idle_seconds = 60};
    server->key = getenv("TREADLE_API_KEY");
    const char *cache_type = NULL;
    int64_t context = 0, cache_tokens = 0, parallel = 0;
    const trd_option options[] = {
        {"model", 'm', .value = "[NAME=]MODEL", .texts = &s->models[TRD_TASK_ANY],
         .help = "a Hugging Face name, a model's folder or a GGUF\n"
                 "file; may be given several times"},
        {"embed", .value = "[NAME=]MODEL", .texts = &s->models[TRD_TASK_EMBED],
         .help = "the same, to embed whatever it was made for"},
        {"generate", .value = "[NAME=]MODEL", .texts = &s->models[TRD_TASK_GENERATE],
         .help = "the same, to generate"},
        {"host", .value = "HOST", .text = &s->host,
         .help = "the address to listen on (default: 127.0.0.1)"},
        {"port", .value = "N", .number = &s->port, .most = UINT16_MAX,
         .help = "0 is any that is free (default: 8080)"},
        {"api-key", .value = "KEY", .text = &server->key,
         .help = "what clients must send (default: $TREADLE_API_KEY)"},
        {"max-body", .value = "BYTES", .number = &limits->body_bytes, .least = 1, .most = INT32_MAX,
         .help = "the size of a request (default: 8388608)"},
        {"max-inputs", .value = "N", .number = &limits->inputs, .least = 1, .most = 1 << 20,
         .help = "texts or choices in a request (default: 2048)"},
        {"max-queue", .value = "N", .number = &limits->queue, .least = 1, .most = 1 << 16,
         .help = "choices and embedding requests that run or wait\n(default: 1024)"},
        {"idle-timeout", .value = "SECONDS", .number = &limits->idle_seconds, .least = 1,
         .most = 86400, .help = "when to drop a silent client (default: 60)"},
        {"context", .value = "N", .number = &context, .least = 2,
         .help = "the most tokens in a prompt and its reply"},
        {"kv-cache", .value = "f32|f16|bf16|fp8", .text = &cache_type,
         .help = "the type of the KV caches (default: --precision)"},
        {"cache-tokens", .value = "N", .number = &cache_tokens, .least = 2,
         .help = "the size of each generator's KV cache"},
        {"parallel", .value = "N", .number = &parallel, .least = 1,
         .help = "the most choices in a generator's step"},
        {0},
    };
    trd_parse(call, options);
    if (call->word_count > 0)
        trd_usage_error(call, "unexpected argument '%s'; put -m before each model", call->words[0]);
    check_key(call, server->key);

    trd_generator_desc_init(&s->sizes, sizeof s->sizes);
    s->sizes.precision = call->precision;
    s->sizes.cache_type = cache_type ? trd_type_named(cache_type) : TRD_NONE;
    s->sizes.context = (uint64_t)context;
    s->sizes.cache_tokens = (uint64_t)cache_tokens;
    s->sizes.batch_requests = (uint64_t)parallel;
}

// What fails quickly comes before the models.
static trd_status prepare(const trd_call *call, const settings *s, trd_server *server,
                          trd_device **device, trd_error *error)
{
    for (int task = 0; task < TASKS; task++)
        for (size_t i = 0; i < s->models[task].count; i++)
            TRD_TRY(add_model(call, &server->models, s->models[task].items[i], task, error));
    if (server->models.count == 0)
        trd_model_require(call, NULL);
    TRD_TRY(trd_mhd_load(&server->mhd, error));
    TRD_TRY(trd_listener_bind(&server->listener, s->host, (int)s->port, error));
    TRD_TRY(trd_open_device(call, device, error));
    return trd_served_open(&server->models, *device, &s->sizes, error);
}

static trd_status serve(trd_server *server, trd_error *error)
{
    if (pipe(stop_pipe) != 0)
        return TRD_FAIL(error, TRD_IO, "cannot make a pipe: %s", strerror(errno));
    signal(SIGPIPE, SIG_IGN);
    signal(SIGTERM, on_signal);
    signal(SIGINT, on_signal);
    TRD_TRY(trd_server_start(server, ask_to_stop, error));
    if (!server->listener.is_loopback && !server->key)
        trd_say("warning: other machines can reach the server, and it has no --api-key");
    trd_say("listening on %s", server->listener.url);
    for (char byte; read(stop_pipe[0], &byte, 1) < 0 && errno == EINTR;)
        continue;
    trd_say("finishing the requests in flight; another signal stops at once");
    return TRD_OK;
}

static int run(trd_call *call)
{
    settings s = {.host = "127.0.0.1", .port = DEFAULT_PORT};
    trd_server server = {.listener.socket = -1};
    parse(call, &s, &server);
    trd_device *device = NULL;
    trd_error error;
    trd_status status = prepare(call, &s, &server, &device, &error);
    if (status == TRD_OK)
        status = serve(&server, &error);
    trd_status stopped = trd_server_stop(&server, &error);
    trd_listener_close(&server.listener);
    trd_served_close(&server.models);
    trd_device_close(device);
    for (int task = 0; task < TASKS; task++)
        free(s.models[task].items);
    return trd_exit_status(status != TRD_OK ? status : stopped, &error);
}

const trd_command trd_serve_command = {
    .name = "serve",
    .usage = "-m MODEL [-m MODEL...] [OPTION...]",
    .summary = "Serve embeddings and chat over the OpenAI API",
    .details = "A model embeds if it was made for that, and else generates. Requests name it\n"
               "as it was given, or by NAME. OpenAI's clients take a base URL that ends in /v1.\n\n"
               "Example:\n"
               "  treadle serve -m chat=Qwen/Qwen3-0.6B -m search=Qwen/Qwen3-Embedding-0.6B",
    .run = run,
};
