#include "font.h"

#include <fontconfig/fontconfig.h>
#include <stdbool.h>
#include <string.h>

// DejaVu Sans Mono is then 9 pixels wide and 18 high, which views/heap_map.lua leaves room for.
enum { PIXEL_SIZE = 15 };

typedef struct {
    TTF_Font *font;
    FcCharSet *characters; // those that it was chosen for
} chosen_font;

// Asking fontconfig takes milliseconds, so the usual font stays open, and so does the last other one.
static chosen_font usual, other;

static void close_font(chosen_font *self) {
    if (self->font) TTF_CloseFont(self->font);
    if (self->characters) FcCharSetDestroy(self->characters);
    *self = (chosen_font){0};
}

static void choose_font(chosen_font *self, FcCharSet *characters) {
    close_font(self);
    FcPattern *wanted = FcNameParse((const FcChar8 *)"monospace:scalable=true");
    FcPatternAddCharSet(wanted, FC_CHARSET, characters);
    FcConfigSubstitute(NULL, wanted, FcMatchPattern);
    FcDefaultSubstitute(wanted);
    FcResult result;
    FcPattern *match = FcFontMatch(NULL, wanted, &result);
    FcPatternDestroy(wanted);
    if (!match) {
        SDL_SetError("fontconfig finds no font: install one, such as fonts-dejavu-core");
        return;
    }
    FcChar8 *path = NULL;
    int index = 0;
    FcCharSet *covered = characters;
    FcPatternGetString(match, FC_FILE, 0, &path);
    FcPatternGetInteger(match, FC_INDEX, 0, &index);
    FcPatternGetCharSet(match, FC_CHARSET, 0, &covered);
    self->font = TTF_OpenFontIndex((const char *)path, PIXEL_SIZE, index);
    self->characters = FcCharSetUnion(covered, characters);
    FcPatternDestroy(match);
}

static FcCharSet *characters_of(const char *text) {
    FcCharSet *characters = FcCharSetCreate();
    FcChar32 character;
    for (int left = (int)strlen(text), length;
         (length = FcUtf8ToUcs4((const FcChar8 *)text, &character, left)) > 0; text += length, left -= length)
        FcCharSetAddChar(characters, character);
    return characters;
}

TTF_Font *font_for(const char *text) {
    if (!usual.font) {
        if (!TTF_WasInit() && TTF_Init()) return NULL;
        FcCharSet *latin = characters_of("a");
        choose_font(&usual, latin);
        FcCharSetDestroy(latin);
        if (!usual.font) return NULL;
    }
    FcCharSet *characters = characters_of(text);
    bool is_usual = FcCharSetIsSubset(characters, usual.characters);
    if (!is_usual && !(other.characters && FcCharSetIsSubset(characters, other.characters)))
        choose_font(&other, characters);
    FcCharSetDestroy(characters);
    return is_usual || !other.font ? usual.font : other.font;
}

void font_close_all(void) {
    close_font(&usual);
    close_font(&other);
    if (TTF_WasInit()) TTF_Quit();
}
