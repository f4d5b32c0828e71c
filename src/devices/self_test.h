// A brief check of a device, so that "auto" never takes a GPU whose driver computes wrongly.
#ifndef TRD_DEVICES_SELF_TEST_H
#define TRD_DEVICES_SELF_TEST_H

#include "runtime/device.h"

// TRD_OK if the device passes, TRD_UNSUPPORTED if it fails, and TRD_OUT_OF_MEMORY if there was no
// room to find out. A verdict is kept in `cache_folder`, which may be NULL, and stands for as long
// as the GPU, its driver, the features in use and Treadle's version are the same.
trd_status trd_self_test(trd_device *device, const char *cache_folder, trd_error *why);

#endif
