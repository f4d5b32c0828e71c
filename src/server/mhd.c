// Loads libmicrohttpd.
#include "server/mhd.h"

#include <dlfcn.h>
#include <string.h>

#include "common/fail.h"
#include "common/numbers.h"

trd_status trd_mhd_load(trd_mhd *mhd, trd_error *error)
{
    static const char *const names[] = {"libmicrohttpd.so.12", "libmicrohttpd.12.dylib"};
    const struct {
        const char *name;
        void *pointer;
    } functions[] = {
        {"MHD_start_daemon", &mhd->start},
        {"MHD_quiesce_daemon", &mhd->quiesce},
        {"MHD_stop_daemon", &mhd->stop},
        {"MHD_lookup_connection_value", &mhd->lookup},
        {"MHD_get_connection_info", &mhd->info},
        {"MHD_set_connection_option", &mhd->set},
        {"MHD_create_response_from_buffer", &mhd->from_buffer},
        {"MHD_create_response_from_callback", &mhd->from_callback},
        {"MHD_add_response_header", &mhd->add_header},
        {"MHD_queue_response", &mhd->queue},
        {"MHD_destroy_response", &mhd->destroy},
    };
    void *library = NULL; // never closed, like libcurl
    for (size_t i = 0; i < TRD_COUNT(names) && !library; i++)
        library = dlopen(names[i], RTLD_NOW | RTLD_LOCAL);
    for (size_t i = 0; i < TRD_COUNT(functions); i++) {
        void *function = library ? dlsym(library, functions[i].name) : NULL;
        if (!function)
            return TRD_FAIL(error, TRD_IO,
                            "the server needs libmicrohttpd, and %s cannot be loaded; install it "
                            "(on Debian, `apt-get install libmicrohttpd12`)",
                            names[0]);
        memcpy(functions[i].pointer, &function, sizeof function);
    }
    return TRD_OK;
}
