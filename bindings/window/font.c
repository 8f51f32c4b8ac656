#include "font.h"

#include <math.h>

// A glyph is polylines with a space between them. A point is two hexadecimal digits: x from 0 to 6, then y
// downward, with capitals from 0 to a, small letters from 3 to a, and descenders to d.
// clang-format off
static const char *const strokes[FONT_GLYPHS] = {
    /*   */ "",                                       /* ! */ "3036 393a",
    /* " */ "2023 4043",                              /* # */ "2119 5149 0363 0767",
    /* $ */ "625111020415556668591908 303b",          /* % */ "0020220200 48686a4a48 6109",
    /* & */ "6a13112030414307091a3a66",               /* ' */ "3033",
    /* ( */ "403124273a4b",                           /* ) */ "203144473a2b",
    /* * */ "3238 0367 6307",                         /* + */ "3238 0565",
    /* , */ "39493a4a2c",                             /* - */ "1555",
    /* . */ "39494a3a39",                             /* / */ "501b",
    /* 0 */ "2040516367594a2a1907031120 3436",        /* 1 */ "12303a 1a5a",
    /* 2 */ "0211204051626354090a6a",                 /* 3 */ "01105061635525 5566695a1a09",
    /* 4 */ "5a5040060767",                           /* 5 */ "600004445566685a1a09",
    /* 6 */ "50201103091a5a6966551506",               /* 7 */ "0060612a",
    /* 8 */ "15040110506164551506091a5a696655",       /* 9 */ "1a4a59676150100104155564",
    /* : */ "3444453534 39494a3a39",                  /* ; */ "3444453534 39493a4a2c",
    /* < */ "620568",                                 /* = */ "0464 0767",
    /* > */ "026508",                                 /* ? */ "0201105061633536 393a",
    /* @ */ "6862511102091a5a 643425273868",          /* A */ "0a306a 1757",
    /* B */ "000a5a69665505 0050616455",              /* C */ "615020110307192a5a69",
    /* D */ "000a4a596763514000",                     /* E */ "60000a6a 0555",
    /* F */ "60000a 0555",                            /* G */ "615020110307192a5a696646",
    /* H */ "000a 606a 0565",                         /* I */ "1050 303a 1a5a",
    /* J */ "2060 50594a1a09",                        /* K */ "000a 6006 246a",
    /* L */ "000a6a",                                 /* M */ "0a0036606a",
    /* N */ "0a006a60",                               /* O */ "105061695a1a090110",
    /* P */ "0a005061645505",                         /* Q */ "105061695a1a090110 386c",
    /* R */ "0a005061645505 356a",                    /* S */ "6150100104155566695a1a09",
    /* T */ "0060 303a",                              /* U */ "00091a5a6960",
    /* V */ "003a60",                                 /* W */ "001a345a60",
    /* X */ "006a 600a",                              /* Y */ "003560 353a",
    /* Z */ "00600a6a",                               /* [ */ "50202b5b",
    /* \ */ "105b",                                   /* ] */ "10404b1b",
    /* ^ */ "143054",                                 /* _ */ "0c6c",
    /* ` */ "2042",                                   /* a */ "1353646a 661607091a4a68",
    /* b */ "000a 05235364695a2a08",                  /* c */ "64532305082a5a69",
    /* d */ "606a 65431304091a4a68",                  /* e */ "066664531304091a5a",
    /* f */ "6040313a 1464",                          /* g */ "636c5d1d 6543130408194967",
    /* h */ "000a 052353646a",                        /* i */ "3031 13333a 1a5a",
    /* j */ "4041 23434c3d1d",                        /* k */ "101a 5317 366a",
    /* l */ "1030394a6a",                             /* m */ "030a 041323343a 344353646a",
    /* n */ "030a 052353646a",                        /* o */ "135364695a1a090413",
    /* p */ "030d 05235364695a2a08",                  /* q */ "636d 65431304091a4a68",
    /* r */ "131a 15335364",                          /* s */ "6453130405165767695a1a09",
    /* t */ "20293a6a 0353",                          /* u */ "03091a4a68 636a",
    /* v */ "033a63",                                 /* w */ "031a355a63",
    /* x */ "036a 630a",                              /* y */ "033a 633a2c1d0d",
    /* z */ "03630a6a",                               /* { */ "5040313415363a4b5b",
    /* | */ "303c",                                   /* } */ "1020313455363a2b1b",
    /* ~ */ "061525465665",
};
// clang-format on

// Where the strokes' origin is in a cell, and how far ink reaches from a stroke's middle.
static const float LEFT = 1, TOP = 2, REACH = 1.15F;

static float digit(char c) {
    return (float)(c <= '9' ? c - '0' : c - 'a' + 10);
}

// From (x, y) to the line between the two points at `points`.
static float distance_to(const char *points, float x, float y) {
    float dx = digit(points[2]) - digit(points[0]), dy = digit(points[3]) - digit(points[1]);
    x -= digit(points[0]);
    y -= digit(points[1]);
    float along = fminf(fmaxf((x * dx + y * dy) / (dx * dx + dy * dy), 0), 1);
    return hypotf(x - along * dx, y - along * dy);
}

uint8_t font_coverage(int glyph, int x, int y) {
    float nearest = REACH;
    for (const char *point = strokes[glyph]; point[0] && point[2]; point += point[2] == ' ' ? 3 : 2)
        if (point[2] != ' ') nearest = fminf(nearest, distance_to(point, (float)x - LEFT, (float)y - TOP));
    return (uint8_t)(255 * fminf(REACH - nearest, 1));
}
