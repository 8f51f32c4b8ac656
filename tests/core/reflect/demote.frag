// Nothing is certain after a call that may demote.
#version 460
#extension GL_EXT_demote_to_helper_invocation : require
layout(binding = 0) uniform Block { float cutoff; vec4 color; } u;
layout(location = 0) in float alpha;
layout(location = 0) out vec4 color;
void test_alpha() { if (alpha < u.cutoff) demote; }
void main() {
    test_alpha();
    color = u.color;
}
