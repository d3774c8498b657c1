# Tests, checks and benchmarks.

TEST_PACKAGES := libcmocka-dev tmux ncurses-base util-linux procps iproute2 xz-utils openssl \
	clang lld mold llvm dwz elfutils debuginfod libc6-dbg golang-go rustc default-jdk-headless \
	openssh-server openssh-client screen zsh fish man-db dpkg-dev $(STATIC_PACKAGES) \
	g++ libjemalloc2 linux-perf strace systemtap-sdt-dev libjetty9-java redis-server postgresql libnss-wrapper python3 gunicorn python3-flask php-cli php-fpm libfcgi-bin \
	$(if $(shell command -v node),,nodejs) $(if $(filter x86_64,$(shell uname -m)),libc6-dev-i386 lib32gcc-$(shell gcc -dumpversion 2>/dev/null || echo 12)-dev)
CHECK_PACKAGES := clang-format clang-tidy
FUZZ_PACKAGES := libclang-rt-dev
BENCH_PACKAGES := python3 time

objects_in = $(patsubst %.c,$(BUILD)/%.o,$(sort $(wildcard $(1:%=tests/%/*.c))))
TESTED := $(filter-out %/tui/main.o,$(OBJECTS)) $(call objects_in,support)
WORKLOADS := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/workloads/*.c))
ALL_C := $(shell find symbols engine tui tests -name '*.[ch]')

.PHONY: test test-programs test-runtimes sanitize fuzz fuzzers lint layers format bench \
	test-vm test-vm-runtimes arm64-viewer boot-amd64 boot-arm64 test-fresh

$(BUILD)/run-tests: $(TESTED) $(call objects_in,unit screens live)
$(BUILD)/bench: $(TESTED) $(call objects_in,bench)
$(BUILD)/run-tests $(BUILD)/bench:
	$(COMPILE) $(LDFLAGS) -o $@ $^ $(LIBRARIES) -lcmocka \
		-Wl,--wrap=kernel_open_event,--wrap=kernel_read,--wrap=kernel_list

# Workloads are the same in every build, since a sanitizer would change their profiles.
$(BUILD)/workloads/%: tests/workloads/%.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -D_GNU_SOURCE -I. $(WARNINGS) -O2 -g -pthread -o $@ $<

test-programs: $(BUILD)/viewer $(BUILD)/run-tests $(BUILD)/bench $(WORKLOADS)

test:
	$(call install_packages,$(BUILD_PACKAGES) $(TEST_PACKAGES))
	@$(MAKE) -s $(JOBS) test-programs
	@$(BUILD)/run-tests $(ONLY)

# The versions are large, the same for every checkout, and run by an ordinary user too.
RUNTIMES ?= /var/tmp/viewer-runtimes-$(shell id -u)

test-runtimes:
	$(call install_packages,$(BUILD_PACKAGES) $(TEST_PACKAGES))
	@$(MAKE) -s $(JOBS) test-programs
	@sh tests/runtimes.sh $(BUILD)/run-tests $(RUNTIMES) $(ONLY)

VM_PACKAGES := qemu-system-x86 qemu-system-arm gcc-aarch64-linux-gnu libc6-dev-arm64-cross cpio \
	systemtap-sdt-dev

# The two guests run side by side, since each spends most of its time waiting.
test-vm:
	$(call install_packages,$(BUILD_PACKAGES) $(STATIC_PACKAGES) $(VM_PACKAGES))
	@$(MAKE) -s $(JOBS) static $(BUILD)/vm-amd64/fetched $(BUILD)/vm-arm64/fetched
	@$(MAKE) -s arm64-viewer
	@$(MAKE) -s -k -j2 --output-sync boot-amd64 boot-arm64

test-vm-runtimes:
	$(call install_packages,$(BUILD_PACKAGES) $(VM_PACKAGES) default-jdk-headless)
	@$(MAKE) -s arm64-viewer $(BUILD)/vm-runtimes/fetched
	@sh tests/vm/boot.sh arm64 $(BUILD)/vm-runtimes $(BUILD)/arm64/viewer runtimes

arm64-viewer: $(BUILD)/vm-arm64/fetched
	@$(call make_static,$(BUILD)/arm64,$(ARM64_HEADERS),-L$(ARM64_LIBRARIES)) CC=aarch64-linux-gnu-gcc \
		PKG_CONFIG=true

boot-amd64:
	@sh tests/vm/boot.sh amd64 $(BUILD)/vm-amd64 $(BUILD)/static/viewer

boot-arm64:
	@sh tests/vm/boot.sh arm64 $(BUILD)/vm-arm64 $(BUILD)/arm64/viewer

$(BUILD)/vm-arm64/fetched: GUEST_PACKAGES = $(call need,2) $(STATIC_PACKAGES)
$(BUILD)/vm-%/fetched: tests/vm/fetch.sh Makefile
	@sh tests/vm/fetch.sh $* $(@D) busybox-static $(GUEST_PACKAGES)
	@touch $@

# Python, Java, PHP and Node, each with the libraries that its workloads load.
GUEST_RUNTIMES := libc6 libgcc-s1 libstdc++6 zlib1g libssl3 libicu72 \
	python3.11-minimal libpython3.11-minimal libpython3.11-stdlib libexpat1 libffi8 \
	openjdk-17-jre-headless \
	php8.2-cli libargon2-1 libedit2 libbsd0 libmd0 libtinfo6 libpcre2-8-0 libsodium23 libxml2 liblzma5 \
	nodejs libnode108 libbrotli1 libc-ares2 libnghttp2-14 libuv1 node-acorn node-cjs-module-lexer node-undici
$(BUILD)/vm-runtimes/fetched: tests/vm/fetch.sh tests/tests.mk
	@sh tests/vm/fetch.sh arm64 $(@D) busybox-static $(GUEST_RUNTIMES)
	@touch $@

ARM64_LIBRARIES := $(BUILD)/vm-arm64/root/usr/lib/aarch64-linux-gnu
ARM64_HEADERS := -isystem $(ARM64_LIBRARIES)/glib-2.0/include $(addprefix -isystem \
	$(BUILD)/vm-arm64/root/usr/include/,. aarch64-linux-gnu glib-2.0 json-c capstone traceevent)

test-fresh:
	$(call install_packages,debootstrap git util-linux)
	@unshare -m sh tests/vm/fresh.sh $(BUILD)/fresh

# GLib's own allocator hides its memory and its locks from the sanitizers.
sanitize: export G_SLICE = always-malloc
# The signals' thread outlives main(), for which TSan would add a second to each run of viewer.
sanitize: export TSAN_OPTIONS = atexit_sleep_ms=10
sanitize:
	@$(MAKE) -s test BUILD=$(BUILD)/asan \
		CFLAGS='-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all'
	@$(MAKE) -s test BUILD=$(BUILD)/tsan CFLAGS='-O1 -g -fsanitize=thread'

FUZZERS := $(patsubst tests/fuzz/%.c,%,$(wildcard tests/fuzz/*.c))
FUZZ_RUNS ?= 20000
FUZZ_SECONDS ?= 30

$(BUILD)/fuzz-%: $(BUILD)/tests/fuzz/%.o $(call objects_in,fuzz/support) $(filter-out %/tui/main.o,$(OBJECTS))
	$(COMPILE) -fsanitize=fuzzer -o $@ $^ $(LIBRARIES) \
		-Wl,--wrap=helper_start,--wrap=helper_call,--wrap=helper_forget,--wrap=request_ask_for_file

fuzzers: $(FUZZERS:%=$(BUILD)/fuzz-%)
.SECONDARY: $(call objects_in,fuzz fuzz/support)

fuzz: export G_SLICE = always-malloc
fuzz:
	$(call install_packages,$(BUILD_PACKAGES) $(TEST_PACKAGES) $(FUZZ_PACKAGES))
	@$(MAKE) -s $(JOBS) fuzzers BUILD=$(BUILD)/fuzz CC=clang WARNINGS= \
		CFLAGS='-O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all'
	@sh tests/fuzz/seeds.sh $(BUILD)/fuzz
	@cd $(BUILD)/fuzz && for target in $(or $(ONLY),$(FUZZERS)); do \
		./fuzz-$$target -seed=1 -timeout=20 -runs=$(FUZZ_RUNS) -max_total_time=$(FUZZ_SECONDS) $$target \
			>$$target.log 2>&1 || { tail -n 60 $$target.log; exit 1; }; \
		echo "$$target: $$(tail -n 1 $$target.log)"; \
	done

lint:
	$(call install_packages,$(BUILD_PACKAGES) $(TEST_PACKAGES) $(CHECK_PACKAGES))
	@clang-format --dry-run -Werror $(ALL_C)
	@$(MAKE) -s layers
	@$(MAKE) -s $(JOBS) test-programs BUILD=$(BUILD)/strict WARNINGS='$(WARNINGS) -Werror'
	@$(MAKE) -s -k $(JOBS) $(patsubst %.c,$(BUILD)/tidy/%,$(filter %.c,$(ALL_C)))

layers: $(GENERATED)
	@sh tests/layers.sh $(CC) $(LANGUAGE)

$(BUILD)/tidy/%: %.c .clang-tidy $(filter %.h,$(ALL_C)) $(GENERATED)
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(if $(filter %.bpf.c,$<),$(BPF_LANGUAGE),$(LANGUAGE)) \
		>$@.log 2>&1 || { cat $@.log; exit 1; }
	@touch $@

format:
	@clang-format -i $(ALL_C)

# The peers mount tracefs and leave it, so they get a mount namespace of their own.
bench:
	$(call install_packages,$(BUILD_PACKAGES) $(TEST_PACKAGES) $(BENCH_PACKAGES))
	@$(MAKE) -s $(JOBS) test-programs
	@BUILD=$(BUILD) unshare -m python3 -uB tests/bench/run.py $(ONLY)
