// The system's fonts, found with fontconfig.
#ifndef CHURN_WINDOW_FONT_H
#define CHURN_WINDOW_FONT_H

#include <SDL_ttf.h>

// A monospaced font, or if that lacks characters of the UTF-8 `text`, the one that has most of them. It is
// valid until the next call. NULL if there is no font, and SDL_GetError() then says why.
TTF_Font *font_for(const char *text);
void font_close_all(void);

#endif
