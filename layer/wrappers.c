#include "wrappers.h"

#include "mirror/protocol.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

// Each list has a shell glob on each line, as the user's has.

static const char LIBRARIES[] = "libvulkan.so*\nlibVkLayer*\n"
                                "libwgpu_native.so*\nlibwebgpu_dawn.so*\nlibdawn_*\n"
                                "libdxvk_*\nlibvkd3d*\n"
                                // OpenGL on Vulkan: ANGLE, and Mesa's Zink.
                                "libGL.so*\nlibGLX*\nlibGLES*\nlibEGL*\n*_dri.so\nlibgallium*";

// With the least debug information, a function's name lacks its namespace, and only its file says whose it
// is.
static const char SOURCES[] = "vk_mem_alloc.h\nvulkan_funcs.hpp\nvulkan_raii.hpp\n"
                              "/rustc/*\n/usr/src/rustc-*\n"
                              "*/wgpu-[0-9]*/src/*\n*/wgpu-core-[0-9]*/src/*\n*/wgpu-hal-[0-9]*/src/*\n"
                              "*/gpu-allocator-[0-9]*/src/*\n*/gpu-alloc-[0-9]*/src/*\n*/ash-[0-9]*/src/*";

static const char FUNCTIONS[] = "std::*\n__gnu_cxx::*\nvk::*\nvma*\nVma*\nnvrhi::*\n"
                                "dawn::*\ndawn_native::*\nwgpu::*\nwgpu[A-Z]*\n"
                                "dxvk::*\nvkd3d_*\nd3d12_*\nD3D12MA::*\n"
                                "angle::*\nrx::*\ngl::*\negl::*\nGL_*\nEGL_*";

// These are apart, as an engine in C++ may well have a namespace `core` of its own.
static const char RUST_FUNCTIONS[] =
    "std::*\ncore::*\nalloc::*\nwgpu::*\nwgpu_core::*\nwgpu_hal::*\nwgpu_native::*\n"
    "gpu_allocator::*\ngpu_alloc::*\ngpu_alloc_ash::*\nvk_mem::*\n"
    "ash::*\nerupt::*\nvulkanalia::*\nvulkano::*\nblade_graphics::*";

static const char LAST_LIBRARIES[] = "libc.so*\nlibstdc++.so*";

static bool matches(const char *globs, const char *text) {
    for (const char *line = globs; line && *line;) {
        char glob[MAX_SKIPPED_PATTERN + 1];
        size_t length = strcspn(line, "\n");
        snprintf(glob, sizeof glob, "%.*s", (int)length, line);
        // A name such as "operator[]" is a glob that does not match itself.
        if (strcmp(glob, text) == 0 || fnmatch(glob, text, 0) == 0) return true;
        line += length + (line[length] == '\n');
    }
    return false;
}

static bool is_skipped(const char *known, const char *text) {
    return matches(known, text) || matches(getenv(SKIPPED_FRAMES_VARIABLE), text);
}

const char *file_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool is_wrapper_library(const char *path) {
    return is_skipped(LIBRARIES, file_name(path));
}

bool is_wrapper_source(const char *path) {
    return is_skipped(SOURCES, path) || is_skipped(SOURCES, file_name(path));
}

bool ends_the_stack(const char *library_path) {
    return matches(LAST_LIBRARIES, file_name(library_path));
}

// Rust writes a trait's method as "<Type as Trait>::method". That is the type's, unless the type is a
// parameter such as T, which has no path.
static const char *from_its_crate(const char *name) {
    if (*name != '<') return name;
    const char *trait = strstr(name, " as "), *path = strstr(name, "::");
    if (trait && path > trait) return trait + strlen(" as ");
    while (path && !strchr("<&([ ", path[-1]))
        path--;
    return path ? path : name;
}

bool is_wrapper_function(const function_name *name) {
    if (!name->is_rust) return is_skipped(FUNCTIONS, name->text);
    const char *owned = from_its_crate(name->text);
    return is_skipped(RUST_FUNCTIONS, owned) || is_skipped(RUST_FUNCTIONS, name->text);
}
