// Specialization constants choose an index and branches.
#version 460
layout(constant_id = 0) const int INDEX = 1;
layout(constant_id = 1) const bool IS_ON = false;
layout(binding = 0) buffer Indexed { uint values[8]; } indexed;
layout(binding = 1) buffer Branch { uint on, off; } branch;
layout(binding = 2) buffer Cases { uint one, other; } cases;
layout(binding = 3) buffer Unevaluated { uint values[8]; } unevaluated;
void main() {
    indexed.values[INDEX + 1] = 1;
    if (IS_ON && INDEX > 2) branch.on = 1; else branch.off = 1;
    switch (INDEX) {
    case 1: cases.one = 1; break;
    default: cases.other = 1; break;
    }
    unevaluated.values[INDEX / 2] = 1;
}
