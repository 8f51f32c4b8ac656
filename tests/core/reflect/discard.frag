// Nothing is certain after a call that may discard.
#version 460
layout(binding = 0) uniform Block { float cutoff; vec4 color; } u;
layout(location = 0) in float alpha;
layout(location = 0) out vec4 color;
void test_alpha() { if (alpha < u.cutoff) discard; }
void main() {
    test_alpha();
    color = u.color;
}
