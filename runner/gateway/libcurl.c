#include "runner/gateway/libcurl.h"

#include <dlfcn.h>
#include <glib.h>

#ifdef __APPLE__
#define LIBCURL_FILE "libcurl.4.dylib"
#else
#define LIBCURL_FILE "libcurl.so.4"
#endif

char *libcurl_load(struct libcurl *curl)
{
    void *library = dlopen(LIBCURL_FILE, RTLD_LAZY);

#define AND_FOUND(name) &&(*(void **)&curl->name = dlsym(library, "curl_" #name))
    return library LIBCURL_FUNCTIONS(AND_FOUND) ? NULL : g_strdup(dlerror());
}
