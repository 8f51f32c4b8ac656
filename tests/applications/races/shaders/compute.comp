#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_buffer_reference : require
#include "bindings.glsl"

layout(buffer_reference, std430) buffer Pointer { uvec4 value; };
layout(push_constant) uniform Arguments { Pointer pointer; uint index; } arguments;
layout(constant_id = 0) const bool IS_ENABLED = false;

uvec4 read_in_function() {
    return constants.used;
}

// Each variant reaches memory in another way.
uvec4 reach_memory() {
    uvec4 value = uvec4(0);
#if defined(VARIANT_uniform)
    value = constants.used;
#elif defined(VARIANT_storage)
    value = storage.used;
#elif defined(VARIANT_function)
    value = read_in_function();
#elif defined(VARIANT_element)
    value = constants.array[2];
#elif defined(VARIANT_padded)
    value = uvec4(constants.three, constants.padded[0] + constants.padded[1]);
#elif defined(VARIANT_rejoined)
    if (arguments.index != 0) value = constants.array[0];
    value += constants.used;
#elif defined(VARIANT_indexed)
    value = constants.array[arguments.index];
#elif defined(VARIANT_gather)
    value = storage.array[arguments.index];
#elif defined(VARIANT_branch)
    if (arguments.index != 0) value = read_in_function();
#elif defined(VARIANT_returned)
    if (arguments.index == 0) return value;
    value = constants.used;
#elif defined(VARIANT_loop)
    for (uint i = 0; i < arguments.index; i++)
        value += constants.used;
#elif defined(VARIANT_specialized)
    if (IS_ENABLED) value = constants.used;
#elif defined(VARIANT_address)
    value = arguments.pointer.value;
#elif defined(VARIANT_scatter)
    result.words[arguments.index] = 7;
#elif defined(VARIANT_poke)
    arguments.pointer.value = uvec4(7);
#endif
    return value;
}

void main() {
    uvec4 value = reach_memory();
    result.first = value;
    result.second = value.wzyx;
}
