// Files of compiled kernels, kept between runs. They can always be made again, so nothing here
// fails: a file that is missing, damaged or of another format reads as empty.
//
// A file is the 8 bytes "TRDPIPE1", the data's 64-bit FNV-1a hash in the host's byte order, and the
// data. Drivers trust what they are given, so the hash stands between them and a damaged disk.
#ifndef TRD_DRIVERS_CACHE_FILE_H
#define TRD_DRIVERS_CACHE_FILE_H

#include <stddef.h>

// The data, for the caller to free; NULL and a size of 0 if there is none.
void *trd_cache_file_read(const char *path, size_t *size);

// Makes the folders on the way. Another process sees the old file or the new one, never a mix.
void trd_cache_file_write(const char *path, const void *data, size_t size);

#endif
