#!/usr/bin/env lua5.4
-- The vkchurn command. It finds its modules from its own place, so the tree around it may be moved.
local scripts, modules = "../share/lua/5.4", "../lib/lua/5.4"

-- luarocks keeps this file apart, and starts it from a wrapper in the tree's bin/.
arg[0] = arg[0]:gsub("/lib/luarocks/rocks.*/bin/", "/bin/")

-- With a standard stream closed, the next file to be opened would take its descriptor, and libuv aborts on that.
-- /dev/null takes it instead, and is read-only, so that a write to a closed stdout is still an error.
local EBADF, placeholders = 9, {}
for _, stream in ipairs { io.stdin, io.stdout, io.stderr } do
  placeholders[#placeholders + 1] = select(3, stream:seek()) == EBADF and io.open "/dev/null" or nil
end
debug.getregistry()["vkchurn.placeholders"] = placeholders -- The collector would close them.

local home = assert(require("luv").fs_realpath(arg[0])):match "^(.*/)"
package.path = ("%s%s/?.lua;%s%s/?/init.lua;%s"):format(home, scripts, home, scripts, package.path)
package.cpath = ("%s%s/?.so;%s"):format(home, modules, package.cpath)

-- A tail call leaves this file off the stack, where it would be taken for a script and blamed for allocations.
return require("vkchurn.cli").main(arg)
