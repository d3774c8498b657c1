# The targets are described in docs/development.md.

BUILD ?= build
# Vectors that are put together from single words stall more than they save.
CFLAGS ?= -O2 -g -fno-tree-slp-vectorize
PKG_CONFIG ?= pkg-config
CLANG ?= clang

# Each need is HEADER:DEBIAN-PACKAGE:PKG-CONFIG-NAME.
NEEDS := glib.h:libglib2.0-dev:glib-2.0 curses.h:libncurses-dev:ncursesw gelf.h:libelf-dev:libelf \
	elfutils/libdw.h:libdw-dev:libdw json.h:libjson-c-dev:json-c xxhash.h:libxxhash-dev:libxxhash \
	capstone.h:libcapstone-dev:capstone zlib.h:zlib1g-dev:zlib lzma.h:liblzma-dev:liblzma \
	event-parse.h:libtraceevent-dev:libtraceevent zstd.h:libzstd-dev:libzstd \
	protobuf-c/protobuf-c.h:libprotobuf-c-dev:libprotobuf-c seccomp.h:libseccomp-dev:libseccomp \
	libdeflate.h:libdeflate-dev:libdeflate libiberty/demangle.h:libiberty-dev: \
	elfutils/debuginfod.h:libdebuginfod-dev: bpf/libbpf.h:libbpf-dev: \
	perfmon/pfmlib.h:libpfm4-dev: curl/curl.h:libcurl4-openssl-dev:
need = $(foreach entry,$(NEEDS),$(word $1,$(subst :, ,$(entry))))
BUILD_PACKAGES := gcc clang libc6-dev pkg-config protobuf-c-compiler ncurses-bin ncurses-base \
	$(call need,2)

library_flags = $(foreach name,$(call need,3),$(shell $(PKG_CONFIG) $1 $(name) 2>/dev/null))
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wno-format-nonliteral -Wundef -Wvla \
	-Wstrict-prototypes -Wmissing-prototypes -Wwrite-strings -Wdouble-promotion
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -DNCURSES_NOMACROS -DNCURSES_WIDECHAR -I. -isystem $(BUILD) \
	$(patsubst -I%,-isystem%,$(filter -I%,$(sort $(call library_flags,--cflags))))
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -pthread
LIBRARIES := -Wl,--as-needed $(call library_flags,--libs) -liberty -lm
# BPF has no asm/types.h of its own, and any machine's will do. -g gives the types that libbpf needs.
BPF_LANGUAGE := -target bpf -std=gnu11 -ffreestanding -fno-strict-aliasing -I. \
	$(addprefix -idirafter ,$(wildcard /usr/include/$(shell uname -m)-linux-gnu*)) \
	-DBPF_FOR_$(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null)))

SOURCES := $(sort $(shell find symbols engine tui -name '*.c'))
PROTOS := $(patsubst engine/formats/%.proto,$(BUILD)/%.pb-c,$(wildcard engine/formats/*.proto))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o) $(PROTOS:=.o)
BPF_SOURCES := $(shell find engine tests -name '*.bpf.c')
GENERATED := $(BUILD)/built_in_terminfo.h $(PROTOS:=.h) \
	$(patsubst %.c,$(BUILD)/%.h,$(notdir $(BPF_SOURCES)))
JOBS := -j$(shell nproc)

.PHONY: all run deps clean
.DELETE_ON_ERROR:
all: $(BUILD)/viewer

$(BUILD)/viewer: $(OBJECTS)
	$(COMPILE) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

$(BUILD)/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c -o $@ $<

# NAME.bpf.c is compiled for the kernel, and embedded as NAME_walker, which <NAME.bpf.h> declares.
# The runtimes' walkers share a section, so that --check can try them all.
AMONG_WALKERS := __attribute__((section("embedded_walkers"), aligned(8)))
.SECONDARY: $(BPF_SOURCES:%.c=$(BUILD)/%.elf)
$(BUILD)/%.bpf.elf: %.bpf.c | $(BUILD)/needs-met
	@mkdir -p $(@D)
	$(CLANG) $(BPF_LANGUAGE) $(WARNINGS) -O2 -g -fdebug-compilation-dir=. -MMD -MP -MF $@.d -c -o $@ $<

$(BPF_SOURCES:%.c=$(BUILD)/%.o): $(BUILD)/%.bpf.o: $(BUILD)/%.bpf.elf Makefile
	{ echo '#include "engine/model/walk.h"'; \
		echo 'static const _Alignas(8) unsigned char object[] = {'; \
		od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g'; \
		echo '}; $(if $(filter engine/capture/%,$*),,$(AMONG_WALKERS))'; \
		echo 'const struct walker $(*F)_walker = {"$(*F)", object, sizeof object};'; \
	} | $(CC) -I. -x c -c -o $@ -

$(BUILD)/%.bpf.h: | $(BUILD)/needs-met
	printf '#include "engine/model/walk.h"\nextern const struct walker $*_walker;\n' >$@

.SECONDARY: $(PROTOS:=.c) $(PROTOS:=.h)
$(BUILD)/%.pb-c.c $(BUILD)/%.pb-c.h: engine/formats/%.proto | $(BUILD)/needs-met
	protoc-c --proto_path=$(<D) --c_out=$(BUILD) $<

$(PROTOS:=.o): %.o: %.c
	$(CC) $(LANGUAGE) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(BUILD)/built_in_terminfo.h: | $(BUILD)/needs-met
	infocmp -x -0 -q -Q2 screen-256color >$@.b64
	printf '#define BUILT_IN_TERM "screen-256color"\n#define BUILT_IN_TERMINFO "%s"\n' $$(cat $@.b64) >$@

$(BUILD)/needs-met: Makefile
	@mkdir -p $(@D)
	@missing=; \
	command -v $(PKG_CONFIG) >/dev/null || missing=" pkg-config"; \
	command -v protoc-c >/dev/null || missing="$$missing protobuf-c-compiler"; \
	command -v $(firstword $(CC)) >/dev/null || missing="$$missing gcc"; \
	command -v $(CLANG) >/dev/null || missing="$$missing clang"; \
	for entry in $(NEEDS); do \
		echo "#include <$${entry%%:*}>" | $(COMPILE) -E -x c - >/dev/null 2>&1 || \
			missing="$$missing $$(echo $$entry | cut -d: -f2)"; \
	done; \
	[ -z "$$missing" ] || { echo "Missing packages:$$missing"; echo "Run: make deps"; exit 1; } >&2
	@touch $@

# Installs those of the Debian packages $1 that are missing, printing the command first.
define install_packages
	@command -v apt-get >/dev/null || { echo "No apt here; viewer needs the equivalents of: $1"; exit 0; }; \
	missing=$$(for package in $1; do \
		dpkg-query -W -f '$${db:Status-Status}\n' $$package 2>/dev/null | grep -qx installed || \
			printf ' %s' $$package; done); \
	[ -n "$$missing" ] || exit 0; \
	sudo=$$([ $$(id -u) = 0 ] || echo 'sudo '); \
	install="$${sudo}env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends"; \
	command="$${sudo}apt-get update && $$install$$missing"; \
	echo "$$command"; sh -c "$$command"
endef

deps:
	$(call install_packages,$(BUILD_PACKAGES))

ARGS ?= -a
run: deps
	@$(MAKE) --no-print-directory $(JOBS) all
	$(BUILD)/viewer $(ARGS)

clean:
	rm -rf $(BUILD)

include tui/package/package.mk
include tests/tests.mk
-include $(shell find $(addprefix $(BUILD)/,symbols engine tui tests) -name '*.d' 2>/dev/null)
