// Choosing among a model's GGUF files by a tag, such as the "Q4_K_M" of "owner/name:Q4_K_M".
//
// A tag is a run of whole words of a file's path, in any case. An underscore may come before it but
// not after, so "Q4_K" does not choose "model-Q4_K_M.gguf".
#ifndef TRD_HUB_TAGS_H
#define TRD_HUB_TAGS_H

#include "common/names.h"
#include "hub/listing.h"

// Sets `*file` to the one file that has the tag, or to the first part of it. Otherwise the message
// lists the tags to choose from.
trd_status trd_tag_choose(const trd_listing *files, const char *tag, const char **file,
                          trd_error *error);

// For each file that `tag` fits, the shortest tag that chooses it alone. NULL fits them all.
trd_names trd_tags_in(const trd_listing *files, const char *tag);

// The count in a name that ends like "-00001-of-00003.gguf", or 1.
int trd_count_parts(const char *file);

// The name of a later part, counted from 1.
trd_status trd_name_part(const char *first, int part, char name[PATH_MAX], trd_error *error);

#endif
