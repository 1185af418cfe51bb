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
    const struct {
        const char *name;
        void **address;
    } functions[] = {
#define ROW(name) {"curl_" #name, (void **)&curl->name},
        LIBCURL_FUNCTIONS(ROW)
#undef ROW
    };
    void *library = dlopen(LIBCURL_FILE, RTLD_LAZY);
    bool loaded = library != NULL;

    for (size_t i = 0; loaded && i < G_N_ELEMENTS(functions); i++)
        loaded = (*functions[i].address = dlsym(library, functions[i].name)) != NULL;
    return loaded ? NULL : g_strdup(dlerror());
}
