# make install    into PREFIX, under DESTDIR if that is set
# make uninstall  the reverse
# make deb        a Debian package, in build/
# make dist       build/dist, a folder that runs on a machine with only a Vulkan driver

# luarocks sets these three, and then moves the files to the same places in its tree.
BINDIR = $(PREFIX)/bin
LUADIR = $(PREFIX)/share/lua/5.4
LIBDIR = $(PREFIX)/lib/lua/5.4
INCLUDEDIR = $(PREFIX)/include
DATADIR = $(PREFIX)/share
VERSION = $(shell cut -d '"' -f 2 scripts/vkchurn/version.lua)
DEB_MAINTAINER ?= The vkchurn developers

OWN_FOLDERS = "$(DESTDIR)$(LUADIR)/vkchurn" "$(DESTDIR)$(LIBDIR)/vkchurn" "$(DESTDIR)$(DATADIR)/vkchurn" \
	"$(DESTDIR)$(DATADIR)/doc/vkchurn"

.PHONY: install uninstall deb dist

# The folders are emptied first, so that no module of an older version stays behind.
install: all
	rm -rf $(OWN_FOLDERS)
	install -d "$(DESTDIR)$(BINDIR)" $(OWN_FOLDERS)
	cp -R scripts/vkchurn/. "$(DESTDIR)$(LUADIR)/vkchurn"
	cp -R scenarios/hazards "$(DESTDIR)$(LUADIR)/vkchurn/faults/twins"
	install -D -m 644 -t "$(DESTDIR)$(LUADIR)/vkchurn/allocator/sources" core/interface/*.h adapters/vma/* \
	    examples/allocators/* scenarios/allocators/*
	install -D -m 644 -t "$(DESTDIR)$(INCLUDEDIR)" core/interface/*.h
	cp -R $(MODULES)/*.so $(SUPERVISOR) $(MODULES)/vulkan "$(DESTDIR)$(LIBDIR)/vkchurn"
	cp -R scenarios examples adapters "$(DESTDIR)$(DATADIR)/vkchurn"
	cp -R $(wildcard README.md CHANGELOG.md docs) "$(DESTDIR)$(DATADIR)/doc/vkchurn"
	ln -s ../../vkchurn/scenarios ../../vkchurn/examples "$(DESTDIR)$(DATADIR)/doc/vkchurn"
	chmod -R u=rwX,go=rX $(OWN_FOLDERS)
	sed '1s|lua5.4|$(LUA)|' scripts/launcher.lua >"$(DESTDIR)$(BINDIR)/vkchurn"
	chmod 755 "$(DESTDIR)$(BINDIR)/vkchurn"

uninstall:
	rm -rf "$(DESTDIR)$(BINDIR)/vkchurn" $(OWN_FOLDERS) $(patsubst core/interface/%,"$(DESTDIR)$(INCLUDEDIR)/%",$(wildcard core/interface/*.h))

deb: all
	rm -rf $(BUILD)/deb
	$(MAKE) -s install DESTDIR=$(BUILD)/deb PREFIX=/usr
	strip --strip-unneeded $(BUILD)/deb/usr/lib/lua/5.4/vkchurn/*.so $(BUILD)/deb/usr/lib/lua/5.4/vkchurn/supervisor
	install -d $(BUILD)/deb/DEBIAN
	sed -e 's|@VERSION@|$(VERSION)|' -e "s|@ARCHITECTURE@|$$(dpkg --print-architecture)|" \
	    -e 's|@MAINTAINER@|$(DEB_MAINTAINER)|' -e "s|@GLIBC@|$$(getconf GNU_LIBC_VERSION | cut -d ' ' -f 2)|" \
	    -e "s|@SIZE@|$$(du -sk $(BUILD)/deb/usr | cut -f 1)|" scripts/packaging/control >$(BUILD)/deb/DEBIAN/control
	dpkg-deb --root-owner-group --build $(BUILD)/deb $(BUILD)

dist: all
	rm -rf $(BUILD)/dist
	$(MAKE) -s install DESTDIR=$(BUILD)/dist PREFIX=
	scripts/packaging/bundle $(BUILD)/dist $(LUA) $(CC)
