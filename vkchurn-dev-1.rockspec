rockspec_format = "3.0"
package = "vkchurn"
version = "dev-1"
source = { url = "git+file://." }
description = {
  summary = "A Lua-scriptable test harness for GPU memory, on Vulkan",
  detailed = "Build it in a checkout with `luarocks make`. docs/install.md lists what the build needs.",
}
supported_platforms = { "linux" }
dependencies = { "lua ~> 5.4", "argparse >= 0.7", "lua-cjson >= 2.1", "luv >= 1.44" }
build = {
  type = "make",
  variables = { CFLAGS = "$(CFLAGS)", LUA = "$(LUA)", LUA_CFLAGS = "-I$(LUA_INCDIR)" },
  install_variables = { PREFIX = "$(PREFIX)", BINDIR = "$(BINDIR)", LUADIR = "$(LUADIR)", LIBDIR = "$(LIBDIR)" },
}
