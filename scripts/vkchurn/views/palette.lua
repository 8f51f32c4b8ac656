-- The colours of every view, as 0xRRGGBB.
--
-- Kinds are told apart by hues from Okabe and Ito's palette for colour-blind readers, and also by lightness.
-- States (pinned, moving) are shapes, not hues.

---@class vkchurn.Theme
---@field page integer
---@field panel integer
---@field rule integer
---@field ink integer
---@field faint integer secondary text
---@field free integer
---@field buffer integer
---@field texture integer
---@field heap integer a heap that the script lays out
---@field leaving integer the old place of a move, or a retired range
---@field used integer in plots
---@field fault integer
---@field mark integer what the reader searched for or picked, and peaks

---@type { light: vkchurn.Theme, dark: vkchurn.Theme }
return {
  light = {
    page = 0xffffff,
    panel = 0xf5f6f8,
    rule = 0xd3d7de,
    ink = 0x171b21,
    faint = 0x59616d,
    free = 0xe6e9ee,
    buffer = 0x1478b8,
    texture = 0xe69f00,
    heap = 0x5fcfb0,
    leaving = 0x858c98,
    used = 0x7fb4dd,
    fault = 0xb8321a,
    mark = 0xb0228c,
  },
  dark = {
    page = 0x14171c,
    panel = 0x1c2027,
    rule = 0x383f4a,
    ink = 0xeef1f5,
    faint = 0xa0a9b6,
    free = 0x2b313b,
    buffer = 0x3a97d9,
    texture = 0xe6a117,
    heap = 0x9be8d0,
    leaving = 0x7c8594,
    used = 0x33709f,
    fault = 0xff8a70,
    mark = 0xff8ad8,
  },
}
