// A monospaced font for printable ASCII, drawn from strokes, so that the window needs no font file.
#ifndef CHURN_WINDOW_FONT_H
#define CHURN_WINDOW_FONT_H

#include <stdint.h>

enum { FONT_FIRST = ' ', FONT_GLYPHS = '~' - ' ' + 1, FONT_WIDTH = 9, FONT_HEIGHT = 18 };

// How much of a pixel of a glyph's cell is ink, from 0 to 255. Glyphs count from 0.
uint8_t font_coverage(int glyph, int x, int y);

#endif
