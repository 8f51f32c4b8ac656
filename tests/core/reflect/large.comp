// A load of more separate ranges than are listed.
#version 460
layout(binding = 0, std140) uniform Source { float values[300]; } source;
shared float values[300];
void main() { values = source.values; }
