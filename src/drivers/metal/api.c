#include "drivers/metal/api.h"

#include "common/numbers.h"
#include "common/symbols.h"

// The simulation names its stand-in.
#ifndef TRD_METAL_LIBRARY
#define TRD_METAL_LIBRARY "/System/Library/Frameworks/Metal.framework/Metal"
#define TRD_OBJC_LIBRARY "/usr/lib/libobjc.A.dylib"
#endif

trd_status trd_mtl_api_open(trd_mtl_api *mtl, trd_error *error)
{
    void (*send)(void);
    trd_selector (*selector_named)(const char *name);
    const trd_symbol metal[] = {{"MTLCopyAllDevices", &mtl->copy_devices}};
    const trd_symbol runtime[] = {
        {"objc_msgSend", &send},
        {"sel_registerName", &selector_named},
        {"objc_getClass", &mtl->class_named},
        {"objc_autoreleasePoolPush", &mtl->push_pool},
        {"objc_autoreleasePoolPop", &mtl->pop_pool},
    };
    if (!trd_load_symbols((const char *[]){TRD_METAL_LIBRARY, NULL}, metal, TRD_COUNT(metal)) ||
        !trd_load_symbols((const char *[]){TRD_OBJC_LIBRARY, NULL}, runtime, TRD_COUNT(runtime)))
        return TRD_FAIL(error, TRD_UNSUPPORTED, "cannot open Metal, at %s", TRD_METAL_LIBRARY);

#define FIND(result, name, text, parameters)                                                       \
    memcpy(&mtl->name.call, &send, sizeof send);                                                   \
    mtl->name.selector = selector_named(text);
    TRD_MTL_METHODS(FIND)
    return TRD_OK;
}

const char *trd_mtl_reason(const trd_mtl_api *mtl, trd_id failure)
{
    const char *words = TRD_ASK(mtl, TRD_ASK(mtl, failure, description), utf8);
    return words ? words : "it gave no reason";
}
