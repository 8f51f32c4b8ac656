#!/usr/bin/env lua5.4
-- The vkchurn command. It finds its modules from its own place, so the tree around it may be moved.
local scripts, modules = "../share/lua/5.4", "../lib/lua/5.4"

local home = assert(require("luv").fs_realpath(arg[0])):match "^(.*/)"
package.path = ("%s%s/?.lua;%s%s/?/init.lua;%s"):format(home, scripts, home, scripts, package.path)
package.cpath = ("%s%s/?.so;%s"):format(home, modules, package.cpath)

os.exit(require("vkchurn.cli").main(arg), true)
