-- Loads the rig (see rig/module.c) in place of vkchurn.core. Require it before vkchurn.
assert(not package.loaded["vkchurn.core"], "vkchurn was loaded before the rig")
local path = (os.getenv "VKCHURN_BUILD" or "build") .. "/tests/fuzz/rig.so"
package.preload["vkchurn.core"] = assert(package.loadlib(path, "luaopen_vkchurn_core"))
return assert(package.loadlib(path, "luaopen_rig"))()
