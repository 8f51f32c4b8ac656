#include "demangle.h"

#include <libiberty/demangle.h>
#include <string.h>

// The start of a name says whose function it is, and its end which one, so both are kept.
static void append(const char *piece, size_t length, void *context) {
    function_name *name = context;
    enum { QUARTER = sizeof name->text / 4 };
    for (size_t i = 0; i < length; i++) {
        if (name->length == sizeof name->text - 1) {
            name->length -= QUARTER;
            memmove(name->text + QUARTER, name->text + QUARTER + QUARTER, name->length - QUARTER);
        }
        name->text[name->length++] = piece[i];
    }
}

// Rust comes first, as its older symbols are also valid ones of C++. A demangler that fails may have written
// a part.
void demangle(function_name *out, const char *symbol, bool with_parameters) {
    out->length = 0;
    out->is_rust = rust_demangle_callback(symbol, DMGL_NO_OPTS, append, out);
    if (!out->is_rust) {
        out->length = 0;
        int options = with_parameters ? DMGL_PARAMS | DMGL_RET_DROP : DMGL_NO_OPTS;
        if (!cplus_demangle_v3_callback(symbol, options, append, out)) {
            out->length = 0;
            // The compiler's copies of a function have names such as "load.constprop.0".
            append(symbol, strcspn(symbol, "."), out);
        }
    }
    out->text[out->length] = '\0';
}
