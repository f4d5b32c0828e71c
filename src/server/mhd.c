// Loads libmicrohttpd.
#include "server/mhd.h"

#include "common/fail.h"
#include "common/numbers.h"
#include "common/symbols.h"

trd_status trd_mhd_load(trd_mhd *mhd, trd_error *error)
{
    static const char *const names[] = {"libmicrohttpd.so.12", "libmicrohttpd.12.dylib",
                                        "/opt/homebrew/lib/libmicrohttpd.12.dylib",
                                        "/usr/local/lib/libmicrohttpd.12.dylib", NULL};
    const trd_symbol functions[] = {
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
    if (!trd_load_symbols(names, functions, TRD_COUNT(functions)))
        return TRD_FAIL(error, TRD_IO,
                        "the server needs libmicrohttpd, and %s cannot be loaded; install it "
                        "(on Debian, `apt-get install libmicrohttpd12`)",
                        names[0]);
    return TRD_OK;
}
