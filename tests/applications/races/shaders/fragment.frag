#version 460
#extension GL_GOOGLE_include_directive : require
#include "bindings.glsl"

void main() {
    result.first = storage.used;
}
