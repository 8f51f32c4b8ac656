#!/usr/bin/env lua5.4
-- The vkchurn command. It finds its modules from its own place, so the tree around it may be moved.
local scripts, modules = "../share/lua/5.4", "../lib/lua/5.4"

-- luarocks keeps this file apart, and starts it from a wrapper in the tree's bin/.
arg[0] = arg[0]:gsub("/lib/luarocks/rocks.*/bin/", "/bin/")

local home = assert(require("luv").fs_realpath(arg[0])):match "^(.*/)"
package.path = ("%s%s/?.lua;%s%s/?/init.lua;%s"):format(home, scripts, home, scripts, package.path)
package.cpath = ("%s%s/?.so;%s"):format(home, modules, package.cpath)

os.exit(require("vkchurn.cli").main(arg), true)
