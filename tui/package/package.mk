# Installing, the Debian package and the static binary.

PREFIX ?= /usr/local
VERSION := $(shell sed -n 's/.*VIEWER_VERSION "\(.*\)"/\1/p' tui/run/settings.h)
ROOT = $(DESTDIR)$(PREFIX)
BASH_COMPLETION := share/bash-completion/completions/viewer
ZSH_COMPLETION := share/zsh/$(if $(filter /usr,$(PREFIX)),vendor-completions,site-functions)/_viewer
FISH_COMPLETION := share/fish/vendor_completions.d/viewer.fish
MANUAL := share/man/man1/viewer.1
UNIT := lib/systemd/system/viewer-push.service

.PHONY: install uninstall deb static

$(BUILD)/viewer.1: tui/package/viewer.1.in tui/package/options.awk $(BUILD)/viewer
	{ $(BUILD)/viewer --help | awk -v section=OPTIONS -f tui/package/options.awk; \
		$(BUILD)/viewer --keys | awk -v section=KEYS -f tui/package/options.awk; } | \
		sed -e 's/@VERSION@/$(VERSION)/' -e '/@OPTIONS@/{r /dev/stdin' -e 'd}' $< >$@

$(BUILD)/completion.%: $(BUILD)/viewer
	$< --completion $* >$@

install: $(BUILD)/viewer $(BUILD)/viewer.1 $(addprefix $(BUILD)/completion.,bash zsh fish)
	install -D $(BUILD)/viewer "$(ROOT)/bin/viewer"
	install -D -m 644 $(BUILD)/viewer.1 "$(ROOT)/$(MANUAL)"
	install -D -m 644 $(BUILD)/completion.bash "$(ROOT)/$(BASH_COMPLETION)"
	install -D -m 644 $(BUILD)/completion.zsh "$(ROOT)/$(ZSH_COMPLETION)"
	install -D -m 644 $(BUILD)/completion.fish "$(ROOT)/$(FISH_COMPLETION)"
	sed 's|@PREFIX@|$(PREFIX)|' tui/package/viewer-push.service.in | \
		install -D -m 644 /dev/stdin "$(ROOT)/$(UNIT)"
	install -D -m 644 -t "$(ROOT)/share/doc/viewer" CHANGELOG.md docs/*.md docs/*.svg

uninstall:
	rm -f $(foreach file,bin/viewer $(MANUAL) $(UNIT) $(BASH_COMPLETION) $(ZSH_COMPLETION) $(FISH_COMPLETION),"$(ROOT)/$(file)")
	rm -rf "$(ROOT)/share/doc/viewer"

# The libraries that are loaded on first use are not among those that dpkg-shlibdeps sees.
deb:
	$(call install_packages,$(BUILD_PACKAGES) dpkg-dev)
	rm -rf $(BUILD)/deb
	@$(MAKE) -s $(JOBS) install PREFIX=/usr DESTDIR=$(BUILD)/deb/root
	install -d -m 755 $(BUILD)/deb/debian $(BUILD)/deb/root/DEBIAN
	cd $(BUILD)/deb && touch debian/control && strip root/usr/bin/viewer && \
		depends=$$(dpkg-shlibdeps -O root/usr/bin/viewer) && \
		printf '%s\n' 'Package: viewer' 'Version: $(VERSION)' 'Section: devel' 'Priority: optional' \
			"Architecture: $$(dpkg --print-architecture)" 'Maintainer: The viewer project' \
			"Depends: $${depends#*=}, $$(dpkg-query -W -f '$${Depends}' libcapstone-dev | cut -d' ' -f1), libbpf1" \
			'Recommends: libcurl4, ca-certificates, libdebuginfod1, libpfm4' \
			'Description: live profiler in the style of perf top' \
			>root/DEBIAN/control
	dpkg-deb --root-owner-group --build $(BUILD)/deb/root $(BUILD)

# Naming capstone's other architectures as absent keeps their tables, 4 MB, out.
ABSENT := $(foreach name,ARM Mips PPC Sparc SystemZ XCore M68K TMS320C64x M680X EVM, \
	-Wl,--defsym=$(name)_global_init=0,--defsym=$(name)_option=0)
STATIC_PACKAGES := libbz2-dev libpcre2-dev
STATIC_LIBRARIES := $(ABSENT) -lglib-2.0 -lpcre2-8 -lncursesw -ltinfo -lbpf -ldw -lelf -ljson-c -lxxhash \
	-lcapstone -lz -ldeflate -llzma -lbz2 -ltraceevent -lzstd -lprotobuf-c -lseccomp -liberty -lm
make_static = $(MAKE) -s $(JOBS) all BUILD=$1 CPPFLAGS='-DSTATIC_BUILD $2' \
	LDFLAGS='-static -s -Wl,--gc-sections $3' LIBRARIES='$(STATIC_LIBRARIES)'

static:
	$(call install_packages,$(BUILD_PACKAGES) $(STATIC_PACKAGES))
	@$(call make_static,$(BUILD)/static)
	@ls -l $(BUILD)/static/viewer
