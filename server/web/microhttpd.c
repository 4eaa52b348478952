#include "web/microhttpd.h"

#include <dlfcn.h>

bool microhttpd_load(Microhttpd *mhd, Failure *failure) {
    void *library = dlopen("libmicrohttpd.so.12", RTLD_NOW);
    bool ok = library;
#define LOAD(name) ok = ok && (mhd->name = dlsym(library, "MHD_" #name));
    MICROHTTPD_FUNCTIONS(LOAD)
    return ok || fail(failure, "--live: %s: install libmicrohttpd", dlerror());
}
